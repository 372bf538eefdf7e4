"""The entry for t-SNE: which method runs, its limits and its cost."""

from sklearn.manifold import TSNE

from dr_core.arrays import Array, Matrix
from dr_core.choices import Parameter
from dr_core.errors import DrCoreError, note
from dr_core.reducers.estimators import Rows, fixed_layout
from dr_core.reducers.exact_tsne import exact_tsne, learning_rate
from dr_core.reducers.linear import principal_components, svd_bytes, svd_seconds
from dr_core.reducers.reducer import Reducer, Settings, centred_rank_limit, few_copies
from dr_core.reducers.shape import Shape

_MAX_EXACT_ROWS = 5000
# For each dimension that Barnes-Hut can give, the rows above which it takes over. At 1 and 2 it is faster from there.
_BARNES_HUT_ABOVE = {1: 2000, 2: 4000, 3: _MAX_EXACT_ROWS}
_BARNES_HUT_DIMS = max(_BARNES_HUT_ABOVE)


def _uses_barnes_hut(n_rows: int, n_components: int) -> bool:
    return n_components <= _BARNES_HUT_DIMS and n_rows > _BARNES_HUT_ABOVE[n_components]


def _tsne(X: Matrix, n_components: int, seed: int, perplexity: float, max_iter: int) -> Array:
    start = principal_components(X, n_components)
    # Dividing by no spread would give NaN, on which the Barnes-Hut code ends the whole process.
    if not start[:, 0].std() > 0:
        raise DrCoreError("All rows of the data coincide but for rounding, so there is nothing to lay out.")
    start = start * (1e-4 / start[:, 0].std())
    if not _uses_barnes_hut(X.shape[0], n_components):
        return exact_tsne(X, start, perplexity, max_iter)
    note(f"Above {_BARNES_HUT_ABOVE[n_components]:,} rows, the Barnes-Hut approximation replaces the exact method.")
    rate = learning_rate(X.shape[0])
    model = TSNE(
        n_components, perplexity=perplexity, learning_rate=rate, max_iter=max_iter, init=start, random_state=seed
    )
    return model.fit_transform(X)


def _check_tsne(rows: Rows, shape: Shape, largest_dim: int, settings: Settings) -> None:
    if settings["perplexity"] >= shape.n_rows:
        raise DrCoreError(
            f"t-SNE's perplexity of {settings['perplexity']:g} must be below the {shape.n_rows} rows. "
            f"Write tsne:perplexity={max(1, shape.n_rows // 3)}."
        )
    if largest_dim > _BARNES_HUT_DIMS and shape.n_rows > _MAX_EXACT_ROWS:
        raise DrCoreError(
            f"Above {_BARNES_HUT_DIMS} dimensions t-SNE needs its exact method, which takes at most "
            f"{_MAX_EXACT_ROWS:,} rows; the data has {shape.n_rows:,}. Set a row limit or end the range at 3."
        )


def _tsne_search_space(shape: Shape, settings: Settings) -> list[Settings]:
    return [{"perplexity": value} for value in (10, 60, 5, 30, 100, 20, 45, 15) if value < shape.n_rows]


def _tsne_seconds(shape: Shape, n_components: int, settings: Settings) -> float:
    n_rows = shape.n_rows
    start = svd_seconds(shape, n_components, settings)
    distances = n_rows * shape.n_values * (1e-9 if shape.is_sparse else 5e-11)
    if _uses_barnes_hut(n_rows, n_components):
        affinities = 2e-6 * n_rows * settings["perplexity"]
        step = n_rows * (1.5e-6 * n_components**2 + 5e-8 * settings["perplexity"])
    else:
        affinities = 6e-8 * n_rows**2
        step = 8e-5 + n_rows**2 * (1.6e-9 + 7e-11 * n_components)
    return start + distances + affinities + settings["max_iter"] * step


def _tsne_bytes(shape: Shape, n_components: int, settings: Settings) -> float:
    n_rows = shape.n_rows
    if _uses_barnes_hut(n_rows, n_components):
        per_row = 1000 + 75.0 * min(3 * settings["perplexity"], n_rows)
    else:
        # Two triangles in single precision, the block of rows whose affinities are being found, and the descent.
        per_row = 4.0 * n_rows + 9000 + 40 * n_components
    return max(svd_bytes(shape, n_components, settings), few_copies(shape, n_components, settings) + n_rows * per_row)


TSNE_REDUCER = Reducer(
    key="tsne",
    label="t-SNE",
    summary=f"Matches the chance that two points are neighbours. Above d = 3 it takes up to {_MAX_EXACT_ROWS:,} rows.",
    citation="van der Maaten and Hinton 2008",
    build=fixed_layout(_tsne),
    places_new_rows=False,
    seconds=_tsne_seconds,
    parameters=(
        Parameter("perplexity", 30.0, "Effective number of neighbours.", low=1.0, high=1000.0),
        Parameter("max_iter", 1000, "Steps of gradient descent.", low=251, high=10_000),
    ),
    max_dim=centred_rank_limit,
    max_rows=50_000,
    check=_check_tsne,
    search_space=_tsne_search_space,
    peak_bytes=_tsne_bytes,
    shift_invariant=True,
    scale_invariant=True,
    revision=4,
)
