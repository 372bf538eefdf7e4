"""The calls that score single embeddings, as a whole or row by row."""

# With this, help() shows the names of the aliases rather than their long expansions.
from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dr_core.api import DataLike, Matrix, MeasureLike, ReducerLike
from dr_core.choices import Choice
from dr_core.datasets.dataset import Dataset, as_matrix, group_codes, history_of, rehash
from dr_core.datasets.extreme_values import extreme_value_notes
from dr_core.engine.checks import check_groups_can_be_parted
from dr_core.engine.defaults import default_dims
from dr_core.engine.diagnostics import score_each_row, tasks_at
from dr_core.engine.plan import ALL_ROWS, DatasetCache, fill_value_notes_of
from dr_core.engine.planning import as_dataset, as_measure, as_reducer, make_plan, plan_for
from dr_core.engine.running import Backend
from dr_core.engine.splits import SplitData
from dr_core.engine.store import find_or_fit
from dr_core.engine.sweep import sweep
from dr_core.errors import DrCoreError, note
from dr_core.measures.measure import (
    Base,
    Measure,
    Pair,
    Score,
    as_is,
    check_measure,
    evaluate,
    evaluate_rows,
    mean_of_members,
    members_of,
    why_no_row_scores,
)
from dr_core.measures.space import Space
from dr_core.measures.table import takes_metric
from dr_core.options import describe_dims, read_dims
from dr_core.request import DEFAULT_SCORE_ROWS, Request
from dr_core.results.rows import Rows


def score(
    X: Dataset | Matrix | Sequence[str],
    Y: Matrix,
    measure: MeasureLike = "trustworthiness",
    labels: ArrayLike | None = None,
    *,
    metric: str | None = None,
    **settings: Any,
) -> Score:
    """Score how well one embedding keeps the structure of the data, on all rows.

    Parameters
    ----------
    X : Dataset, array, DataFrame, sparse matrix or list of str
        The original data.
    Y : array of shape (n_rows, n_components)
        The embedding, with its rows in the same order.
    measure : str or callable, default "trustworthiness"
        A measure's key, or a function as in ``compare``.
    labels : array of shape (n_rows,), optional
        One label per row, for measures that need them. A ``Dataset`` brings its own. If it has groups,
        a row's label is judged only by rows of other groups.
    metric : {"euclidean", "cosine"}, optional
        How the measure compares rows, in both spaces. Measures use Euclidean distances unless this says otherwise.
        A function of your own is passed it as a keyword.
    **settings
        The measure's parameters, as in ``k=5``.

    Returns
    -------
    Score
        ``value`` is from 0 to 1, with 1 best. ``raw`` is on the scale on which the measure was published.

    Examples
    --------
    >>> wine = dr_core.load_dataset("wine")
    >>> dr_core.score(wine, wine.X, "trustworthiness", k=5).value
    1.0
    """
    choice, members = _prepare(_as_data(X, labels), Y, measure, metric, settings)
    scores = [evaluate(member, pair) for member, pair in members]
    return as_is(float(np.mean([found.value for found in scores]))) if choice.entry.members else scores[0]


def row_scores(
    X: Dataset | Matrix | Sequence[str],
    Y: Matrix,
    measure: str = "trustworthiness",
    labels: ArrayLike | None = None,
    *,
    metric: str | None = None,
    **settings: Any,
) -> pd.Series[float]:
    """Score each row of one embedding. The rows' scores average to the ``value`` that ``score`` gives.

    Parameters
    ----------
    X, Y, labels, metric, **settings
        The data, its embedding and the measure's settings, as in ``score``.
    measure : str, default "trustworthiness"
        The key of a measure that is a mean over rows, such as ``"continuity"``, ``"recall"`` or ``"knn_error"``.

    Returns
    -------
    pandas.Series
        A score from 0 to 1 for each row, with 1 best. The index holds the data's IDs, or else row numbers counted
        from 1. A row that the measure leaves out has NaN.

    Raises
    ------
    DrCoreError
        If the measure is not a mean over rows.

    Examples
    --------
    >>> wine = dr_core.load_dataset("wine")
    >>> scores = dr_core.row_scores(wine, wine.X[:, :2], "recall", k=5)
    >>> len(scores)
    178
    >>> worst = scores.nsmallest(3)
    """
    data = _as_data(X, labels)
    choice, members = _prepare(data, Y, measure, metric, settings)
    _require_row_scores(choice)
    values = mean_of_members([evaluate_rows(member, pair) for member, pair in members])
    return pd.Series(values, history_of(X if isinstance(X, Dataset) else data).row_ids, name=choice.text)


def compare_rows(
    data: DataLike,
    a: ReducerLike,
    b: ReducerLike,
    measure: str | Sequence[MeasureLike] | None = None,
    dims: str | Iterable[int] | None = None,
    *,
    dim: int,
    seed: int = 0,
    score_rows: int | None = DEFAULT_SCORE_ROWS,
    holdout: float | DataLike | None = None,
    tune: int | None = None,
    metric: str | None = None,
) -> pd.DataFrame:
    """Score each row under reducers A and B at one dimension, to see where B wins.

    Given the arguments of a call of ``compare``, it repeats that call's fits, sample and folds. The columns ``A`` and
    ``B`` then average to its scores at ``dim``.

    Parameters
    ----------
    data, a, b
        The data and the two reducers, as in ``compare``.
    measure : str or list, optional
        As in ``compare``. The tested measure must be a mean over rows, as all the defaults are.
    dims : str or iterable of int, optional
        The comparison's dimensions. They matter because a nested reducer is fitted at the largest, and tuning chooses
        across them. The default is that of ``compare``, or ``dim`` alone if that default does not include it.
    dim : int
        The dimension at which to score the rows.
    seed, score_rows, holdout, tune, metric
        As in ``compare``. With tuning, the comparison is run first, or read from the stored scores.

    Returns
    -------
    pandas.DataFrame
        One row for each row that was scored, by its ID, or else by its number counted from 1. The columns are ``A``,
        ``B`` and ``difference`` (B minus A), and ``label`` and ``group`` if the data has them.

    Raises
    ------
    DrCoreError
        If the request cannot be run, the measure is not a mean over rows, or a side has no score at ``dim``.

    Examples
    --------
    >>> rows = dr_core.compare_rows("wine", "random_projection", "pca", dim=2)
    >>> list(rows.columns)
    ['A', 'B', 'difference', 'label']
    >>> by_class = rows.groupby("label")["difference"].mean()
    """
    options: dict[str, Any] = {"seed": seed, "score_rows": score_rows, "holdout": holdout, "tune": tune}
    (dim,), data = read_dims([dim]), as_dataset(data)
    if dims is None and dim not in default_dims(data, [as_reducer(side, data) for side in (a, b)]):
        dims = [dim]
    plan = plan_for(data, [a, b], measure, dims, metric=metric, confirm=False, **options)
    if dim not in plan.request.dims:
        raise DrCoreError(f"dim is {dim}, but dims holds only {describe_dims(plan.request.dims)}. Choose one of those.")
    _require_row_scores(plan.measures[0])
    if plan.candidates:
        plan = plan.with_chosen(sweep(plan, Backend()).chosen)
    split_data, sides = SplitData(plan, ALL_ROWS), []
    for side, task in zip("AB", tasks_at(plan, dim), strict=True):
        try:
            sides.append(score_each_row(plan, split_data, task, find_or_fit(plan, split_data, task)))
        except DrCoreError as error:
            raise DrCoreError(f"{side} has no score at dimension {dim}. {error}") from error
    return Rows(split_data.scored).scored(sides[0], sides[1])[~np.isnan(sides[0])]


def _require_row_scores(choice: Choice[Measure]) -> None:
    if reason := why_no_row_scores(choice):
        raise DrCoreError(f"{reason} Choose a measure that does, such as trustworthiness or recall.")


def _as_data(X: Dataset | Matrix | Sequence[str], labels: ArrayLike | None) -> Dataset:
    if isinstance(X, Dataset):
        data = X if labels is None else Dataset(X.X, labels, group_by=X.group_by)
    else:
        data = Dataset(X, labels)
    rehash(data)
    return data


def _prepare(
    data: Dataset, Y: Matrix, measure: MeasureLike, metric: str | None, settings: dict[str, Any]
) -> tuple[Choice[Measure], list[tuple[Choice[Measure], Pair]]]:
    """Return the checked measure, and each of its members with the pair that it scores."""
    embedding = as_matrix(Y, "The embedding")
    if embedding.shape[0] != data.n_rows:
        raise DrCoreError(f"X has {data.n_rows} rows and Y has {embedding.shape[0]}. Give the same rows in both.")
    if callable(measure) and metric is not None and takes_metric(measure):
        settings, metric = {**settings, "metric": metric}, None
    choice = as_measure(measure, settings)
    if metric not in (None, "euclidean"):
        # A metric is refused for the same reasons as in a comparison, whatever its reducers.
        request = Request(("pca",), (choice.text,), (1,), score_rows=None, confirm=False, metric=metric)
        make_plan(data, request, supplied={choice.text: choice})
    prepared = DatasetCache.of(data)
    for member in members_of(choice):
        check_measure(member, data.n_rows, prepared.shape.n_classes, data.group_by is not None)
        if member.entry.judges_by_other_rows:
            check_groups_can_be_parted(data, predicts_labels=True)
    for text in (
        *(extreme.text for extreme in fill_value_notes_of(data)),
        *(f"In Y: {extreme.text}" for extreme in extreme_value_notes(embedding)),
    ):
        note(text)
    original, codes = prepared.features.matrix, prepared.labels
    base = Base(original, embedding, codes, positions=np.arange(data.n_rows))

    @cache
    def pair(is_cosine: bool, leaves_out_group: bool) -> Pair:
        name, groups = "cosine" if is_cosine else "euclidean", group_codes(data) if leaves_out_group else None
        before, after = (Space(points, metric=name, groups=groups) for points in (original, embedding))
        return Pair(before, after, codes, prepared.folds(seed=0), None, data.labels, base, group_codes(data))

    def pair_for(entry: Measure) -> Pair:
        leaves_out_group = data.group_by is not None and entry.leaves_out_group(is_held_out=False)
        return pair(metric == "cosine" and entry.can_use_cosine, leaves_out_group)

    return choice, [(member, pair_for(member.entry)) for member in members_of(choice)]
