"""What ``recommend`` does for each purpose: the measure, the candidates, and the rows that are kept for the test."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from dr_core.arrays import Array
from dr_core.choices import Choice, choose, derive_seed, key_of
from dr_core.datasets.dataset import Dataset, history_of, label_codes, sample_rows, subset
from dr_core.engine.checks import count_groups, read_holdout
from dr_core.engine.cost import TooCostlyError, plan_seconds
from dr_core.engine.plan import ALL_ROWS, DatasetCache, Plan
from dr_core.engine.planning import make_plan
from dr_core.engine.splits import make_split
from dr_core.errors import DrCoreError, format_list, unknown, whole_number
from dr_core.notes import Note
from dr_core.options import STORED
from dr_core.reducers.linear import LINEAR
from dr_core.reducers.reducer import Reducer
from dr_core.reducers.supplied import reducer_from_embeddings
from dr_core.reducers.table import REDUCERS, UNREDUCED
from dr_core.request import Request
from dr_core.results.recommendation import NO_REDUCTION, PURPOSES

MIN_ROWS = 40
SEARCH_QUALITY = 0.9
_BITS = (32, 16, 8, 4, 1)
_DIMS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 100)
_SIXTEENTHS = (1, 2, 3, 4, 6, 8, 10, 12, 14)  # of a vector's width, for a search
_WIDEST_SPARSE_SEARCH = 512
_MOST_ROWS_RACED = 5000  # except in a search, whose recall depends on the number of rows
_MOST_TEST_ROWS = 2000
_MOST_ROWS_FOR_FOLDS = 600  # with more, one held-out quarter is precise enough, and five times quicker
_MOST_SECONDS = 300  # estimated for one candidate at all its dimensions
_FURTHER_SETTINGS = 2
# Classical MDS repeats PCA. A random projection wins only by a lucky draw, which its next fit does not repeat.
_NEVER_RACED = ("classical_mds", "random_projection", "nested_random_projection", "sparse_random_projection")
_LINEAR = {"lda", "lsa", *(entry.key for entry in LINEAR)}
_LAYOUTS = ("tsne", "umap", "pacmap", "mds")  # made for pictures, and tried at d = 2 only
_BESIDE = {"picture": "spearman_rho", "cluster": "batch_mixing"}
_FOR_SEARCH = ("pca", "truncated_svd", "truncate", "minilm")


@dataclass(frozen=True)
class Candidate:
    name: str  # a reducer with its settings, an entry of obsm, or NO_REDUCTION
    dims: tuple[int, ...]
    seconds: float = 0  # estimated
    is_nested: bool = True  # one fit gives all its dimensions
    variant_of: str | None = None  # other settings join the race once the default ones have done well

    @property
    def is_fixed(self) -> bool:
        """It needs no fit, so it stays in the race to the end."""
        return self.name == NO_REDUCTION or self.name.startswith(STORED)

    @property
    def complexity(self) -> tuple[bool, bool, float]:
        """Of candidates that tie, the choice is a linear one, then one with its default settings, then the fastest."""
        is_linear = self.is_fixed or key_of(self.name) in _LINEAR
        return not is_linear, self.variant_of is not None, self.seconds


@dataclass(frozen=True)
class Race:
    """A checked request for a recommendation."""

    data: Dataset
    purpose: str
    measure: str
    quality: float | None
    seed: int
    holdout: float | str | None  # of the final test, for purposes that need new rows placed
    new_rows: Dataset | None
    choosing_rows: Array
    test_rows: Array  # positions in the data; with ``holdout``, its split has them instead
    candidates: tuple[Candidate, ...] = ()
    listed: tuple[str, ...] | None = None
    notes: tuple[Note, ...] = ()

    @property
    def bits(self) -> tuple[int | None, ...]:
        return _BITS if self.purpose == "search" else (None,)

    @property
    def metric(self) -> str:
        return "cosine" if self.purpose == "search" else "euclidean"

    def complexity_of(self, name: str) -> tuple[bool, bool, float]:
        return next(candidate.complexity for candidate in self.candidates if candidate.name == name)

    def measure_at(self, bits: int | None) -> str:
        return self.measure if bits in (None, 32) else f"{self.measure}:bits={bits}"

    def plan(
        self,
        data: Dataset,
        rows: Array,
        names: Sequence[str],
        dims: Sequence[int],
        measures: Sequence[str],
        **options: Any,
    ) -> Plan:
        """``data`` holds these rows of the whole data set."""
        supplied: dict[str, Choice[Reducer]] = {NO_REDUCTION: Choice(UNREDUCED)}
        for name in (name for name in names if name.startswith(STORED)):
            values = np.asarray(history_of(self.data).embeddings[name.removeprefix(STORED)][rows], float)
            supplied[name] = Choice(reducer_from_embeddings(name, {values.shape[1]: values}))
        request = Request(tuple(names), tuple(measures), tuple(dims), confirm=False, metric=self.metric, **options)
        return make_plan(data, request, supplied, self.new_rows if data is self.data else None)

    def sample(self, n_rows: int) -> tuple[Dataset, Array]:
        """So many of the rows for choosing, as a data set and as positions in the whole one."""
        rows = self.choosing_rows[sample_rows(len(self.choosing_rows), n_rows, derive_seed(self.seed, "race rows"))]
        return subset(self.data, rows), rows

    def heat_plan(self, data: Dataset, rows: Array, names: Sequence[str], dims: Sequence[int]) -> Plan:
        needs_new_rows = self.purpose == "search" or (self.purpose == "classify" and len(rows) > _MOST_ROWS_FOR_FOLDS)
        holdout = _test_share(len(rows)) if needs_new_rows else None
        measures = [self.measure_at(bits) for bits in self.bits]
        return self.plan(data, rows, names, dims, measures, holdout=holdout, seed=derive_seed(self.seed, "race"))

    def test_plan(self, name: str, dim: int, measures: Sequence[str], holds_out: bool = True) -> Plan:
        holdout = self.holdout if holds_out else None
        return self.plan(
            self.data, np.arange(self.data.n_rows), [name], [dim], measures, holdout=holdout, seed=self.seed
        )

    def final_plan(self, name: str, dim: int) -> Plan:
        """The fit on all rows that the user takes away, with the further measure that is shown if the data allows."""
        if beside := _BESIDE.get(self.purpose):
            with suppress(DrCoreError):
                return self.test_plan(name, dim, [self.measure, beside], holds_out=False)
        return self.test_plan(name, dim, [self.measure], holds_out=False)


def make_race(
    data: Dataset,
    purpose: str,
    quality: float | None = None,
    holdout: Any = None,
    reducers: Sequence[str] | None = None,
    seed: int = 0,
    admit: Callable[[Plan], object] = bool,
) -> Race:
    """Checks everything before any work. ``admit`` raises for a plan that the host cannot afford."""
    if purpose not in PURPOSES:
        raise unknown("purpose", purpose, PURPOSES)
    if quality is not None and not (isinstance(quality, int | float) and 0 < quality <= 1):
        raise DrCoreError(f"quality is a score above 0 and at most 1, such as 0.9, not {quality!r}.")
    is_list = isinstance(reducers, list | tuple) and all(isinstance(name, str) for name in reducers)
    if reducers is not None and not (is_list and reducers):
        raise DrCoreError('reducers must be a list of names, such as ["pca", "isomap:n_neighbors=15"].')
    cache = DatasetCache.of(data)
    if cache.n_distinct_rows < MIN_ROWS:
        raise DrCoreError(
            f"A recommendation needs at least {MIN_ROWS} distinct rows, so that some can be kept for testing it, and "
            f"the data has {cache.n_distinct_rows}. Use more rows."
        )
    has_classes = cache.strata is not None and cache.shape.n_classes > 1
    if purpose == "classify" and cache.shape.n_classes > 1 and not has_classes:
        raise DrCoreError(
            f"To classify, the labels must be classes, and the {data.n_rows:,} rows have {cache.shape.n_classes:,} "
            "different labels. Choose another label column."
        )
    if purpose == "classify" and not has_classes:
        raise DrCoreError("To classify, the data needs labels with at least two classes. Name its label column.")
    measure = {"classify": "logistic_cv", "cluster": "cluster_ari" if has_classes else "recall"}.get(purpose, "recall")
    quality = SEARCH_QUALITY if purpose == "search" and quality is None else quality
    rows = np.arange(data.n_rows)
    race = Race(data, purpose, measure, quality, whole_number("seed", seed, 0), None, None, rows, rows)
    race = _with_test_rows(race, holdout)
    return _with_candidates(replace(race, listed=None if reducers is None else tuple(reducers)), admit)


def _test_share(n_rows: int) -> float:
    return min(0.25, round(_MOST_TEST_ROWS / n_rows, 4))


def _with_test_rows(race: Race, given: Any) -> Race:
    data = race.data
    if race.purpose in ("classify", "search"):
        holdout, new_rows = read_holdout(_test_share(data.n_rows) if given is None else given, data)
        race = replace(race, holdout=holdout, new_rows=new_rows)
        plan = race.test_plan(NO_REDUCTION, 1, [race.measure])
        return replace(race, choosing_rows=make_split(plan, ALL_ROWS).fitted)
    if given is not None:
        raise DrCoreError("Only classify and search place new rows. Leave out holdout, or choose one of those.")
    if race.purpose == "picture":
        return race
    if data.group_by is not None and count_groups(data).separate < 3:
        # The effects of the groups show only if two of them remain to choose on.
        note = Note("method", "There are fewer than three groups, so the test rows come from all of them.")
        data, race = Dataset(data.X, data.labels), replace(race, notes=(note,))
    request = Request((), (), (1,), seed=race.seed)
    split = make_split(Plan(data, request, (), (), held_out_share=_test_share(data.n_rows)), ALL_ROWS)
    if race.measure == "cluster_ari" and len(np.unique(np.asarray(label_codes(data))[split.scored])) < 2:
        raise DrCoreError(
            "The rows that are kept for the test would hold fewer than two classes, so clusters could not be judged. "
            "Each class needs several rows, and several groups if there are groups. Choose other labels or groups."
        )
    return replace(race, choosing_rows=split.fitted, test_rows=split.scored)


def rows_raced(race: Race) -> int:
    return len(race.choosing_rows) if race.purpose == "search" else min(len(race.choosing_rows), _MOST_ROWS_RACED)


def _with_candidates(race: Race, admit: Callable[[Plan], object]) -> Race:
    sample = race.sample(rows_raced(race))
    candidates: list[Candidate] = []
    too_costly: list[str] = []
    for name in _names(race) if race.listed is None else race.listed:
        try:
            found = _checked(race, sample, name, admit)
        except DrCoreError as error:
            if race.listed is not None:
                _refuse_unfit_rows(race, sample)
                raise DrCoreError(f"{name} cannot be raced. {error}") from error
            too_costly += [name] if isinstance(error, TooCostlyError) else []
            continue
        if found.seconds > _MOST_SECONDS and race.listed is None:
            too_costly.append(name)
            continue
        candidates.append(found)
        for variant in _variants(race, found) if race.listed is None else ():
            with suppress(DrCoreError):
                if (other := _checked(race, sample, variant, admit)).seconds <= _MOST_SECONDS:
                    candidates.append(replace(other, variant_of=name))
    if not candidates:
        _refuse_unfit_rows(race, sample)
        raise DrCoreError(
            f"No installed reducer suits the purpose {race.purpose} on this data. It may have too few features to "
            "reduce, or too many rows for this machine. Check the features, or set a row limit."
        )
    shape = DatasetCache.of(race.data).shape
    # Without labels, the unreduced data is the yardstick itself. Sparse rows cannot be stored with fewer bits.
    if race.measure != "recall" or (race.purpose == "search" and not shape.is_sparse):
        admit(race.test_plan(NO_REDUCTION, 1, [race.measure]))
        candidates.append(Candidate(NO_REDUCTION, (min(shape.n_features, _DIMS[-1]),)))
    left_out = [Note("method", f"These would be too costly here, and were not tried: {format_list(too_costly, 30)}.")]
    return replace(race, candidates=tuple(candidates), notes=(*race.notes, *(left_out if too_costly else ())))


def _refuse_unfit_rows(race: Race, sample: tuple[Dataset, Array]) -> None:
    """If even the unreduced data cannot be scored on the rows for choosing, no reducer is to blame."""
    try:
        race.heat_plan(*sample, [NO_REDUCTION], [1])
    except DrCoreError as error:
        raise DrCoreError(
            f"Once the test rows are set aside, {len(race.choosing_rows):,} rows are left, and no choice can be made "
            f"on them. {error}"
        ) from error


def _names(race: Race) -> list[str]:
    if race.purpose == "search":
        return list(_FOR_SEARCH)
    left_out = (*_NEVER_RACED, *(_LAYOUTS if race.purpose == "classify" else ()))
    left_out += ("lsa",) if race.data.kind == "table" else ()  # there it is the truncated SVD
    stored = [STORED + name for name in history_of(race.data).embeddings]
    return [*(key for key in REDUCERS if key not in left_out), *stored]


def _variants(race: Race, candidate: Candidate) -> list[str]:
    if candidate.is_fixed:
        return []
    choice = choose(REDUCERS, "reducer", candidate.name)
    shape = DatasetCache.of(race.data).shape.with_rows(rows_raced(race))
    # More iterations seldom change a score, and cost as much as a method of their own.
    changes = (each for each in choice.entry.search_space(shape, choice.settings) if "max_iter" not in each)
    others = (choice.with_settings(each).text for each in changes)
    return list(islice((text for text in others if text != candidate.name), _FURTHER_SETTINGS))


def _checked(race: Race, sample: tuple[Dataset, Array], name: str, admit: Callable[[Plan], object]) -> Candidate:
    """The candidate with the dimensions that it can give. It must run on the race's rows and on all rows."""
    dims = dims_on(race, sample, Candidate(name, _wanted_dims(race, name)))
    if not dims:
        raise DrCoreError("It can give none of the dimensions that this purpose needs.")
    tested = race.test_plan(name, dims[-1], [race.measure])
    if tested.reducers[0].entry.supervised and race.purpose != "classify":
        raise DrCoreError("It is fitted on the labels, which only the purpose classify allows.")
    admit(tested)
    admit(race.final_plan(name, dims[-1]))
    return Candidate(name, dims, plan_seconds(race.heat_plan(*sample, [name], dims)), tested.reducers[0].entry.nested)


def _wanted_dims(race: Race, name: str) -> tuple[int, ...]:
    shape, stored = DatasetCache.of(race.data).shape, history_of(race.data).embeddings
    if name.startswith(STORED):
        if name.removeprefix(STORED) not in stored:
            raise unknown("obsm entry", name.removeprefix(STORED), stored)
        width = stored[name.removeprefix(STORED)].shape[1]
        return (width,) if width == 2 or race.purpose != "picture" else ()
    if race.purpose == "picture" or key_of(name) in _LAYOUTS:
        return (2,)
    if race.purpose != "search":
        return tuple(dim for dim in _DIMS if dim < shape.n_features)
    width = min(shape.n_features, _WIDEST_SPARSE_SEARCH) if shape.is_sparse else shape.n_features
    widths = (width, min(width, len(race.choosing_rows) * 2 // 3))  # few rows span fewer dimensions
    return tuple(sorted({dim for each in widths for share in _SIXTEENTHS if (dim := each * share // 16) > 1}))


def dims_on(race: Race, sample: tuple[Dataset, Array], candidate: Candidate) -> tuple[int, ...]:
    """Those of the candidate's dimensions that it can give on these rows, even in a fold."""
    if candidate.is_fixed:
        return candidate.dims
    choice, shape = choose(REDUCERS, "reducer", candidate.name), DatasetCache.of(sample[0]).shape
    choice.refuse_alternatives()
    n_fitted = shape.n_rows if race.purpose in ("picture", "cluster") else shape.n_rows * 2 // 3
    largest = choice.entry.max_dim(shape.with_rows(n_fitted), choice.settings).largest
    return tuple(dim for dim in candidate.dims if dim <= largest)
