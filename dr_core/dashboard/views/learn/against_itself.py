"""False alarms: what the signed-rank test and the confirmation make of two draws of one method."""

import numpy as np
import streamlit as st

from dr_core.dashboard.server.datasets import builtin_dataset
from dr_core.dashboard.server.work import JobSpec
from dr_core.dashboard.session import address
from dr_core.dashboard.session.background import Slot
from dr_core.dashboard.widgets.charts import chart
from dr_core.datasets.dataset import Source
from dr_core.examples.false_alarms import LAST_SEED, fresh_seed, run_trials
from dr_core.examples.recordings import recorded
from dr_core.report.figures import teaching
from dr_core.report.text import sentences
from dr_core.results.false_alarms import SECONDS_A_TRIAL, Tally

_N_TRIALS, _ALPHA = 40, 0.05
_SECONDS = _N_TRIALS * SECONDS_A_TRIAL


def show() -> None:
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
    chart(teaching.false_alarm_figure(tally, _ALPHA), "alarms", "False alarms as the trials go on")
