"""The scores that the first two lessons work on, and the lessons' own test settings."""

from dataclasses import dataclass

import pandas as pd
import streamlit as st

from dr_core.dashboard.session import address
from dr_core.dashboard.views.learn import score_table
from dr_core.dashboard.widgets.controls import ALTERNATIVE_LABELS
from dr_core.dashboard.widgets.run_status import shown_comparison
from dr_core.results.comparison import Comparison
from dr_core.stats.signed_rank import SignedRankResult, compare_columns

COMPARISON, _TABLE = "The comparison", "A table to edit"
_LEVELS = (0.001, 0.01, 0.05, 0.1)


@dataclass(frozen=True)
class Pairs:
    comparison: Comparison | None  # None stands for the table to edit
    alternative: str
    alpha: float

    def scores(self) -> pd.DataFrame:
        """The table to edit is drawn where this is called."""
        if self.comparison is None:
            return score_table.edited_scores()
        return self.comparison.scores.set_axis(self.comparison.curves.reducer_labels, axis=1)

    def test(self, scores: pd.DataFrame) -> SignedRankResult:
        a, b = scores.to_numpy().T
        return compare_columns(a, b, self.alternative, "exact", self.alpha)


def pick_pairs() -> Pairs | None:
    """Shows the lesson's controls. Gives None while the comparison's run is going or waiting."""
    row, note = st.container(horizontal=True, vertical_alignment="bottom"), st.container()
    sources, result = [COMPARISON, _TABLE], None
    if row.radio("Scores from", sources, horizontal=True, **address.widget("from", COMPARISON, sources)) == COMPARISON:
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
        for name in ("alternative", "alpha", *score_table.START):
            address.keep(name, None)
        st.rerun()
    return Pairs(result, alternative, alpha)


def _linked_alpha(default: float) -> float:
    """A link may set a level that the menu does not list."""
    return float(address.read("alpha", float(default), between=(1e-6, 0.5)))
