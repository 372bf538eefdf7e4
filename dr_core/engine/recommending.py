"""Racing candidates by successive halving, choosing one, and testing it on rows that took no part in that."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.metrics import adjusted_rand_score

from dr_core.arrays import Array
from dr_core.datasets.dataset import label_codes
from dr_core.engine.assembly import data_notes, data_summary
from dr_core.engine.cost import plan_seconds
from dr_core.engine.diagnostics import score_each_row, tasks_at
from dr_core.engine.fitting import isolated, score
from dr_core.engine.keys import versions_used
from dr_core.engine.plan import ALL_ROWS, DatasetCache, Plan
from dr_core.engine.progress import ProgressCallback, Tracker
from dr_core.engine.purposes import Candidate, Race, dims_on, rows_raced
from dr_core.engine.running import SERIAL_UNCACHED, Backend, Engine
from dr_core.engine.splits import SplitData
from dr_core.engine.store import find_or_fit
from dr_core.engine.sweep import curves_on_all_rows
from dr_core.engine.tasks import all_tasks, count_embeddings
from dr_core.errors import DrCoreError
from dr_core.measures.clusters import k_means
from dr_core.measures.space import Space
from dr_core.notes import Note
from dr_core.results.recommendation import NO_REDUCTION, Finalist, Heat, Recommendation
from dr_core.stats.jackknife import jackknife_interval, wilson_interval

_FEWEST_ROWS = 200  # in a round; with fewer, luck decides too much
_SURVIVORS = (4, 1)  # of the first two rounds, by their mean score
LAST_ROUND = len(_SURVIVORS) + 1
_A_POINT, _TIE = 0.01, 0.004
_FEWEST_GROUPS = 3  # for an interval over groups


def run_race(
    race: Race,
    backend: Backend = SERIAL_UNCACHED,
    progress: ProgressCallback | None = None,
    cancel: Callable[[], bool] | None = None,
) -> Recommendation:
    tracker = Tracker(progress, cancel)
    with closing(Engine(backend, tracker)) as engine:
        heats = _all_rounds(race, engine)
    tracker.stop_if_cancelled()
    if backend.worker:
        result: Recommendation = backend.worker.call(conclude, race, heats, cancel=cancel or bool)
    else:
        result = conclude(race, heats)
    tracker.finish()
    return result


def _all_rounds(race: Race, engine: Engine) -> list[Heat]:
    heats: list[Heat] = []
    field = [candidate for candidate in race.candidates if not candidate.variant_of]
    for number in range(1, LAST_ROUND + 1):
        latest = run_round(race, field, number, engine)
        heats += latest
        if number < LAST_ROUND and any(heat.score is not None for heat in latest):
            field = _survivors(race, latest, number)
    return heats


def race_seconds(race: Race, first_round: int = 1) -> float:
    """A rough estimate, since who survives is not known yet. The test counts as one more finalist."""
    seconds = [candidate.seconds for candidate in race.candidates if not candidate.variant_of]
    by_round = (sum(seconds) / 10, 2 * _SURVIVORS[0] * np.mean(seconds) / 6, (_SURVIVORS[1] + 1) * np.mean(seconds))
    return float(sum(by_round[first_round - 1 :]) + np.mean(seconds))


def run_round(race: Race, field: Sequence[Candidate], number: int, engine: Engine) -> list[Heat]:
    """The last round tries the dimensions that each candidate still has. Earlier ones try three, on fewer rows."""
    rounds_left = LAST_ROUND - number
    sample = race.sample(max(rows_raced(race) // 3**rounds_left, min(rows_raced(race), _FEWEST_ROWS)))
    usual = max((each.dims for each in race.candidates), key=len)
    spread = {usual[min(1, len(usual) - 1)], usual[len(usual) // 2], usual[-2:][0]}
    by_dims = defaultdict(list)
    for candidate in field:
        dims = dims_on(race, sample, candidate)
        if rounds_left and dims:  # one that stops short of the spread is tried at its largest dimension
            dims = tuple(sorted({max((dim for dim in dims if dim <= most), default=dims[0]) for most in spread}))
        with suppress(DrCoreError):  # it may not run on so few rows
            race.heat_plan(*sample, [candidate.name], dims)
            by_dims[dims, candidate.is_fixed and candidate.name].append(candidate.name)
    plans = [race.heat_plan(*sample, names, dims) for (dims, _), names in by_dims.items()]
    heats: list[Heat] = []
    for position, (plan, names) in enumerate(zip(plans, by_dims.values(), strict=True)):
        left, later = plans[position:], race_seconds(race, number + 1)
        n_embeddings = sum(count_embeddings(all_tasks(each)) for each in left)
        engine.tracker.expect(n_embeddings, sum(map(plan_seconds, left)) + later)
        engine.turn_to(plan)
        heats += _heats(race, plan, names, number, engine)
    return heats


def _heats(race: Race, plan: Plan, names: Sequence[str], number: int, engine: Engine) -> Iterator[Heat]:
    curves, n_features = curves_on_all_rows(engine), DatasetCache.of(race.data).shape.n_features
    for (measure, reducer, column), value in np.ndenumerate(curves.values):
        n_sharing = len(race.bits) * (len(curves.dims) if curves.nested[reducer] else 1)
        yield Heat(
            reducer=names[reducer],
            label=plan.reducers[reducer].label,
            dim=n_features if names[reducer] == NO_REDUCTION else curves.dims[column],
            bits=race.bits[measure],
            round=number,
            n_rows=plan.data.n_rows,
            score=None if np.isnan(value) else round(float(value), 10),
            seconds=float(np.nan_to_num(curves.fit_seconds[reducer, column])) / n_sharing,
        )


def _survivors(race: Race, heats: Sequence[Heat], number: int) -> list[Candidate]:
    """After this round, the leaders go on, with the choice as things stand and all that need no fit."""
    fixed = {each.name: each for each in race.candidates if each.is_fixed}
    scored = [heat for heat in heats if heat.score is not None and heat.reducer not in fixed]
    if not scored:
        return list(fixed.values())
    chosen = choose_among(race, scored, _goal(race, scored))
    names = {*_leaders(scored, _SURVIVORS[number - 1]), chosen.reducer, *fixed}
    field = [each for each in race.candidates if each.name in names or (number == 1 and each.variant_of in names)]
    return [_narrowed(each, scored, chosen.dim) for each in field] if number + 1 == LAST_ROUND else field


def _leaders(scored: Sequence[Heat], count: int) -> set[str]:
    """The best on average over the sizes, a second method, and the best at any size."""
    sizes = sorted({heat.size for heat in scored})[1:] or [scored[0].size]

    def merit(name: str) -> float:
        own = [heat for heat in scored if heat.reducer == name]
        return sum(max((heat.score or 0 for heat in own if heat.size <= size), default=0) for size in sizes)

    methods = {heat.reducer: heat.method for heat in scored}
    ranked = sorted(methods, key=lambda name: -merit(name))
    second_method = [name for name in ranked if methods[name] != methods[ranked[0]]][:1]
    return {*ranked[:count], *second_method, max(scored, key=lambda heat: heat.score or 0).reducer}


def _narrowed(candidate: Candidate, scored: Sequence[Heat], dim: int) -> Candidate:
    """One that needs a fit for each dimension goes on only near this dimension."""
    if candidate.is_nested:
        return candidate
    low = max((heat.dim for heat in scored if heat.reducer == candidate.name and heat.dim < dim), default=1)
    high = min((each for each in candidate.dims if each > dim), default=dim)
    return replace(candidate, dims=tuple(each for each in candidate.dims if low <= each <= high) or candidate.dims)


def choose_among(race: Race, heats: Sequence[Heat], goal: float) -> Heat:
    """The smallest size that reaches the goal, or else that of the best score. Within a tie, the simplest candidate."""
    reaching = [heat for heat in heats if (heat.score or 0) >= goal]
    # An embedding that the data already holds needs no fit, so it cannot turn out worse on all rows.
    reaching = [heat for heat in reaching if heat.is_stored] or reaching
    size = min(heat.size for heat in reaching) if reaching else max(heats, key=lambda heat: heat.score or 0).size
    at_size = [heat for heat in reaching or heats if heat.size == size]
    best = max(heat.score or 0 for heat in at_size)
    tied = (heat for heat in at_size if (heat.score or 0) >= best - _tie(race, heat))
    return min(tied, key=lambda heat: (race.complexity_of(heat.reducer), -(heat.score or 0)))


def _goal(race: Race, heats: Sequence[Heat]) -> float:
    best = max(heat.score or 0 for heat in heats)
    if race.purpose == "picture":
        return best - _tie(race, heats[0])
    if race.quality is not None and race.quality <= best:
        return min(race.quality + _A_POINT, best)  # the margin allows for the luck of the rows that chose
    # On small data a point is about one row, and the best of many candidates gains up to three rows by luck.
    return best - max(_A_POINT, 3.1 / heats[0].n_rows)


def _tie(race: Race, heat: Heat) -> float:
    """Two accuracies that differ by a single row cannot be told apart."""
    return max(_TIE, 1.1 / heat.n_rows) if race.purpose == "classify" else _TIE


class _Tested(NamedTuple):
    """A score that can be worked out again on any part of the test rows."""

    statistic: Callable[[Array], float]  # of a mask of the test rows
    groups: Array
    has_few_groups: bool  # then each row counts as a group
    chance: float | None

    @property
    def score(self) -> float:
        return self.statistic(np.ones(len(self.groups), bool))


def conclude(race: Race, heats: Sequence[Heat]) -> Recommendation:
    """Makes the choice from the last round alone, and only then looks at the test rows."""
    last = [heat for heat in heats if heat.round == heats[-1].round and heat.score is not None]
    if not last:
        raise DrCoreError("No candidate gave a score on this data. Compare two reducers to see the causes.")
    goal = _goal(race, last)
    chosen = choose_among(race, last, goal)
    others = [heat for heat in last if heat.method not in (chosen.method, NO_REDUCTION)]
    rival = choose_among(race, others, goal) if others else None
    ours, theirs = _tested(race, chosen.reducer, chosen.dim, chosen.bits), None
    if rival:
        with suppress(DrCoreError):  # the choice stands without a runner-up
            theirs = _tested(race, rival.reducer, rival.dim, rival.bits)
    plan, embedding, beside = _on_all_rows(race, chosen)
    burdens = [(not heat.is_stored, heat.size, race.complexity_of(heat.reducer)) for heat in (chosen, rival) if heat]
    return Recommendation(
        purpose=race.purpose,
        data=data_summary(plan),
        measure=race.measure,
        quality=race.quality,
        seed=race.seed,
        holdout=race.holdout,
        winner=_finalist(race, chosen, ours),
        runner_up=_finalist(race, rival, theirs) if rival and theirs else None,
        lead=_lead(ours, theirs) if theirs else None,
        is_simpler=burdens[0] == min(burdens),
        unreduced=1.0 if race.measure == "recall" else _tested(race, NO_REDUCTION, 1, None).score,
        chance=ours.chance,
        beside=beside,
        n_tested=len(ours.groups),
        heats=tuple(heats),
        all_notes=(*data_notes(race.data), *race.notes, *_group_notes(race, ours)),
        versions=versions_used(plan),
        reducers=race.listed,
        embedding=embedding,
    )


def _tested(race: Race, name: str, dim: int, bits: int | None) -> _Tested:
    plan = race.test_plan(name, dim, [race.measure_at(bits)])
    data, (task,) = SplitData(plan, ALL_ROWS), tasks_at(plan, dim)
    fitted = find_or_fit(plan, data, task)
    if fitted.n_components < dim:
        raise DrCoreError(f"{plan.reducers[0].label} won the race, but failed on all rows. {fitted.cause}")
    rows = np.arange(data.scored.n_rows) if plan.holds_out else race.test_rows
    statistic: Callable[[Array], float]
    chance: float | None = None
    if race.measure == "cluster_ari":
        # All rows are clustered, as a user would cluster them, and only the test rows are judged.
        labels = np.asarray(label_codes(race.data))
        with isolated():
            clusters = k_means(Space(fitted.embeddings[ALL_ROWS].fitted).points, labels)
        statistic, chance = partial(_agreement, labels[rows], clusters[rows]), 0.0
    else:
        values = score_each_row(plan, data, task, fitted)
        rows = rows[~np.isnan(values[rows])]
        statistic = partial(_mean, values[rows])
        if race.purpose == "classify":
            chance = float(np.bincount(np.asarray(label_codes(data.scored))[rows]).max() / len(rows))
    groups = DatasetCache.of(data.scored).groups[rows]  # copies of a row are one group, since they add no evidence
    has_few_groups = len(np.unique(groups)) < _FEWEST_GROUPS
    return _Tested(statistic, rows if has_few_groups else groups, has_few_groups, chance)


def _agreement(labels: Array, clusters: Array, rows: Array) -> float:
    return max(float(adjusted_rand_score(labels[rows], clusters[rows])), 0.0)


def _mean(values: Array, rows: Array) -> float:
    return float(values[rows].mean())


def _lead(ours: _Tested, theirs: _Tested) -> tuple[float, float]:
    return jackknife_interval(lambda rows: ours.statistic(rows) - theirs.statistic(rows), ours.groups)


def _finalist(race: Race, heat: Heat, tested: _Tested) -> Finalist:
    low, high = jackknife_interval(tested.statistic, tested.groups)
    if race.purpose == "classify" or (race.measure == "cluster_ari" and low == high):
        least, most = wilson_interval(tested.score, len(tested.groups))
        low, high = min(low, least), max(high, most)
    return Finalist(heat, tested.score, (max(low, 0.0), min(high, 1.0)))


def _on_all_rows(race: Race, chosen: Heat) -> tuple[Plan, Array | None, dict[str, float]]:
    """The chosen embedding of all rows, and any further score that this purpose shows beside it."""
    plan = race.final_plan(chosen.reducer, chosen.dim)
    data, (task,) = SplitData(plan, ALL_ROWS), all_tasks(plan)
    task = replace(task, cells=task.cells[1:])  # without the first measure, a supervised reducer sees all labels
    fitted = find_or_fit(plan, data, task)
    outcomes = score(plan, data, task, fitted, chosen.dim) if task.cells else {}
    scores = {plan.measures[cell.measure_index].label: found.value for cell, found in outcomes.items()}
    points = fitted.embeddings[ALL_ROWS].fitted if fitted.embeddings else None
    embedding = points if isinstance(points, np.ndarray) else None
    return plan, embedding, {label: value for label, value in scores.items() if value is not None}


def _group_notes(race: Race, tested: _Tested) -> list[Note]:
    if race.data.group_by is None or not tested.has_few_groups:
        return []
    text = "The test rows come from too few groups to show how groups differ, so the interval is for these groups only."
    return [Note("method", text)]
