"""Three or more reducers' curves on one or more data sets, and their ranking."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from dr_core.notes import Note
from dr_core.options import describe_dims
from dr_core.results.curves import Curves, curves_to_dict, numbered
from dr_core.results.result import SweepResult
from dr_core.stats import DEFAULT_MARGIN
from dr_core.stats.confirmation import A_BETTER, B_BETTER, Confirmation, check_margin, confirm
from dr_core.stats.friedman import RankResult, rank_columns
from dr_core.stats.signed_rank import DECIMALS, check_settings, holm
from dr_core.writing import envelope


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(SweepResult):
    """The result of ``rank``: three or more reducers in order, with tests of their differences.

    Printing it gives the verdict. A notebook also shows its numbers and curves.

    Attributes
    ----------
    best : tuple of str or None
        On one data set, the reducers that the confirmation cannot tell from the best. None without a confirmation.
    leaderboard : pandas.DataFrame
        Each reducer's mean rank and mean score, with the best reducer first.
    scores : pandas.DataFrame
        One row per unit and one column per reducer. Several measures count as their mean.
    unit : {"dimension", "data set"}
        What the rows of ``scores`` are: the dimensions of one data set, or several data sets.
    test : RankResult or None
        Friedman's test, and the signed-rank test of each pair with Holm's correction.
    confirmation : pandas.DataFrame or None
        On one data set, whether each pair's lead holds on new data.
    notes : list of str
        What was done to the data, and any warning or failure.
    alpha : float
        The significance level.
    margin : float
        The confirmation counts differences up to this size as practically equal.

    Examples
    --------
    >>> result = dr_core.rank("wine", ["pca", "isomap", "random_projection"], dims="2:12")
    >>> result.leaderboard
    >>> print(result.methods())
    """

    curves: tuple[Curves, ...]  # one for each data set
    alpha: float = 0.05
    margin: float = DEFAULT_MARGIN

    def __post_init__(self) -> None:
        check_settings("two-sided", self.alpha)
        check_margin(self.margin)

    @property
    def runs(self) -> tuple[Curves, ...]:
        return self.curves

    @property
    def unit(self) -> str:
        """What the rows of ``scores`` are."""
        return "dimension" if len(self.curves) == 1 else "data set"

    @property
    def labels(self) -> dict[str, str]:
        """The full name for each column of ``scores``."""
        return dict(zip(self._named_curves.columns, self._named_curves.reducer_labels, strict=True))

    @property
    def reducer_names(self) -> tuple[str, ...]:
        """The labels without their settings, unless two would then be equal."""
        return self._named_curves.reducer_names

    @property
    def _named_curves(self) -> Curves:
        """Each data set is tuned by itself, so over several a reducer goes by the settings that it was given."""
        return self.curves[0] if len(self.curves) == 1 else self.curves[0].named_as_given

    @property
    def scores(self) -> pd.DataFrame:
        """One row per unit and one column per reducer. A data set scores its mean over the complete dimensions."""
        return self.scores_on(slice(None))

    def scores_on(self, measures: slice) -> pd.DataFrame:
        """Return the table of ``scores`` for the mean of only these measures."""
        tables = [
            pd.DataFrame(
                curves.values[measures].mean(axis=0).T, pd.Index(curves.dims, name="dimension"), list(self.labels)
            )
            for curves in self.curves
        ]
        if len(tables) == 1:
            return tables[0]
        names = pd.Index(numbered([curves.data.name for curves in self.curves]), name="data set")
        return pd.DataFrame([table.dropna().mean() for table in tables], names)

    @cached_property
    def test(self) -> RankResult | None:
        """Friedman's test and the tests of all pairs. It is None if no unit has a score for every reducer."""
        return None if self.scores.dropna().empty else rank_columns(self.scores, self.alpha)

    @property
    def chosen(self) -> tuple[str, ...] | dict[str, tuple[str, ...]]:
        """The reducers with the settings that were scored. With several data sets, a dict by data set."""
        if len(self.curves) == 1:
            return self.curves[0].chosen
        return {name: curves.chosen for name, curves in zip(self.scores.index, self.curves, strict=True)}

    @property
    def trials(self) -> pd.DataFrame | None:
        """One row for each setting that was tried, or None without tuning. Each data set is tuned by itself."""
        tables = [curves.tuning.table(list(self.labels)) for curves in self.curves if curves.tuning]
        if len(tables) < 2:
            return tables[0] if tables else None
        return pd.concat(tables, keys=self.scores.index, names=["data"]).reset_index(0).reset_index(drop=True)

    @property
    def leaderboard(self) -> pd.DataFrame:
        """Each reducer's mean rank and mean score, with the best reducer first."""
        test = self.test
        columns = {"mean_rank": test.mean_ranks, "mean_score": test.mean_scores} if test else {}
        table = pd.DataFrame(columns, pd.Index(test.names if test else (), name="reducer"))
        if test and len(self.curves) == 1:  # the confirmation compares mean scores
            return table.sort_values("mean_score", ascending=False, kind="stable", key=lambda s: s.round(DECIMALS))
        return table

    @cached_property
    def _leader(self) -> str | None:
        """The highest mean score on all rows, among the reducers and at the dimensions that the halves cover."""
        halves = self.curves[0].halves
        if halves is None:
            return None
        is_covered = ~np.isnan(halves).any(axis=(0, 2)).T
        means = self.scores.where(is_covered).dropna(axis="columns", how="all").dropna().mean().dropna()
        return None if means.empty else str(means.round(DECIMALS).idxmax())

    @cached_property
    def pairs(self) -> dict[tuple[str, str], Confirmation]:
        """The confirmation of the second reducer against the first. The outcomes have Holm's correction."""
        curves, names = self.curves[0], list(self.labels)
        if self._leader is None:
            return {}
        pairs = {
            (names[a], names[b]): curves.differences(a, b, len(curves.request.measures))
            for a, b in combinations(range(len(names)), 2)
        }
        return confirm(pairs, curves.rule(self.alpha, self.margin), [pair for pair in pairs if self._leader in pair])

    @property
    def best(self) -> tuple[str, ...] | None:
        """The reducer with the highest mean score, and then those that it is not confirmed to be better than."""
        rivals = []
        for (a, b), found in self.pairs.items():
            if a == self._leader:
                rivals.append((-found.all_rows_difference, b, found.outcome == A_BETTER))
            elif b == self._leader:
                rivals.append((found.all_rows_difference, a, found.outcome == B_BETTER))
        if self._leader is None or not rivals:
            return None
        return (self._leader, *(name for _, name, is_beaten in sorted(rivals) if not is_beaten))

    @cached_property
    def confirmation(self) -> pd.DataFrame | None:
        """Each pair's test on split halves. It is None if it was turned off or could not run."""
        rows = [
            (
                *((b, a) if found.estimate >= 0 else (a, b)),
                abs(found.estimate),
                1.0 if found.p_value is None else found.p_value,
                "better" if found.outcome in (A_BETTER, B_BETTER) else found.outcome,
            )
            for (a, b), found in self.pairs.items()
        ]
        if not rows:
            return None
        table = pd.DataFrame(rows, columns=["ahead", "behind", "estimate", "p_value", "outcome"])
        table.insert(4, "p_holm", holm(table["p_value"].tolist()))
        table.insert(5, "confirmed", table["outcome"] == "better")
        return table

    @property
    def splits_wanted(self) -> int:
        """How many splits the confirmation needs for its next look, or 0 if it has ended."""
        is_open = not self.curves[0].n_splits or any(found.needs_more_splits for found in self.pairs.values())
        return self.curves[0].next_look if is_open else 0

    @property
    def all_notes(self) -> list[Note]:
        notes = []
        for curves in self.curves:
            own = curves.shown_notes
            if incomplete := np.compress(np.isnan(curves.values).any(axis=(0, 1)), curves.dims).tolist():
                text = f"The ranking leaves out {describe_dims(incomplete)}, where a score is missing."
                own.append(Note("failure", text))
            notes += [note.prefixed(f"{curves.data.name}: ") for note in own] if len(self.curves) > 1 else own
        return notes + self._false_alarm_notes()

    def is_same_method(self, first: str, second: str) -> bool:
        """Say whether two columns of ``scores`` differ in their seeds alone."""
        names = list(self.labels)
        return self.curves[0].is_same_method(names.index(first), names.index(second))

    def _false_alarm_notes(self) -> list[Note]:
        """Note each win of a method over itself. Only a test over several data sets names such winners."""
        labels = self.labels
        return [
            Note(
                "warning",
                f"The win of {labels[pair.ahead]} over {labels[pair.behind]} is a false alarm: they are the same "
                "method with different seeds.",
            )
            for pair in (self.test.pairs if self.test and len(self.curves) > 1 else ())
            if pair.reject and self.is_same_method(pair.ahead, pair.behind)
        ]

    def retest(self, *, alpha: float | None = None, margin: float | None = None) -> "Ranking":
        """Test the same scores with other settings. Nothing is fitted again.

        Parameters
        ----------
        alpha, margin : float, optional
            These mean the same as in ``rank``.

        Returns
        -------
        Ranking
            A new result.
        """
        return self._with(alpha=alpha, margin=margin)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the dictionary of plain values that ``save`` writes."""
        confirmation = self.confirmation
        contents = {
            "unit": self.unit,
            "units": self.scores.index.tolist(),
            "scores": self.scores.to_numpy().T,
            "best": self.best,
            "test": self.test,
            "confirmation": None if confirmation is None else confirmation.to_dict("records"),
            "notes": self.notes,
            "settings": {"alpha": self.alpha, "margin": self.margin},
            "curves": [curves_to_dict(curves) for curves in self.curves],
        }
        return envelope("ranking", contents)
