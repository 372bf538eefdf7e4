"""The calls that take a user's arguments to a result."""

# With this, help() shows the names of the aliases below rather than their long expansions.
from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator

from dr_core.datasets.dataset import Dataset
from dr_core.datasets.embeddings import Embedding
from dr_core.engine.confirming import sweep_and_confirm
from dr_core.engine.planning import as_dataset, plan_for, ranking_plans
from dr_core.engine.progress import Progress, given_or_notebook_bar
from dr_core.engine.purposes import make_race
from dr_core.engine.recommending import run_race
from dr_core.engine.running import Backend
from dr_core.engine.sweep import sweep_each
from dr_core.errors import note
from dr_core.reducers.supplied import CustomReducer
from dr_core.request import DEFAULT_SCORE_ROWS, Request
from dr_core.results.comparison import Comparison
from dr_core.results.ranking import Ranking
from dr_core.results.recommendation import Recommendation
from dr_core.stats import DEFAULT_MARGIN
from dr_core.stats.confirmation import check_margin
from dr_core.stats.signed_rank import check_settings

if TYPE_CHECKING:
    from distributed import Client

Matrix: TypeAlias = ArrayLike | pd.DataFrame | sparse.sparray | sparse.spmatrix
DataLike: TypeAlias = Dataset | str | PathLike[str] | Matrix | Sequence[str]
Embeddings: TypeAlias = Embedding | Matrix | Mapping[int, Matrix] | Sequence[Matrix] | Path | Sequence[Path]
ReducerLike: TypeAlias = str | BaseEstimator | CustomReducer | Embeddings | Mapping[str, Mapping[int, Matrix]]
MeasureLike: TypeAlias = str | Callable[..., float]


def compare(
    data: DataLike,
    a: ReducerLike,
    b: ReducerLike,
    measure: MeasureLike | Sequence[MeasureLike] | None = None,
    dims: str | Iterable[int] | None = None,
    *,
    seed: int = 0,
    confirm: bool = True,
    alternative: str = "greater",
    alpha: float = 0.05,
    method: str = "exact",
    margin: float = DEFAULT_MARGIN,
    baselines: bool = False,
    robustness: bool = False,
    score_rows: int | None = DEFAULT_SCORE_ROWS,
    holdout: float | DataLike | None = None,
    tune: int | None = None,
    metric: str | None = None,
    splits: int | None = None,
    jobs: int | None = None,
    scheduler: str | Client | None = None,
    cache: bool = True,
    progress: Callable[[Progress], object] | None = None,
    cancel: Callable[[], bool] | None = None,
) -> Comparison:
    """Score reducers A and B at each dimension, and say whether one is better.

    The whole request is checked before any work starts. The command ``dr-core list`` shows the keys of the built-in
    data sets, reducers and measures, with their parameters.

    Parameters
    ----------
    data : Dataset, str, path, array, DataFrame, sparse matrix or list of str
        A string is a built-in key such as ``"wine"``, or a path. Use ``Dataset`` to add labels to an array.
        A DataFrame is read by ``load_dataset``, which standardises one in mixed units.
    a, b : str, estimator, array, DataFrame, Embedding, dict or pathlib.Path
        A key with optional parameters, as in ``"isomap:n_neighbors=15"``, or a scikit-learn transformer with
        ``n_components``. An embedding made elsewhere is an array, a DataFrame, the ``Path`` of a file or folder, an
        entry of AnnData such as ``"obsm:X_umap"``, or one array for each dimension, as in ``{2: array, 3: array}``.
        ``Embedding`` gives it a name, or declares it nested. ``CustomReducer`` names and tunes a transformer.
    measure : str, callable or list of these, optional
        A key, as in ``"trustworthiness:k=5"``, or a function of ``(X, Y)`` or ``(X, Y, labels)`` that returns a score
        from 0 to 1, with 1 best. The first of a list is tested. The default is ``"trustworthiness"``,
        ``"logistic_cv"`` for labelled text, and ``"recall"`` for rows of length 1, such as sentence vectors.
    dims : str or iterable of int, optional
        The dimensions to reduce to, as in ``[2, 4, 8]`` or ``"2:20:2"`` (stop included). The default suits the data,
        or is what embeddings made elsewhere have in common.
    seed : int, default 0
        Every random choice derives from it.
    confirm : bool, default True
        Refit both reducers on halves of the rows, to test whether the result holds on new data. Only this gives a
        verdict. Embeddings made elsewhere are scored on each half's rows instead.
    alternative : {"greater", "less", "two-sided"}, default "greater"
        What the lecture's test looks for: ``"greater"`` means that B scores higher. The verdict is always two-sided.
    alpha : float, default 0.05
        The significance level.
    method : {"exact", "normal"}, default "exact"
        How the p-value of the lecture's test is computed.
    margin : float, default 0.001
        The confirmation counts differences up to this size as equal.
    baselines : bool, default False
        Also score the unreduced data and chance.
    robustness : bool, default False
        Also score the same fits by other measures and other neighbourhood sizes.
    score_rows : int or None, default 2000
        The size of the sample that is scored. Neighbours are found among all rows. ``None`` scores all rows.
    holdout : float, "official", Dataset, array, list of str or path, optional
        Score on rows that nothing was fitted on: this share of the data, the official test rows of 20 Newsgroups, or
        these new rows.
    tune : int, optional
        Try this many settings for each reducer, its given ones among them, and score the best. Your own candidates are
        written as in ``"isomap:n_neighbors=5|15|45"``, and need no ``tune``. If the measure reads labels, a quarter of
        the rows is set aside even without ``holdout``.
    metric : {"euclidean", "cosine"}, optional
        How measures compare rows, in the data and in the embedding. The default is Euclidean. For rows of length 1 it
        is cosine, if the measure can use it and the range goes above d = 3.
    splits : int, optional
        Halve the rows exactly this often. By default the confirmation takes as many splits as it needs, up to 20.
    jobs : int, optional
        The number of worker processes; 1 stays in this process. The default follows the work, cores and memory.
    scheduler : str or distributed.Client, optional
        Run on this Dask cluster. The scores are the same wherever they are computed.
    cache : bool, default True
        Reuse stored scores, and store new ones. Recent fits are also kept in memory, for other measures.
    progress : callable, optional
        Called with a ``Progress`` as the run goes on. Without it, a long run shows a bar in a notebook and nothing
        in a script.
    cancel : callable, optional
        Polled during the run, which stops when it returns true.

    Returns
    -------
    Comparison
        Its main members are ``confirmation``, ``scores``, ``test``, ``notes``, ``summary()`` and ``save(path)``.

    Raises
    ------
    DrCoreError
        If the request cannot be run. A fit that fails gives a missing score and a note instead.
    Cancelled
        If ``cancel`` stopped the run.

    Examples
    --------
    >>> result = dr_core.compare("wine", "random_projection", "pca", dims="2:8")
    >>> result.scores.shape
    (7, 2)
    >>> result.confirmation.outcome
    'b_better'
    """
    check_settings(alternative, alpha, method)
    check_margin(margin)
    backend = Backend(jobs, scheduler, cache)
    plan = plan_for(
        data,
        [a, b],
        measure,
        dims,
        seed=seed,
        score_rows=score_rows,
        confirm=confirm,
        baselines=baselines,
        robustness=robustness,
        holdout=holdout,
        tune=tune,
        metric=metric,
        splits=splits,
    )
    _note_unused_splits(plan.request)
    with given_or_notebook_bar(progress) as report:
        return sweep_and_confirm(
            plan, lambda curves: Comparison(curves, alternative, alpha, method, margin), backend, report, cancel
        )


def rank(
    data: DataLike | Sequence[DataLike],
    reducers: Sequence[ReducerLike],
    measure: MeasureLike | Sequence[MeasureLike] | None = None,
    dims: str | Iterable[int] | None = None,
    *,
    seed: int = 0,
    confirm: bool = True,
    alpha: float = 0.05,
    margin: float = DEFAULT_MARGIN,
    score_rows: int | None = DEFAULT_SCORE_ROWS,
    holdout: float | DataLike | None = None,
    tune: int | None = None,
    metric: str | None = None,
    splits: int | None = None,
    jobs: int | None = None,
    scheduler: str | Client | None = None,
    cache: bool = True,
    progress: Callable[[Progress], object] | None = None,
    cancel: Callable[[], bool] | None = None,
) -> Ranking:
    """Rank three or more reducers: by the confirmation on one data set, and by Friedman's test on several.

    Parameters
    ----------
    data : Dataset, str, path, array, DataFrame or sparse matrix, or a list of these
        A list always means several data sets, so wrap a list of texts in ``Dataset``.
    reducers : list
        Each reducer is given like ``a`` and ``b`` of ``compare``.
    measure : str, callable or list of these, optional
        As in ``compare``, except that several measures count as their mean.
    dims : str or iterable of int, optional
        The dimensions to reduce to, as in ``[2, 4, 8]`` or ``"2:20:2"``. The default suits each data set.
    confirm : bool, default True
        On one data set, test each pair on halves of the rows, with Holm's correction. Only this gives a verdict there.
    seed, alpha, margin, score_rows, holdout, tune, metric, splits
        These mean the same as in ``compare``.
    jobs, scheduler, cache, progress, cancel
        Where the work runs and how it is followed, as in ``compare``.

    Returns
    -------
    Ranking
        Its main members are ``best``, ``leaderboard``, ``scores``, ``notes``, ``summary()`` and ``save(path)``.

    Examples
    --------
    >>> result = dr_core.rank("wine", ["pca", "ica", "random_projection"], dims="2:8")
    >>> result.leaderboard.index[0]
    'pca'
    """
    check_settings("two-sided", alpha)
    check_margin(margin)
    backend = Backend(jobs, scheduler, cache)
    plans = ranking_plans(
        data,
        reducers,
        measure,
        dims,
        seed=seed,
        confirm=confirm,
        score_rows=score_rows,
        holdout=holdout,
        tune=tune,
        metric=metric,
        splits=splits,
    )
    _note_unused_splits(plans[0].request)
    with given_or_notebook_bar(progress) as report:
        if len(plans) > 1:
            return Ranking(sweep_each(plans, backend, report, cancel), alpha, margin)
        return sweep_and_confirm(plans[0], lambda curves: Ranking((curves,), alpha, margin), backend, report, cancel)


def recommend(
    data: DataLike,
    purpose: str,
    *,
    quality: float | None = None,
    holdout: float | DataLike | None = None,
    reducers: Sequence[str] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | Client | None = None,
    cache: bool = True,
    progress: Callable[[Progress], object] | None = None,
    cancel: Callable[[], bool] | None = None,
) -> Recommendation:
    """Choose one reducer, its settings and a dimension for a purpose, and test that choice on other rows.

    Parameters
    ----------
    data : Dataset, str, path, array, DataFrame, sparse matrix or list of str
        As in ``compare``.
    purpose : {"picture", "classify", "cluster", "search"}
        A picture keeps the most neighbours at d = 2. To classify or cluster, the choice is the smallest dimension
        that scores within 0.01 of the best. For a search it is the fewest bytes per row that reach ``quality``.
    quality : float, optional
        The score that is good enough. For a search the default is a recall of 0.9.
    holdout : float, "official", Dataset, array, list of str or path, optional
        The rows on which a choice for ``"classify"`` or ``"search"`` is tested. The default is a quarter of the data,
        or 2,000 rows if that is fewer.
    reducers : list of str, optional
        Race only these. The default is the installed reducers that suit the data and the purpose, with a few settings
        of each, and the data's own ``obsm`` entries.
    seed, jobs, scheduler, cache, progress, cancel
        These mean the same as in ``compare``.

    Returns
    -------
    Recommendation
        Its main members are ``reducer``, ``dim``, ``score``, ``embedding``, ``summary()`` and ``save(path)``.

    Examples
    --------
    >>> choice = dr_core.recommend("wine", "classify", reducers=["pca", "lda"])
    >>> choice.dim, choice.score > 0.95
    (2, True)
    """
    backend = Backend(jobs, scheduler, cache)
    race = make_race(as_dataset(data), purpose, quality, holdout, reducers, seed)
    with given_or_notebook_bar(progress) as report:
        return run_race(race, backend, report, cancel)


def _note_unused_splits(request: Request) -> None:
    if request.splits and not request.confirm:
        note("The number of splits has no effect without the confirmation.")
