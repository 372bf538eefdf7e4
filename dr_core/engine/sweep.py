"""From a plan to its curves. With tuning, that takes one run for the trials and one for the curves."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

from dr_core.engine.assembly import assemble
from dr_core.engine.cost import plan_seconds
from dr_core.engine.plan import NO_HALF, Plan, SplitKey
from dr_core.engine.progress import ProgressCallback, Tracker
from dr_core.engine.running import SERIAL_UNCACHED, Backend, Engine, Outcomes
from dr_core.engine.tasks import all_tasks, count_embeddings, curve_tasks, trial_tasks
from dr_core.results.curves import Curves


def sweep(
    plan: Plan,
    backend: Backend = SERIAL_UNCACHED,
    progress: ProgressCallback | None = None,
    cancel: Callable[[], bool] | None = None,
) -> Curves:
    """The plan's curves, without a confirmation."""
    return sweep_each([plan], backend, progress, cancel)[0]


def sweep_each(
    plans: Sequence[Plan],
    backend: Backend = SERIAL_UNCACHED,
    progress: ProgressCallback | None = None,
    cancel: Callable[[], bool] | None = None,
) -> tuple[Curves, ...]:
    """One plan after another, reported as one run."""
    tracker, all_curves = Tracker(progress, cancel), []
    n_embeddings, seconds = [count_embeddings(all_tasks(plan)) for plan in plans], [*map(plan_seconds, plans)]
    with closing(Engine(backend, tracker)) as engine:
        for position, plan in enumerate(plans):
            tracker.expect(sum(n_embeddings[position:]), sum(seconds[position:]))
            engine.turn_to(plan)
            all_curves.append(curves_on_all_rows(engine))
    tracker.finish()
    return tuple(all_curves)


def curves_on_all_rows(engine: Engine) -> Curves:
    curves_from = partial(assemble, engine.plan)
    return curves_from(tune_and_score(engine, [NO_HALF], curves_from))


def tune_and_score(engine: Engine, halves: Sequence[int], curves_from: Callable[[Outcomes], Curves]) -> Outcomes:
    """Run any trials on these halves, and then score the settings that won there. ``[NO_HALF]`` means all rows.

    ``curves_from`` only gives the reports of progress their curves.
    """
    plan = engine.plan.for_split(SplitKey(halves[0]))
    trials = engine.run(trial_tasks(plan, halves), curves_from)
    return trials | engine.run(curve_tasks(plan, halves, trials), lambda scored: curves_from(trials | scored))
