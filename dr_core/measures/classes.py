"""Measures that use labels: by a classifier trained on the embedding, or by how the classes lie in it."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import mode
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from dr_core.arrays import Array, Matrix, dense, times_power_of_two
from dr_core.errors import UndefinedScoreError
from dr_core.measures import growth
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

# Above this many values, single precision halves the time; the solver stops before the lost digits matter.
# Held-out rows need only one fit, which stays in double precision so as to equal a scikit-learn pipeline's.
_LARGE = 500_000
# From here on the penalty is lost in rounding, and heavier rows would overflow in single precision.
_NO_PENALTY_EXPONENT = 40
_AS_IN_ZADU = "As in ZADU, it shows half the loss that its authors' own code reports."


def _predict(train: Matrix, labels: Array, test: Matrix, weight: float = 1.0, is_exact: bool = False) -> Array:
    if labels.min() == labels.max():
        raise UndefinedScoreError("A training fold holds one class only. Each class needs two rows or more.")
    precision = np.float32 if train.size > _LARGE and not is_exact else np.float64
    # Weighting every row divides the penalty. Unlike the penalty's own parameter, it has one name in all versions.
    weights = None if weight == 1 else np.full(len(labels), weight)
    model = LogisticRegression().fit(train.astype(precision), labels, sample_weight=weights)
    return model.predict(test.astype(precision))


def _standardised(train: Matrix, test: Matrix) -> tuple[Matrix, Matrix]:
    scaler = StandardScaler(with_mean=not sparse.issparse(train)).fit(train)
    # Columns beyond the data's rank hold rounding noise, which must not be blown up into features.
    scaler.scale_[scaler.var_ <= 1e-24 * scaler.var_.max()] = np.inf
    return scaler.transform(train), scaler.transform(test)


def _logistic_train(pair: Pair) -> Score:
    training = pair.training
    space, labels = (Space(training.embedded), training.labels) if training else (pair.embedded, pair.labels)
    # The solver stalls on huge values. Scaling them down and weakening the penalty gives the same model.
    train = times_power_of_two(space.points, min(space.exponent, 0))
    test = times_power_of_two(space.place(pair.embedded.given), min(space.exponent, 0))
    weight = 4.0 ** np.clip(space.exponent, 0, _NO_PENALTY_EXPONENT)
    return mean_of(_predict(train, labels, test, weight, is_exact=training is not None) == pair.labels)


def _logistic_cv(pair: Pair) -> Score:
    if training := pair.training:
        space = Space(training.embedded)
        train, test = _standardised(space.points, space.place(pair.embedded.given))
        return mean_of(_predict(train, training.labels, test, is_exact=True) == pair.labels)
    points, is_correct = pair.embedded.points, np.zeros(pair.n, bool)
    for fold in np.unique(pair.folds[pair.scored]):
        is_test = pair.folds == fold
        train, test = _standardised(points[~is_test], points[is_test])
        is_correct[is_test] = _predict(train, pair.labels[~is_test], test) == pair.labels[is_test]
    return mean_of(is_correct, pair.scored)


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
    return dense(sparse.csr_matrix((np.ones(len(classes)), (classes, np.arange(len(classes))))) @ points)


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


_class_measure = partial(Measure, group=LABELS, labels=LabelUse.ROW_BY_ROW, by_row=True)

CLASS_MEASURES = (
    _class_measure(
        key="logistic_cv",
        label="Cross-validated accuracy",
        summary="Logistic regression on the standardised embedding predicts labels it has not seen, in each of 5 "
        "folds in turn. If rows are held out from the reducers, it predicts those rows instead.",
        citation="Stone 1974",
        compute=_logistic_cv,
        growth=growth.classifier,
        time_factor=4,
        subsampled=False,
        compares_rows=False,
        predicts=True,
    ),
    _class_measure(
        key="logistic_train",
        label="Training accuracy",
        summary="Logistic regression fits the labels it was trained on, as in the lecture.",
        citation="Chen 2024 (the lecture)",
        compute=_logistic_train,
        growth=growth.classifier,
        labels=LabelUse.TRAINING,
        subsampled=False,
        caution="This is a training score, so overfitting alone makes it rise with the dimension.",
        compares_rows=False,
        predicts=True,
    ),
    _class_measure(
        key="knn_error",
        label="Nearest-neighbour accuracy",
        summary="A vote of each point's k nearest neighbours predicts its label. The raw value is the error rate.",
        citation="Saul and Roweis 2003",
        compute=_knn_error,
        growth=growth.neighbour_lists,
        parameters=(replace(K, default=5),),
        can_use_cosine=True,
        predicts=True,
    ),
    _class_measure(
        key="neighborhood_hit",
        label="Neighbourhood hit",
        summary="A point's neighbours share its label.",
        citation="Paulovich et al. 2008",
        compute=_neighbourhood_hit,
        growth=growth.neighbour_lists,
        parameters=(K,),
        can_use_cosine=True,
    ),
    _class_measure(
        key="ca_trustworthiness",
        label="Class-aware trustworthiness",
        summary="No false neighbours come from another class.",
        citation="Colange et al. 2020",
        compute=_class_aware_trustworthiness,
        growth=growth.neighbour_ranks,
        parameters=(K,),
        largest_k=below_half,
        can_use_cosine=True,
    ),
    _class_measure(
        key="ca_continuity",
        label="Class-aware continuity",
        summary="No neighbours of the same class are pulled apart.",
        citation="Colange et al. 2020",
        compute=_class_aware_continuity,
        growth=growth.neighbour_ranks,
        time_factor=3,
        parameters=(K,),
        largest_k=below_half,
        can_use_cosine=True,
    ),
    _class_measure(
        key="distance_consistency",
        label="Distance consistency",
        summary="Each point is nearest to its own class's centroid.",
        citation="Sips et al. 2009",
        compute=_distance_consistency,
        growth=growth.class_tables,
        subsampled=False,
        predicts=True,
    ),
    _class_measure(
        key="label_trustworthiness",
        label="Label-trustworthiness",
        summary=f"Classes that are apart in the data do not merge. {_AS_IN_ZADU}",
        citation="Jeon et al. 2024",
        compute=lambda pair: as_is(1 - np.maximum(_separation_lost(pair), 0).mean()),
        growth=growth.class_tables,
        labels=LabelUse.ALL_AT_ONCE,
        subsampled=False,
        by_row=False,
    ),
    _class_measure(
        key="label_continuity",
        label="Label-continuity",
        summary=f"Classes that overlap in the data are not pulled apart. {_AS_IN_ZADU}",
        citation="Jeon et al. 2024",
        compute=lambda pair: as_is(1 + np.minimum(_separation_lost(pair), 0).mean()),
        growth=growth.class_tables,
        labels=LabelUse.ALL_AT_ONCE,
        subsampled=False,
        diagnostic=True,
        caution="Only a diagnostic: mixing all classes scores 1. Read it beside label-trustworthiness.",
        by_row=False,
    ),
)
