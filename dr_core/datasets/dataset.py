"""Rows to reduce: a table of numbers or a list of texts, with optional labels."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dr_core.arrays import Array, Matrix
from dr_core.datasets.fill_values import as_extreme, fill_value_notes
from dr_core.datasets.preprocessing import Preprocessing
from dr_core.datasets.readers.table import quoted, texts_of
from dr_core.datasets.schema import Schema
from dr_core.datasets.values import as_labels, as_matrix, as_texts, checksum
from dr_core.errors import DrCoreError
from dr_core.notes import Note

MIN_ROWS = 2
_TELLTALE_COLUMNS = 8
_LABELS_CHANGED = "The labels were changed after the data was loaded."


@dataclass(frozen=True)
class Source:
    """The call of ``load_dataset`` that gives a data set again."""

    key: str  # a built-in key or a file's name
    options: dict[str, Any] = field(default_factory=dict)
    builtin: bool = True


class Dataset:
    """Rows to reduce, with optional labels. They are used as given and never rescaled.

    The values are copied, so that editing the original cannot change a result afterwards.
    ``X``, ``labels`` and ``group_by`` may be assigned, and are then checked and copied in the same way.

    Parameters
    ----------
    X : array, DataFrame, sparse matrix or list of str
        A table with one row per point and no missing values, or a list of documents.
    labels : array-like, optional
        One class for each row. Supervised reducers and measures that predict labels need them.
    group_by : array-like, optional
        Each row's donor, patient or author. Halves, folds and held-out rows keep the rows of a group together.
    name : str
        What results call the data.
    notes : iterable of str
        Remarks on the data, which results repeat.

    Examples
    --------
    >>> Dataset([[0, 1], [1, 0], [2, 2]], ["a", "a", "b"], name="three points")
    <Dataset 'three points': table, 3 rows>
    """

    _min_rows = MIN_ROWS

    def __init__(
        self,
        X: Any,
        labels: Any = None,
        *,
        group_by: Any = None,
        name: str = "your data",
        notes: Iterable[str | Note] = (),
    ):
        self.name = name
        given = list(notes)
        self.notes = texts_of(given)
        self._notes_by_text = {note.text: note for note in given if isinstance(note, Note)}
        self._source: Source | None = None
        self._origin: tuple[Array, int] | None = None
        self._fingerprint: str | None = None
        self._version = 0
        self.X = X
        self.labels = labels
        self.group_by = group_by

    @property
    def X(self) -> Any:
        return self._X

    @X.setter
    def X(self, X: Any) -> None:
        values: Any = as_texts(X) or as_matrix(X)
        n_rows = len(values) if isinstance(values, tuple) else values.shape[0]
        if n_rows < self._min_rows:
            raise DrCoreError(f"The data has {n_rows} rows. At least {MIN_ROWS} are needed.")
        self._X = values
        self._row_ids = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
        self._embeddings: dict[str, Array] = {}
        self._schema = Schema.of_frame(X) if isinstance(X, pd.DataFrame) else Schema()
        self._values_changed()

    @property
    def labels(self) -> Array | None:
        return self._labels

    @labels.setter
    def labels(self, labels: Any) -> None:
        self._labels = None if labels is None else as_labels(labels, self.n_rows)
        self._labels_checksum = checksum(self._labels)
        self._label_name = _column_name(labels)
        if self._origin and _LABELS_CHANGED not in self.notes:
            self.notes = [*self.notes, _LABELS_CHANGED]
        self._forget_derived()

    @property
    def group_by(self) -> Array | None:
        return self._group_by

    @group_by.setter
    def group_by(self, group_by: Any) -> None:
        if isinstance(group_by, str):
            raise DrCoreError("Dataset takes one group per row. Use load_dataset to group by a column's name.")
        self._group_by = None if group_by is None else as_labels(group_by, self.n_rows, "group")
        self._groups_checksum = checksum(self._group_by)
        self._group_name = _column_name(group_by)
        self._forget_derived()

    @property
    def n_rows(self) -> int:
        return len(self.X) if self.kind == "text" else int(self.X.shape[0])

    @n_rows.setter
    def n_rows(self, n_rows: int) -> None:
        if n_rows != self.n_rows:
            raise DrCoreError(f"X has {self.n_rows} rows, so n_rows cannot be {n_rows}. Assign the rows you want to X.")

    def _values_changed(self) -> None:
        self._values_checksum = checksum(self._X)
        if self._origin:
            self.notes = []  # they told how the earlier values were read
        self._preprocessing, self._origin = Preprocessing(), None
        self._forget_derived()

    def _forget_derived(self) -> None:
        self._source, self._fingerprint = None, None
        self._options_in_memory: dict[str, Any] | None = None
        self._version += 1

    def __repr__(self) -> str:
        return f"<Dataset {self.name!r}: {self.kind}, {self.n_rows} rows>"

    @property
    def kind(self) -> str:
        return "text" if isinstance(self.X, tuple) else "table"

    @property
    def n_features(self) -> int | None:
        return None if self.kind == "text" else int(self.X.shape[1])

    @property
    def fingerprint(self) -> str:
        """A hash of everything that can affect a score."""
        arrays = [part for part in (self._X, self._labels, self._group_by) if isinstance(part, np.ndarray)]
        if sparse.issparse(self._X) or any(array.flags.writeable for array in arrays):
            notice_edits(self)
        self._fingerprint = self._fingerprint or self._hash()
        return self._fingerprint

    def _hash(self) -> str:
        digest = hashlib.sha256(repr((self.kind, self.n_rows, self.n_features)).encode())
        if self.kind == "text":
            for text in self.X:
                digest.update(f"{len(text)}:{text}".encode(errors="surrogatepass"))
        elif sparse.issparse(self.X):
            for part in (self.X.indptr.astype(np.int64), self.X.indices.astype(np.int64), self.X.data):
                digest.update(part)
        else:
            digest.update(self.X.data)
        for extra in (label_codes(self), self._preprocessing.imputed):
            digest.update(b"-" if extra is None else extra.tobytes())
        digest.update(bytes([self._preprocessing.standardize]))
        if self._preprocessing.totals is not None:
            digest.update(self._preprocessing.totals.tobytes())
        if (groups := group_codes(self)) is not None:
            digest.update(groups.tobytes())
        return digest.hexdigest()


class NewRows(Dataset):
    """Rows in the units of another data set. Nothing is fitted to them, so a single row is enough."""

    _min_rows = 1


def _column_name(values: Any) -> str | None:
    return values.name if isinstance(values, pd.Series) and isinstance(values.name, str) else None


def notice_edits(data: Dataset) -> None:
    """Treats an edit in place as an assignment. A sparse matrix cannot be locked, and an array can be unlocked."""
    if checksum(data.X) != data._values_checksum:
        as_matrix(data.X)  # refuses what an assignment would refuse
        if sparse.issparse(data.X):
            data.X.sum_duplicates()
            data.X.eliminate_zeros()
        data._values_changed()
    if checksum(data.labels) != data._labels_checksum:
        data.labels = data.labels
    if checksum(data.group_by) != data._groups_checksum:
        data.group_by = data.group_by


def version_of(data: Dataset) -> int:
    """A number that rises with each change to the values, the labels or the groups."""
    return data._version


def notes_of(data: Dataset) -> list[Note]:
    """The notes with their kinds. A note that was given as plain text is a fact about the data."""
    return [data._notes_by_text.get(text, Note("data", text)) for text in data.notes]


def label_name_of(data: Dataset) -> str | None:
    """The name of the label's column, or what the classes of a built-in data set are."""
    return data._label_name


def group_name_of(data: Dataset) -> str | None:
    return data._group_name


def swamping_notes(data: Dataset) -> list[Note]:
    """Notes on fill values among values given directly. A file's values are examined as it is read."""
    if data.kind == "text" or data._origin:
        return []
    if data._row_ids is None:
        return as_extreme(fill_value_notes(data.X))
    index, names = data._row_ids, data._schema.feature_names or range(data.X.shape[1])
    return as_extreme(
        fill_value_notes(
            data.X,
            lambda row: f"row {row + 1:,} (index {index[row]})",
            lambda column: f"column {quoted(names[column])}",
        )
    )


def with_history(
    data: Dataset,
    preprocessing: Preprocessing,
    *,
    source: Source | None = None,
    origin: tuple[Array, int] | None = None,
    schema: Schema | None = None,
    row_ids: pd.Index | None = None,
    embeddings: dict[str, Array] | None = None,
    names: tuple[str | None, str | None] = (None, None),  # of the label and of the groups
) -> Dataset:
    """Records, on a data set that has just been made, where its rows came from and what was done to them."""
    data._preprocessing, data._source, data._origin = preprocessing, source, origin
    data._schema, data._row_ids = schema or Schema(), row_ids
    data._embeddings = embeddings or {}
    data._label_name, data._group_name = names
    return data


def without_source(data: Dataset) -> Dataset:
    """For data that was read from memory, which no call with a path gives again."""
    data._source, data._options_in_memory = None, dict(data._schema.options)
    return data


def options_in_memory(data: Dataset) -> dict[str, Any] | None:
    """The options with which ``load_dataset`` read a DataFrame or an AnnData. Other data has none."""
    return data._options_in_memory


def feature_names_of(data: Dataset, positions: Iterable[int]) -> tuple[str, ...]:
    schema = data._schema
    known = (schema.matrix_names, schema.feature_names, schema.features)
    names = next((names for names in known if len(names) == data.n_features), ())
    return tuple(str(names[position]) if names else f"column {position + 1}" for position in positions)


def source_of(data: Dataset) -> Source | None:
    return data._source


def origin_of(data: Dataset) -> tuple[Array, int]:
    """Which rows of its file or built-in source were kept, and how many there were."""
    return data._origin or (np.arange(data.n_rows), data.n_rows)


def preprocessing_of(data: Dataset) -> Preprocessing:
    return data._preprocessing


def schema_of(data: Dataset) -> Schema:
    return data._schema


def row_ids_of(data: Dataset) -> pd.Index:
    """A file's ID column or a DataFrame's index. Otherwise each row's number in its source, counted from 1."""
    return pd.Index(origin_of(data)[0] + 1, name="row") if data._row_ids is None else data._row_ids


def given_ids_of(data: Dataset) -> pd.Index | None:
    """An ID column, ``obs_names`` or a DataFrame's own index. None if the rows only have numbers. IDs may repeat."""
    ids = data._row_ids
    if ids is None or ids.name == "row" or data._schema.ids_only_count_rows:
        return None
    return None if ids.name is None and ids.equals(pd.RangeIndex(len(ids))) else ids


def stored_embeddings(data: Dataset) -> dict[str, Array]:
    """An AnnData's ``obsm`` entries, for the rows that were kept. Other data has none."""
    return data._embeddings


def take_rows(data: Dataset, rows: Array) -> tuple[Any, Array | None]:
    """The values and the labels of these rows."""
    X = [data.X[row] for row in rows] if data.kind == "text" else data.X[rows]
    return X, None if data.labels is None else data.labels[rows]


def groups_in(data: Dataset, rows: Array) -> Array | None:
    return None if data.group_by is None else data.group_by[rows]


def subset(data: Dataset, rows: Array) -> Dataset:
    """These rows as a data set of their own, imputed and scaled with no help from the others."""
    X, labels = take_rows(data, rows)
    X, preprocessing = data._preprocessing.for_rows(rows).refit(X)
    part = Dataset(X, labels, group_by=groups_in(data, rows), name=data.name, notes=notes_of(data))
    names = (data._label_name, data._group_name)
    return with_history(part, preprocessing, schema=data._schema, row_ids=row_ids_of(data)[rows], names=names)


def sample_rows(n_rows: int, wanted: int, seed: int) -> Array:
    if wanted >= n_rows:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(seed).choice(n_rows, wanted, replace=False))


def label_codes(data: Dataset) -> Array | None:
    """Labels as 0, 1, 2, ... in their sorted order."""
    if data.labels is not None and len(data.labels) != data.n_rows:
        raise DrCoreError(f"X has {data.n_rows} rows but there are {len(data.labels)} labels. Assign labels to match.")
    return None if data.labels is None else np.unique(data.labels, return_inverse=True)[1].astype(np.int64)


def group_codes(data: Dataset) -> Array | None:
    """Groups as 0, 1, 2, ... in order of first appearance, so that their names decide nothing."""
    if data.group_by is not None and len(data.group_by) != data.n_rows:
        raise DrCoreError(f"X has {data.n_rows} rows but group_by has {len(data.group_by)}. Assign it to match.")
    return None if data.group_by is None else pd.factorize(data.group_by)[0].astype(np.int64)


def duplicate_groups(X: Matrix | Sequence[str]) -> Array:
    """A number for each row, shared by equal rows and counted up from 0 in order of first appearance."""
    seen: dict[object, int] = {}
    if not isinstance(X, np.ndarray):
        return np.array([seen.setdefault(row, len(seen)) for row in row_keys(X)])
    suspects = np.flatnonzero(pd.DataFrame(telltale_columns(X)).duplicated(keep=False))
    first_rows = np.arange(len(X))
    first_rows[suspects] = [seen.setdefault(_dense_row_key(X[row]), row) for row in suspects.tolist()]
    return np.unique(first_rows, return_inverse=True)[1]


def telltale_columns(X: Array) -> Array:
    """A few columns. They tell most unequal rows apart, so that only the other rows need to be hashed."""
    return X[:, :: 1 + X.shape[1] // _TELLTALE_COLUMNS] + 0.0


def row_keys(X: Matrix | Sequence[str]) -> Iterable[object]:
    """A hashable value for each row, which is equal for equal rows."""
    if isinstance(X, Sequence):
        return X
    if sparse.issparse(X):
        spans = zip(X.indptr[:-1], X.indptr[1:], strict=True)
        return (X.indices[start:stop].tobytes() + X.data[start:stop].tobytes() for start, stop in spans)
    return map(_dense_row_key, X)


def _dense_row_key(row: Array) -> bytes:
    # Adding zero turns -0.0 into 0.0. The digest keeps wide rows from being held twice.
    return hashlib.blake2b((row + 0.0).tobytes(), digest_size=16).digest()
