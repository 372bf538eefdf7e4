"""LSA against Doc2Vec on 20 Newsgroups."""

from dataclasses import replace

import streamlit as st

from dr_core.dashboard.markdown import escape_markdown, printout
from dr_core.dashboard.server.engine import builtin_dataset, is_heavy_to_load, make_plan
from dr_core.dashboard.server.limits import admit
from dr_core.dashboard.server.work import JobSpec, sweeps_job
from dr_core.dashboard.session import address
from dr_core.dashboard.session.background import Slot
from dr_core.dashboard.widgets import basics, charts, outline, sharing
from dr_core.dashboard.widgets.basics import chart
from dr_core.dashboard.widgets.controls import USUAL_TRIALS
from dr_core.dashboard.widgets.frame import errors_shown, folded, page
from dr_core.datasets.dataset import Source
from dr_core.examples.recordings import BOTH_ACCURACIES, LECTURE_REDUCERS, recorded
from dr_core.options import read_dims
from dr_core.report import conditions, lessons, sentences
from dr_core.report.figures.curves import curves_figure
from dr_core.report.lessons import (
    LECTURE_ALPHA,
    lecture_printout,
    scipy_output,
    second_act_answer,
    why_the_decisions_differ,
)
from dr_core.report.outline import outline_of
from dr_core.request import Request
from dr_core.results.comparison import Comparison
from dr_core.results.curves import Curves

_RUN = Slot("lecture")
_ACTS = {1: "Act 1: as in the lecture", 2: "Act 2: both tuned, on new posts"}
_GROUPS = ["comp.graphics", "rec.autos", "sci.med", "talk.politics.guns"]
_SMALL = {
    "600 posts from 4 newsgroups": Source("20newsgroups", {"rows": 600, "groups": _GROUPS}),
    "600 SciPy docstrings (no download)": Source("scipy_docs", {"rows": 600}),
}
# The live runs by their names in the address: the documents, and whether the reducers are tuned.
_RUNS = {
    f"{source.key}{'-tuned' if is_tuned else ''}": (size, is_tuned)
    for size, source in _SMALL.items()
    for is_tuned in (False, True)
}
_SMALL_REQUEST = Request(LECTURE_REDUCERS, BOTH_ACCURACIES, read_dims("10:60:10"), confirm=False)
_SMALL_TUNED_REQUEST = replace(_SMALL_REQUEST, measures=("logistic_cv",), holdout=0.25, tune=USUAL_TRIALS)


def show() -> None:
    with page("Lecture example"):
        st.markdown("The lecture asks: **does Doc2Vec represent documents better than LSA, for classification?**")
        tied = address.widget("act", 1, _ACTS)
        act = st.pills(
            "Act", _ACTS, format_func=_ACTS.__getitem__, required=True, wrap=True, label_visibility="collapsed", **tied
        )
        if act == 1:
            result = recorded("lecture")
            _first_act(result)
        else:
            result = recorded("lecture_tuned")
            _second_act(result)
        outline.notes(result.notes)
        sharing.share_section(result, is_own=False)
        _live()


def _first_act(result: Comparison) -> None:
    basics.headline(lessons.lecture_answer(result.curves))
    basics.compared(conditions.compared_line([result.curves]), is_recorded=True)
    _both_tests(result.curves, "recorded")
    st.markdown(
        "The lecture scores logistic regression on the posts that it was trained on, which flatters high "
        "dimensions. The cross-validated score uses standardised features and posts that the classifier has not "
        "seen. "
        f"The settings are the lecture's, `{LECTURE_REDUCERS[0]}` and `{LECTURE_REDUCERS[1]}`. They suit neither "
        "method, so they are not dr-core's defaults. The second act tunes both."
    )
    st.caption(f"{sentences.SCOPE} The experiment is from Anton Chen's STAT 461 lecture, UBC, 2024.")


def _second_act(result: Comparison) -> None:
    basics.headline(second_act_answer(result))
    basics.compared(conditions.compared_line([result.curves]), is_recorded=True)
    _tuned(result, "recorded")
    st.caption(sentences.SCOPE)


def _tuned(result: Comparison, name: str) -> None:
    found = outline_of(result)
    basics.lecture_test(found.lecture)
    chart(curves_figure(result.curves), f"{name} tuned", "Accuracy on held-out posts, tuned and untuned")
    for section in found.details:
        if section.name == "tuning" and (place := folded(f"The tuning of the {name} run")):
            with place:
                outline.blocks(section.blocks, result)


def _both_tests(curves: Curves, name: str) -> None:
    """For each measure, the decision of the lecture's slides and that of its code, beside the curves."""
    curves = replace(curves, reducer_labels=curves.reducer_names)  # the line above gives their settings
    for measure, label in enumerate(curves.measure_labels):
        st.subheader(escape_markdown(label), anchor=False)
        left, right = st.columns([3, 2], gap="medium")
        with right:
            figure = curves_figure(curves, measure).update_layout(height=340, yaxis_range=[0, 1.03])
            chart(figure, f"{name} {measure}", label)
        result = Comparison(curves.with_primary_measure(measure), "greater", LECTURE_ALPHA)
        test, printed = result.test, scipy_output(*curves.values[measure])
        with left, st.container(gap="xsmall"):
            st.markdown("**The lecture's slides test one side.**")
            basics.lecture_test(outline_of(result).lecture)
            if test.n:
                st.markdown(f"**Its code tests both.** With SciPy's `{printed.call}`, it prints:")
                printout(lecture_printout(printed))
                st.markdown(escape_markdown(why_the_decisions_differ(test, printed, *curves.reducer_labels)))


def _live() -> None:
    st.divider()
    st.subheader("Run it live, smaller", anchor=False)
    sizes = list(_SMALL)
    about = f"Tries {USUAL_TRIALS} settings for each, and scores the best on a held-out quarter of the documents."
    with st.container(horizontal=True, vertical_alignment="bottom"):
        size = st.selectbox("Documents", sizes, width=320, **address.widget("documents", sizes[0], sizes))
        is_tuned = st.checkbox("Tune both reducers", help=about, **address.widget("tune", False))
        is_wanted = st.button("Run at d = 10, 20, …, 60", key="run", type="primary")
    with st.container(), errors_shown():
        name = next(name for name, run in _RUNS.items() if run == (size, is_tuned))
        if is_wanted:
            _RUN.start(_job(name))
            address.keep("run", name)
        st.caption(_cost(name))
        shown = address.read("run", None, _RUNS)
        if curves := _live_curves(shown):
            _live_result(Comparison(curves), is_stale=shown != name)


def _job(name: str) -> JobSpec:
    size, is_tuned = _RUNS[name]
    request = _SMALL_TUNED_REQUEST if is_tuned else _SMALL_REQUEST
    return sweeps_job([admit(make_plan(builtin_dataset(_SMALL[size]), request))])


def _cost(name: str) -> str:
    size, is_tuned = _RUNS[name]
    if is_heavy_to_load(_SMALL[size]):  # the estimate needs the documents
        return "The first run may have to download the posts." + (" Tuning takes minutes." if is_tuned else "")
    return f"This run takes about {sentences.duration(_job(name).seconds)}."


def _live_curves(name: str | None) -> Curves | None:
    """The run that the address names, which the controls may have moved on from. After a reload it is rejoined."""
    if name is None:
        _RUN.cancel()
        return None
    size, is_tuned = _RUNS[name]
    action = f"Run on {size.partition(' (')[0]}{', tuned' if is_tuned else ''}"
    if is_heavy_to_load(_SMALL[size]):  # a link never starts a download by itself
        place = st.empty()
        if not place.button(f"{action} (downloads the posts)", key="download"):
            return None
        place.empty()
        _RUN.start(_job(name))
    found = _RUN.on_demand(_job(name), action, charts.show_unfinished)
    return found[0] if found else None


def _live_result(live: Comparison, is_stale: bool) -> None:
    answer = second_act_answer(live) if live.curves.tuning else lessons.lecture_answer(live.curves)
    st.markdown(f"**{escape_markdown(answer)}**")
    basics.compared(conditions.compared_line([live.curves]), is_stale=is_stale)
    st.markdown(_why_runs_differ(live.curves))
    if live.curves.tuning:
        _tuned(live, "live")
    else:
        _both_tests(live.curves, "live")
    outline.notes(live.notes)


def _why_runs_differ(live: Curves) -> str:
    full = recorded("lecture_tuned" if live.tuning else "lecture").curves
    small, large = (f"{run.data.n_rows:,} documents at d = {run.dims[0]} to {run.dims[-1]}" for run in (live, full))
    return (
        f"This run may disagree with the recorded one. It has {small}, and the recorded one has {large}. "
        "Which method leads depends on the documents, on their number and on the dimensions. With few documents, "
        "Doc2Vec has little to learn from, and chance moves every score more."
    )
