"""The growth classes of the reducers: how the time and memory of one fit grow with the data and the settings.

Times are rough, and are for one core. Memory is that of the class's most demanding member, so it errs on the high side.
``benchmarks/estimates.py`` compares both with real runs.
"""

from dr_core.reducers.reducer import FitCost, Settings, Shape

# Up to this many rows, even a sparse eigensolver that converges badly is quick.
_SMALL_GRAPH_ROWS = 500
# For each dimension that an approximation of t-SNE can give, the number of rows above which it is used.
APPROXIMATE_TSNE_ABOVE = {1: 2000, 2: 2500, 3: 5000}


def approximates_tsne(n_rows: int, dim: int) -> bool:
    return n_rows > APPROXIMATE_TSNE_ABOVE.get(dim, n_rows)


def _all_products_seconds(shape: Shape) -> float:
    """The time to multiply every row by every other. A sparse value takes about as long as ten dense ones."""
    return 5e-11 * shape.n_rows**2 * (60 + min(shape.n_features, 10 * shape.n_values / shape.n_rows))


def projection(shape: Shape, dim: int, settings: Settings) -> FitCost:
    """One product of the data with a matrix."""
    seconds = shape.n_values * (5e-9 + 2e-10 * dim) + 3e-8 * shape.n_features * dim
    return FitCost(seconds, 8 * shape.n_values + 16 * dim * (shape.n_rows + shape.n_features))


def svd(shape: Shape, dim: int, settings: Settings) -> FitCost:
    """A full SVD of a dense table, or the leading vectors of a sparse one."""
    n, p = shape.n_rows, shape.n_features
    if shape.is_sparse and dim < min(n, p):
        seconds = 0.01 + (dim + 10) * (1e-8 * shape.n_values + (n + p) * (6e-8 + 6e-10 * dim))
        return FitCost(seconds, 16 * shape.n_values + 40 * (dim + 10) * (n + p))
    return FitCost(0.002 + n * p * (3e-8 + 6e-10 * min(n, p)), 36 * n * p + 40 * min(n, p) ** 2)


def rotation(shape: Shape, dim: int, settings: Settings) -> FitCost:
    """An SVD, and then many steps that turn the embedding without reading the data again."""
    start, n_cells = svd(shape, dim, settings), shape.n_rows * dim
    step = 1e-4 + n_cells * (1e-8 + 1e-10 * dim) + 1e-9 * dim**3
    return FitCost(start.seconds + settings["max_iter"] * step, start.peak_bytes + 48 * n_cells)


def factorisation(shape: Shape, dim: int, settings: Settings) -> FitCost:
    """An SVD, and then many updates of two thin matrices. Without ``max_iter``, their number is only a guess."""
    start, n_cells = svd(shape, dim, settings), dim * (shape.n_rows + shape.n_features)
    step = 1e-4 + shape.n_values * (2e-9 + dim * (1e-9 if shape.is_sparse else 1e-10)) + 1e-9 * n_cells * dim
    seconds = start.seconds + settings.get("max_iter", 200) * step
    return FitCost(seconds, start.peak_bytes + 16 * n_cells, is_trusted="max_iter" in settings)


def feature_pairs(shape: Shape, dim: int, settings: Settings) -> FitCost:
    """The distances between all pairs of columns."""
    return FitCost(3e-10 * shape.n_rows * shape.n_features**2, 8 * shape.n_values + 8 * shape.n_features**2)


def kernel(shape: Shape, dim: int, settings: Settings) -> FitCost:
    """The leading eigenvectors of a dense matrix over all pairs of rows."""
    n, k = shape.n_rows, settings.get("n_neighbors", 0)
    seconds = 0.01 + _all_products_seconds(shape) + n**2 * (1.2e-7 + 4e-9 * k + 1e-9 * dim + 3e-11 * n)
    tables = (28 if shape.is_sparse else 22) * n**2 + 100 * n * k
    return FitCost(seconds, 2 * projection(shape, dim, settings).peak_bytes + tables, bytes_per_new_row=40 * n)


def neighbour_graph(shape: Shape, dim: int, settings: Settings) -> FitCost:
    """Eigenvectors of a sparse matrix. Its LU factors can fill in completely, unless there are very few features."""
    n, k = shape.n_rows, settings["n_neighbors"]
    n_filled = n**2 * min(1.0, 6 * (k / n) ** (2 / max(shape.n_features, 3)))
    solving = 1e-10 * n_filled**1.5 + 4e-9 * n_filled * (dim + 10)
    seconds = 0.02 + _all_products_seconds(shape) + n * (1e-4 + 1e-8 * k * (k + shape.n_values / n)) + solving
    # Each neighbourhood links its members, and sparse rows are searched through a table of distances.
    tables = 30 * n * min(n, 16 * k) + 150 * n * k + 24 * shape.is_sparse * min(n**2, 2**27)
    peak_bytes = 2 * projection(shape, dim, settings).peak_bytes + tables + 20 * n_filled
    return FitCost(seconds, peak_bytes, bytes_per_new_row=32 * k, is_trusted=n <= _SMALL_GRAPH_ROWS)


def local_blocks(shape: Shape, dim: int, settings: Settings) -> FitCost:
    """A neighbour graph to which each row adds a dense block over its neighbours."""
    graph, n, k = neighbour_graph(shape, dim, settings), shape.n_rows, settings["n_neighbors"]
    blocks = 8 * n * k**2 + 40 * min(n * k**2, 2e6) + 60 * n * min(n, k**2)
    return graph._replace(seconds=graph.seconds + n * k**2 * (3e-7 + 1e-9 * k), peak_bytes=graph.peak_bytes + blocks)


def pairwise_descent(shape: Shape, dim: int, settings: Settings) -> FitCost:
    """Many steps, each of which makes several dense matrices over all pairs of rows."""
    start, n = svd(shape, dim, settings), shape.n_rows
    step = 2e-4 + n**2 * (2e-8 + 1.5e-10 * dim) + 3e-10 * shape.n_values * dim
    seconds = start.seconds + _all_products_seconds(shape) + settings.get("max_iter", n / 100) * step
    tables = (66 if shape.is_sparse else 58) * n**2 + 16 * shape.n_values + 32 * dim * (n + shape.n_features)
    return FitCost(seconds, max(start.peak_bytes, tables))


def neighbour_descent(shape: Shape, dim: int, settings: Settings) -> FitCost:
    """The steps of t-SNE, which cover either all pairs in single precision or each row's neighbours."""
    start, n = svd(shape, dim, settings), shape.n_rows
    if approximates_tsne(n, dim):
        step, per_row = n * (1.5e-6 * dim**2 + 5e-8 * settings["perplexity"]), 400 * settings["perplexity"]
        per_row += 15_000 * (dim == 2 and n >= 10_000)  # from there openTSNE interpolates on a grid
    else:
        step, per_row = 8e-5 + n**2 * (1.7e-9 + 7e-11 * dim), 4 * n + 9000
    seconds = start.seconds + _all_products_seconds(shape) + settings["max_iter"] * step
    return FitCost(seconds, start.peak_bytes + n * (per_row + 1000 + 40 * dim))


def word_training(shape: Shape, dim: int, settings: Settings) -> FitCost:
    """Passes over every word of a corpus. Skip-gram makes a prediction for each word of the window."""
    window, n_passes = settings.get("window", 0), settings.get("epochs") or settings.get("max_iter", 1)
    n_predictions = window if settings.get("algorithm") == "skip_gram" else 1 + window / 20
    one_pass = shape.n_tokens * n_predictions * (4e-7 + 1.5e-9 * dim) + 2e-5 * shape.n_rows
    # gensim holds two vectors for each word that passes min_count, and a topic model holds six for every word.
    word_bytes = 16 / max(1, settings["min_count"]) ** 0.7 if "min_count" in settings else 48
    vectors = dim * (word_bytes * shape.n_features + 24 * shape.n_rows)
    return FitCost(0.05 + n_passes * one_pass, 1e7 + 40 * shape.n_tokens + 300 * shape.n_features + vectors)


def large_library(shape: Shape, dim: int, settings: Settings) -> FitCost:
    """A library that first loads a compiler or a model, and then works row by row."""
    n, k = shape.n_rows, settings.get("n_neighbors", 0)
    seconds = 2 + 1e-4 * (n * k * (1 + dim / 30) if k else shape.n_tokens)
    # UMAP computes all distances if there are at most 4,096 rows.
    peak_bytes = 4e8 + 40 * shape.n_values + n * (12_000 + 200 * k + 32 * dim) + 24 * min(n, 4096) ** 2
    return FitCost(seconds, peak_bytes, is_trusted=False)
