"""A data set's notes have kinds, and no kind depends on a note's words."""

import numpy as np
import pandas as pd
import pytest

from dr_core import Dataset, load_dataset
from dr_core.datasets.dataset import history_of, notes_of, subset
from dr_core.datasets.new_rows import load_new_rows
from dr_core.notes import Note
from tests.support import compare_curves

X = np.random.default_rng(0).normal(size=(40, 3))
TABLE = pd.DataFrame(X, columns=["a", "b", "c"]).assign(donor=[*"pqrs"] * 10, species=[*"xy"] * 20)
OWN_NOTE = "The value of each assay was logged."


@pytest.fixture
def load(tmp_path):
    def load(table, **options):
        table.to_csv(tmp_path / "data.csv", index=False)
        return load_dataset(tmp_path / "data.csv", **options)

    return load


def options_of(data, kind):
    return [note.option for note in notes_of(data) if note.kind == kind]


def test_a_users_note_is_a_fact_whatever_its_words():
    data = Dataset(X, notes=[OWN_NOTE])
    data.notes.append("Consider standardising.")
    assert notes_of(data) == [Note("data", OWN_NOTE), Note("data", "Consider standardising.")]
    result = compare_curves(data, "pca", "random_projection", dims=[2])
    assert OWN_NOTE in result.notes
    assert not result.curves.is_swamped


def test_a_column_name_cannot_raise_the_caution(load):
    data = load(TABLE.rename(columns={"donor": "The value of x"}))
    assert any("The value of x" in note for note in data.notes)
    assert not compare_curves(data, "pca", "random_projection", dims=[2]).curves.is_swamped


def test_an_extreme_value_keeps_its_kind(load, tmp_path):
    filled = X.copy()
    filled[6, 1] = 1e20
    assert compare_curves(Dataset(filled), "pca", "random_projection", dims=[2]).curves.is_swamped
    clean, data = load(TABLE), load(TABLE.assign(b=filled[:, 1]))
    new = [load_new_rows(source, like=clean) for source in (data, tmp_path / "data.csv")]
    for each in (data, subset(data, np.arange(20)), *new):
        assert options_of(each, "extreme value") == ["na"]


def test_advice_is_kept_apart_from_facts(load):
    data = load(TABLE.assign(a=100 * TABLE["a"]), rows=30, standardize=False)
    assert sorted(options_of(data, "advice")) == ["rows", "standardize"]
    facts = " ".join(note.text for note in notes_of(data) if note.kind == "data")
    assert "30 of the 40" in facts
    assert "--" not in facts
    assert all(type(note) is str for note in data.notes)


def test_the_names_of_the_label_and_the_groups(load, wine):
    def names(data):
        return history_of(data).label_name, history_of(data).group_name

    data = load(TABLE, group_by="donor")
    assert names(data) == names(subset(data, np.arange(20))) == ("species", "donor")
    assert names(Dataset(X, TABLE["species"], group_by=TABLE["donor"])) == ("species", "donor")
    assert names(wine) == ("cultivar", None)
    data.labels = np.arange(40) % 3
    assert names(data) == (None, "donor")
