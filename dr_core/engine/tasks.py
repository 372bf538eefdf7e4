"""A plan as tasks, in two stages: the trials that choose the settings, and then the curves."""

from collections.abc import Iterator, Mapping, Sequence

from dr_core.choices import derive_seed
from dr_core.engine.plan import ALL_ROWS, NO_HALF, Cell, Outcome, Plan, SplitKey, Task
from dr_core.engine.tuning import chosen_candidates, trial_dims
from dr_core.reducers.reducer import fit_seed

ON_ALL_ROWS = (NO_HALF,)


def all_tasks(plan: Plan) -> list[Task]:
    """Both stages on all rows, as far as they can be known before the trials have run."""
    return half_tasks(plan, ON_ALL_ROWS)


def half_tasks(plan: Plan, halves: Sequence[int]) -> list[Task]:
    """The same on these halves, for the plan of the halves."""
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
    # Counting repeats instead of positions gives twins their own seeds, and lets A and B swap places.
    repeat = sum(other.identity == reducer.identity for other in earlier)
    # A curve is fitted with a fresh seed, so a candidate that was lucky in its trial keeps no advantage.
    master_seed = derive_seed(plan.request.seed, "tuning") if split.is_tuning else plan.request.seed
    for served in [dims] if reducer.entry.nested else [[dim] for dim in dims]:
        seed = fit_seed(master_seed, reducer, served[-1], repeat, split.half)
        cells = tuple(Cell(split, index, candidate, dim, measure) for dim in served for measure in range(n_measures))
        yield Task(split, index, candidate, seed, served[-1], cells)
