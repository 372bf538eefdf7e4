"""Formats that name and type their fields: Parquet, JSON and ARFF."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dr_core.datasets.readers import files, frames
from dr_core.datasets.readers.files import File, Text
from dr_core.datasets.readers.table import Limits, Table, parsing
from dr_core.errors import DrCoreError, quoted

_MOST_LEVELS, _LONGEST_NAME, _MOST_CONTAINERS = 32, 500, 5_000_000
_CELLS_PER_CONTAINER = 8  # a list or an object in Python takes the memory of several numbers
_JSON_ADVICE = "Save a list of records, or one record a line."
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(?:\{{(.*)\}}|(\w*))", re.IGNORECASE)
_NOMINAL_VALUE = re.compile(rf"({_QUOTED})|([^,\s'\"]+)")
_ARFF_TYPES = {"integer": "numeric", "date": "string"}  # the parser would cut off decimals, and knows no dates
_CLASS_NAMES = ("class", "label", "target")


def read_parquet(file: File, options: Mapping[str, Any], limits: Limits) -> Table:
    from pyarrow import parquet

    with files.opened(file) as stream, parsing("Parquet"):
        stored = parquet.ParquetFile(stream)
        groups = [stored.metadata.row_group(number) for number in range(stored.metadata.num_row_groups)]
        chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
        limits.check_shape(stored.metadata.num_rows, stored.metadata.num_columns)
        size = sum(chunk.total_uncompressed_size for chunk in chunks)
        limits.check(unpacked_bytes=size, cells=sum(chunk.num_values for chunk in chunks))
        # Repeated strings are stored once, so they are measured as codes before they are written out.
        categories = {field.name for field in stored.schema_arrow if pa.types.is_dictionary(field.type)}
        strings = [chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
        coded = sorted({chunk.path_in_schema for chunk in strings if chunk.has_dictionary_page} - categories)
        for batch in parquet.ParquetFile(stream, read_dictionary=coded).iter_batches(columns=coded) if coded else ():
            size += sum(map(_bytes_when_decoded, batch.columns))
            limits.check(unpacked_bytes=size / 2)  # strings that do not repeat were counted twice
        limits.check(unpacked_bytes=stored.metadata.num_rows * sum(column.length or 0 for column in stored.schema))
        # A string can also be stored as its difference from the one before. Then few are read at a time.
        longest = max(
            (each.total_uncompressed_size for each in strings if "DELTA_BYTE_ARRAY" in each.encodings), default=1
        )
        batches, size = [], 0
        for batch in stored.iter_batches(min(65_536, 1 + limits.unpacked_bytes // longest), use_threads=False):
            batches.append(batch)
            limits.check(unpacked_bytes=(size := size + batch.nbytes))
        whole = pa.Table.from_batches(batches, stored.schema_arrow)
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


def read_json(text: Text, options: Mapping[str, Any]) -> Table:
    limits = text.limits
    _check_json_size(whole := text.whole(), limits)
    is_list = whole.lstrip().startswith("[") and not re.search(r"\][ \t]*[\r\n]\s*\[", whole)
    records = _decoded(whole, 1) if is_list else _json_lines(text)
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


def _json_lines(text: Text) -> Iterator[Any]:
    return (_decoded(line.rstrip(), number) for number, line in enumerate(text.lines(), 1) if line.strip())


def _decoded(text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line, reason = first_line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", "it is too large or deep")
        raise DrCoreError(f"Line {line:,} is not valid JSON ({reason}). {_JSON_ADVICE}") from error


def _fields(name: str, value: Any, level: int = 0) -> Iterator[tuple[str, Any]]:
    """The fields of a record under dotted names. A vector or a list of words stays whole."""
    if level > _MOST_LEVELS or len(name) > _LONGEST_NAME:
        raise DrCoreError(
            f"{quoted(name)} is nested more than {_MOST_LEVELS} levels deep, or has a name of more than "
            f"{_LONGEST_NAME} characters. Save flatter records."
        )
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(f"{name}.{key}" if name else key, item, level + 1)
    elif isinstance(value, list) and not set(map(type, value)) <= ({int, float, str, type(None)} if name else {float}):
        for at, item in enumerate(value):
            yield from _fields(f"{name}[{at}]", item, level + 1)
    else:
        yield name, value


def read_arff(text: Text, options: Mapping[str, Any]) -> Table:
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
        is_string = np.array([kind == "STRING" for _, kind in attributes])
        for values in parsed["data"]:
            row_lines.append(number)
            limits.check_shape(len(row_lines), len(attributes))
            row = np.array(values, object)
            rows.append((row[~is_string].astype(float), row[is_string]))
    except DrCoreError:
        raise
    except Exception as error:  # the parser lets errors of many kinds through
        raise DrCoreError(
            f"Line {number:,} is not valid ARFF, or does not fit the attributes above it: {quoted(line)}. Separate the "
            "values by commas, and give a comment its own line. Relational attributes and row weights are not read."
        ) from error
    if not rows:
        raise DrCoreError("It has no rows of data. Check that the export finished.")
    numbers, strings = (iter(np.array(part).T) for part in zip(*rows, strict=True))
    # If every attribute is {0,1}, they say which words or items a row has, and are no categories.
    are_flags = all(kind == ["0", "1"] for _, kind in attributes[:-1])
    named = []
    for name, kind in attributes:
        values = next(strings if kind == "STRING" else numbers)
        if isinstance(kind, list) and not (are_flags and kind == ["0", "1"]):
            merged, distinct = pd.factorize(np.array(kind, object))
            values = pd.Categorical.from_codes(
                np.append(merged, -1)[np.nan_to_num(values, nan=-1).astype(int)], distinct
            )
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
