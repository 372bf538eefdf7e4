"""Plain text and messages, made ready for elements that read Markdown."""

import re

# Anything that Streamlit would turn into emphasis, a link, an image, maths, an emoji or an arrow.
_ACTIVE = re.compile(r"[\\`*\[\]<>$~|&@#]|(?<![^\W_])_|_(?![^\W_])|:\S|--|www\.", re.IGNORECASE)
_BLOCK_MARKER = re.compile(r"[-+=]+|\d+[.)]")

# The control that does each flag's job. One in a pop-over comes after the pop-over's name.
CONTROLS = {
    "--label": "Label column",
    "--no-label": "Label column: (no label column)",
    "--text": "Text column",
    "--no-text": "Text column: (no text column)",
    "--group-by": "Group column",
    "--no-group-by": "Group column: (no group column)",
    "--no-group-by or group_by=False": "Group column: (no group column)",
    "--features": "Feature columns",
    "--ignore": "Leave out",
    "--missing": "Rows with missing values",
    "--missing drop": "Rows with missing values: Drop",
    "--missing impute": "Rows with missing values: Impute the median",
    "--categorical": "Categorical columns",
    "--categorical drop": "Categorical columns: Drop",
    "--categorical one_hot": "Categorical columns: One-hot encode",
    "--duplicates": "Duplicate rows",
    "--duplicates keep": "Duplicate rows: Keep",
    "--duplicates drop": "Duplicate rows: Drop",
    "--rows": "Row limit",
    "--standardize": "Standardise the features",
    "--normalize": "Normalise the counts",
    "--no-normalize": "Normalise the counts",
    "--layer": "Matrix",
    "--obsm": "Matrix",
    "--header": "How it was saved → Header line",
    "--no-header": "How it was saved → Header line: 0",
    "--separator": "How it was saved → Separator",
    "--decimal": "How it was saved → Decimal mark",
    "--encoding": "How it was saved → Encoding",
    "--sheet": "How it was saved → Sheet",
    "--na": "How it was saved → Further words for missing",
    "--transpose": "How it was saved → Transpose",
    "--labels-from": "How it was saved → Labels from a second file",
    "--methods": "Methods",
    "--lower-is-better": "Lower is better",
    "--method-column": "Method column",
    "--unit-column": "Unit column",
    "--score-column": "Score column",
    "--methods-in": "Methods are in",
    "--keep": "Keep",
}
_QUOTED = r"‘.*?’(?!\w)|(?<!\w)'.*?'(?!\w)|(?<!\w)\".*?\"(?!\w)"
_FLAGS = "|".join(sorted(CONTROLS, key=len, reverse=True))
_QUOTED_OR_FLAG = re.compile(rf"{_QUOTED}|(?<![^\s(])(?P<flag>{_FLAGS})(?:(?P<equals>=)|(?![\w-]|\.\w))")


def name_controls(message: object) -> str:
    """An error or a note, with the page's controls in place of flags. Quoted text is the user's, and stays."""

    def rewrite(found: re.Match[str]) -> str:
        if not found["flag"]:
            return found[0]
        return f"“{CONTROLS[found['flag']]}”{': ' if found['equals'] else ''}"

    return _QUOTED_OR_FLAG.sub(rewrite, str(message))


def message_markdown(message: object) -> str:
    """Markdown for an error or a note."""
    return escape_markdown(name_controls(message))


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
