"""Formats that store the types of their values: Excel, Parquet, JSON and ARFF."""

import io
import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dr_core.datasets.readers import files, frames, layout
from dr_core.datasets.readers.files import File, Text
from dr_core.datasets.readers.table import Limits, Options, Table, parsing
from dr_core.errors import DrCoreError, format_list, library_warnings_dropped, quoted, unknown
from dr_core.notes import Note

_MOST_LEVELS, _LONGEST_NAME, _MOST_CONTAINERS = 32, 500, 5_000_000
_CELLS_PER_CONTAINER = 8  # a list or an object in Python takes the memory of several numbers
_JSON_ADVICE = "Save a list of records, or one record a line."
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(?:\{{(.*)\}}|(\w*))", re.IGNORECASE)
_NOMINAL_VALUE = re.compile(rf"({_QUOTED})|([^,\s'\"]+)")
_ARFF_TYPES = {"integer": "numeric", "date": "string"}  # the parser would cut off decimals, and knows no dates
_CLASS_NAMES = ("class", "label", "target")


def read_workbook(file: File, options: Options, limits: Limits) -> Table:
    stored, notes = chosen_sheet(file, options, limits)
    rows = layout.filled_rows(((line, list(map(frames.as_text, row))) for line, row in stored.items()), [])
    found = layout.find_layout(rows, options, limits)  # it judges the cells as they look
    lines = [line for line, _ in layout.rows_of_data(rows, found)]
    columns = [list(column) for column in zip(*(stored[line] for line in lines), strict=True)]
    table = layout.as_table(found, columns, lines, options, limits)
    table.notes[:0] = notes
    return table


def chosen_sheet(file: File, options: Options, limits: Limits) -> tuple[dict[int, Any], list[Note]]:
    """The rows, by their numbers, of the sheet that is named or else of the first visible one that holds a table."""
    wanted, rows, width, n_characters = options.get("sheet"), {}, 0, 0
    with library_warnings_dropped(), parsing("an Excel workbook without a password"):  # the warnings are about styles
        sheets, hidden = _sheets(files.first_bytes(file))
        known = {str(number): name for number, name in enumerate(sheets, 1)} | {name: name for name in sheets}
        if wanted is not None and str(wanted) not in known:
            raise unknown("sheet", wanted, sheets)
        names = [name for name in sheets if name not in hidden] if wanted is None else [known[str(wanted)]]
        tops = {name: list(islice(sheets[name], 30)) for name in names}
        sizes = {name: sum(len(row) - row.count(None) for row in top) for name, top in tops.items()}
        chosen = next(name for name, size in sizes.items() if 4 * size >= max(sizes.values()))
        for line, row in enumerate(chain(tops[chosen], sheets[chosen]), 1):
            # Cells that hold only a format come as None, and may reach to the edge of the sheet.
            rows[line] = row[: max((end for end, value in enumerate(row, 1) if value is not None), default=0)]
            width = max(width, len(rows[line]))
            n_characters += sum(len(value) for value in row if isinstance(value, str))  # a repeated one is stored once
            Limits().check(rows=line // 2)
            limits.check(unpacked_bytes=n_characters, cells=(line - 1) * width if rows[line] else 0)
    others = [f"{name} (hidden)" if name in hidden else name for name in sheets if name != chosen]
    note = Note("data", f"The sheet {chosen} is read. The others are: {format_list(others)}.", "sheet")
    padded = {line: (*row, *[None] * (width - len(row))) if row else () for line, row in rows.items()}
    return padded, [note] if others else []


def _sheets(content: bytes) -> tuple[dict[str, Any], list[str]]:
    """An iterator over the rows of each sheet, and the names of the hidden sheets."""
    import openpyxl
    import xlrd

    def value(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        others = {xlrd.XL_CELL_ERROR: "#VALUE!", xlrd.XL_CELL_EMPTY: None, xlrd.XL_CELL_BOOLEAN: bool(cell.value)}
        return others.get(cell.ctype, cell.value)

    if not content.startswith(files.ZIP):
        book = xlrd.open_workbook(file_contents=content, logfile=io.StringIO(), ragged_rows=True)
        rows = {sheet.name: (list(map(value, row)) for row in sheet.get_rows()) for sheet in book.sheets()}
        return rows, [sheet.name for sheet in book.sheets() if sheet.visibility]
    sheets = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs write wrong ones
    hidden = [sheet.title for sheet in sheets if sheet.sheet_state != "visible"]
    return {sheet.title: iter(sheet.iter_rows(values_only=True)) for sheet in sheets}, hidden


def read_parquet(file: File, options: Options, limits: Limits) -> Table:
    from pyarrow import parquet

    with files.opened(file) as stream, parsing("Parquet"):
        stored = parquet.ParquetFile(stream)
        groups = [stored.metadata.row_group(number) for number in range(stored.num_row_groups)]
        chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
        limits.check_shape(n_rows := stored.metadata.num_rows, stored.metadata.num_columns)
        size = sum(chunk.total_uncompressed_size for chunk in chunks)
        size = max(size, n_rows * sum(column.length or 0 for column in stored.schema))
        limits.check(unpacked_bytes=size, cells=sum(chunk.num_values for chunk in chunks))
        # Repeated strings are stored once, so they are measured as codes before they are written out.
        strings = [chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
        if any("DELTA_BYTE_ARRAY" in chunk.encodings for chunk in strings):
            raise DrCoreError("Its strings are stored as differences, which hides their size. Save it with pandas.")
        coded = sorted({chunk.path_in_schema for chunk in strings if chunk.has_dictionary_page})
        batches = parquet.ParquetFile(stream, read_dictionary=coded).iter_batches(columns=coded) if coded else ()
        limits.check(unpacked_bytes=sum(_bytes_when_decoded(each) for batch in batches for each in batch.columns))
        whole = stored.read(use_threads=False)
        whole.validate(full=True)
        # An image or a sound is a struct of its bytes and a path, which is no document.
        while any(pa.types.is_struct(kind) and kind.get_field_index("bytes") < 0 for kind in whole.schema.types):
            whole = whole.flatten()
        frame = whole.to_pandas(integer_object_nulls=True, use_threads=False)
    return frames.from_frame(frame, options, limits)


def _bytes_when_decoded(values: Any) -> int:
    if pa.types.is_dictionary(values.type):
        return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    if pa.types.is_struct(values.type):
        return sum(map(_bytes_when_decoded, values.flatten()))
    return _bytes_when_decoded(values.values) if pa.types.is_nested(values.type) else 0


def read_json(text: Text, options: Options) -> Table:
    limits = text.limits
    _check_json_size(whole := text.whole(), limits)
    is_list = whole.lstrip().startswith("[") and not re.search(r"\][ \t]*[\r\n]\s*\[", whole)
    lines = (_decoded(line.rstrip(), number) for number, line in enumerate(text.lines(), 1) if line.strip())
    records = _decoded(whole, 1) if is_list else lines
    del whole
    rows: list[dict[str, Any]] = []
    names: dict[str, None] = {}
    for record in records:
        fields = list(_fields("text" if isinstance(record, str) else "", record))
        rows.append(dict(fields))
        if len(rows[-1]) < len(fields):
            raise DrCoreError(f"Record {len(rows):,} has two fields that flatten to the same name. Rename one.")
        names |= dict.fromkeys(rows[-1])
        limits.check_shape(len(rows), len(names))
    if len(rows) == 1 and not is_list and isinstance(record, dict):
        raise DrCoreError(f'The file holds one JSON object. {_JSON_ADVICE} In pandas, that is orient="records".')
    named = ((frames.as_text(name), [row.get(name) for row in rows]) for name in names)
    return frames.from_columns(named, len(rows), options, limits)


def _check_json_size(text: str, limits: Limits) -> None:
    """Parsing takes up to 40 times the size of the text, so the values are counted first, outside the strings."""
    bare = pc.replace_substring_regex(pa.scalar(text.encode(errors="replace")), r'"(?:[^"\\]|\\.)*"', "").as_py()
    n_containers = bare.count(b"[") + bare.count(b"{")
    if n_containers > _MOST_CONTAINERS:
        raise DrCoreError(f"The JSON holds more than {_MOST_CONTAINERS:,} lists and objects. Save fewer records.")
    limits.check(cells=max(bare.count(b","), _CELLS_PER_CONTAINER * n_containers))


def _decoded(text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line, reason = first_line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", "it is too large or deep")
        raise DrCoreError(f"Line {line:,} is not valid JSON ({reason}). {_JSON_ADVICE}") from error


def _fields(name: str, value: Any, level: int = 0) -> Iterator[tuple[str, Any]]:
    """The fields of a record under dotted names. A vector or a list of words stays whole."""
    if level > _MOST_LEVELS or len(name) > _LONGEST_NAME:
        raise DrCoreError(f"{quoted(name)} is too long, or more than {_MOST_LEVELS} levels deep. Save flatter records.")
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(f"{name}.{key}" if name else key, item, level + 1)
    elif isinstance(value, list) and not set(map(type, value)) <= ({int, float, str, type(None)} if name else {float}):
        for at, item in enumerate(value):
            yield from _fields(f"{name}[{at}]", item, level + 1)
    else:
        yield name, value


def read_arff(text: Text, options: Options) -> Table:
    import arff

    limits = text.limits
    number, line = 0, ""

    def lines() -> Iterator[str]:
        nonlocal number, line
        for number, line in enumerate(map(str.strip, text.lines()), 1):  # noqa: B007
            limits.check(columns=line.count(",") // 10)
            yield _plain_declaration(line) if line.startswith("@") else line

    rows, row_lines = [], []
    try:
        parsed = arff.load(lines(), encode_nominal=True, return_type=arff.DENSE_GEN)
        attributes = parsed["attributes"]
        for values in parsed["data"]:
            rows.append(values)
            row_lines.append(number)
            limits.check_shape(len(rows), len(attributes))
    except DrCoreError:
        raise
    except Exception as error:  # the parser lets errors of many kinds through
        raise DrCoreError(
            f"Line {number:,} is not valid ARFF, or does not fit the attributes above it: {quoted(line)}. Separate the "
            "values by commas, and give a comment its own line. Relational attributes and row weights are not read."
        ) from error
    # If every attribute is {0,1}, they say which words or items a row has, and are no categories.
    are_flags = all(kind == ["0", "1"] for _, kind in attributes[:-1])
    named = []
    for (name, kind), column in zip(attributes, zip(*rows, strict=True), strict=False):
        values = np.array(column, object if kind == "STRING" else float)
        if isinstance(kind, list) and not (are_flags and kind == ["0", "1"]):
            values = frames.categories(np.nan_to_num(values, nan=-1).astype(int), kind)
        named.append((name, values))
    table = frames.from_columns(named, len(rows), options, limits, lines=np.array(row_lines))
    # Weka takes the last attribute as the class, unless told otherwise.
    nominal = [name for name, kind in attributes if isinstance(kind, list)]
    if attributes[-1][0] in nominal:
        table.label = next((name for name in nominal if name.lower() in _CLASS_NAMES), nominal[-1])
    return table


def _plain_declaration(line: str) -> str:
    """The parser takes only spaces between the words, and can take hours over a list of values that are not quoted."""
    if not (attribute := _ATTRIBUTE.match(line)):
        return "@relation data" if line.lower().startswith("@relation") else line
    name, values, kind = attribute.groups()
    if values is None:
        return f"@attribute {name} {_ARFF_TYPES.get(kind.lower(), kind)}"
    quoted_values = (as_given or f"'{bare}'" for as_given, bare in _NOMINAL_VALUE.findall(values))
    return f"@attribute {name} {{{','.join(quoted_values)}}}"
