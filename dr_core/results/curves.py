"""The scores that a sweep produced, and what its tuning tried, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from msgspec import Meta

from dr_core.arrays import Array
from dr_core.choices import key_of
from dr_core.datasets.dataset import MIN_ROWS, Source
from dr_core.notes import Note
from dr_core.reducers.table import REDUCERS
from dr_core.request import Request
from dr_core.stats import MOST_SPLITS
from dr_core.stats.confirmation import Differences, Look, Rule, looks_up_to, one_look

# When a saved result is opened, msgspec checks each field against its type and against limits such as these.
_LARGEST_COUNT = 10**12
Count: TypeAlias = Annotated[int, Meta(ge=0, le=_LARGEST_COUNT)]
PositiveCount: TypeAlias = Annotated[int, Meta(ge=1, le=_LARGEST_COUNT)]


@dataclass(frozen=True)
class Trial:
    reducer_index: Count
    settings: str  # the reducer with these settings, as it would be typed
    score: float  # the mean over the trial dimensions; NaN if it failed at one
    seconds: float  # spent fitting
    cause: str  # why it failed


@dataclass(frozen=True, eq=False)
class Tuning:
    chosen: tuple[str, ...]  # each reducer with the settings that were scored
    trials: tuple[Trial, ...]  # a reducer with a single candidate has none
    dims: tuple[int, ...]  # at which the trials were scored
    n_fitted: PositiveCount  # the rows on which they were fitted
    n_held_out: Count  # the other rows on which they were scored; 0 if they were scored on the fitted ones
    untuned: Array  # (reducer, dimension): the tested score with the settings as given
    untuned_labels: tuple[str, ...]
    measure_index: Count = 0  # the measure that chose a comparison's settings

    def table(self, sides: Sequence[str]) -> pd.DataFrame:
        rows = [
            (
                sides[trial.reducer_index],
                trial.settings,
                trial.score,
                trial.seconds,
                trial.settings == self.chosen[trial.reducer_index],
                trial.cause,
            )
            for trial in self.trials
        ]
        return pd.DataFrame(rows, columns=["side", "settings", "selection_score", "seconds", "chosen", "failure"])


@dataclass(frozen=True)
class DataSummary:
    name: str
    hash: str
    kind: Literal["table", "text"]
    n_rows: Annotated[int, Meta(ge=MIN_ROWS, le=_LARGEST_COUNT)]
    n_features: Count
    source: Source | None
    n_groups: PositiveCount | None = None  # None if the rows were not grouped
    effective_groups: float | None = None  # fewer if their sizes differ, or if the new rows have fewer
    group_by: str | None = None  # the name of the groups' column, if it is known
    label: str | None = None  # the name of the labels' column, if it is known
    n_classes: Count = 0
    is_standardized: bool = False
    is_normalized: bool = False
    looks_like_counts: bool = False  # raw counts that were scored as they are
    dominant_columns: tuple[str, ...] = ()  # a few unscaled columns that decide the distances
    options_in_memory: dict[str, Any] | None = None  # of load_dataset, for a DataFrame or an AnnData
    # The names of the columns whose role was guessed: under "label", "text", "id" and "left_out".
    guesses: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class HeldOut:
    n_fitted: PositiveCount
    n_scored: PositiveCount
    hash: str  # of new rows that were given; empty for a share of the data


@dataclass(frozen=True, eq=False)
class Curves:
    request: Request
    data: DataSummary
    reducer_labels: tuple[str, ...]
    measure_labels: tuple[str, ...]
    nested: tuple[bool, ...]
    values: Array  # (measure, reducer, dimension); NaN where missing
    fit_seconds: Array  # (reducer, dimension); a nested reducer's one fit is repeated along its row
    notes: tuple[Note, ...]
    versions: dict[str, str]
    baselines: Array | None = None  # (unreduced and chance, dimension), on the first measure
    halves: Array | None = None  # (measure, reducer, half, dimension)
    held_out: HeldOut | None = None  # None if the scored rows were fitted on
    tuning: Tuning | None = None
    why_unconfirmed: str = ""  # a clause on why there is no confirmation although one was asked for
    most_splits: Annotated[int, Meta(ge=2, le=50)] = MOST_SPLITS  # it is lower where fits are slow
    credits_averaging: bool = True  # whether many splits may shrink the standard error
    typed_reducers: tuple[str, ...] = ()  # the request's reducers before any default was filled in
    embedding_hashes: tuple[str, ...] = ()  # of the sides that were made elsewhere
    embedding_options: tuple[dict[str, Any], ...] = ()  # by reducer: the ID and the coordinates, if they were named

    @property
    def dims(self) -> tuple[int, ...]:
        return self.request.dims

    @property
    def chosen(self) -> tuple[str, ...]:
        return self.tuning.chosen if self.tuning else self.request.reducers

    @property
    def columns(self) -> tuple[str, ...]:
        """A table of scores names each reducer as it was typed, whatever values its defaults took."""
        return numbered(self.typed_reducers or self.request.reducers)

    @property
    def reducer_names(self) -> tuple[str, ...]:
        """The labels without their settings, unless two would then be equal."""
        keys = [key_of(reducer) for reducer in self.request.reducers]
        return tuple(
            REDUCERS[key].label if key in REDUCERS and keys.count(key) == 1 else label
            for key, label in zip(keys, self.reducer_labels, strict=True)
        )

    @property
    def named_as_given(self) -> "Curves":
        """The same curves, with each reducer labelled by the settings that it had before tuning."""
        return replace(self, reducer_labels=self.tuning.untuned_labels) if self.tuning else self

    @property
    def shown_notes(self) -> list[Note]:
        """A batch effect needs no note if the tested measure is made for it. Which one is tested can change later."""
        is_for_batches = key_of(self.request.measures[0]) in ("cluster_ari", "batch_mixing")
        return [note for note in self.notes if not (is_for_batches and note.kind == "batch effect")]

    @property
    def is_swamped(self) -> bool:
        """Whether an extreme value dwarfs the others. A note says where it is."""
        return any(note.kind == "extreme value" for note in self.notes)

    def is_fixed(self, reducer: int) -> bool:
        """Say whether this side is an embedding made elsewhere, which is scored on the halves but not refitted."""
        return self.request.reducers[reducer].startswith("file:")

    @property
    def has_fixed_embeddings(self) -> bool:
        return any(map(self.is_fixed, range(len(self.request.reducers))))

    def is_same_method(self, a: int, b: int) -> bool:
        """Say whether two reducers differ in their seeds alone. Users' objects of one name may still differ."""
        first, second = self.request.reducers[a], self.request.reducers[b]
        return first == second and key_of(first) in REDUCERS

    def table(self, measure: int = 0) -> pd.DataFrame:
        return pd.DataFrame(self.values[measure].T, pd.Index(self.dims, name="dimension"), self.columns, copy=True)

    def with_primary_measure(self, measure: int) -> "Curves":
        """Return the same scores with another of the request's measures first, where it is tested."""
        if not measure:
            return self
        order = [measure, *(index for index in range(len(self.values)) if index != measure)]
        asked = order[: len(self.request.measures)]
        tuning = self.tuning and replace(
            self.tuning,
            untuned=np.full_like(self.tuning.untuned, np.nan),
            measure_index=order.index(self.tuning.measure_index),
        )
        return replace(
            self,
            request=replace(
                self.request, measures=tuple(self.request.measures[index] for index in asked), baselines=False
            ),
            measure_labels=tuple(self.measure_labels[index] for index in order),
            values=self.values[order],
            baselines=None,
            tuning=tuning,
            halves=None if self.halves is None else self.halves[asked],
        )

    @property
    def n_splits(self) -> int:
        return 0 if self.halves is None else self.halves.shape[2] // 2

    @property
    def looks(self) -> tuple[Look, ...]:
        return one_look(self.request.splits) if self.request.splits else looks_up_to(self.most_splits)

    @property
    def next_look(self) -> int:
        """The number of splits at the first look that lacks some, or 0 if there can be no such look."""
        if not self.request.confirm or self.why_unconfirmed:
            return 0
        return next((look.splits for look in self.looks if look.splits > self.n_splits), 0)

    def rule(self, alpha: float, margin: float) -> Rule:
        data = self.data
        return Rule(self.looks, alpha, margin, data.n_rows // 2, data.effective_groups, self.credits_averaging)

    def differences(self, a: int, b: int, n_measures: int) -> Differences:
        """Return reducer b's scores minus a's, by the mean of the first measures."""
        shape = (self.n_splits, 2, len(self.dims))
        halves = np.empty((n_measures, len(self.chosen), *shape)) if self.halves is None else self.halves
        on_halves, on_all_rows = (scores[:n_measures].mean(axis=0) for scores in (halves, self.values))
        return Differences(
            (on_halves[b] - on_halves[a]).reshape(shape), on_all_rows[b] - on_all_rows[a], np.array(self.dims)
        )


def numbered(names: Sequence[str]) -> tuple[str, ...]:
    """Tell equal names apart: pca (1), pca (2)."""
    return tuple(
        f"{name} ({names[:position].count(name) + 1})" if names.count(name) > 1 else name
        for position, name in enumerate(names)
    )


def curves_to_dict(curves: Curves) -> dict[str, Any]:
    """Return the fields under the keys that a saved result gives them."""
    saved = {field.name: getattr(curves, field.name) for field in fields(curves)}
    values = saved.pop("values")
    saved["half_scores"], saved["sweep_notes"] = saved.pop("halves"), saved.pop("notes")
    return {"dims": curves.dims, "scores": values[0], "other_scores": values[1:], **saved}
