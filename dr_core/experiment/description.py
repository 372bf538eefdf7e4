"""A data set, and how its file was read, as plain values."""

from collections.abc import Sequence
from typing import Any

from dr_core.datasets.dataset import Dataset, history_of, notes_of
from dr_core.datasets.roles import ColumnRole
from dr_core.experiment.dataset_cache import DatasetCache
from dr_core.experiment.notes import duplicate_note
from dr_core.report.text.reading import Spelling, note_text
from dr_core.results.json_files import envelope


def describe(data: Dataset, spell: Spelling, columns: Sequence[ColumnRole] = ()) -> dict[str, Any]:
    """For text, ``n_features`` counts the distinct words."""
    shape, encoder = DatasetCache.of(data).shape, history_of(data).encoder
    contents = {
        "n_rows": data.n_rows,
        "n_features": shape.n_features,
        "label": encoder.label,
        "text": encoder.text,
        "n_classes": shape.n_classes,
        "data_hash": data.fingerprint,
        "columns": [column._asdict() for column in columns],
        "notes": [note_text(note, spell) for note in (*notes_of(data), *duplicate_note(data))],
    }
    return envelope(data.kind, contents)
