"""How a file was read: what the preview and ``dr-core inspect`` both show."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from dr_core.datasets.options import READING_OPTIONS
from dr_core.errors import Question
from dr_core.notes import Note
from dr_core.report.sentences import listed, paragraphs
from dr_core.report.tables import tabulated

Spelling = Callable[[str, object], str]  # how a surface writes an option and its value
_MOST_COLUMNS, _FIRST_OF_A_ROLE = 40, 10


def note_text(note: Note, spell: Spelling) -> str:
    """Advice on reading a file ends with the option that follows it."""
    if note.kind != "advice" or note.option not in READING_OPTIONS:
        return note.text
    return Question(note.text, **{note.option: ...}).spelled(spell)


def summary_sentence(found: dict[str, Any]) -> str:
    rows, features = ("documents", "distinct words") if found["kind"] == "text" else ("rows", "features")
    label = f" in {found['label']}" if found["label"] else ""
    classes = f"{found['n_classes']:,} classes{label}" if found["n_classes"] else "no label"
    return f"{found['n_rows']:,} {rows}, {found['n_features']:,} {features}, {classes}."


def _shortened(cell: str) -> str:
    words = " ".join(cell.split())
    return f"{words[:27]}…" if len(words) > 28 else words or "missing"


def columns_table(columns: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    rows = [
        (str(number), column["name"], column["role"], " | ".join(map(_shortened, column["first_values"])))
        for number, column in enumerate(columns, 1)
    ]
    return pd.DataFrame(rows, columns=["No.", "Column", "Read as", "First values"]).set_index("No.")


def reading_text(found: dict[str, Any]) -> str:
    """For a wide file, only the first few columns of each role are listed."""
    table = columns_table(found["columns"])
    shown = table if len(table) <= _MOST_COLUMNS else table.groupby("Read as").head(_FIRST_OF_A_ROLE)
    columns = tabulated(shown) if len(shown) else ""
    if hidden := len(table) - len(shown):
        columns += f"\n… and {hidden:,} more, which --json lists."
    return paragraphs(summary_sentence(found), columns, listed("Notes", found["notes"]))
