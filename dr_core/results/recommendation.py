"""The result of ``recommend``: one choice, with the evidence for it."""

import math
from dataclasses import dataclass, field, fields
from typing import Any

import pandas as pd

from dr_core.arrays import Array
from dr_core.notes import Note
from dr_core.options import STORED
from dr_core.results.curves import DataSummary, PositiveCount
from dr_core.results.result import RunResult
from dr_core.writing import envelope

PURPOSES = ("picture", "classify", "cluster", "search")
MEASURE_LABELS = {"logistic_cv": "accuracy", "cluster_ari": "cluster agreement", "recall": "neighbour recall"}
NO_REDUCTION = "unreduced"
FAISS_STORAGE = {32: "Flat", 16: "SQfp16", 8: "SQ8", 4: "SQ4", 1: "LSHt"}  # by the bits for each value


@dataclass(frozen=True)
class Heat:
    """One candidate's score at one size, in one round of the race."""

    reducer: str
    label: str
    dim: PositiveCount
    bits: int | None  # for each value; only a search has them
    round: PositiveCount
    n_rows: PositiveCount
    score: float | None
    seconds: float

    @property
    def size(self) -> int:
        """What the choice tries to keep small: the dimension, or for a search the bytes of a row."""
        return self.dim if self.bits is None else math.ceil(self.dim * self.bits / 8)

    @property
    def is_stored(self) -> bool:
        return self.reducer.startswith(STORED)

    @property
    def method(self) -> str:
        return self.reducer if self.is_stored else self.reducer.partition(":")[0]


@dataclass(frozen=True)
class Finalist:
    """A heat that was scored again on the rows that took no part in choosing."""

    heat: Heat
    score: float
    interval: tuple[float, float]


@dataclass(frozen=True, eq=False, repr=False)
class Recommendation(RunResult):
    """The result of ``recommend``.

    Attributes
    ----------
    reducer : str or None
        A string for ``make_reducer``, an entry of the data such as ``"obsm:X_pca"``, or None for no reduction.
    dim : int
        The dimension to reduce to.
    bits : int or None
        For a search, the bits to store for each value.
    score : float
        The choice's score on rows that took no part in choosing. For a picture it is that of a fresh fit.
    interval : tuple of float
        The 95% confidence interval of that score.
    unreduced : float
        What the unreduced data scores on the same rows.
    chance : float or None
        What guessing the labels scores on those rows, or None for recall.
    is_at_chance : bool
        Whether the interval fails to lie above ``chance``. The summary then advises no reducer.
    faiss_factory : str or None
        For a search, the string for ``faiss.index_factory``, if one matches the choice.
    candidates : pandas.DataFrame
        Every candidate, with the last round that it ran in, its best score there, and its time.
    embedding : array or None
        The coordinates of all rows. A result that was opened from a file has none.
    """

    purpose: str
    data: DataSummary
    measure: str
    quality: float | None
    seed: int
    holdout: float | str | None
    winner: Finalist
    runner_up: Finalist | None
    lead: tuple[float, float] | None  # the interval of the winner's score minus the runner-up's
    is_simpler: bool  # the winner needs no fit, is smaller than the runner-up, or is as small and simpler
    unreduced: float
    chance: float | None  # what guessing scores on the test rows, if the measure uses labels
    beside: dict[str, float]  # further scores of the winner, by the measure's label
    n_tested: PositiveCount
    heats: tuple[Heat, ...]
    all_notes: tuple[Note, ...]
    versions: dict[str, str]
    reducers: tuple[str, ...] | None = None  # the candidates, if the user listed them
    embedding: Array | None = field(default=None, compare=False)

    @property
    def reducer(self) -> str | None:
        return None if self.winner.heat.reducer == NO_REDUCTION else self.winner.heat.reducer

    @property
    def dim(self) -> int:
        return self.winner.heat.dim

    @property
    def bits(self) -> int | None:
        return self.winner.heat.bits

    @property
    def score(self) -> float:
        return self.winner.score

    @property
    def interval(self) -> tuple[float, float]:
        return self.winner.interval

    @property
    def measure_label(self) -> str:
        return MEASURE_LABELS[self.measure]

    @property
    def is_at_chance(self) -> bool:
        """The test does not show that the winner does better than guessing.

        With a rare class, even a perfect score may not show it. So the score must also be nearer to chance than to 1.
        """
        return self.chance is not None and self.interval[0] <= self.chance and self.score < (1 + self.chance) / 2

    @property
    def candidates(self) -> pd.DataFrame:
        heats = pd.DataFrame(map(vars, self.heats)).astype({"score": float})
        seconds = heats.groupby("reducer")["seconds"].sum()
        best_first = heats.sort_values(["round", "score"], ascending=False, kind="stable")
        table = best_first.drop_duplicates("reducer").set_index("reducer").assign(seconds=seconds)
        return table.drop(columns=["label", *([] if self.bits else ["bits"])]).rename(columns={"n_rows": "rows"})

    @property
    def faiss_factory(self) -> str | None:
        """The string for ``faiss.index_factory`` that builds the chosen index, where there is one."""
        reductions = {None: "", "pca": f"PCA{self.dim},"}
        if self.bits is None or self.reducer not in reductions or self.data.kind == "text":
            return None
        return f"{reductions[self.reducer]}L2norm,{FAISS_STORAGE[self.bits]}"

    def to_dict(self) -> dict[str, Any]:
        """Return the object that ``save`` writes."""
        answer = {name: getattr(self, name) for name in ("reducer", "dim", "bits", "score", "interval")}
        evidence = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "embedding"}
        return envelope("recommendation", answer | evidence)
