"""The text formats of machine learning and genomics: ARFF, LIBSVM, Matrix Market and GEO series matrices."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.io import mminfo, mmread

from dr_core.arrays import Matrix
from dr_core.datasets.readers.delimited import read_delimited
from dr_core.datasets.readers.structured import as_column, typed_table
from dr_core.datasets.readers.table import LABEL_NAMES, Dialect, Limits, Notes, Table, format_list, parsing, quoted
from dr_core.datasets.readers.text import Text, lines_of
from dr_core.errors import DrCoreError

ARFF_START = re.compile(r"(?:\s*+%[^\r\n]*+)*+\s*+@relation\b[^@]{0,99999}@attribute\b", re.IGNORECASE)
_NUMBER = r"[-+]?[\d.]++(?:[eE][-+]?\d++)?"
# A label and two index:value pairs, after any comments and shorter rows. One pair alone could be a time of day.
LIBSVM_START = re.compile(
    rf"(?:\s*+(?:#[^\r\n]*+|{_NUMBER}(?:[ \t]++\d++:{_NUMBER})?[ \t]*+(?=[\r\n#])))*+"
    rf"\s*+{_NUMBER}(?:,\d++)*+(?:[ \t]++qid:\d++)?(?:[ \t]++(?!0\d)\d++:(?!0\d){_NUMBER}){{2}}"
)
GEO_START = re.compile(r'\s*"?!(series|sample)_', re.IGNORECASE)
MATRIX_MARKET_START = re.compile(r"%%?MatrixMarket", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""@attribute\s+('(?:[^'\\]|\\.)*'|"[^"]*"|[^\s{]+)\s*(\{.*\}|\w*)""", re.IGNORECASE)
_ARFF_TYPES = {"integer": "numeric", "date": "string"}  # the parser would cut off decimals, and knows no dates
_ARFF_ROW = re.compile(r"[\r\n][ \t]*[^\s%@]")
_STRAY = re.compile(rb"(?:\s*+%[^\n]*+)*+[-+.eE\d\s]*+.", re.DOTALL)


def read_arff(text: Text, limits: Limits) -> Table:
    # SciPy's parser reads no strings, sparse rows or letters beyond ASCII. This one, of fetch_openml, does.
    # It is private to scikit-learn, so a test pins the names that are used here.
    from sklearn.externals import _arff

    number, line = 0, ""

    def lines() -> Iterator[str]:
        nonlocal number, line
        n_columns = 0
        for number, whole_line in enumerate(lines_of(text, limits), 1):  # noqa: B007
            line = whole_line.strip()
            if attribute := _ATTRIBUTE.match(line):
                limits.check(columns=(n_columns := n_columns + 1))
                yield f"@attribute {attribute[1]} {_ARFF_TYPES.get(attribute[2].lower(), attribute[2])}"
            else:
                limits.check(columns=line.count(",") // 10)
                yield "@relation data" if line.lower().startswith("@relation") else line

    @contextmanager
    def naming_the_line() -> Iterator[None]:
        try:
            yield
        except DrCoreError:
            raise
        except (_arff.ArffException, ValueError, IndexError, KeyError, TypeError, csv.Error) as error:
            raise DrCoreError(
                f"Line {number:,} is not valid ARFF, or does not fit the attributes above it: {quoted(line)}. "
                "Correct it. Relational attributes and weights of rows are not read."
            ) from error

    with naming_the_line():
        arff = _arff.load(lines(), return_type=_arff.DENSE_GEN)
    attributes = arff["attributes"]
    n_rows = sum(1 for block in text for _ in _ARFF_ROW.finditer(block))
    limits.check_shape(n_rows, len(attributes))
    is_number = np.array([kind in ("NUMERIC", "REAL") for _, kind in attributes])
    numbers, words = [], []
    while True:
        with naming_the_line():
            values = next(arff["data"], None)
        if values is None:
            break
        cells = np.array(values, object)
        numbers.append(cells[is_number].astype(float))
        words.append(cells[~is_number])
    sources = {True: iter(np.array(numbers).T), False: map(as_column, zip(*words, strict=True))}
    named = ((name, next(sources[flag])) for (name, _), flag in zip(attributes, is_number.tolist(), strict=True))
    table = typed_table(named, len(numbers), limits)
    # Weka takes the last attribute as the class, unless told otherwise.
    nominal = [name for name, kind in attributes if isinstance(kind, list)]
    if attributes[-1][0] in nominal and not any(name.lower() in LABEL_NAMES for name in nominal):
        table.label = nominal[-1]
    return table


def read_libsvm(text: str, limits: Limits) -> Table:
    from sklearn.datasets import load_svmlight_file

    limits.check(rows=text.count("\n") / 2, cells=text.count(":"))
    limits.check(columns=max((line.count(":") for line in lines_of([text], limits)), default=0))
    if index := re.search(r"[ \t]([1-9]\d{8,17})\d*:", text):  # it would overflow in the parser
        limits.check(sparse_columns=int(index[1]))
    if re.search(r"^[-+\d.]+,", text, re.MULTILINE):
        raise DrCoreError("Some rows of this LIBSVM file have several labels. Keep one label a row.")
    with parsing("LIBSVM"):
        matrix, labels = load_svmlight_file(io.BytesIO(text.encode().replace(b"\r", b"\n")))
    limits.check(rows=matrix.shape[0], sparse_columns=matrix.shape[1])
    return Table(["label"], [labels], np.arange(1, len(labels) + 1), is_typed=True, matrix=matrix, label="label")


def read_geo(text: str, dialect: Dialect, limits: Limits) -> Table:
    begin = re.search(r"!series_matrix_table_begin[^\r\n]*\s*?(?=[^\r\n])", text)
    end = re.search(r'"?!series_matrix_table_end', text)
    if not begin or not end:
        raise DrCoreError("This GEO file has no whole table below its ! lines. Download the series matrix again.")
    body = text[begin.end() : end.start()].rstrip("\r\n")
    if not re.search(r"[\r\n]\s*\S", body):
        raise DrCoreError(
            "The table of this GEO series matrix has no rows, as is usual for sequencing data. "
            "Use the table of counts among the series' supplementary files."
        )
    n_above = text.count("\n", 0, begin.end())  # kept as empty lines, so that messages give the file's line numbers
    return read_delimited(["\n" * n_above + body], replace(dialect, header=n_above + 1), limits, may_be_prose=False)


def read_matrix_market(data: bytes, limits: Limits) -> Table:
    matrix = _matrix(data, limits, rows_axis=0)
    note = (
        "The matrix is read with its rows as stored. 10x Genomics stores cells as columns: "
        "for such data, give the folder or zip that also holds the barcodes."
    )
    return Table([], [], np.arange(1, matrix.shape[0] + 1), [note], is_typed=True, matrix=matrix)


def read_10x(data: bytes, barcodes: list[str], features: list[str] | None, limits: Limits) -> Table:
    """``barcodes`` and ``features`` are the lines of those files. Cells become rows."""
    with parsing("Matrix Market"):
        n_rows, n_columns = mminfo(io.BytesIO(data))[:2]
    rows_axis = 0 if n_rows == len(barcodes) != n_columns else 1
    matrix = _matrix(data, limits, rows_axis)
    for name, lines, size in (("barcodes", barcodes, matrix.shape[0]), ("features", features, matrix.shape[1])):
        if lines is not None and len(lines) != size:
            raise DrCoreError(
                f"The matrix is {n_rows:,} × {n_columns:,}, but {len(lines):,} {name} are listed. "
                "Use the files of one run, with no header line."
            )
    notes: Notes = ["It is read as 10x Genomics data, with a row for each cell and a column for each feature."]
    if len(kinds := sorted({kind for line in features or () for kind in line.split("\t")[2:3]})) > 1:
        notes.append(f"Features of several types are used together: {format_list(kinds)}.")
    ids = pa.array([line.split("\t")[0] for line in barcodes], pa.large_string())
    table = Table(["barcode"], [ids], np.arange(1, len(ids) + 1), notes, is_typed=True, matrix=matrix, row_id="barcode")
    table.holds_cells = True
    table.matrix_names = tuple(line.split("\t")[0] for line in features or ())
    return table


def _matrix(data: bytes, limits: Limits, rows_axis: int) -> Matrix:
    with parsing("Matrix Market"):
        *shape, n_entries, layout, kind, _ = mminfo(io.BytesIO(data))
    n_rows, n_columns = shape[rows_axis], shape[1 - rows_axis]
    limits.check(rows=n_rows, sparse_columns=n_columns, cells=n_entries)
    if layout == "array":
        limits.check_shape(n_rows, n_columns)
    if kind == "complex":
        raise DrCoreError("The matrix holds complex numbers. Save it as real numbers.")
    if not n_rows or not n_columns or n_entries > len(data):
        raise DrCoreError("The matrix is empty, or the file is too short for the size in its header. Save it again.")
    # The parser stops at a stray character without a word, and would read 1,5 as 1.
    if stray := _STRAY.match(data):
        line = data.count(b"\n", 0, stray.end() - 1) + 1
        raise DrCoreError(f"Line {line:,} of the matrix holds something other than numbers. Correct it.")
    with parsing("Matrix Market"):
        matrix = mmread(io.BytesIO(data.replace(b" integer ", b" real ", 1) + b"\n"), spmatrix=False)
    matrix = matrix.T if rows_axis else matrix
    return sparse.csr_matrix(matrix, dtype=float) if sparse.issparse(matrix) else matrix.astype(float)
