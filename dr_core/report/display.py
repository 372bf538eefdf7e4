"""How results show themselves.

Results lie below the report, so they import this module only inside their methods, and import nothing else from it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from dr_core.report.outline import outline_of
from dr_core.report.text.paragraphs import paragraphs
from dr_core.report.text.terminal import outline_text

if TYPE_CHECKING:  # these load the reducers, which a test of a user's own scores does without
    from dr_core.results.comparison import Comparison
    from dr_core.results.own_scores import OwnScores
    from dr_core.results.ranking import Ranking


def one_line(result: Comparison | Ranking) -> str:
    return paragraphs(f"<{type(result).__name__}: {outline_of(result).verdict}>")


def summary(result: Comparison | Ranking | OwnScores, details: bool = False, quality: float | None = None) -> str:
    return outline_text(outline_of(result, quality), details)


def methods(result: Comparison | Ranking) -> str:
    from dr_core.report.text.methods import methods_paragraph

    return methods_paragraph(result)


def html(result: Comparison | Ranking) -> str:
    from dr_core.report.export.document import notebook_html

    return notebook_html(result)
