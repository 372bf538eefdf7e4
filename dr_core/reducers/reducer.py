"""What a reducer declares, and the checks that follow from it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from dr_core.choices import Choice, Dependency, Parameter, derive_seed
from dr_core.errors import DrCoreError
from dr_core.notes import Note
from dr_core.reducers.estimators import Estimator, Rows, Step, dense
from dr_core.reducers.shape import Shape
from dr_core.reducers.text_steps import tfidf_steps

Settings = Mapping[str, Any]
Trait = bool | Callable[[Settings], bool]  # a function where it depends on the settings
MAX_DENSE_CELLS = 30_000_000


class Limit(NamedTuple):
    largest: int
    reason: str


def feature_limit(shape: Shape, settings: Settings) -> Limit:
    return Limit(shape.n_features, "the number of distinct words" if shape.is_text else "the number of features")


def rank_limit(shape: Shape, settings: Settings) -> Limit:
    return min(feature_limit(shape, settings), Limit(shape.n_rows, "the number of rows"))


def centred_rank_limit(shape: Shape, settings: Settings) -> Limit:
    return min(feature_limit(shape, settings), Limit(shape.n_rows - 1, "the number of rows minus one"))


def few_copies(shape: Shape, n_components: int, settings: Settings) -> float:
    """Two copies of the data, and a few of the embedding and of the components."""
    return 16.0 * shape.n_values + 16.0 * n_components * (shape.n_rows + shape.n_features)


def dense_copies(shape: Shape, n_components: int, settings: Settings) -> float:
    return few_copies(shape, n_components, settings) + 16.0 * shape.n_rows * shape.n_features


def square_matrices(count: float) -> Callable[[Shape, int, Settings], float]:
    """The memory of a fit that holds this many matrices with one row and one column per row of the data."""
    return partial(_square_matrix_bytes, count)


def _square_matrix_bytes(count: float, shape: Shape, n_components: int, settings: Settings) -> float:
    # The products of sparse rows are first stored as a sparse matrix.
    return few_copies(shape, n_components, settings) + 8.0 * (count + shape.is_sparse) * shape.n_rows**2


def _no_bytes(shape: Shape, n_new: int, settings: Settings) -> float:
    return 0.0


def instant(shape: Shape, n_components: int, settings: Settings) -> float:
    return 0.001


def _never(shape: Shape) -> bool:
    return False


def _nothing_to_tune(shape: Shape, settings: Settings) -> Iterable[Settings]:
    return ()


def _nothing_automatic(shape: Shape, settings: Settings) -> Settings:
    return {}


def _no_check(rows: Rows, shape: Shape, largest_dim: int, settings: Settings) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class Reducer:
    """One entry of the table of reducers."""

    key: str
    label: str
    summary: str = ""
    citation: str = ""
    build: Callable[..., Estimator]  # (n_components, seed, **settings) gives an unfitted estimator
    seconds: Callable[[Shape, int, Settings], float]  # rough time of one fit on one core
    parameters: tuple[Parameter, ...] = ()
    # The values of the settings whose default is 0, which stands for a value that suits the data.
    automatic: Callable[[Shape, Settings], Settings] = _nothing_automatic
    # Changes to the given settings that tuning tries, the most promising first. Those that cannot run are skipped.
    search_space: Callable[[Shape, Settings], Iterable[Settings]] = _nothing_to_tune
    places_new_rows: bool = True  # its estimator has transform
    # The steps between texts and the estimator. A table goes through a Conditioner instead.
    text_steps: Callable[[Settings], Sequence[Step]] = tfidf_steps
    table_settings: Settings = field(default_factory=dict, hash=False)  # what its settings for text are on a table
    nested: bool = False  # its first d columns are its d-dimensional solution
    divides_by_root_dim: bool = False  # but for a factor, because it divides by the square root of its dimension
    approximate: bool = False  # those columns depend a little on n_components
    # It finds the leading eigenvectors only, so where eigenvalues tie, its choice among them depends on n_components.
    partial_solver: Callable[[Shape], bool] = _never
    # In theory, a constant added to a column changes no distance in the embedding.
    shift_invariant: Trait = False
    # In theory, one factor on all values changes the embedding by a factor at most.
    scale_invariant: Trait = False
    keeps_units: bool = False  # that factor is the same: the embedding is in the units of the data
    supervised: bool = False
    needs_text: bool = False
    needs_table: bool = False
    needs_dense: bool = False
    needs_non_negative: bool = False
    needs_distinct_rows: bool = True  # it is refused if all rows are equal
    max_dim: Callable[[Shape, Settings], Limit] = feature_limit
    max_rows: int = 1_000_000
    # The shape may be that of half of the rows, so a check reads sizes from the shape.
    check: Callable[[Rows, Shape, int, Settings], None] = _no_check
    peak_bytes: Callable[[Shape, int, Settings], float] = few_copies  # of one fit, beyond the data
    placing_bytes: Callable[[Shape, int, Settings], float] = _no_bytes  # to place so many new rows, beyond their copies
    dependency: Dependency | None = None
    libraries: tuple[str, ...] = ()  # distributions beyond scikit-learn whose version affects it
    revision: int = 1  # raised with any change to its output, which retires its stored scores
    user_supplied: bool = False
    fixed_dims: tuple[int, ...] = ()  # of embeddings computed elsewhere, which cannot be fitted again
    content_hash: str = ""
    embedding_options: Mapping[str, Any] = field(default_factory=dict, hash=False)  # how their files were read
    notes: tuple[Note, ...] = ()  # on how those embeddings were read


def suited_to(shape: Shape, choice: Choice[Reducer]) -> Choice[Reducer]:
    """The choice with a value for each setting that was left to follow the data."""
    settings, given = choice.settings, dict(choice.given)
    automatic = choice.entry.automatic(shape, settings)
    if not automatic:
        return choice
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


def _has_continuous_labels(shape: Shape) -> bool:
    return shape.n_classes == shape.n_rows or shape.n_classes > max(10, shape.n_rows / 2)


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
    if reducer.supervised and not reducer.user_supplied and _has_continuous_labels(shape):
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
    if settings.get("n_neighbors", 0) >= shape.n_rows:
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
    reducer.check(rows, shape, largest_dim, settings)
