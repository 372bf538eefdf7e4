"""Saved results that ship with the app. ``make record`` computes them again.

``DR_CORE_JOBS`` sets the number of workers. Scores are stored only if ``DR_CORE_CACHE`` names a folder for them, which
lets a long recording resume.
"""

import json
import os
import sys
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import cast

from dr_core.datasets.loading import load_dataset
from dr_core.engine.confirming import sweep_and_confirm
from dr_core.engine.planning import make_plan
from dr_core.engine.running import Backend
from dr_core.examples.false_alarms import TWINS
from dr_core.options import OFFICIAL, read_dims
from dr_core.report.figures.curves import curves_figure
from dr_core.report.outline import Figure, outline_of
from dr_core.request import Request
from dr_core.results.comparison import Comparison
from dr_core.results.links import link_to
from dr_core.results.opening import load_result
from dr_core.results.ranking import Ranking

FOLDER = Path(__file__).resolve().parent / "recorded"


@dataclass(frozen=True)
class Recording:
    title: str
    data: str
    request: Request
    alternative: str = "greater"


_TO_TWENTY = read_dims("2:20:2")
_FIVE = ("pca", "isomap", "kernel_pca", "factor_analysis", "random_projection")
LECTURE_REDUCERS = (
    "lsa:weighting=counts,stop_words=none",
    "doc2vec:algorithm=dm,min_count=5,epochs=3,tokens=spaces",
)
BOTH_ACCURACIES = ("logistic_train", "logistic_cv")
EXAMPLES = ("clear_win", "crossover", "false_alarm")
RECORDINGS = {
    "clear_win": Recording(
        "A clear win", "digits", Request(("pca", "isomap"), ("logistic_cv",), _TO_TWENTY, robustness=True)
    ),
    "crossover": Recording(
        "A crossover", "digits", Request(("pca", "laplacian_eigenmaps"), ("trustworthiness",), _TO_TWENTY)
    ),
    # The seed is picked so that a coarse grid does not reject and the fine one does.
    "false_alarm": Recording(
        "A false alarm",
        "digits",
        Request(TWINS, ("q_nx",), read_dims("2:47"), seed=5),
        "two-sided",
    ),
    "ranking": Recording("Five reducers", "digits", Request(_FIVE, ("trustworthiness",), _TO_TWENTY)),
    "lecture": Recording(
        "The lecture's experiment",
        "20newsgroups",
        Request(LECTURE_REDUCERS, BOTH_ACCURACIES, read_dims("50:500:10"), confirm=False),
    ),
    "lecture_tuned": Recording(
        "The lecture's question, tuned and on new posts",
        "20newsgroups",
        Request(
            LECTURE_REDUCERS,
            ("logistic_cv",),
            read_dims("25,50,75,100,150,200"),
            confirm=False,
            holdout=OFFICIAL,
            tune=4,
        ),
    ),
}


@cache
def recorded(name: str) -> Comparison:
    return cast(Comparison, load_result(FOLDER / f"{name}.json"))


@cache
def recorded_ranking() -> Ranking:
    return cast(Ranking, load_result(FOLDER / "ranking.json"))


def record(name: str) -> None:
    recording = RECORDINGS[name]
    jobs = os.environ.get("DR_CORE_JOBS")
    backend = Backend(jobs=int(jobs) if jobs else None, cache=bool(os.environ.get("DR_CORE_CACHE")))
    plan, path = make_plan(load_dataset(recording.data), recording.request), FOLDER / f"{name}.json"
    if len(plan.reducers) == 2:
        sweep_and_confirm(plan, lambda curves: Comparison(curves, recording.alternative), backend).save(path)
    else:
        sweep_and_confirm(plan, lambda curves: Ranking((curves,)), backend).save(path)
    if name == EXAMPLES[0]:
        record_first_screen(cast(Comparison, load_result(path)))


def record_first_screen(result: Comparison) -> None:
    """The opening example's words and chart, which a waking server shows while it loads the libraries."""
    outline = outline_of(result)
    screen = {
        "link": link_to(result),
        "headline": outline.headline,
        "caveat": outline.caveat,
        "compared": outline.compared,
        "lecture": outline.lecture and asdict(outline.lecture),
        "about": cast(Figure, outline.body[0]).description,
        "figure": json.loads(curves_figure(result.curves).to_json()),
    }
    (FOLDER / "first_screen.json").write_text(json.dumps(screen) + "\n")


if __name__ == "__main__":
    for name in sys.argv[1:] or RECORDINGS:
        print(f"Recording {name}", flush=True)
        record(name)
