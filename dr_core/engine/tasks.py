"""A plan as tasks: the trials that choose the settings, and the curves of the settings that won."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from dr_core.choices import MAX_CANDIDATES, Choice, derive_seed
from dr_core.engine.plan import ALL_ROWS, NO_HALF, Cell, Outcome, Plan, SplitKey, Task
from dr_core.engine.splits import actual_size
from dr_core.errors import DrCoreError
from dr_core.reducers.reducer import Reducer, check_reducer, fit_seed
from dr_core.stats.signed_rank import DECIMALS

ON_ALL_ROWS = (NO_HALF,)


def all_tasks(plan: Plan) -> list[Task]:
    """List the trial and curve tasks on all rows, as far as they are known before the trials have run."""
    return half_tasks(plan, ON_ALL_ROWS)


def half_tasks(plan: Plan, halves: Sequence[int]) -> list[Task]:
    """List the trial and curve tasks on these halves. For any but ``NO_HALF``, pass the plan of the halves."""
    return trial_tasks(plan, halves) + curve_tasks(plan, halves, None)


def count_embeddings(tasks: Sequence[Task]) -> int:
    return sum(len(task.dims) for task in tasks)


def trial_tasks(plan: Plan, halves: Sequence[int]) -> list[Task]:
    tasks: list[Task] = []
    for half in halves if plan.candidates else ():
        split, dims = SplitKey(half, is_tuning=True), trial_dims(plan, half)
        for index, candidates in enumerate(plan.candidates):
            for candidate in range(len(candidates) if len(candidates) > 1 else 0):
                tasks += _tasks(plan, split, [0] * index + [candidate], dims, plan.n_tested_measures)
    return tasks


def curve_tasks(plan: Plan, halves: Sequence[int], trials: Mapping[Cell, Outcome] | None) -> list[Task]:
    """With no outcomes of ``trials`` yet, each reducer's slowest candidate stands in for the one to be chosen."""
    tasks: list[Task] = []
    slowest = _slowest_candidates(plan)
    for half in halves:
        chosen = slowest if trials is None else chosen_candidates(plan, trials, half)
        for index in range(len(plan.reducers)):
            tasks += _tasks(plan, SplitKey(half), chosen[: index + 1], plan.request.dims, len(plan.measures))
        if half == NO_HALF:
            tasks += _reference_tasks(plan, chosen)
    return tasks


def _reference_tasks(plan: Plan, chosen: Sequence[int]) -> Iterator[Task]:
    """The curves drawn behind the others: those of the settings as given, and the baselines."""
    dims, n_reducers = plan.request.dims, len(plan.reducers)
    for index in range(n_reducers):
        if chosen[index] != 0:
            yield from _tasks(plan, ALL_ROWS, [0] * (index + 1), dims, plan.n_tested_measures)
    if plan.request.baselines:
        yield from _tasks(plan, ALL_ROWS, [0] * (n_reducers + 1), [plan.shape.n_features], 1)
        yield from _tasks(plan, ALL_ROWS, [0] * (n_reducers + 2), dims, 1)


def _slowest_candidates(plan: Plan) -> list[int]:
    shape, dim = plan.size_of(ALL_ROWS).fitted, plan.request.dims[-1]
    seconds = (
        [candidate.entry.cost(shape, dim, candidate.settings).seconds for candidate in plan.candidates_of(index)]
        for index in range(len(plan.reducers))
    )
    # Of equally slow ones the last is taken, so that the untuned curve is counted too.
    return [len(row) - 1 - row[::-1].index(max(row)) for row in seconds]


def _tasks(plan: Plan, split: SplitKey, chosen: Sequence[int], dims: Sequence[int], n_measures: int) -> Iterator[Task]:
    """``chosen`` holds a candidate for each reducer up to the one whose tasks these are."""
    *earlier, reducer = (plan.candidates_of(index)[candidate] for index, candidate in enumerate(chosen))
    index, candidate = len(earlier), chosen[-1]
    # The seed depends on how often the same reducer came earlier, and not on its position. So a reducer that is
    # compared with itself gets two seeds, and swapping two different reducers changes no score.
    repeat = sum(other.identity == reducer.identity for other in earlier)
    # A curve is fitted with a fresh seed, so a candidate that was lucky in its trial keeps no advantage.
    master_seed = derive_seed(plan.request.seed, "tuning") if split.is_tuning else plan.request.seed
    for served in [dims] if reducer.entry.nested else [[dim] for dim in dims]:
        seed = fit_seed(master_seed, reducer, served[-1], repeat, split.half)
        cells = tuple(Cell(split, index, candidate, dim, measure) for dim in served for measure in range(n_measures))
        yield Task(split, index, candidate, seed, served[-1], cells)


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
