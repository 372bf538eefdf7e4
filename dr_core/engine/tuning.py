"""The settings that are tried for each reducer, and the choice among them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

import numpy as np

from dr_core.choices import MAX_CANDIDATES, Choice, derive_seed
from dr_core.engine.plan import Cell, Outcome, Plan, SplitKey
from dr_core.engine.splits import actual_size
from dr_core.errors import DrCoreError
from dr_core.reducers.reducer import Reducer, check_reducer
from dr_core.stats.signed_rank import DECIMALS


def asks_for_tuning(reducers: Sequence[Choice[Reducer]], tune: int | None) -> bool:
    return tune is not None or any(reducer.alternatives for reducer in reducers)


def candidates_for(plan: Plan, reducer: Choice[Reducer]) -> tuple[Choice[Reducer], ...]:
    """The settings as given, followed by the user's other candidates or else by those that the entry declares."""
    n_trials = plan.request.tune
    if reducer.alternatives:
        return _own_candidates(reducer, n_trials, plan.request.seed)
    if n_trials is None:
        return (reducer,)
    declared = reducer.entry.search_space(plan.size_of(SplitKey(is_tuning=True)).fitted, reducer.settings)
    distinct = {candidate.identity: candidate for candidate in map(reducer.with_settings, declared)}
    distinct.pop(reducer.identity, None)
    return (reducer, *islice((other for other in distinct.values() if _suits(plan, other)), n_trials - 1))


def _own_candidates(reducer: Choice[Reducer], n_trials: int | None, seed: int) -> tuple[Choice[Reducer], ...]:
    count = reducer.n_combinations
    if count <= (n_trials or MAX_CANDIDATES):
        return tuple(map(reducer.combination, range(count)))
    if n_trials is None:
        raise DrCoreError(
            f"The candidates for {reducer.entry.label} make {count:,} combinations, and the limit is {MAX_CANDIDATES}. "
            "List fewer values, or set tune to try a random sample of them."
        )
    others = np.random.default_rng(derive_seed(seed, "candidates")).choice(count - 1, n_trials - 1, replace=False)
    return tuple(map(reducer.combination, [0, *sorted((others + 1).tolist())]))


def _suits(plan: Plan, candidate: Choice[Reducer]) -> bool:
    """Whether it runs on the tuning rows, and over the whole range on the rows of the curve."""
    try:
        check_reducer(candidate, plan.data.X, plan.size_of(SplitKey(is_tuning=True)).fitted, plan.request.dims[0])
        check_reducer(candidate, plan.data.X, plan.size_of(SplitKey()).fitted, plan.request.dims[-1])
    except DrCoreError:
        return False
    return True


def trial_dims(plan: Plan, half: int) -> tuple[int, ...]:
    """The first, the middle and the last of the dimensions that the tuning rows allow."""
    key = SplitKey(half, is_tuning=True)
    shape = plan.size_of(key).fitted
    if 2 * plan.request.dims[-1] > shape.n_rows:  # a few rows more or less may decide
        shape = actual_size(plan, key).fitted
    largest = min(reducer.entry.max_dim(shape, reducer.settings).largest for reducer in plan.reducers)
    dims = plan.request.dims
    allowed = [dim for dim in dims if dim <= largest] or dims[:1]
    return tuple(sorted({allowed[0], allowed[len(allowed) // 2], allowed[-1]}))


def trial_outcomes(plan: Plan, outcomes: Mapping[Cell, Outcome], half: int, index: int) -> list[list[Outcome]]:
    """For each candidate of this reducer, the outcomes of its trial. Those still to come are missing values."""
    split, dims = SplitKey(half, is_tuning=True), trial_dims(plan, half)
    return [
        [
            outcomes.get(Cell(split, index, candidate, dim, measure), Outcome(None))
            for dim in dims
            for measure in range(plan.n_tested_measures)
        ]
        for candidate in range(len(plan.candidates_of(index)))
    ]


def selection_score(trial: Iterable[Outcome]) -> float:
    """The mean score, or NaN if any is missing."""
    return float(np.array([outcome.value for outcome in trial], float).mean())


def chosen_candidates(plan: Plan, outcomes: Mapping[Cell, Outcome], half: int) -> tuple[int, ...]:
    """The best candidate of each reducer. A tie goes to the earlier one, and so to the settings as given."""
    if not plan.candidates:
        return (0,) * len(plan.reducers)
    scores = (map(selection_score, trial_outcomes(plan, outcomes, half, index)) for index in range(len(plan.reducers)))
    return tuple(int(np.nan_to_num(list(row), nan=-1).round(DECIMALS).argmax()) for row in scores)
