"""Showing plain text and messages as they are, on pages that would read them as Markdown or HTML."""

import html
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

import streamlit as st

from dr_core.datasets.options import DIALECT_OPTIONS, READING_OPTIONS, Column, Way
from dr_core.errors import Question
from dr_core.options import Option, Switch

if TYPE_CHECKING:
    import pandas as pd

# Anything that Streamlit would turn into emphasis, a link, an image, maths, an emoji or an arrow.
_ACTIVE = re.compile(r"[\\`*\[\]<>$~|&@#]|(?<![^\W_])_|_(?![^\W_])|:\S|--|www\.", re.IGNORECASE)
_BLOCK_MARKER = re.compile(r"[-+=]+|\d+[.)]")
# These controls are in a pop-over, so a message names that first.
POP_OVER = "How it was saved"
IN_POP_OVER = ("transpose", "labels_from", *DIALECT_OPTIONS)


def value_in_words(option: Option, value: object) -> str:
    """A value as the option's control shows it."""
    if isinstance(option, Switch):
        return "on" if value else "off"
    if isinstance(option, Way):
        return option.words.get(str(value), str(value).capitalize())
    if isinstance(option, Column) and value is False:
        return f"(no {option.label if option.label[1].isupper() else option.label.lower()})"
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return option.format(value)


def spell(name: str, value: object) -> str:
    """How a page names an option: by its control."""
    option = READING_OPTIONS[name]
    place = f"{POP_OVER} → " if name in IN_POP_OVER else ""
    answer = "" if value is ... else f": {value_in_words(option, value)}"
    return f"“{place}{option.label}{answer}”"


def message_markdown(message: object) -> str:
    """Markdown for an error or a note."""
    return escape_markdown(message.spelled(spell) if isinstance(message, Question) else message)


def escape_markdown(text: object) -> str:
    """Markdown that shows this text as it is. Escapes miss some of the syntax; a code span misses none."""
    words = str(text).split()
    return " ".join(
        _code(word) if place == 0 and _BLOCK_MARKER.fullmatch(word) else _escape_word(word)
        for place, word in enumerate(words)
    )


def _escape_word(word: str) -> str:
    """A closing full stop or comma belongs to the sentence, so it stays outside the code span."""
    if not _ACTIVE.search(word):
        return word
    return _code(word[:-1]) + word[-1] if word[-1] in ".,;:?!" else _code(word)


def _code(word: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", word)), default=0) + 1)
    return f"{fence} {word} {fence}"


def bullets(items: Iterable[str]) -> None:
    st.markdown("\n".join(f"- {message_markdown(item)}" for item in items))


def printout(text: str) -> None:
    """What a program prints. ``st.code`` would load a syntax highlighter, which delays a page's first chart."""
    st.html(f'<pre class="dr-printout">{html.escape(text)}</pre>')


def table(frame: "pd.DataFrame") -> None:
    """A small table with its index as the first column."""
    from dr_core.report.tables import html_table  # a waking server uses this module before it has loaded pandas

    st.html(f'<div class="dr-table">{html_table(frame)}</div>')
