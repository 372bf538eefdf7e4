"""Measures that train a classifier on the embedding."""

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from dr_core.arrays import Array, Matrix
from dr_core.errors import UndefinedScoreError
from dr_core.measures import cost_models
from dr_core.measures.measure import LABELS, N_FOLDS, LabelUse, Measure, Pair, Score, mean_of
from dr_core.measures.space import Space, times_power_of_two

# Above this many values, single precision halves the time; the solver stops before the lost digits matter.
# Held-out rows need only one fit, which stays in double precision so as to equal a scikit-learn pipeline's.
_LARGE = 500_000
# From here on the penalty is lost in rounding, and heavier rows would overflow in single precision.
_NO_PENALTY_EXPONENT = 40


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


def _cross_validation_cost(work: cost_models.Workload) -> cost_models.Cost:
    # Each fit leaves one fold out, which adds up to one whole fit less than there are folds. Held-out rows need one.
    fit, n_fits = cost_models.classifier_fit(work), N_FOLDS - 1 if work.n_base == work.n_rows else 1
    return fit._replace(seconds=n_fits * fit.seconds)


CLASSIFIER_MEASURES = (
    Measure(
        key="logistic_cv",
        label="Cross-validated accuracy",
        group=LABELS,
        summary="Logistic regression on the standardised embedding predicts labels it has not seen, in each of 5 "
        "folds in turn. If rows are held out from the reducers, it predicts those rows instead.",
        citation="Stone 1974",
        compute=_logistic_cv,
        cost=_cross_validation_cost,
        labels=LabelUse.ROW_BY_ROW,
        subsampled=False,
        rotation_invariant=False,
        compares_rows=False,
        predicts=True,
        by_row=True,
    ),
    Measure(
        key="logistic_train",
        label="Training accuracy",
        group=LABELS,
        summary="Logistic regression fits the labels it was trained on, as in the lecture.",
        citation="Chen 2024 (the lecture)",
        compute=_logistic_train,
        cost=cost_models.classifier_fit,
        labels=LabelUse.TRAINING,
        subsampled=False,
        scale_invariant=False,
        caution="This is a training score, so overfitting alone makes it rise with the dimension.",
        compares_rows=False,
        predicts=True,
        by_row=True,
    ),
)
