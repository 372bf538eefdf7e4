"""Rows to reduce: a table of numbers or a list of texts, with optional labels."""

import copy
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from dr_core.arrays import Array, Matrix
from dr_core.datasets.encoder import Encoder
from dr_core.datasets.joins import RowKeys, first_number
from dr_core.datasets.preprocessing import Preprocessing
from dr_core.datasets.readers.formats import is_anndata
from dr_core.errors import DrCoreError
from dr_core.notes import Note

MIN_ROWS = 2
_TELLTALE_COLUMNS = 8
_LABELS_CHANGED = "The labels were changed after the data was loaded."
_LARGEST_VALUE = 1e100


@dataclass(frozen=True)
class Source:
    """The call of ``load_dataset`` that gives a data set again."""

    key: str  # a built-in key or a file's name
    options: dict[str, Any] = field(default_factory=dict)
    builtin: bool = True


@dataclass(frozen=True)
class History:
    """Where the rows of a data set came from, and what was done to them."""

    keys: RowKeys
    encoder: Encoder = field(default_factory=Encoder)
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    was_read: bool = False  # from a file or a built-in source, and examined then
    options: Mapping[str, Any] = field(default_factory=dict)  # those that were given, or followed from the data
    source: Source | None = None
    options_in_memory: dict[str, Any] | None = None  # in place of a source, for a DataFrame or an AnnData
    label_name: str | None = None  # of the label's column, or what the classes of a built-in data set are
    group_name: str | None = None
    guesses: Mapping[str, list[str]] = field(default_factory=dict)  # the names of columns, by the role guessed
    unusable: tuple[int, ...] = ()  # the rows that were dropped for lack of a value or a label
    embeddings: Mapping[str, Array] = field(default_factory=dict)  # an AnnData's obsm, for the rows that were kept
    notes: tuple[Note, ...] = ()  # with their kinds, which ``Dataset.notes`` leaves out

    @property
    def kept(self) -> Array:
        return self.keys.kept

    @property
    def n_source_rows(self) -> int:
        return self.keys.n_source_rows

    @property
    def row_ids(self) -> pd.Index:
        """A file's ID column or a DataFrame's index. Otherwise each row's number in its source, counted from 1."""
        return self.keys.id_columns[0] if self.keys.id_columns else self.keys.numbers

    @property
    def ids(self) -> pd.Index | None:
        """None if the rows only have numbers. IDs may repeat."""
        return self.row_ids if first_number(self.row_ids, self.kept) is None else None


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

    _history = History(RowKeys(np.arange(0), 0))
    _values_hash: str | None = None  # of the values that the history describes
    _fingerprint: str | None = None

    def __init__(
        self,
        X: Any,
        labels: Any = None,
        *,
        group_by: Any = None,
        name: str = "your data",
        notes: Iterable[str] = (),
    ):
        self.name, self.notes = name, list(notes)
        self.X, self.labels, self.group_by = X, labels, group_by

    @property
    def X(self) -> Any:
        return self._X

    @X.setter
    def X(self, X: Any) -> None:
        values = as_texts(X) or as_matrix(X)
        _check_enough_rows(len(values) if isinstance(values, tuple) else values.shape[0])
        self._X = values
        ids = (X.index,) if isinstance(X, pd.DataFrame | pd.Series) else ()
        self._start_history(ids, Encoder.of_frame(X) if isinstance(X, pd.DataFrame) else Encoder())

    @property
    def labels(self) -> Array | None:
        return self._labels

    @labels.setter
    def labels(self, labels: Any) -> None:
        self._labels = None if labels is None else as_labels(labels, self.n_rows)
        if self._history.was_read and _LABELS_CHANGED not in self.notes:
            self.notes = [*self.notes, _LABELS_CHANGED]
        guesses = {role: names for role, names in self._history.guesses.items() if role != "label"}
        self._amend_history(label_name=_column_name(labels), guesses=guesses)

    @property
    def group_by(self) -> Array | None:
        return self._group_by

    @group_by.setter
    def group_by(self, group_by: Any) -> None:
        if isinstance(group_by, str):
            raise DrCoreError("Dataset takes one group per row. Use load_dataset to group by a column's name.")
        self._group_by = None if group_by is None else as_labels(group_by, self.n_rows, "group")
        self._amend_history(group_name=_column_name(group_by))

    @property
    def n_rows(self) -> int:
        return len(self.X) if self.kind == "text" else int(self.X.shape[0])

    @property
    def kind(self) -> Literal["table", "text"]:
        return "text" if isinstance(self.X, tuple) else "table"

    @property
    def n_features(self) -> int | None:
        return None if self.kind == "text" else int(self.X.shape[1])

    @property
    def fingerprint(self) -> str:
        """A hash of everything that can affect a score. Each public call works it out again."""
        return self._fingerprint or rehash(self)

    def __repr__(self) -> str:
        return f"<Dataset {self.name!r}: {self.kind}, {self.n_rows} rows>"

    def _start_history(self, ids: tuple[pd.Index, ...], encoder: Encoder) -> None:
        earlier = self._history
        if earlier.was_read:
            self.notes = []  # they told how the earlier values were read
        keys = RowKeys(np.arange(self.n_rows), self.n_rows, ids)
        self._history = History(keys, encoder, label_name=earlier.label_name, group_name=earlier.group_name)
        self._values_hash = self._fingerprint = None

    def _amend_history(self, **changes: Any) -> None:
        """After an assignment, no call of ``load_dataset`` gives this data again."""
        self._history = replace(self._history, source=None, options_in_memory=None, **changes)
        self._fingerprint = None


def _column_name(values: Any) -> str | None:
    return values.name if isinstance(values, pd.Series) and isinstance(values.name, str) else None


def _check_enough_rows(n_rows: int) -> None:
    if n_rows < MIN_ROWS:
        raise DrCoreError(f"The data has {n_rows} rows. At least {MIN_ROWS} are needed.")


def history_of(data: Dataset) -> History:
    """A function and no attribute, because the record is no part of the public interface."""
    return data._history


def notes_of(data: Dataset) -> list[Note]:
    """The notes with their kinds. A note that was given as plain text is a fact about the data."""
    known = {note.text: note for note in data._history.notes}
    return [known.get(text, Note("data", text)) for text in data.notes]


def with_history(X: Any, labels: Array | None, groups: Array | None, name: str, history: History) -> Dataset:
    """A data set of values that nobody else holds, which therefore need no copy. One row is enough for new rows."""
    data = Dataset.__new__(Dataset)
    data.name, data.notes, data._history = name, [note.text for note in history.notes], history
    data._X = tuple(X) if isinstance(X, list | tuple) else as_matrix(X, is_shared=False)
    data._labels = None if labels is None else as_labels(labels, data.n_rows)
    data._group_by = None if groups is None else as_labels(groups, data.n_rows, "group")
    if history.was_read:
        rehash(data)  # so that a later edit in place shows
    return data


def rehash(data: Dataset) -> str:
    """Works out the fingerprint. Values that were edited in place, as a sparse matrix can be, count as assigned."""
    digest = _digest_of_values(data)
    if digest.hexdigest() != data._values_hash and data.kind == "table":
        check_values(data.X)
        if sparse.issparse(data.X):
            data.X.sum_duplicates()
            data.X.eliminate_zeros()
            digest = _digest_of_values(data)
        if data._values_hash not in (None, digest.hexdigest()):
            data._start_history(data._history.keys.id_columns, data._history.encoder)
    data._values_hash, steps = digest.hexdigest(), data._history.preprocessing
    for extra in (label_codes(data), steps.imputed):
        digest.update(b"-" if extra is None else extra.tobytes())
    digest.update(bytes([steps.standardize]))
    for extra in (steps.totals, group_codes(data)):
        digest.update(b"" if extra is None else extra.tobytes())
    data._fingerprint = fingerprint = digest.hexdigest()
    return fingerprint


def _digest_of_values(data: Dataset) -> "hashlib._Hash":
    digest = hashlib.sha256(repr((data.kind, data.n_rows, data.n_features)).encode())
    if data.kind == "text":
        for text in data.X:
            digest.update(f"{len(text)}:{text}".encode(errors="surrogatepass"))
    elif sparse.issparse(data.X):
        for part in (data.X.indptr.astype(np.int64), data.X.indices.astype(np.int64), data.X.data):
            digest.update(np.ascontiguousarray(part).data)
    else:
        digest.update(data.X.data)
    return digest


def subset(data: Dataset, rows: Array, fitted: Dataset | None = None) -> Dataset:
    """These rows as a data set of their own, imputed and scaled with no help from the others.

    If ``fitted`` is given, they are held-out rows instead, and get what was fitted to that subset.
    """
    history, part = data._history, copy.copy(data)
    X, steps = (
        [data.X[row] for row in rows] if data.kind == "text" else data.X[rows],
        history.preprocessing.for_rows(rows),
    )
    if fitted is None:
        _check_enough_rows(len(rows))
    X, steps = steps.refit(X) if fitted is None else fitted._history.preprocessing.redo(X, steps)
    part._X = tuple(X) if data.kind == "text" else as_matrix(X, is_shared=False)
    part._labels, part._group_by = (None if each is None else each[rows] for each in (data.labels, data.group_by))
    keys = RowKeys(history.kept[rows], history.n_source_rows, tuple(ids[rows] for ids in history.keys.id_columns))
    part._amend_history(keys=keys, preprocessing=steps, embeddings={})
    part.notes, part._values_hash = list(data.notes), None
    return part


def sample_rows(n_rows: int, wanted: int, seed: int) -> Array:
    if wanted >= n_rows:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(seed).choice(n_rows, wanted, replace=False))


def label_codes(data: Dataset) -> Array | None:
    """Labels as 0, 1, 2, ... in their sorted order."""
    if data.labels is not None and len(data.labels) != data.n_rows:
        raise DrCoreError(f"X has {data.n_rows} rows but there are {len(data.labels)} labels. Assign labels to match.")
    return None if data.labels is None else pd.factorize(data.labels, sort=True)[0].astype(np.int64)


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
    telltales = np.ascontiguousarray(telltale_columns(X))
    as_bytes = telltales.view(f"V{telltales[0].nbytes}").ravel()
    _, alike, sizes = np.unique(as_bytes, return_inverse=True, return_counts=True)
    first_rows, suspects = np.arange(len(X)), np.flatnonzero(sizes[alike] > 1)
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


def as_matrix(X: Any, what: str = "The data", allow_missing: bool = False, is_shared: bool = True) -> Matrix:
    """Float64: CSR if sparse, otherwise C-ordered and read-only. It is a copy, unless nobody else holds ``X``."""
    kinds = X.dtypes.items() if isinstance(X, pd.DataFrame) else ()
    if others := [str(name) for name, kind in kinds if not pd.api.types.is_numeric_dtype(kind)]:
        raise DrCoreError(
            f"{what} has columns that are not numbers: {', '.join(others)}. "
            "Drop them, or pass the label column as labels=."
        )
    try:
        if np.iscomplexobj(X):
            raise TypeError("it holds complex numbers")
        if sparse.issparse(X):
            matrix = sparse.csr_matrix(_widened(X), dtype=np.float64, copy=is_shared)
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
        else:
            values = X.to_numpy(np.float64, na_value=np.nan) if isinstance(X, pd.DataFrame) else X
            matrix = np.array(values, dtype=np.float64, order="C", copy=is_shared or None)
            matrix.flags.writeable = False
    except (TypeError, ValueError) as error:
        raise DrCoreError(f"{what} must be a table of real numbers or a list of texts: {error}.") from error
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise DrCoreError(f"{what} must have one row per point and one column per feature, not shape {matrix.shape}.")
    if not allow_missing:
        check_values(matrix, what)
    return matrix


def check_values(matrix: Matrix, what: str = "The data") -> None:
    values = matrix.data if sparse.issparse(matrix) else matrix
    if values.min(initial=0) >= -_LARGEST_VALUE and values.max(initial=0) <= _LARGEST_VALUE:  # NaN fails both
        return
    if n_bad := np.count_nonzero(~np.isfinite(values)):
        row = np.flatnonzero(~np.isfinite(np.asarray(matrix.sum(axis=1))))[0]
        raise DrCoreError(
            f"{what} has {n_bad:,} missing or infinite values, the first in row {row + 1:,}. Drop or impute them first."
        )
    row, column = np.unravel_index(abs(matrix).argmax(), matrix.shape)
    raise DrCoreError(
        f"{what} has values beyond {_LARGEST_VALUE:g}, whose distances overflow, such as {matrix[row, column]} in "
        f"row {row + 1:,}, feature {column + 1:,}. Rescale it, or drop the row if that value means missing."
    )


def _widened(X: Matrix) -> Matrix:
    """SciPy adds up repeated entries in their own type, even in ``astype``, and a small type overflows."""
    if X.format not in ("coo", "csr", "csc", "bsr"):
        return X
    widened = copy.copy(X)
    widened.data = X.data.astype(np.float64, copy=False)
    return widened


def as_texts(X: Any) -> tuple[str, ...]:
    """The texts in X, or nothing if it is not a column of texts."""
    if isinstance(X, str):
        raise DrCoreError(f"Dataset takes the values themselves. Use load_dataset({X[:60]!r}) to load by name.")
    if is_anndata(X):
        raise DrCoreError("Dataset takes the values themselves. Give an AnnData to load_dataset.")
    if isinstance(X, pd.Index | pd.api.extensions.ExtensionArray | pa.Array | pa.ChunkedArray):
        X = np.asarray(X, dtype=object)
    if not isinstance(X, list | tuple | pd.Series | np.ndarray) or getattr(X, "ndim", 1) != 1:
        return ()
    others = [row for row, item in enumerate(X) if not isinstance(item, str)]
    if len(others) == len(X):
        return ()
    if others:
        raise DrCoreError(f"Item {others[0]} of the texts is not a string. Drop it or replace it with ''.")
    return tuple(str(text) for text in X)


def as_labels(labels: Any, n_rows: int, what: str = "label") -> Array:
    values = np.array(labels, dtype=None if isinstance(labels, np.ndarray) else object)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise DrCoreError(
            f"There are {n_rows} rows but the {what}s have shape {values.shape}. Give one {what} per row."
        )
    values = values.ravel()
    if missing := int(pd.isna(values).sum()):
        raise DrCoreError(f"{missing:,} {what}s are missing. Drop those rows or give them a {what}.")
    if values.dtype == object:
        values = pd.Series(values).infer_objects().to_numpy()
    if values.dtype.kind not in "biuf":
        values = np.array([str(value) for value in values], dtype=object)
    values.flags.writeable = False
    return values
