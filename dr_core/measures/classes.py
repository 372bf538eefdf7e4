"""Measures of how the labelled classes lie in the embedding."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import mode

from dr_core.arrays import Array, Matrix
from dr_core.errors import UndefinedScoreError
from dr_core.measures import cost_models
from dr_core.measures.measure import (
    LABELS,
    K,
    LabelUse,
    Measure,
    Pair,
    Score,
    as_is,
    below_half,
    complement,
    mean_of,
    nearest_among,
    with_rows,
)
from dr_core.measures.neighbourhoods import rank_penalties
from dr_core.measures.space import Space


def _shares_label(pair: Pair, neighbours: Array) -> Array:
    return pair.labels[neighbours] == pair.labels[pair.queries, None]


def _knn_error(pair: Pair, k: int) -> Score:
    if training := pair.training:
        voters = training.labels[nearest_among(training.embedded, pair.embedded, k)]
    else:
        voters = pair.labels[pair.embedded.neighbours(k)]
    is_wrong = mode(voters, axis=1).mode != pair.labels[pair.queries]
    return with_rows(complement(is_wrong[pair.scored].mean()), lambda: ~is_wrong)


def _neighbourhood_hit(pair: Pair, k: int) -> Score:
    hits = _shares_label(pair, pair.embedded.neighbours(k))
    return with_rows(as_is(hits[pair.scored].mean()), lambda: hits.mean(axis=1))


def _unpenalised(pair: Pair, penalties: Array) -> Score:
    totals = penalties.sum(axis=1)
    return with_rows(as_is(1 - totals[pair.scored].mean()), lambda: 1 - totals)


def _class_aware_trustworthiness(pair: Pair, k: int) -> Score:
    penalties = rank_penalties(pair, pair.ranks_in_original(k))
    return _unpenalised(pair, penalties * ~_shares_label(pair, pair.embedded.neighbours(k)))


def _class_aware_continuity(pair: Pair, k: int) -> Score:
    penalties = rank_penalties(pair, pair.ranks_in_embedding(k))
    return _unpenalised(pair, penalties * _shares_label(pair, pair.original.neighbours(k)))


def _classes(pair: Pair) -> Array:
    """The labels renumbered without gaps, since a sample may miss a class."""
    return np.unique(pair.labels, return_inverse=True)[1]


def _class_sums(points: Matrix, classes: Array) -> Array:
    sums = sparse.csr_matrix((np.ones(len(classes)), (classes, np.arange(len(classes))))) @ points
    return sums.toarray() if sparse.issparse(sums) else sums


def _gaps(queries: Matrix, centroids: Array) -> Array:
    """Return one value per query and centroid. In each row, the nearest centroid has the smallest value."""
    if sparse.issparse(queries):
        return (centroids**2).sum(axis=1) - 2 * queries @ centroids.T
    return cdist(queries, centroids)


def _centroid_gaps(space: Space, classes: Array) -> Array:
    """The gaps from each row to each class's centroid, which is taken without the row's group if there are groups."""
    points, sizes = space.points, np.bincount(classes)
    sums = _class_sums(points, classes)
    gaps = _gaps(points, sums / sizes[:, None])
    if space.groups is None:
        return gaps
    for rows in np.split(space.groups.argsort(), np.bincount(space.groups).cumsum()[:-1]):
        present, own_classes, own_sizes = np.unique(classes[rows], return_inverse=True, return_counts=True)
        n_others = sizes[present] - own_sizes
        centroids = (sums[present] - _class_sums(points[rows], own_classes)) / np.maximum(n_others, 1)[:, None]
        gaps[np.ix_(rows, present)] = np.where(n_others > 0, _gaps(points[rows], centroids), np.inf)
    return gaps


def _distance_consistency(pair: Pair) -> Score:
    if training := pair.training:
        space = Space(training.embedded)
        centroids = _class_sums(space.points, training.labels) / np.bincount(training.labels)[:, None]
        gaps = _gaps(space.place(pair.embedded.given), centroids)
        return mean_of(gaps.argmin(axis=1) == pair.labels)
    classes = _classes(pair)
    return mean_of(_centroid_gaps(pair.embedded, classes).argmin(axis=1) == classes, pair.scored)


def _pairwise_consistency(space: Space, classes: Array) -> Array:
    """Return the distance consistency of each pair of classes, ignoring the other classes."""
    gaps, sizes = _centroid_gaps(space, classes), np.bincount(classes)
    own = gaps[np.arange(len(classes)), classes][:, None]
    wins = np.zeros((len(sizes), len(sizes)))
    np.add.at(wins, classes, (own < gaps) | ((own == gaps) & (classes[:, None] < np.arange(len(sizes)))))
    return ((wins + wins.T) / (sizes[:, None] + sizes))[np.triu_indices(len(sizes), 1)]


def _separation_lost(pair: Pair) -> Array:
    classes = _classes(pair)
    if not classes.any():
        raise UndefinedScoreError("The scored rows hold one class only. Score more rows.")
    before = pair.original.shared("consistency", lambda: _pairwise_consistency(pair.original, classes))
    return before - _pairwise_consistency(pair.embedded, classes)


def _label_trustworthiness(pair: Pair) -> Score:
    return as_is(1 - np.maximum(_separation_lost(pair), 0).mean())


def _label_continuity(pair: Pair) -> Score:
    return as_is(1 + np.minimum(_separation_lost(pair), 0).mean())


_AS_IN_ZADU = "As in ZADU, it shows half the loss that its authors' own code reports."

CLASS_MEASURES = (
    Measure(
        key="knn_error",
        label="Nearest-neighbour accuracy",
        group=LABELS,
        summary="A vote of each point's k nearest neighbours predicts its label. The raw value is the error rate.",
        citation="Saul and Roweis 2003",
        compute=_knn_error,
        cost=cost_models.neighbour_vote,
        parameters=(replace(K, default=5),),
        labels=LabelUse.ROW_BY_ROW,
        can_use_cosine=True,
        predicts=True,
        by_row=True,
    ),
    Measure(
        key="neighborhood_hit",
        label="Neighbourhood hit",
        group=LABELS,
        summary="A point's neighbours share its label.",
        citation="Paulovich et al. 2008",
        compute=_neighbourhood_hit,
        cost=cost_models.embedded_neighbours,
        parameters=(K,),
        labels=LabelUse.ROW_BY_ROW,
        can_use_cosine=True,
        by_row=True,
    ),
    Measure(
        key="ca_trustworthiness",
        label="Class-aware trustworthiness",
        group=LABELS,
        summary="No false neighbours come from another class.",
        citation="Colange et al. 2020",
        compute=_class_aware_trustworthiness,
        cost=cost_models.ranks_in_original,
        parameters=(K,),
        largest_k=below_half,
        labels=LabelUse.ROW_BY_ROW,
        can_use_cosine=True,
        by_row=True,
    ),
    Measure(
        key="ca_continuity",
        label="Class-aware continuity",
        group=LABELS,
        summary="No neighbours of the same class are pulled apart.",
        citation="Colange et al. 2020",
        compute=_class_aware_continuity,
        cost=cost_models.ranks_in_embedding,
        parameters=(K,),
        largest_k=below_half,
        labels=LabelUse.ROW_BY_ROW,
        can_use_cosine=True,
        by_row=True,
    ),
    Measure(
        key="distance_consistency",
        label="Distance consistency",
        group=LABELS,
        summary="Each point is nearest to its own class's centroid.",
        citation="Sips et al. 2009",
        compute=_distance_consistency,
        cost=cost_models.class_centroids,
        labels=LabelUse.ROW_BY_ROW,
        subsampled=False,
        predicts=True,
        by_row=True,
    ),
    Measure(
        key="label_trustworthiness",
        label="Label-trustworthiness",
        group=LABELS,
        summary=f"Classes that are apart in the data do not merge. {_AS_IN_ZADU}",
        citation="Jeon et al. 2024",
        compute=_label_trustworthiness,
        cost=cost_models.class_pairs,
        labels=LabelUse.ALL_AT_ONCE,
        subsampled=False,
    ),
    Measure(
        key="label_continuity",
        label="Label-continuity",
        group=LABELS,
        summary=f"Classes that overlap in the data are not pulled apart. {_AS_IN_ZADU}",
        citation="Jeon et al. 2024",
        compute=_label_continuity,
        cost=cost_models.class_pairs,
        labels=LabelUse.ALL_AT_ONCE,
        subsampled=False,
        diagnostic=True,
        caution="Only a diagnostic: mixing all classes scores 1. Read it beside label-trustworthiness.",
        caution_kind="advice",
    ),
)
