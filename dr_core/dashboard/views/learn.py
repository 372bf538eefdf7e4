"""The Learn page: four lessons on the test, and on where it misleads."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import zip_longest
from urllib.parse import quote, unquote

import numpy as np
import pandas as pd
import streamlit as st

from dr_core.dashboard.markdown import escape_markdown, table
from dr_core.dashboard.server.engine import builtin_dataset
from dr_core.dashboard.server.work import JobSpec, sweeps_job
from dr_core.dashboard.session import address
from dr_core.dashboard.session.background import Slot
from dr_core.dashboard.session.viewer import current_viewer
from dr_core.dashboard.widgets import basics
from dr_core.dashboard.widgets.basics import chart
from dr_core.dashboard.widgets.controls import ALTERNATIVE_LABELS
from dr_core.dashboard.widgets.frame import page
from dr_core.dashboard.widgets.run_status import shown_comparison
from dr_core.datasets.dataset import Source
from dr_core.errors import DrCoreError
from dr_core.examples.false_alarms import LAST_SEED, SECONDS_A_TRIAL, Tally, fresh_seed, run_trials
from dr_core.examples.recordings import BOTH_ACCURACIES, recorded
from dr_core.options import describe_dims
from dr_core.report import conditions, lessons, sentences
from dr_core.report.figures import teaching
from dr_core.report.figures.curves import curves_figure, own_scores_figure
from dr_core.report.lessons import explanation, scipy_output, transcript
from dr_core.report.outline import outline_of
from dr_core.results.comparison import Comparison
from dr_core.results.curves import Curves
from dr_core.results.own_scores import OwnScores
from dr_core.stats.signed_rank import MAX_EXACT_PAIRS, SignedRankResult, compare_columns

_COMPARISON, _TABLE = "The comparison", "A table to edit"
_LEVELS = (0.001, 0.01, 0.05, 0.1)
_FIRST_SCORES = {"a": "0.61 0.72 0.80 0.85 0.88 0.90 0.93", "b": "0.68 0.78 0.83 0.84 0.92 0.92 0.93"}
_MOST_ROWS = 100
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_EDITOR = "score table"
_N_TRIALS, _ALPHA = 40, 0.05
_SECONDS = _N_TRIALS * SECONDS_A_TRIAL
_ACCURACIES = Slot("accuracies")
_LECTURE = "The lecture's run"


@dataclass(frozen=True)
class Pairs:
    """The scores that the first two lessons work on, with the lessons' own test settings."""

    comparison: Comparison | None  # None stands for the table to edit
    alternative: str
    alpha: float

    def scores(self) -> pd.DataFrame:
        """The table to edit is drawn where this is called."""
        if self.comparison is None:
            return _edited_scores()
        return self.comparison.scores.set_axis(self.comparison.curves.reducer_labels, axis=1)

    def test(self, scores: pd.DataFrame) -> SignedRankResult:
        a, b = scores.to_numpy().T
        return compare_columns(a, b, self.alternative, "exact", self.alpha)


def _pick_pairs() -> Pairs | None:
    """Shows the lesson's controls. Gives None while the comparison's run is going or waiting."""
    row, note = st.container(horizontal=True, vertical_alignment="bottom"), st.container()
    sources, result = [_COMPARISON, _TABLE], None
    if (
        row.radio("Scores from", sources, horizontal=True, **address.widget("from", _COMPARISON, sources))
        == _COMPARISON
    ):
        if not (result := shown_comparison()):
            return None
        if len(result.dims) == 1:
            note.caption("The comparison has one dimension, and this test needs several. Here is a table instead.")
            result = None
    alternative, alpha = (result.alternative, result.alpha) if result else ("greater", 0.05)
    levels = sorted({*_LEVELS, alpha, _linked_alpha(alpha)})
    alternative = row.selectbox(
        "Alternative",
        list(ALTERNATIVE_LABELS),
        format_func=ALTERNATIVE_LABELS.__getitem__,
        width=160,
        **address.widget("alternative", alternative, ALTERNATIVE_LABELS),
    )
    alpha = row.selectbox(
        "Alpha", levels, format_func="{:g}".format, width=95, **address.widget("alpha", alpha, levels)
    )
    if row.button("Reset", help="Restores the table, the alternative and alpha."):
        for name in ("alternative", "alpha", *_FIRST_SCORES):
            address.keep(name, None)
        st.rerun()
    return Pairs(result, alternative, alpha)


def _linked_alpha(default: float) -> float:
    """A link may set a level that the menu does not list."""
    return float(address.read("alpha", float(default), between=(1e-6, 0.5)))


def _edited_scores() -> pd.DataFrame:
    """Shows the table to edit, and returns its scores by dimension. The address holds the cells as they were typed."""
    columns = {side: address.read(side, start) for side, start in _FIRST_SCORES.items()}
    state = st.session_state
    n_editors, cells, shown = state.get(_EDITOR, (0, None, None))
    # An editor holds changes to the cells that it began with, so Back, a reset or a return needs a new one.
    if columns != shown or f"{_EDITOR} {n_editors}" not in state:
        n_editors, cells = n_editors + 1, _cells(columns.values())
    # The columns hold text, because a number column drops the comma of 0,94 and takes it for 94.
    edited = st.data_editor(
        cells,
        column_config={side: st.column_config.TextColumn(alignment="right") for side in cells},
        num_rows="dynamic",
        hide_index=True,
        key=f"{_EDITOR} {n_editors}",
    ).fillna("")
    st.caption("Double-click a score to change it. The last line adds a row.")
    if len(edited) <= _MOST_ROWS:
        columns = {side.lower(): " ".join(quote(cell.strip()) for cell in edited[side]) for side in edited}
    state[_EDITOR] = n_editors, cells, columns
    for side, text in columns.items():
        address.keep(side, text, _FIRST_SCORES[side])
    return read_scores(edited)


def read_scores(cells: pd.DataFrame) -> pd.DataFrame:
    """An empty cell is a missing score, and an empty row is skipped."""
    _check_length(len(cells))
    rows = [
        [_score(text.strip(), f"{side} in row {number}") for side, text in zip("AB", row, strict=True)]
        for number, row in enumerate(cells.to_numpy(), 1)
    ]
    dims = pd.RangeIndex(2, len(rows) + 2, name="dimension")
    scores = pd.DataFrame(rows, dims, ["A", "B"], dtype=float).dropna(how="all")
    if scores.dropna().empty:
        raise DrCoreError("No row has both scores, so there is nothing to test. Type some in, or press Reset.")
    return scores


def _cells(columns: Iterable[str]) -> pd.DataFrame:
    rows = list(zip_longest(*(map(unquote, column.split(" ")) for column in columns), fillvalue=""))
    _check_length(len(rows))
    return pd.DataFrame(rows, columns=["A", "B"])


def _check_length(n_rows: int) -> None:
    if n_rows > _MOST_ROWS:
        raise DrCoreError(
            f"This table takes {_MOST_ROWS} rows, and has {n_rows:,}. Press Reset, and test them on Your scores."
        )


def _score(text: str, place: str) -> float:
    if not text:
        return np.nan
    number, opening = text.replace("−", "-"), f"{place} is ‘{text[:30]}’"
    if "," in number and _NUMBER.fullmatch(with_point := number.replace(",", ".")):
        raise DrCoreError(f"{opening}, with a decimal comma. Write it with a point: {with_point[:30]}.")
    if not _NUMBER.fullmatch(number):
        raise DrCoreError(f"{opening}, which is not a number. Give a score from 0 to 1, such as 0.94.")
    if not 0 <= float(number) <= 1:
        raise DrCoreError(f"{opening}, but a quality score lies from 0 to 1. Scores on other scales go on Your scores.")
    return float(number)


def _the_method() -> None:
    st.header("Three steps from two reducers to one decision", anchor=False)
    if not (pairs := _pick_pairs()):
        return
    curves = pairs.comparison.curves if pairs.comparison else None
    st.subheader("1. Choose the dimensions", anchor=False)
    dims = f": {describe_dims(curves.dims)}." if curves else ". Each row of the table is one, from d = 2 up."
    st.markdown(f"A reducer can win at one dimension and lose at another, so try several{dims}")
    st.subheader("2. Score both reducers at each", anchor=False)
    st.markdown("A quality measure gives each embedding a score from 0 to 1. Each row is a pair; each column, a curve.")
    left, right = st.columns([3, 2], gap="large")
    with right:
        scores = pairs.scores()
    with left:
        chart(curves_figure(curves) if curves else own_scores_figure(scores), "curves", "The two quality curves")
    if curves:
        with right:
            table(scores)
    st.subheader("3. Test the pairs", anchor=False)
    st.markdown("If neither reducer were better, each pair would be as likely to favour one as the other.")
    basics.lecture_test(outline_of(OwnScores(scores, alternative=pairs.alternative, alpha=pairs.alpha)).lecture)
    st.markdown(f"{sentences.SCOPE} The verdict on Compare does, and “A method against itself” shows why it is needed.")


def _the_test_unfolded() -> None:
    st.header("From differences to a p-value", anchor=False)
    if not (pairs := _pick_pairs()):
        return
    names = "A is {}, and B is {}. ".format(*pairs.comparison.curves.reducer_labels) if pairs.comparison else ""
    st.markdown(
        f"{escape_markdown(names)} Take B − A in each row and drop the zeros. Rank the rest by size, with ties sharing "
        "their mean rank. Give each rank the sign of its difference, and add them up: that is W."
    )
    columns = st.columns([3, 2] if pairs.comparison else [2, 3, 2], gap="large")
    with columns[0]:
        scores = pairs.scores()
    test, (steps, ranks) = pairs.test(scores), teaching.unfolded(scores)
    with columns[-2]:
        table(steps)
    if not test.n:
        st.info("No pair differs, so there is nothing to rank and p = 1.")
        return
    if test.method != "exact":
        raise DrCoreError(f"This lesson unfolds up to {MAX_EXACT_PAIRS:,} pairs. Choose the table to edit.")
    formulas = teaching.formulas(test)
    columns[-1].latex(formulas.statistic)
    st.subheader("What chance alone would give", anchor=False)
    st.markdown(f"With no real difference, all $2^{{{test.n}}}$ ways to sign the ranks are equally likely.")
    chart(teaching.null_figure(ranks, test), "null", "The exact null distribution of W")
    _two_rules(test, formulas)
    _scipy(scores, test.alternative)


def _two_rules(test: SignedRankResult, formulas: teaching.Formulas) -> None:
    exact, normal = st.columns(2, gap="large")
    with exact:
        st.subheader("The exact p-value", anchor=False)
        st.markdown("It is the share of those ways that give a W at least as extreme as ours. dr-core decides by it.")
        st.latex(formulas.exact)
        st.markdown(f"**{lessons.exact_rule(test)}**")
        if disagreement := lessons.rules_disagree(test):
            st.info(disagreement)
    with normal:
        st.subheader("The lecture's normal formula", anchor=False)
        st.markdown("It puts the normal curve in place of the bars, so it is an approximation.")
        st.latex(formulas.normal)
        st.markdown(lessons.normal_rule(test))


def _scipy(scores: pd.DataFrame, alternative: str) -> None:
    st.subheader("What SciPy prints", anchor=False)
    st.markdown(
        "`scipy.stats.wilcoxon` does not report W. Called as in the lecture's code, it is also two-sided, so it "
        "rejects whichever reducer is better. For one side, put B first and name the alternative."
    )
    a, b = scores.to_numpy().T
    one_side = "less" if alternative == "less" else "greater"
    for column, side in zip(st.columns(2, gap="large"), ("two-sided", one_side), strict=True):
        column.code(transcript(scipy_output(a, b, side)), language=None, wrap_lines=True)
        column.markdown(escape_markdown(" ".join(explanation(a, b, side))))


def _against_itself() -> None:
    st.header("A method against itself", anchor=False)
    st.markdown(
        "Compare a random projection with itself, changing only the seed. Neither side is better, so a test at "
        "the 5% level should reject one time in twenty. But a lucky draw stays lucky at every dimension, and the "
        "signed-rank test counts that one piece of luck again and again."
    )
    _finer_grid()
    st.subheader("The remedy: confirm on fresh draws", anchor=False)
    st.markdown(
        "The **confirmation** asks whether a lead would come back. It splits the rows into two halves, and fits and "
        "scores both reducers within each half, with new seeds. A half gives one number: B − A, averaged over the "
        "dimensions. A t-test weighs the mean of these numbers against how much the two halves of a split disagree, "
        "and more splits are drawn while the answer is open. Luck does not repeat from half to half, and a finer grid "
        "adds no evidence. So only the confirmation may call a reducer better."
    )
    _count_alarms()


def _finer_grid() -> None:
    st.subheader("A finer grid, a smaller p-value", anchor=False)
    step = st.slider("Step between dimensions", 1, 9, width=420, **address.widget("step", 9, range(1, 10)))
    test, figure = teaching.thinned(recorded("false_alarm").curves, step)
    decision = sentences.decision(test) + (": a false alarm" if test.reject else "")
    st.markdown(f"**{test.n + test.n_zero} pairs: p = {sentences.p_text(test.p_value)}.** {decision}.")
    chart(figure, "thinned", "Two draws of one method, at the chosen dimensions")
    st.caption("A recorded run on digits, picked to show a false alarm. The curves stay the same; only the grid moves.")


def _count_alarms() -> None:
    st.subheader("Count the false alarms", anchor=False)
    st.markdown(
        "Each trial draws two fresh projections of the wine data, and applies the signed-rank test and the "
        "confirmation, both two-sided. Every rejection and every winner is a false alarm."
    )
    slot = Slot("trials")
    label = f"Run {_N_TRIALS} fresh trials (about {sentences.duration(_SECONDS)})"
    if st.button(label, key="run", type="primary"):
        address.keep("trials", seed := fresh_seed())
        slot.start(_job(seed))
    if (first := address.read("trials", None, range(LAST_SEED + 1))) is None:
        slot.cancel()
    elif tally := slot.on_demand(_job(first), f"Run the trials from seed {first}", _draw_tally):
        _draw_tally(tally)
        st.caption(f"Seeds {first} to {first + _N_TRIALS - 1}. A link to this page repeats these trials.")


def _job(first_seed: int) -> JobSpec:
    data, seeds = builtin_dataset(Source("wine")), range(first_seed, first_seed + _N_TRIALS)
    return JobSpec(("trials", seeds), lambda report, stop: run_trials(data, seeds, report, stop), _SECONDS)


def _draw_tally(tally: Tally) -> None:
    with st.container(horizontal=True, gap="medium"):
        by_test = np.less(tally.by_test, _ALPHA)
        for name, alarms in (("Signed-rank test", by_test), ("Confirmation", tally.by_confirmation)):
            st.metric(f"{name}: false alarms", f"{np.count_nonzero(alarms)} of {tally.done}", width="content")
    chart(
        teaching.false_alarm_figure(tally.by_test, tally.by_confirmation, tally.total, _ALPHA),
        "alarms",
        "False alarms as the trials go on",
    )


def _training_and_held_out() -> None:
    st.header("Training accuracy flatters high dimensions", anchor=False)
    st.markdown(
        "Every added dimension gives the classifier more weights with which to memorise its training rows. Only "
        "rows that it has not seen show whether the dimension carries information. The cross-validated score "
        "uses such rows, and also standardises the features."
    )
    sources = [_LECTURE, _COMPARISON]
    source = st.radio("Scores from", sources, horizontal=True, **address.widget("accuracies", _LECTURE, sources))
    if curves := recorded("lecture").curves if source == _LECTURE else _scored_both_ways():
        basics.compared(conditions.compared_line([curves]), is_recorded=source == _LECTURE)
        chart(teaching.overfitting_figure(curves), "overfitting", "Training and cross-validated accuracy by dimension")


def _scored_both_ways() -> Curves | None:
    if not (result := shown_comparison()):
        return None
    request = replace(result.curves.request, measures=BOTH_ACCURACIES, confirm=False, baselines=False, robustness=False)
    plan = current_viewer().compare.own_plans.plan(result.curves, request)
    found = _ACCURACIES.on_demand(sweeps_job([plan]), "Score both ways")
    return found[0] if found else None


_LESSONS = {
    "The method": _the_method,
    "The test unfolded": _the_test_unfolded,
    "A method against itself": _against_itself,
    "Training and held-out": _training_and_held_out,
}


def show() -> None:
    with page("Learn"):
        titles = list(_LESSONS)
        title = st.pills(
            "Lesson", titles, required=True, label_visibility="collapsed", **address.widget("lesson", titles[0], titles)
        )
        _LESSONS[title]()
