"""A plan as tasks: one fit each, scored at one or more dimensions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dr_core.choices import Choice
from dr_core.experiment.plan import Plan
from dr_core.experiment.workspace import derive_seed
from dr_core.measures.measure import Measure
from dr_core.reducers.reducer import Reducer
from dr_core.stats.confirmation import N_HALVES

ALL_ROWS = -1


class Cell(NamedTuple):
    """Where one score belongs."""

    part: int  # ALL_ROWS, or the number of a half
    side: int  # the reducer's position
    dim: int
    measure: int


@dataclass(frozen=True)
class Task:
    part: int
    side: int
    reducer: Choice[Reducer]
    measures: tuple[Choice[Measure], ...]
    seed: int
    width: int
    cells: tuple[Cell, ...]

    @property
    def dims(self) -> list[int]:
        return sorted({cell.dim for cell in self.cells})


def expand(plan: Plan) -> list[Task]:
    dims, n_reducers = plan.request.dims, len(plan.reducers)
    tasks = [task for side in range(n_reducers) for task in _tasks(plan, ALL_ROWS, side, dims, len(plan.measures))]
    if plan.request.baselines:
        tasks += _tasks(plan, ALL_ROWS, n_reducers, [plan.shape.n_features], 1)
        tasks += _tasks(plan, ALL_ROWS, n_reducers + 1, dims, 1)
    return tasks + half_tasks(plan)


def half_tasks(plan: Plan) -> list[Task]:
    return [
        task
        for part in range(N_HALVES if plan.half_dims else 0)
        for side in range(len(plan.reducers))
        for task in _tasks(plan, part, side, plan.half_dims, len(plan.request.measures))
    ]


def _tasks(plan: Plan, part: int, side: int, dims: Sequence[int], n_measures: int) -> Iterator[Task]:
    reducer = plan.sides[side]
    # Counting repeats, not positions, gives twins their own seeds and lets A and B swap places.
    repeat = sum(other.identity == reducer.identity for other in plan.sides[:side])
    width_matters = reducer.entry.approximate or not reducer.entry.nested
    for group in [dims] if reducer.entry.nested else [[dim] for dim in dims]:
        seed = derive_seed(plan.request.seed, reducer.identity, repeat, part, width_matters and group[-1])
        cells = tuple(Cell(part, side, dim, measure) for dim in group for measure in range(n_measures))
        yield Task(part, side, reducer, plan.measures, seed, group[-1], cells)


def coarse_to_fine(dims: Sequence[int]) -> dict[int, int]:
    """The round in which each dimension is due: the ends first, then the middles of the gaps."""
    rounds = {dims[0]: 0, dims[-1]: 0}
    gaps = [(0, len(dims) - 1, 1)]
    while gaps:
        low, high, depth = gaps.pop()
        if high - low > 1:
            middle = (low + high) // 2
            rounds[dims[middle]] = depth
            gaps += [(low, middle, depth + 1), (middle, high, depth + 1)]
    return rounds
