"""Measures of the clusters in an embedding."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from dr_core.arrays import Array, Matrix
from dr_core.measures import growth
from dr_core.measures.measure import LABELS, LabelUse, Measure, Pair, Score


def k_means(points: Matrix, labels: Array) -> Array:
    """Each row's cluster. There are as many clusters as classes."""
    return np.asarray(KMeans(len(np.unique(labels)), n_init=10, random_state=0).fit_predict(points))


def _cluster_ari(pair: Pair) -> Score:
    index = adjusted_rand_score(pair.labels, k_means(pair.embedded.points, pair.labels))
    return Score(max(index, 0), index)


CLUSTER_MEASURES = (
    Measure(
        key="cluster_ari",
        label="Cluster agreement (ARI)",
        group=LABELS,
        summary="The clusters that k-means finds in the embedding match the classes. Below chance counts as 0.",
        citation="Hubert and Arabie 1985",
        compute=_cluster_ari,
        growth=growth.classifier,
        labels=LabelUse.ALL_AT_ONCE,
        subsampled=False,
    ),
)
