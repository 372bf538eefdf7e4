"""A data set, and how its file was read, as plain values."""

from typing import Any

from dr_core.datasets.assembly import Reading
from dr_core.datasets.dataset import Dataset
from dr_core.experiment.dataset_cache import DatasetCache
from dr_core.experiment.notes import duplicate_note
from dr_core.report.text.reading import _first_values
from dr_core.results.json_files import envelope


def describe(data: Dataset, reading: Reading | None = None) -> dict[str, Any]:
    """For text, ``n_features`` counts the distinct words."""
    shape = DatasetCache.of(data).shape
    label, text = (reading.roles.label, reading.roles.text) if reading else (None, None)
    roles = {each: reading.role_of(each) for each in reading.columns} if reading else {}
    columns = [{"name": each.name, "role": role, "first_values": _first_values(each)} for each, role in roles.items()]
    contents = {
        "n_rows": data.n_rows,
        "n_features": shape.n_features,
        "label": label and label.name,
        "text": text and text.name,
        "n_classes": shape.n_classes,
        "data_hash": data.fingerprint,
        "columns": columns,
        "notes": data.notes + [note.text for note in duplicate_note(data)],
    }
    return envelope(data.kind, contents)
