"""What a reducer declares, the checks that follow from it, and the search spaces that several reducers share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from dr_core.arrays import dense
from dr_core.choices import Choice, Dependency, Parameter, derive_seed
from dr_core.errors import DrCoreError
from dr_core.notes import Note
from dr_core.reducers.estimators import Estimator, Rows, Step
from dr_core.reducers.tokens import tfidf_steps

MAX_DENSE_CELLS = 30_000_000
# Multiples of the given count come first, and most are above 1, because the tangent methods need more neighbours
# than dimensions. The usual counts follow, in case the given one is far from them.
_NEIGHBOUR_FACTORS = (3, 0.5, 6, 2, 10, 1.5, 4, 1.25, 1.75)
_USUAL_NEIGHBOURS = (10, 30, 5, 20, 50, 15, 8)
_AFFORDABLE_NEIGHBOURS = 150
MAX_NEIGHBOURS = 1000


@dataclass(frozen=True)
class Shape:
    """What limits and costs depend on. For text, the features are the distinct words."""

    n_rows: int
    n_features: int
    n_values: int  # stored numbers: every cell of a dense table, the non-zeros of a sparse one
    n_tokens: int
    n_classes: int
    is_text: bool
    is_sparse: bool
    has_negatives: bool

    def with_rows(self, n_rows: int) -> "Shape":
        """An estimate for a sample of the rows. The vocabulary is left at its full size."""
        n_values, n_tokens = (count * n_rows // self.n_rows for count in (self.n_values, self.n_tokens))
        return replace(self, n_rows=n_rows, n_values=n_values, n_tokens=n_tokens)


Settings = Mapping[str, Any]
Trait = bool | Callable[[Settings], bool]  # a function where it depends on the settings


class Limit(NamedTuple):
    largest: int
    reason: str


def feature_limit(shape: Shape, settings: Settings) -> Limit:
    return Limit(shape.n_features, "the number of distinct words" if shape.is_text else "the number of features")


def rank_limit(shape: Shape, settings: Settings) -> Limit:
    return min(feature_limit(shape, settings), Limit(shape.n_rows, "the number of rows"))


def centred_rank_limit(shape: Shape, settings: Settings) -> Limit:
    return min(feature_limit(shape, settings), Limit(shape.n_rows - 1, "the number of rows minus one"))


class FitCost(NamedTuple):
    seconds: float
    peak_bytes: float  # beyond the data
    bytes_per_new_row: float = 0
    is_trusted: bool = True  # the time depends little on the values in the data


def _never(shape: Shape) -> bool:
    return False


def _nothing_to_tune(shape: Shape, settings: Settings) -> Iterable[Settings]:
    return ()


@dataclass(frozen=True, kw_only=True)
class Reducer:
    """One entry of the table of reducers."""

    key: str
    label: str
    summary: str = ""
    citation: str = ""
    build: Callable[..., Estimator]  # (n_components, seed, **settings) gives an unfitted estimator
    growth: Callable[[Shape, int, Settings], FitCost]  # one of the classes in growth.py
    time_factor: float = 1  # its time, as a multiple of its class's
    parameters: tuple[Parameter, ...] = ()
    # The values of the settings whose default is 0, which stands for a value that suits the data.
    automatic: Callable[[Shape, Settings], Settings] | None = None
    # Changes to the given settings that tuning tries, the most promising first. Those that cannot run are skipped.
    search_space: Callable[[Shape, Settings], Iterable[Settings]] = _nothing_to_tune
    places_new_rows: bool = True  # its estimator has transform
    # The steps between texts and the estimator. A table goes through a Conditioner instead.
    text_steps: Callable[[Settings], Sequence[Step]] = tfidf_steps
    table_settings: Settings = field(
        default_factory=dict, hash=False
    )  # the values that its text settings have on a table
    nested: bool = False  # its first d columns are its d-dimensional solution
    divides_by_root_dim: bool = False  # it is nested up to a factor, the square root of its dimension
    approximate: bool = False  # it is nested, but its first columns depend a little on n_components
    # It finds the leading eigenvectors only, so where eigenvalues tie, its choice among them depends on n_components.
    partial_solver: Callable[[Shape], bool] = _never
    # In theory, a constant added to a column changes no distance in the embedding.
    shift_invariant: Trait = False
    # In theory, one factor on all values changes the embedding by a factor at most.
    scale_invariant: Trait = False
    keeps_units: bool = False  # its embedding is in the units of the data
    supervised: bool = False
    needs_text: bool = False
    needs_table: bool = False
    needs_dense: bool = False
    needs_non_negative: bool = False
    needs_distinct_rows: bool = True  # it is refused if all rows are equal
    max_dim: Callable[[Shape, Settings], Limit] = feature_limit
    max_rows: int = 1_000_000
    # The shape may be that of half of the rows, so a check reads sizes from the shape.
    check: Callable[[Rows, Shape, int, Settings], None] | None = None
    dependency: Dependency | None = None
    libraries: tuple[str, ...] = ()  # distributions beyond scikit-learn whose version affects it
    revision: int = 1  # raised with any change to its output, which retires its stored scores
    user_supplied: bool = False
    fixed_dims: tuple[int, ...] = ()  # of embeddings computed elsewhere, which cannot be fitted again
    content_hash: str = ""
    embedding_options: Mapping[str, Any] = field(default_factory=dict, hash=False)  # how their files were read
    notes: tuple[Note, ...] = ()  # on how those embeddings were read

    def cost(self, shape: Shape, dim: int, settings: Settings) -> FitCost:
        """The rough time and memory of one fit."""
        if self.needs_dense:
            shape = replace(shape, is_sparse=False, n_values=shape.n_rows * shape.n_features)
        cost = self.growth(shape, dim, settings)
        row_bytes = 8 * shape.n_values / shape.n_rows
        # The methods that need a dense table copy it a few times, and supervised ones also hold each class's mean.
        n_copied = 3 * shape.n_rows * self.needs_dense + 6 * shape.n_classes * self.supervised
        return FitCost(
            self.time_factor * cost.seconds,
            cost.peak_bytes + n_copied * row_bytes,
            cost.bytes_per_new_row + 2 * row_bytes,
            cost.is_trusted and not self.user_supplied,
        )


# Most reducers depend on neither the origin nor the units of the data.
invariant_reducer = partial(Reducer, shift_invariant=True, scale_invariant=True)


def suited_to(shape: Shape, choice: Choice[Reducer]) -> Choice[Reducer]:
    """The choice with a value for each setting that was left to follow the data."""
    settings, given = choice.settings, dict(choice.given)
    if not choice.entry.automatic:
        return choice
    automatic = choice.entry.automatic(shape, settings)
    given |= {name: value for name, value in automatic.items() if not settings[name]}
    alternatives = tuple(
        (name, tuple(dict.fromkeys(value or automatic.get(name, value) for value in values)))
        for name, values in choice.alternatives
    )
    in_order = tuple((name, given[name]) for name in settings if name in given)
    return replace(choice, given=in_order, alternatives=alternatives)


def build_estimator(choice: Choice[Reducer], n_components: int, seed: int) -> Estimator:
    """The unfitted estimator for the values that ``FeatureCache.for_reducer(choice)`` gives."""
    estimator = choice.entry.build(n_components, seed, **choice.settings)
    return make_pipeline(FunctionTransformer(dense), estimator) if choice.entry.needs_dense else estimator


def why_no_new_rows(reducer: Reducer) -> str:
    """The message for a reducer whose ``places_new_rows`` is false."""
    return (
        f"{reducer.label} cannot place new rows: it gives coordinates to the rows that it is fitted on, and learns "
        "no map for others. Choose a reducer that can, such as pca, isomap or umap."
    )


def uncentred_note(reducer: Reducer) -> Note:
    """For a reducer whose ``needs_non_negative`` is true, on standardised data."""
    text = f"{reducer.label} needs values of zero or more, so its features were scaled but not centred."
    return Note("data", text, "standardize")


def holds(trait: Trait, settings: Settings) -> bool:
    return trait(settings) if callable(trait) else trait


def fit_seed(seed: int, reducer: Choice[Reducer], n_components: int, repeat: int = 0, half: int = -1) -> int:
    """The seed of one fit. ``repeat`` tells twins apart, and ``half`` is -1 outside the confirmation."""
    depends_on_dimension = reducer.entry.approximate or not reducer.entry.nested
    return derive_seed(seed, reducer.identity, repeat, half, depends_on_dimension and n_components)


def why_unusable(reducer: Reducer, shape: Shape) -> str | None:
    """Why no setting and no dimension would make this reducer run on the data, if that is so."""
    if reducer.needs_text and not shape.is_text:
        return "reads documents, and this data is a table. Choose text data or another reducer"
    if reducer.needs_table and shape.is_text:
        return "needs a table, and this data is text, whose words have no order of importance. Choose another reducer"
    if reducer.dependency and not reducer.dependency.installed:
        return f"is not installed. {reducer.dependency.how_to_install}"
    if reducer.supervised and shape.n_classes < 2:
        return "needs labels with at least two classes. Name a label column or choose another reducer"
    # A user's own transformer may be a regression.
    is_continuous = shape.n_classes == shape.n_rows or shape.n_classes > max(10, shape.n_rows / 2)
    if reducer.supervised and not reducer.user_supplied and is_continuous:
        return (
            f"needs classes, and the {shape.n_rows:,} rows have {shape.n_classes:,} different labels. "
            "Choose another label column, or group the values into classes"
        )
    if reducer.needs_non_negative and shape.has_negatives:
        return "needs values of zero or more, and the data has negative ones. Choose another reducer"
    if shape.n_rows > reducer.max_rows:
        return f"takes at most {reducer.max_rows:,} rows, and the data has {shape.n_rows:,}. Set a row limit"
    if reducer.needs_dense and shape.is_sparse and shape.n_rows * shape.n_features > MAX_DENSE_CELLS:
        return (
            f"needs a dense table, and {shape.n_rows:,} × {shape.n_features:,} is over the limit of "
            f"{MAX_DENSE_CELLS:,} cells. Set a row limit or choose another reducer"
        )
    return None


def check_reducer(
    choice: Choice[Reducer], rows: Rows, shape: Shape, largest_dim: int, advice: str = "End the range at"
) -> None:
    """Refuses a fit that cannot work. ``advice`` opens the sentence that says how to ask for fewer dimensions."""
    reducer, settings = choice.entry, choice.settings
    if reason := why_unusable(reducer, shape):
        raise DrCoreError(f"{reducer.label} {reason}.")
    for name, value in () if shape.is_text else choice.given:
        if value != reducer.table_settings.get(name, value):
            raise DrCoreError(
                f"{reducer.label} takes a table as it is, so {name}={value} needs text. Remove the setting."
            )
    if not reducer.user_supplied and settings.get("n_neighbors", 0) >= shape.n_rows:
        raise DrCoreError(
            f"{reducer.label} cannot find {settings['n_neighbors']} neighbours among {shape.n_rows} rows. "
            f"Set n_neighbors to {shape.n_rows - 1} or less."
        )
    limit = reducer.max_dim(shape, settings)
    if largest_dim > limit.largest:
        fix = (
            f"{advice} {limit.largest} or below"
            if limit.largest > 0
            else "Change the setting or the data that sets this limit, or choose another reducer"
        )
        raise DrCoreError(
            f"{choice.label} cannot give {largest_dim} dimensions on this data: its limit is "
            f"{limit.largest}, {limit.reason}. {fix}."
        )
    if reducer.check:
        reducer.check(rows, shape, largest_dim, settings)


def distinct(candidates: Iterable[Settings]) -> list[Settings]:
    return list({frozenset(changes.items()): changes for changes in candidates}.values())


def neighbour_counts(shape: Shape, settings: Settings) -> list[Settings]:
    """The search space of the reducers that have ``n_neighbors``."""
    given = settings["n_neighbors"]
    largest = min(shape.n_rows - 1, max(_AFFORDABLE_NEIGHBOURS, 2 * given), MAX_NEIGHBOURS)
    counts = (*(round(given * factor) for factor in _NEIGHBOUR_FACTORS), *_USUAL_NEIGHBOURS)
    return distinct({"n_neighbors": count} for count in counts if 4 <= count <= largest and count != given)


def iteration_limits(*limits: int) -> Callable[[Shape, Settings], list[Settings]]:
    return lambda shape, settings: [{"max_iter": limit} for limit in limits]
