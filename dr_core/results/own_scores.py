"""The test or the ranking, on scores computed elsewhere."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from dr_core.arrays import Array
from dr_core.results.result import Result
from dr_core.stats.friedman import RankResult, rank_scores
from dr_core.stats.signed_rank import SignedRankResult, signed_rank_test
from dr_core.writing import envelope


@dataclass(frozen=True, eq=False, repr=False)
class OwnScores(Result):
    """The result of ``dr-core test``: a signed-rank test of two methods, or a ranking of more."""

    scores: pd.DataFrame  # one row per unit and one column per method
    higher_is_better: bool = True
    alternative: str = "greater"
    alpha: float = 0.05
    method: str = "exact"

    def __repr__(self) -> str:
        return f"<OwnScores of {', '.join(self.names)}>"

    @property
    def names(self) -> list[str]:
        return [str(name) for name in self.scores.columns]

    @property
    def is_by_dimension(self) -> bool:
        """Dimensions are not independent evidence, so such scores name no winner."""
        return bool(self.scores.attrs.get("is_by_dimension"))

    @property
    def unit(self) -> str:
        return "dimension" if self.is_by_dimension else "row"

    @property
    def merits(self) -> Array:
        """The scores with one row per method, signed so that higher is better."""
        return self.scores.to_numpy(float).T * (1 if self.higher_is_better else -1)

    @cached_property
    def test(self) -> SignedRankResult | RankResult:
        if len(self.names) > 2:
            return rank_scores(self.scores, self.alpha, self.higher_is_better)
        a, b = self.merits
        return signed_rank_test(a, b, self.alternative, self.method, self.alpha)

    @property
    def notes(self) -> list[str]:
        notes = list(self.scores.attrs.get("notes", ()))
        if not self.higher_is_better and isinstance(self.test, RankResult):
            notes.append("Lower is better, so the lowest score in a row gets rank 1.")
        elif not self.higher_is_better:
            notes.append("Lower is better, so the scores were negated: a positive W or difference favours B.")
        if isinstance(self.test, SignedRankResult):
            return [*notes, f"A is {self.names[0]} and B is {self.names[1]}.", *self.test.notes]
        if self.alternative == "less" or self.method != "exact":
            notes.append(
                "The alternative and the method are for two methods. A ranking's pairs get the exact two-sided test."
            )
        if self.test.n_missing:
            notes.append(f"{self.test.n_missing} row(s) lack a score and are left out.")
        return notes

    def to_dict(self) -> dict[str, Any]:
        """Return the object that ``save`` writes."""
        contents = {
            "methods": self.names,
            "units": self.scores.index.tolist(),
            "scores": self.scores.to_numpy().T,
            "higher_is_better": self.higher_is_better,
            "is_by_dimension": self.is_by_dimension,
            "test": self.test,
            "notes": self.notes,
            "settings": {"alternative": self.alternative, "alpha": self.alpha, "method": self.method},
            "reading_notes": self.scores.attrs.get("notes", ()),
            "reading_guesses": self.scores.attrs.get("guesses", ()),
        }
        return envelope("test", contents)
