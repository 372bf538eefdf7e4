"""Columns that keep the types in which they were stored, and Parquet."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dr_core.datasets.readers.cells.vectors import expand_vectors
from dr_core.datasets.readers.table import Limits, Table, format_list, parsed, parsing, quoted, texts_of
from dr_core.errors import DrCoreError

_BINARY, _UNEVEN = "as binary data", "as lists of unequal length"
_BINARY_TYPES = ("binary", "large_binary", "binary_view", "fixed_size_binary")


def as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, float) and len(repr(value).partition(".")[2]) == 3 and "e" not in repr(value):
        return f"{value!r}0"  # so that its point cannot be taken for a thousands mark
    return "" if value is None else str(value).encode(errors="replace").decode()


def as_column(values: Sequence[object]) -> Any:
    """Floats if every value is a number or missing, and otherwise text. Text keeps all the digits of a long ID."""
    if all(value is None or type(value) is float or (type(value) is int and abs(value) < 2**53) for value in values):
        return np.array(values, float)
    return pa.array(map(as_text, values), pa.large_string())


def typed_table(named: Iterable[tuple[str, Any]], n_rows: int, limits: Limits) -> Table:
    """From NumPy columns of floats and Arrow columns of any type. Vectors and structs become several columns."""
    if not n_rows:
        raise DrCoreError("The file has no rows of data. Check that the export finished.")
    table = Table([], [], np.arange(1, n_rows + 1), is_typed=True)
    left_out: dict[str, list[str]] = {}
    for name, column in (part for whole in named for part in _flat(*whole, limits)):
        if isinstance(column, str):
            left_out.setdefault(column, []).append(quoted(name))
        else:
            table.names.append(name)
            table.columns.append(column)
            limits.check_shape(n_rows, len(table.names))
    table.notes = [f"Left out {reason}: {format_list(names)}." for reason, names in left_out.items()]
    if not table.names:
        raise DrCoreError(
            " ".join(["No column holds numbers or text.", *texts_of(table.notes), "Save a table of numbers."])
        )
    expand_vectors(table, limits)
    return table


def _flat(name: str, column: Any, limits: Limits) -> Iterator[tuple[str, Any]]:
    """Each plain column within this one, or in its place the reason why it is left out."""
    if isinstance(column, np.ndarray):
        yield name, column
        return
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType) and hasattr(kind.storage_type, "value_type"):  # a tensor
        yield from _flat(name, column.storage, limits)
    elif pa.types.is_dictionary(kind):
        yield from _flat(name, column.dictionary_decode(), limits)
    elif pa.types.is_struct(kind):
        if kind.get_field_index("bytes") >= 0:  # an image or a sound, whose path is no document
            yield name, _BINARY
            return
        for field, part in zip(kind, column.flatten(), strict=True):
            yield from _flat(f"{name}.{field.name}", part, limits)
    elif pa.types.is_map(kind):
        yield name, "as a map of keys to values"
    elif pa.types.is_nested(kind):
        yield from _flat_lists(name, column, limits)
    elif str(kind).partition("[")[0] in _BINARY_TYPES:
        yield name, _text_in_bytes(column)
    elif pa.types.is_integer(kind) and any(abs(end or 0) >= 2**53 for end in pc.min_max(column).as_py().values()):
        yield name, column.cast(pa.large_string()).fill_null("")  # as floats, long IDs would lose digits
    elif pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        yield name, pc.cast(column, pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    elif kind in (pa.string(), pa.large_string()):
        yield name, column.cast(pa.large_string()).fill_null("")
    else:
        with parsing("Parquet"):
            values = column.to_pylist()
        yield name, as_column(values)


def _flat_lists(name: str, column: Any, limits: Limits) -> Iterator[tuple[str, Any]]:
    if column.type.value_type in (pa.string(), pa.large_string()):  # the words of a document
        yield name, as_column([" ".join(filter(None, words or ())) for words in column.to_pylist()])
        return
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    if len(np.unique(lengths[lengths > 0])) != 1:
        yield name, _UNEVEN if lengths.any() else "as empty"
        return
    limits.check_shape(len(column), width := int(lengths.max()))
    values, starts = column.flatten(), np.cumsum(lengths) - lengths
    for at in range(width):
        yield from _flat(f"{name}[{at}]", values.take(pa.array(starts + at, mask=lengths == 0)), limits)


def _text_in_bytes(column: Any) -> Any:
    """Some programs store labels as bytes."""
    try:
        text = column.cast(pa.large_binary()).cast(pa.large_string()).fill_null("")
    except pa.ArrowInvalid:
        return _BINARY
    return _BINARY if pc.any(pc.match_substring_regex(text, r"[\x00-\x08\x0e-\x1f]")).as_py() else text


def read_parquet(data: bytes, limits: Limits) -> Table:
    from pyarrow import parquet

    with parsing("Parquet"):
        file = parquet.ParquetFile(pa.BufferReader(data))
        groups = [file.metadata.row_group(number) for number in range(file.metadata.num_row_groups)]
        n_values = sum(group.column(at).num_values for group in groups for at in range(group.num_columns))
        stream = file.iter_batches(batch_size=1024)
    limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
    limits.check(unpacked_bytes=sum(group.total_byte_size for group in groups), cells=n_values)
    batches, size = [], 0
    # Repeated strings are stored once, so their true size shows only as they are read.
    for batch in parsed("Parquet", stream):
        batches.append(batch)
        limits.check(unpacked_bytes=(size := size + batch.nbytes))
    with parsing("Parquet"):
        table = pa.Table.from_batches(batches, file.schema_arrow)
        table.validate(full=True)
        named = [(name, table[at].combine_chunks()) for at, name in enumerate(table.column_names)]
    has_float32 = any(column.physical_type == "FLOAT" for column in file.schema)
    return replace(typed_table(named, table.num_rows, limits), has_float32=has_float32)
