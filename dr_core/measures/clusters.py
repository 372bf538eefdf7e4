"""Measures of the clusters in an embedding: whether they are the classes, and whether the groups mix within them."""

from dataclasses import replace

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from dr_core.arrays import Array, Matrix
from dr_core.errors import UndefinedScoreError
from dr_core.measures import growth
from dr_core.measures.measure import CLUSTERS, K, LabelUse, Measure, Pair, Score, all_but_one, are_classes, mean_of
from dr_core.measures.search import nearest_rows
from dr_core.measures.space import Space

_SAMPLED_QUERIES = 200


def k_means(points: Matrix, labels: Array) -> Array:
    """Each row's cluster. There are as many clusters as classes."""
    return np.asarray(KMeans(len(np.unique(labels)), n_init=10, random_state=0).fit_predict(points))


def _cluster_ari(pair: Pair) -> Score:
    if pair.labels.min() == pair.labels.max():
        raise UndefinedScoreError("The scored rows hold one class only. Score more rows.")
    index = adjusted_rand_score(pair.labels, k_means(pair.embedded.points, pair.labels))
    return Score(max(index, 0), index)


def own_group_share(points: Matrix, groups: Array, labels: Array | None, metric: str) -> tuple[float, float]:
    """The share of a row's neighbours that are of its own group, and the share if the groups mixed in each class."""
    n = len(groups)
    rows = np.sort(np.random.default_rng(0).choice(n, min(n, _SAMPLED_QUERIES), replace=False))
    nearest = nearest_rows(points, points[rows], min(int(K.default), n - 1), metric, rows)
    classes = np.zeros(n, int) if labels is None else labels
    by_chance = {label: _chance_of_same_group(groups[classes == label]) for label in np.unique(classes[rows])}
    return float(np.mean(groups[nearest] == groups[rows, None])), float(np.mean([by_chance[c] for c in classes[rows]]))


def _chance_of_same_group(groups: Array) -> float:
    """The chance that two different rows belong to one group."""
    sizes = np.bincount(groups)
    return float(sizes @ (sizes - 1) / max(len(groups) * (len(groups) - 1), 1))


def _batch_mixing(pair: Pair, k: int) -> Score:
    has_classes = pair.labels is not None and are_classes(len(np.unique(pair.labels)), pair.n)
    classes = pair.labels if has_classes else np.zeros(pair.n, int)
    values = np.full(len(pair.queries), np.nan)
    for label in np.unique(classes[pair.queries]):
        rows, is_asked = np.flatnonzero(classes == label), classes[pair.queries] == label
        groups = pair.groups[rows]
        # No embedding can change the score of a class that lies in one group, or that fits in one neighbourhood.
        if len(rows) <= k + 1 or groups.min() == groups.max():
            continue
        queries = rows.searchsorted(pair.queries[is_asked])
        neighbours = Space(pair.embedded.given[rows], metric=pair.embedded.metric, queries=queries).neighbours(k)
        simpson = np.array([np.square(np.unique(near, return_counts=True)[1] / k).sum() for near in groups[neighbours]])
        by_chance = (1 + (k - 1) * _chance_of_same_group(groups)) / k
        values[is_asked] = np.minimum((1 / simpson - 1) / (1 / by_chance - 1), 1)
    if np.isnan(values).all():
        raise UndefinedScoreError(
            f"No class of the scored rows has two groups and more than {k + 1} rows, so there is nothing to mix. "
            "Group by another column, or use a smaller k."
        )
    return mean_of(values, ~np.isnan(values))


CLUSTER_MEASURES = (
    Measure(
        key="cluster_ari",
        label="Cluster agreement (ARI)",
        group=CLUSTERS,
        summary="The clusters that k-means finds in the embedding match the classes. Below chance counts as 0.",
        citation="Hubert and Arabie 1985",
        compute=_cluster_ari,
        growth=growth.clustering,
        labels=LabelUse.ALL_AT_ONCE,
        subsampled=False,
    ),
    Measure(
        key="batch_mixing",
        label="Batch mixing",
        group=CLUSTERS,
        summary="The groups mix among each row's k nearest of its own class. Like scib's iLISI, it is their inverse "
        "Simpson index. Ours stays within the class, weighs all neighbours alike, takes the mean and not the median, "
        "and gives a row 1 for the index of a random mix. Classes in one group or of up to k + 1 rows are left out.",
        citation="Korsunsky et al. 2019; Luecken et al. 2022",
        compute=_batch_mixing,
        growth=growth.neighbour_lists,
        parameters=(replace(K, low=2),),
        largest_k=all_but_one,
        needs_groups=True,
        can_use_cosine=True,
        by_row=True,
        our_reading=True,
        diagnostic=True,
        caution="Only a diagnostic: random points mix well too. Read it beside cluster_ari.",
    ),
)
