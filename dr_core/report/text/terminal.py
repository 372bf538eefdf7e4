"""Results as text for a terminal."""

from typing import Any

from dr_core.report.outline import Block, Outline, Paragraph, Table
from dr_core.report.text.paragraphs import listed, paragraphs
from dr_core.report.text.reading import columns_table, summary_sentence
from dr_core.report.text.tables import tabulated

_MORE = "For the evidence, add --details (details=True in Python)."
_MOST_COLUMNS, _FIRST_OF_A_ROLE = 40, 10


def outline_text(outline: Outline, details: bool) -> str:
    sections = [
        part
        for section in outline.details
        for part in (f"{section.title}\n{'-' * len(section.title)}", *map(_block_text, section.blocks))
    ]
    return paragraphs(
        f"{outline.verdict}\n{outline.compared}",
        "\n".join(outline.lecture.lines) if outline.lecture else "",
        *map(_block_text, outline.body),
        listed("Notes", outline.notes),
        *(sections if details or not sections else [_MORE]),
    )


def _block_text(block: Block) -> str:
    if isinstance(block, Table):
        return tabulated(block.frame)
    return block.text if isinstance(block, Paragraph) else ""


def reading_text(found: dict[str, Any]) -> str:
    """Of a wide file, this lists the first few columns of each role."""
    table = columns_table(found["columns"])
    shown = table if len(table) <= _MOST_COLUMNS else table.groupby("Read as").head(_FIRST_OF_A_ROLE)
    columns = tabulated(shown) if len(shown) else ""
    if hidden := len(table) - len(shown):
        columns += f"\n… and {hidden:,} more, which --json lists."
    return paragraphs(summary_sentence(found), columns, listed("Notes", found["notes"]))
