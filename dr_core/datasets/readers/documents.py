"""Documents: one on each line of a file, or one in each file of a folder."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from dr_core.datasets.readers import cells, files
from dr_core.datasets.readers.files import Contents, Text
from dr_core.datasets.readers.table import Limits, Options, Table
from dr_core.errors import DrCoreError, format_list

# These are text to a detector of encodings, and would pass for documents. <s> only marks a sentence.
MARKED_UP = re.compile(r"\s*(<[?!]|<(?!s>)[a-z][^<>]*>\s*<[a-z]|<html|%PDF-|\{\\rtf|\\documentclass|\\begin\{)", re.I)
OTHER_ENDINGS = re.compile(
    r"\.(x?html?|xml|pdf|tex|e?ps|docx?|odt|rtf|png|jpe?g|gif|tiff?|webp|bmp|svg|p[gp]m|rds|rdata|rda|dta|sav|sas7bdat"
    r"|xpt|mat|fa|fasta|fastq|soft|pkl|pickle|tar|tgz|xz|bz2|7z|rar|zst)$",
    re.IGNORECASE,
)
_TABLE_ENDINGS = re.compile(r"\.([ct]sv|parquet|jsonl?|xlsx?|np[yz]|arff|libsvm|mtx|h5ad)(\.gz)?$", re.IGNORECASE)
_MARKUP = re.compile(r'<[/!?]?[A-Za-z][^<>]*(>|$)|"[^"]{1,40}"\s*:|\\[a-z]+\d*')
# Hashes and base64 mix letters with digits, or run on for longer than any word.
_WORD = re.compile(r"(?<![A-Za-z0-9])(?!(?i:nan?|inf|null)\b)[A-Za-z]{1,24}[0-9]{0,6}(?![A-Za-z0-9])|[^\W\x00-\x7f]")
_FIGURE = re.compile(r"\b\d[\d.:/-]{3,}")  # a date or a long number weighs no more than a short word
_NUMBERS_OR_JSON = re.compile(r'(?=\D*+\d)(?:[\W\d_e]|nan?|inf)*+\Z|[\s\[]*+\{\s*+"[^"]*+"\s*+:', re.IGNORECASE)
_SPLIT = re.compile(r"(?<![a-z])(train(ing)?|test(ing)?|val(id(ation)?)?|dev)(?![a-z])", re.IGNORECASE)


def holds_words(texts: Sequence[str]) -> bool:
    """False for numbers, vectors, hashes, base64 and bare markup. Prose with some tags or figures in it passes."""
    in_words = sum(len(word) for text in texts for word in _WORD.findall(_MARKUP.sub(" ", text)))
    return in_words > 0.3 * sum(char.isalnum() for text in texts for char in _FIGURE.sub("000", text))


def _table(texts: Sequence[str], **labels: Sequence[str]) -> Table:
    table = cells.typed(pd.DataFrame(labels, index=pd.RangeIndex(len(texts)), dtype=object))
    table.frame.insert(0, "text", pd.Series(texts, dtype=object))
    table.text, table.label = "text", next(iter(labels), None)
    return table


def read_lines(text: Text) -> Table:
    """Each line that is not empty is a document."""
    n_lines = sum(1 for _ in text.lines())
    text.limits.check(rows=n_lines // 2)  # every other line may be empty
    lines = [line.strip().rstrip("\0") for line in text.lines()]
    texts = list(filter(None, lines))
    text.limits.check(rows=len(texts))
    if texts[0].startswith("__label__"):
        raise DrCoreError("Its lines start with fastText's labels. Put a tab between each label and its text.")
    table = _table(texts)
    table.lines = np.flatnonzero(list(map(bool, lines))) + 1
    table.note("Each line is read as one document.")
    if n_empty := table.lines[-1] - len(texts):
        table.note(f"{n_empty:,} empty line(s) were skipped.")
    return table


def read_folder(everything: Contents, options: Options, limits: Limits) -> Table:
    """Each file is a document, and the folder that holds it is its class."""
    contents = files.visible(everything)
    tables = [path for path in contents if _TABLE_ENDINGS.search(path.name)]
    if tables and 2 * len(tables) >= len(files.data_files(contents)):
        raise DrCoreError(f"It holds tables, not documents: {format_list(tables)}. Give one of them on its own.")
    level = _class_level(list(contents))
    inside = [path for path in contents if level is None or len(path.parts) > level + 1]
    texts: dict[PurePosixPath, str] = {}
    encodings: Counter[str] = Counter()
    for path in inside:
        if OTHER_ENDINGS.search(path.name) or _TABLE_ENDINGS.search(path.name):
            continue
        if encoding := options.get("encoding") or files.detect_encoding(contents[path]()):
            whole = Text(contents[path](), encoding, limits).whole()
            if not (MARKED_UP.match(whole) or _NUMBERS_OR_JSON.match(whole)):
                texts[path] = whole
                encodings[encoding] += 1
    skipped = [path for path in everything if path not in texts]
    note = f"{len(skipped):,} file(s) are hidden, in no class's folder or not plain text: {format_list(skipped)}."
    classes = [] if level is None else [path.parts[level].encode(errors="replace").decode() for path in texts]
    # A few stray notes among images or tables are no corpus.
    if not texts or (2 * len(texts) < len(inside) and len(texts) <= 2 * max(1, len(set(classes)))):
        raise DrCoreError(f"It holds too few plain-text documents. {note} Give each class a folder of text files.")
    table = _table(list(texts.values()), **({"folder": classes} if classes else {}))
    if skipped:
        table.note(f"{note} They were skipped.")
    if level and len(parents := sorted({"/".join(path.parts[:level]) for path in texts})) > 1:
        table.note(f"Classes of the same name were joined across: {format_list(parents)}.")
    for encoding, count in encodings.items():
        if not encoding.startswith("utf-8"):
            table.note(f"{count:,} file(s) were read as {encoding}.", "encoding")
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
