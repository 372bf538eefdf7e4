"""What a measure declares, what it is given, and the checks that follow."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, cast

import numpy as np

from dr_core.arrays import Array, Matrix
from dr_core.choices import Choice, Parameter
from dr_core.errors import DrCoreError, Question, UndefinedScoreError, note
from dr_core.measures.euclidean import zero_rows
from dr_core.measures.growth import ScoreCost, Workload
from dr_core.measures.search import nearest_rows
from dr_core.measures.space import Space

Settings = Mapping[str, Any]
N_FOLDS = 5
_FIRST_ROWS = 64
NEIGHBOURHOODS, DISTANCES, LABELS, CLUSTERS = "Neighbourhoods", "Distances", "Labels", "Clusters"
K = Parameter(name="k", default=12, help="Size of each point's neighbourhood.")


@dataclass(frozen=True)
class Score:
    """The quality of one embedding by one measure.

    Attributes
    ----------
    value : float
        The score, from 0 (worst) to 1 (best).
    raw : float or tuple of float
        The value on the measure's published scale. It is a tuple only for ``q_nx_curve``.
    """

    value: float
    raw: Any


@dataclass(frozen=True)
class RowMean(Score):
    """A score that is the mean of a score for each row. Those are worked out only if they are asked for."""

    rows: Callable[[], Array]  # one for each query of the pair; NaN for a row that the mean leaves out


def with_rows(score: Score, rows: Callable[[], Array]) -> RowMean:
    return RowMean(score.value, score.raw, rows)


def mean_of(values: Array, among: Array | slice = slice(None)) -> RowMean:
    """The mean of each row's score, over all rows or the marked ones."""
    return with_rows(as_is(values[among].mean()), lambda: values)


def as_is(raw: float) -> Score:
    return Score(raw, raw)


def complement(raw: float) -> Score:
    return Score(1 - raw, raw)


def reciprocal(raw: float) -> Score:
    return Score(1 / (1 + abs(raw)), raw)


def from_correlation(raw: float) -> Score:
    return Score((1 + raw) / 2, raw)


class LabelUse(Enum):
    """How a measure reads labels, which decides how a supervised reducer may be scored by it."""

    NONE = "none"
    ROW_BY_ROW = "row by row"  # a mean over rows, so it can be taken on held-out rows alone
    TRAINING = "training"  # meant to be scored on what was trained on
    ALL_AT_ONCE = "all at once"  # needs every label, so no row can be held out


@dataclass(frozen=True)
class Base:
    """All the rows that the reducer was fitted on. Predictions learn from them, and searches look among them."""

    original: Matrix
    embedded: Matrix
    labels: Any
    positions: Array | None  # of the scored rows among these; None if the scored rows are held out


@dataclass(frozen=True)
class Pair:
    """The same rows in the original space and in an embedding. Both spaces have the same queries and groups."""

    original: Space
    embedded: Space
    labels: Any = None  # codes 0, 1, 2, ...; present for every measure that declares a use of them
    folds: Any = None  # each row's fold
    scored_fold: int | None = None  # the one fold whose labels the reducer did not see
    given_labels: Any = None  # as the user wrote them, for the user's own function
    base: Base | None = None
    groups: Any = None  # each row's group as a code, even if the spaces do not leave it out

    @property
    def n(self) -> int:
        return self.embedded.n

    @property
    def queries(self) -> Array:
        return self.embedded.queries

    @property
    def among_queries(self) -> "Pair":
        """The queries alone, for the part of a measure that needs all their pairs."""
        return Pair(self.original.sample, self.embedded.sample) if self.embedded.is_sampled else self

    @property
    def exponent(self) -> int:
        """Two to this power turns the embedding's distances into the units of the original's."""
        return self.embedded.exponent - self.original.exponent

    @property
    def scored(self) -> Array:
        """Mark the queries that count towards the score: those of ``scored_fold``, or all of them."""
        if self.scored_fold is None:
            return np.ones(len(self.queries), bool)
        return self.folds[self.queries] == self.scored_fold

    @property
    def training(self) -> Base | None:
        """The base, if the scored rows are held out from it."""
        return self.base if self.base is not None and self.base.positions is None else None

    def ranks_in_original(self, k: int) -> Array:
        """The original ranks of each query's k nearest in the embedding."""
        return self.embedded.shared(
            ("ranks in original", k), lambda: self.original.ranks_of(self.embedded.neighbours(k))
        )

    def ranks_in_embedding(self, k: int) -> Array:
        """The embedded ranks of each query's k nearest in the original."""
        return self.embedded.shared(
            ("ranks in embedding", k), lambda: self.embedded.ranks_of(self.original.neighbours(k))
        )


def nearest_among(base: Matrix, queries: Space, k: int, own_rows: Array | None = None) -> Array:
    """Each query's k nearest base rows. A space has only one base, so it keeps the answer for the whole sweep."""
    return queries.shared(
        ("nearest in base", k), lambda: nearest_rows(base, queries.given, k, queries.metric, own_rows)
    )


def keep_nearest(queries: Space, nearest: Array) -> None:
    """Give ``nearest_among`` an answer that was found beforehand."""
    queries.shared(("nearest in base", nearest.shape[1]), lambda: nearest)


def all_other_rows(n_rows: int) -> int:
    return n_rows - 1


@dataclass(frozen=True, kw_only=True)
class Measure:
    """One entry of the table of measures. Menus, help, checks and the reference are all built from it."""

    key: str
    label: str
    group: str
    summary: str = ""  # a sentence that says what a high score means
    citation: str = ""
    compute: Callable[..., Score]  # called with a Pair and one keyword per parameter
    growth: Callable[[Workload], ScoreCost]  # one of the classes in growth.py
    time_factor: float = 1  # its time, as a multiple of its class's
    parameters: tuple[Parameter, ...] = ()
    largest_k: Callable[[int], int] = all_other_rows
    check: Callable[[Settings], None] | None = None  # raises DrCoreError for settings that conflict
    labels: LabelUse = LabelUse.NONE
    needs_groups: bool = False
    subsampled: bool = True  # quadratic in the rows, so large data is sampled
    has_local_part: bool = False  # a measure of distances that also looks at each row's neighbours
    compares_rows: bool = True  # it depends on distances between rows
    can_use_cosine: bool = False
    by_row: bool = False  # a mean over rows: ``compute`` gives a RowMean
    predicts: bool = False  # on held-out rows, it learns from the base
    searches: bool = False  # it always looks among the whole base, and only its queries are sampled
    our_reading: bool = False  # the formula is recalled or adapted, not confirmed against its source
    caution: str = ""
    diagnostic: bool = False  # higher need not mean better
    revision: int = 1  # raised with any change to its values, which retires its stored scores
    user_supplied: bool = False
    members: "Callable[[Settings], tuple[Choice[Measure], ...]] | None" = None  # only a mean has members

    def cost(self, work: Workload) -> ScoreCost:
        cost = self.growth(work)
        is_trusted = cost.is_trusted and not self.user_supplied
        return cost._replace(seconds=self.time_factor * cost.seconds, is_trusted=is_trusted)

    def uses_base(self, is_held_out: bool) -> bool:
        return self.searches or (self.predicts and is_held_out)

    def takes_queries(self, is_held_out: bool) -> bool:
        """Whether only its queries are sampled, so that their neighbours are still found among all scored rows."""
        is_local = self.group != DISTANCES or self.has_local_part
        return self.subsampled and is_local and not self.uses_base(is_held_out)

    @property
    def judges_by_other_rows(self) -> bool:
        """Whether it judges a row's label by other rows, which must then be of other groups."""
        return self.group == LABELS and self.labels is not LabelUse.TRAINING

    def leaves_out_group(self, is_held_out: bool) -> bool:
        """Whether its spaces must leave out a row's own group. Folds and training rows leave it out already."""
        return self.judges_by_other_rows and self.compares_rows and not self.uses_base(is_held_out)


def members_of(choice: Choice[Measure]) -> tuple[Choice[Measure], ...]:
    choice.refuse_alternatives()
    return choice.entry.members(choice.settings) if choice.entry.members else (choice,)


def is_quantised(choice: Choice[Measure]) -> bool:
    """Whether it searches a copy of the embedding that has fewer bits."""
    return "bits" in choice.changed


def measures_in(choices: Iterable[Choice[Measure]]) -> list[Measure]:
    """List the chosen measures, with each mean replaced by its members."""
    return [member.entry for choice in choices for member in members_of(choice)]


def below_half(n_rows: int) -> int:
    return (n_rows - 1) // 2


def all_but_one(n_rows: int) -> int:
    return n_rows - 2


def stratified_folds(labels: Array, seed: int) -> Array:
    order = np.lexsort((np.random.default_rng(seed).random(len(labels)), labels))
    return order.argsort() % N_FOLDS


def are_classes(n_labels: int, n_rows: int) -> bool:
    """Whether so many different labels are classes rather than measurements."""
    return n_labels <= max(10, n_rows / 2)


def why_unusable(measure: Measure, n_rows: int, n_classes: int, has_groups: bool = True) -> str | None:
    if measure.needs_groups and not has_groups:
        return "needs groups, such as donors or batches. Name a group column"
    if measure.labels is LabelUse.NONE:
        return None
    if n_classes < 2:
        return "needs labels with at least two classes. Name a label column or choose another measure"
    if not are_classes(n_classes, n_rows) and not measure.user_supplied:
        return f"needs classes, and the {n_rows:,} rows have {n_classes:,} labels. Choose another label column"
    return None


def check_measure(choice: Choice[Measure], n_rows: int, n_classes: int, has_groups: bool = True) -> None:
    measure, settings = choice.entry, choice.settings
    if reason := why_unusable(measure, n_rows, n_classes, has_groups):
        text = f"{measure.label} {reason}."
        raise Question(text, group_by=...) if measure.needs_groups and not has_groups else DrCoreError(text)
    largest = measure.largest_k(n_rows)
    for name in ("k", "k2"):
        if isinstance(settings.get(name), int) and settings[name] > largest:
            raise DrCoreError(
                f"{name} = {settings[name]} is too large for {measure.label} on {n_rows:,} rows. "
                f"The largest {name} allowed is {largest}: write {measure.key}:{name}={largest}."
            )
    if measure.check:
        measure.check(settings)


def _check_spread(space: Space, base: Matrix | None, name: str) -> None:
    """A measure that uses the base needs the base's rows to differ, and any other needs the scored rows to."""
    if base is None:
        is_collapsed = space.is_collapsed
    else:
        # The first rows nearly always settle it, which spares a pass over a large base.
        is_collapsed = all(Space(rows, metric=space.metric).is_collapsed for rows in (base[:_FIRST_ROWS], base))
    if is_collapsed:
        how = "coincide in direction" if space.metric == "cosine" else "coincide"
        raise UndefinedScoreError(f"All rows of the {name} {how}, so no measure is defined.")


def _check_other_groups(choice: Choice[Measure], n_compared: int) -> None:
    if choice.settings.get("k", 1) > choice.entry.largest_k(n_compared):
        raise UndefinedScoreError(
            f"{choice.entry.label} judges a row by rows of other groups, and only {n_compared - 1:,} of the scored "
            "rows lie outside the largest group. Score more groups, or use a smaller k."
        )


def _note_lost_directions(embeddings: list[Matrix]) -> None:
    if embeddings[0].shape[1] == 1:
        note("In one dimension, cosine sees only the sign of a row. That leaves two points, and ties go by row order.")
    if any(zero_rows(points).any() for points in embeddings):
        note("Some rows of the embedding are zero and have no direction. Their similarity to every row counts as 0.")


def evaluate(choice: Choice[Measure], pair: Pair) -> Score:
    """Score one embedding. Raise ``UndefinedScoreError`` if the measure has no value for it."""
    score = _compute(choice, pair)
    value = min(max(float(score.value), 0.0), 1.0)
    return Score(value, score.raw if isinstance(score.raw, tuple) else float(score.raw))


def evaluate_rows(choice: Choice[Measure], pair: Pair) -> Array:
    """Each query's score by a measure that is ``by_row``. Those of ``pair.scored`` average to that of ``evaluate``."""
    return cast(RowMean, _compute(choice, pair)).rows().astype(float).clip(0, 1)


def why_no_row_scores(choice: Choice[Measure]) -> str | None:
    entry = next((entry for entry in measures_in([choice]) if not entry.by_row), None)
    if entry is None:
        return None
    if entry.user_supplied:
        return f"{entry.label} returns one number, so it gives no score for each row."
    return f"{entry.label} is not a mean over rows, so it gives no score for each row."


def mean_of_members(row_scores: Sequence[Array]) -> Array:
    """Each row's score by a mean of measures. It averages to that mean only if all members score the same rows."""
    if np.ptp(np.isnan(row_scores).astype(int), axis=0).any():
        raise UndefinedScoreError("The members of the mean score different rows, so their rows cannot be averaged.")
    return np.mean(row_scores, axis=0)


def _compute(choice: Choice[Measure], pair: Pair) -> Score:
    base = pair.base if choice.entry.uses_base(pair.training is not None) else None
    _check_spread(pair.original, base.original if base else None, "data")
    _check_spread(pair.embedded, base.embedded if base else None, "embedding")
    if pair.embedded.groups is not None:
        _check_other_groups(choice, int(pair.embedded.n_compared.min()))
    if pair.embedded.metric == "cosine":
        _note_lost_directions([pair.embedded.given, *([base.embedded] if base else [])])
    score = choice.entry.compute(pair, **choice.settings)
    if not np.isfinite(score.value):
        raise UndefinedScoreError(f"{choice.entry.label} has no finite value for this embedding.")
    return score
