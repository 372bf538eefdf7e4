"""The chart of a recommendation: the last round of its race, with the choice marked."""

import math

import numpy as np

from dr_core.report.figures.charts import Chart, Line
from dr_core.report.figures.style import NEUTRAL, Look, looks
from dr_core.report.recommendation import size_of
from dr_core.results.recommendation import NO_REDUCTION, Heat, Recommendation

_MOST_TICKS = 8


def race_chart(result: Recommendation) -> Chart:
    chosen = result.winner.heat
    heats = [heat for heat in result.heats if heat.round == chosen.round and heat.score is not None]
    names = list(dict.fromkeys(heat.reducer for heat in heats if heat.reducer != NO_REDUCTION))
    look_of = dict(zip(names, looks(names), strict=True)) | {NO_REDUCTION: Look(NEUTRAL, "circle", "dash")}
    if result.purpose == "picture":
        return _scores_chart(result, sorted(heats, key=lambda heat: -(heat.score or 0)), look_of)
    # The width of the unreduced data may lie far beyond the others, so its score is drawn as a level.
    levels = [heat for heat in heats if heat.reducer == NO_REDUCTION and not heat.bits]
    sizes = [heat.size for heat in heats if heat == chosen or heat not in levels]
    powers = range(math.floor(math.log2(min(sizes))), math.ceil(math.log2(max(*sizes, min(sizes) + 1))) + 1)
    step = math.ceil(len(powers) / _MOST_TICKS)
    ticks = [2**power for power in range(powers[0], powers[-1] + step, step)]

    def level(name: str, score: float | None, dash: str) -> Line:
        look = Look(NEUTRAL, "circle", dash)
        return Line(name=name, x=[ticks[0], ticks[-1]], y=np.full(2, score), look=look, has_markers=False)

    lines = [
        _curve(own, look_of[name])
        for name in look_of
        if (own := [heat for heat in heats if heat.reducer == name and heat not in levels])
    ]
    lines += [level(heat.label, heat.score, "dash") for heat in levels]
    lines += [level("Quality wanted", result.quality, "dot")] if result.quality else []
    lines.append(_ring(chosen, chosen.size, chosen.score, look_of))
    x_title = "Bytes per row" if chosen.bits else "Target dimension"
    y_title = f"{result.measure_label.capitalize()} on the rows for choosing"
    height = 340 + 20 * len(lines)
    return Chart(series=lines, dims=ticks, x_title=x_title, y_title=y_title, height=height, is_log=True)


def _curve(heats: list[Heat], look: Look) -> Line:
    """A search has many ways to spend its bytes, so only those are drawn that beat every smaller one."""
    drawn: list[Heat] = []
    for heat in sorted(heats, key=lambda heat: (heat.size, -(heat.score or 0))):
        if not (heat.bits and drawn) or (heat.score or 0) > (drawn[-1].score or 0):
            drawn.append(heat)
    sizes, scores = [heat.size for heat in drawn], np.array([heat.score for heat in drawn])
    return Line(name=heats[0].label, x=sizes, y=scores, look=look)


def _ring(chosen: Heat, x: float, y: float | None, look_of: dict[str, Look]) -> Line:
    look = Look(look_of[chosen.reducer].colour, "circle-open")
    return Line(name=f"The choice: {size_of(chosen)}", x=[x], y=np.array([y]), look=look, has_line=False, weight=2.5)


def _scores_chart(result: Recommendation, heats: list[Heat], look_of: dict[str, Look]) -> Chart:
    """All candidates for a picture have the same dimension, so each gets a row."""
    chosen = result.winner.heat
    dots = [
        Line(name=heat.label, x=[heat.score or 0], y=np.array([row]), look=look_of[heat.reducer], in_legend=False)
        for row, heat in enumerate(heats)
    ]
    return Chart(
        series=[*dots, _ring(chosen, chosen.score or 0, heats.index(chosen), look_of)],
        dims=(0, 0.2, 0.4, 0.6, 0.8, 1),
        x_title=f"{result.measure_label.capitalize()} in the race",
        y_title="",
        height=160 + 60 * len(heats),
        rows=[heat.label for heat in heats],
    )
