"""Documents: one on each line of a file, or one in each file of a folder."""

import re
from array import array
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from dr_core.datasets.readers import cells, files
from dr_core.datasets.readers.files import Contents, NotTextError, Text
from dr_core.datasets.readers.table import Limits, Table
from dr_core.errors import DrCoreError, format_list
from dr_core.notes import Note

# These are text to a detector of encodings, and would pass for documents.
_MARKED_UP = {
    "HTML or XML": re.compile(r"\s*<(\?xml|!doctype\s|!--|(html|head|body|table|meta|svg)[\s>])", re.IGNORECASE),
    "XML": re.compile(r"\s*<(?!s>)[A-Za-z][\w:.-]*(\s[^<>]*)?>\s*<[A-Za-z][\w:.-]*[\s/>]"),  # <s> marks a sentence
    "PDF": re.compile(r"\s*%PDF-"),
    "RTF": re.compile(r"\s*\{\\rtf"),
    "LaTeX": re.compile(r"\s*\\(documentclass|begin\{)"),
    "GEO SOFT": re.compile(r"\^(DATABASE|SERIES|DATASET|SAMPLE|PLATFORM) = "),
}
_OTHER_ENDINGS = {
    "HTML or XML": ".html .htm .xhtml .xml .mht .mhtml",
    "PDF": ".pdf",
    "LaTeX or PostScript": ".tex .ps .eps",
    "a Word file": ".doc .docx .odt .rtf",
    "an image": ".png .jpg .jpeg .gif .tif .tiff .webp .bmp .svg .pgm .ppm",
    "a file of a statistics package": ".rds .rdata .rda .dta .sav .sas7bdat .xpt .mat",
    "a file of sequences": ".fasta .fa .fastq",
}
_TABLE_ENDINGS = {
    ".csv", ".tsv", ".data", ".parquet", ".jsonl", ".xlsx", ".xls", ".npy", ".npz", ".arff", ".libsvm", ".mtx", ".h5ad",
}  # fmt: skip
_MARKUP = re.compile(r'<[/!?]?[A-Za-z][^<>]*(>|$)|"[^"]{1,40}"\s*:|\\[a-z]+\d*')
# Hashes and base64 mix letters with digits, or run on for longer than any word.
_WORD = re.compile(r"(?<![A-Za-z0-9])(?!(?i:nan?|inf|null)\b)[A-Za-z]{1,24}[0-9]{0,6}(?![A-Za-z0-9])|[^\W\x00-\x7f]")
_FIGURE = re.compile(r"\b\d[\d.:/-]{3,}")  # a date or a long number weighs no more than a short word
_NUMBERS_OR_JSON = re.compile(r'(?=\D*+\d)(?:[\W\d_e]|nan?|inf)*+\Z|[\s\[]*+\{\s*+"[^"]*+"\s*+:', re.IGNORECASE)
_SPLIT = re.compile(r"(?<![a-z])(train(ing)?|test(ing)?|val(id(ation)?)?|dev)(?![a-z])", re.IGNORECASE)
_FASTTEXT_LABEL = "__label__"


def holds_words(texts: Sequence[str]) -> bool:
    """False for numbers, vectors, hashes, base64 and bare markup. Prose with some tags or figures in it passes."""
    in_words = sum(len(word) for text in texts for word in _WORD.findall(_MARKUP.sub(" ", text)))
    return in_words > 0.3 * sum(char.isalnum() for text in texts for char in _FIGURE.sub("000", text))


def other_kind(suffix: str = "", start: str = "") -> str | None:
    """What a file is, if its ending or the start of its text shows a format that is not read."""
    by_ending = (kind for kind, endings in _OTHER_ENDINGS.items() if suffix.lower() in endings.split())
    return next(by_ending, None) or next((kind for kind, mark in _MARKED_UP.items() if mark.match(start)), None)


def _table(texts: Sequence[str], notes: list[str], **labels: Sequence[str]) -> Table:
    table = cells.typed(pd.DataFrame(labels, index=pd.RangeIndex(len(texts)), dtype=object))
    table.frame.insert(0, "text", pd.Series(texts, dtype=object))
    table.text, table.label = "text", next(iter(labels), None)
    table.notes = [Note("data", text) for text in notes]
    return table


def read_lines(text: Text) -> Table:
    lines, numbers = [], array("q")
    for number, line in enumerate(text.lines(), 1):
        if document := line.strip().rstrip("\0"):
            lines.append(document)
            numbers.append(number)
        if not number % 10_000:
            text.limits.check(rows=max(len(lines), number // 4))
    text.limits.check(rows=len(lines))
    notes = ["Each line is read as one document."]
    if n_empty := numbers[-1] - len(lines):
        notes.append(f"{n_empty:,} empty line(s) were skipped.")
    if not all(line.startswith(_FASTTEXT_LABEL) for line in lines):
        table = _table(lines, notes)
    elif any(line.count(_FASTTEXT_LABEL) > 1 for line in lines):
        raise DrCoreError("Some lines have several labels. Keep one label a line.")
    else:
        labels, _, texts = zip(*(line.removeprefix(_FASTTEXT_LABEL).partition(" ") for line in lines), strict=True)
        table = _table(texts, notes, label=labels)
    table.lines = np.array(numbers)
    return table


def read_folder(everything: Contents, options: Mapping[str, Any], limits: Limits) -> Table:
    """Each file is a document, and the folder that holds it is its class."""
    contents = files.visible(everything)
    tables = [
        path for path in contents if PurePosixPath(path.name.lower().removesuffix(".gz")).suffix in _TABLE_ENDINGS
    ]
    if tables and 2 * len(tables) >= sum(not files.is_description(path) for path in contents):
        raise DrCoreError(f"It holds tables, not documents: {format_list(tables)}. Give one of them on its own.")
    level = _class_level(list(contents))
    texts: dict[PurePosixPath, str] = {}
    outside = [path for path in contents if level is not None and len(path.parts) <= level + 1]
    skipped: dict[str, list[PurePosixPath]] = {}
    encodings: Counter[str] = Counter()
    for path in sorted(contents.keys() - set(outside)):
        try:
            text = files.as_text(contents[path](), options.get("encoding"), limits)
            whole = text.whole()
        except NotTextError:
            kind = other_kind(path.suffix) or "not plain text"
        else:
            is_data = path.suffix.lower() in _TABLE_ENDINGS - {".data"} or _NUMBERS_OR_JSON.match(whole)
            kind = other_kind(path.suffix, whole) or ("numbers or JSON, not words" if is_data else "")
        if kind:
            skipped.setdefault(kind, []).append(path)
        else:
            texts[path] = whole
            encodings[text.encoding] += not text.is_utf8
    notes = [
        f"{len(paths):,} file(s) were skipped as {kind}: {format_list(paths)}."
        for kind, paths in {"in no class's folder": outside, **skipped}.items()
        if paths
    ]
    classes = [] if level is None else [path.parts[level].encode(errors="replace").decode() for path in texts]
    # A few stray notes among images or tables are no corpus.
    if not texts or (sum(map(len, skipped.values())) > len(texts) and len(texts) <= 2 * max(1, len(set(classes)))):
        raise DrCoreError(
            " ".join(["It holds too few plain-text documents.", *notes, "Give each class a folder of text files."])
        )
    if n_hidden := len(everything) - len(contents):
        notes.append(f"{n_hidden:,} hidden or system file(s) were skipped.")
    if level and len(parents := sorted({"/".join(path.parts[:level]) for path in texts})) > 1:
        notes.append(f"Classes of the same name were joined across: {format_list(parents)}.")
    notes += [f"{count:,} file(s) were read as {name}." for name, count in encodings.items() if count]
    table = _table(list(texts.values()), notes, **({"folder": classes} if classes else {}))
    if encodings.total():
        table.notes.append(files.ENCODING_ADVICE)
    return table


def _class_level(paths: list[PurePosixPath]) -> int | None:
    """How deep the class folders lie: below a wrapping folder, and below splits such as train and test."""
    level = 0
    while folders := [path.parts[level:-1] for path in paths if len(path.parts) > level + 1]:
        names = {parts[0] for parts in folders}
        with_subfolders = {parts[0] for parts in folders if len(parts) > 1}
        if len(names) > 1 and not (names == with_subfolders and all(map(_SPLIT.search, names))):
            return level
        level += 1
    return None
