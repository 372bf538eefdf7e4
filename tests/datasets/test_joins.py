"""Embeddings and new rows are matched by ID and by name, so their order never changes a result."""

import csv

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_svmlight_file

from dr_core import Embedding, load_dataset
from dr_core.cli import main
from dr_core.datasets.embeddings import describe_embedding, given_embeddings, read_embeddings
from dr_core.datasets.new_rows import load_new_rows
from dr_core.datasets.readers.table import Limits, Upload
from dr_core.errors import DrCoreError, Question
from tests.support import CASES, compare_curves

JOINS = CASES / "joins"
IDS = {
    "words": lambda rng, n: [f"@c{number}" for number in rng.permutation(n)],
    "counting": lambda rng, n: np.arange(1, n + 1),
    "shuffled numbers": lambda rng, n: rng.permutation(n),
    "codes": lambda rng, n: rng.choice(10_000, n, replace=False),
    "padded": lambda rng, n: [f"{number:04}" for number in rng.permutation(n)],
}
SAVE = {
    "csv": lambda table: Upload("x.csv", table.to_csv(index=False).encode()),
    "indexed csv": lambda table: Upload("x.csv", table.reset_index(drop=True).to_csv().encode()),
    "parquet": lambda table: Upload("x.parquet", table.to_parquet(index=False)),
    "jsonl": lambda table: Upload("x.jsonl", table.to_json(orient="records", lines=True).encode()),
    "frame": lambda table: table,
}


def study(rng, ids, n=40):
    table = pd.DataFrame(rng.normal(size=(n, 4)).round(4), columns=list("abcd"))
    return table.assign(id=IDS[ids](rng, n), strain=np.arange(n) % 3, donor=100 + np.arange(n) // 4)


def shuffled(table, rng):
    return table.iloc[rng.permutation(len(table)), rng.permutation(table.shape[1])]


def points(side, data, **options):
    read = given_embeddings if isinstance(side, pd.DataFrame) else read_embeddings
    (values,) = read([side], data, Limits(), **options)[0].values()
    return values


def embed(*words):
    return main(["embed", *map(str, words)])


@pytest.mark.parametrize("form", SAVE)
@pytest.mark.parametrize("ids", IDS)
def test_shuffling_an_embedding_or_new_rows_changes_nothing(ids, form, tmp_path):
    rng = np.random.default_rng([list(IDS).index(ids), list(SAVE).index(form)])
    table = study(rng, ids)
    table.to_csv(tmp_path / "data.csv", index=False)
    data = load_dataset(tmp_path / "data.csv", label="strain", standardize=True)
    picture = table.drop(columns=["c", "d"]).rename(columns={"a": "x", "b": "y"})
    for _ in range(2):
        side = shuffled(picture, rng)
        assert_allclose(points(SAVE[form](side), data), picture[[name for name in side if name in "xy"]])
        rows = shuffled(table, rng)
        new = load_new_rows(SAVE[form](rows), data)
        assert_allclose(new.X, data.X[rows.index])
        assert (list(new.labels), list(new.group_by)) == (list(rows["strain"]), list(rows["donor"]))


@pytest.mark.parametrize("name", ["map_with_label.csv", "map_with_donor.csv", "map_other_id_name.csv"])
def test_a_label_a_donor_or_an_id_is_no_coordinate(name):
    data = load_dataset(JOINS / "samples.csv", label="strain", group_by="donor")
    result = compare_curves(data, "pca", JOINS / name, "knn_error")
    assert (result.dims, result.test.n_zero) == ([2], 1)


def test_whole_numbers_beside_fractions_are_asked_about(tmp_path):
    data = load_dataset(JOINS / "samples.csv", label="strain")
    table = pd.read_csv(JOINS / "map_with_donor.csv").drop(columns="donor")
    table.assign(leiden=np.arange(len(table)) % 7).to_csv(path := tmp_path / "map.csv", index=False)
    with pytest.raises(Question, match=r"‘leiden’.*coordinates="):
        compare_curves(data, "pca", path)
    roles = [column.role for column in describe_embedding(path, data, Limits())]
    assert roles == ["id", "coordinate", "coordinate", "coordinate"]
    assert compare_curves(data, "pca", Embedding(path, coordinates=["x", "y"]), "knn_error").test.n_zero == 1
    command = ["compare", str(JOINS / "samples.csv"), "pca", str(path), "--label", "strain", "--no-confirm"]
    assert (main(command), main([*command, "--coordinates", "x,y"])) == (2, 0)


def test_a_measurement_that_the_data_leaves_out_is_asked_about():
    table = study(np.random.default_rng(0), "words")
    with pytest.raises(Question, match="‘d’"):
        points(table.drop(columns="c"), load_dataset(table, label="strain", ignore="d"))


def test_the_id_can_be_chosen_or_turned_off():
    table = study(np.random.default_rng(0), "codes")
    data, side = load_dataset(table, label="strain"), table[["id", "a", "b"]].rename(columns={"id": "key"})[::-1]
    assert_array_equal(points(side, data, id="key"), table[["a", "b"]])
    assert_array_equal(points(side, data, id=False), table[["a", "b"]][::-1])


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize("ids", [*IDS, "none", "repeated", "index"])
def test_what_embed_writes_reads_back(ids, ending, tmp_path):
    rng = np.random.default_rng(0)
    table = study(rng, ids if ids in IDS else "codes").assign(strain=np.resize([0.5, 7.5], 40))
    table.loc[[0, 17], "c"] = np.nan
    if ids == "repeated":
        table.loc[5, "id"] = table.loc[6, "id"]
    table = table.drop(columns="id") if ids in ("none", "index") else table
    table.to_csv(path := tmp_path / "data.csv", index=ids == "index")
    out = tmp_path / f"e.{ending}"
    assert embed(path, "truncate", "--dim", 2, "--label", "strain", "--out", out) == 0
    data = load_dataset(path, label="strain")
    written = pd.read_csv(out, dtype=str) if ending == "csv" else pd.read_parquet(out)
    for side in (
        out,
        SAVE[ending](written.sort_values("dim_1")),
        SAVE[ending](written.sort_values(written.columns[0])),
    ):
        assert_allclose(points(side, data), data.X[:, :2])


def test_our_own_label_column_does_not_win_on_noise(tmp_path):
    assert embed(JOINS / "dose.csv", "pca", "--dim", 2, "--label", "dose", "--out", tmp_path / "e.csv") == 0
    result = compare_curves(load_dataset(JOINS / "dose.csv", label="dose"), "pca", tmp_path / "e.csv", "knn_error")
    assert (result.dims, result.test.n_zero) == ([2], 1)


def test_a_table_of_new_cells_is_matched_to_an_anndata_by_gene():
    pytest.importorskip("anndata")
    data = load_dataset(JOINS / "cells.h5ad")
    new = load_new_rows(JOINS / "cells_new.csv", data)
    assert abs(new.X - data.X[:7]).max() < 1e-12


def test_a_format_without_ids_never_loses_a_row(tmp_path, capsys):
    words = [JOINS / "vec.npy", "pca", "--dim", 2, "--apply", JOINS / "q_nan.npy", "--out"]
    row = 1 + np.isnan(np.load(JOINS / "q_nan.npy")).any(axis=1).argmax()
    assert (embed(*words, tmp_path / "o.npy"), (tmp_path / "o.npy").exists()) == (2, False)
    assert f"row {row}" in capsys.readouterr().err.splitlines()[-1]
    assert embed(*words, tmp_path / "o.csv") == 0
    assert set(range(1, 7)) - set(pd.read_csv(tmp_path / "o.csv")["row"]) == {row}


@pytest.mark.parametrize(
    ("train", "test", "zero_based"),
    [
        ("libsvm_train.txt", "libsvm_test_narrower.txt", False),
        ("libsvm0_train.txt", "libsvm0_test_no_index0.txt", True),
    ],
)
def test_new_libsvm_rows_have_the_width_and_the_index_base_of_the_data(train, test, zero_based):
    data = load_dataset(JOINS / train)
    X, labels = load_svmlight_file(JOINS / test, n_features=20, zero_based=zero_based)
    new = load_new_rows(JOINS / test, data)
    assert_array_equal(new.X.toarray(), X[:, : data.n_features].toarray())
    assert_array_equal(new.labels, labels)


def test_the_queries_of_libsvm_can_be_the_groups():
    assert len(set(load_dataset(JOINS / "libsvm_qid.txt", group_by="qid").group_by)) == 12


def test_a_carriage_return_in_an_id_starts_no_row(tmp_path):
    assert embed(JOINS / "cr.csv", "pca", "--dim", 2, "--out", tmp_path / "o.csv") == 0
    with (tmp_path / "o.csv").open(newline="") as file:
        rows = list(csv.reader(file))
    data = load_dataset(JOINS / "cr.csv")
    assert len(rows) == 1 + data.n_rows
    assert not any(row[0].startswith("=") for row in rows)
    assert points(tmp_path / "o.csv", data).shape == (data.n_rows, 2)


def test_a_sparse_embedding_is_refused_before_it_is_made_dense():
    with pytest.raises(DrCoreError, match="the limit is"):
        read_embeddings([CASES / "sparse_side.npz"], load_dataset("digits"), Limits(cells=1_700_000))
