"""Labels and groups from a second file."""

import shlex

import numpy as np
import pandas as pd
import pytest

from dr_core import DrCoreError, load_dataset
from dr_core.cli import main
from dr_core.datasets.loading import read_file
from dr_core.datasets.readers.table import Upload
from dr_core.report.code import command_line
from tests.support import compare_curves, has_note

VALUES = np.random.default_rng(0).normal(size=(24, 4)).round(3)
IDS, KINDS, DONORS = [f"s{row}" for row in range(24)], ["T cell", "B cell"] * 12, list("pqrstuvw") * 3
ABOUT = pd.DataFrame({"name": IDS, "kind": KINDS, "donor": DONORS})
VECTORS = pd.DataFrame(VALUES).to_csv(sep="\t", header=False, index=False)
NAMED = pd.DataFrame(VALUES, IDS, list("abcd")).to_csv(sep="\t")


def read(contents, labels, name="metadata.tsv", **options):
    options["labels_from"] = Upload(name, labels.encode())
    return read_file(Upload("vectors.tsv", contents.encode()), options).data


@pytest.mark.parametrize("contents", [VECTORS, NAMED], ids=["no IDs", "IDs"])
@pytest.mark.parametrize("name", ["metadata.tsv", "labels.txt", "labels.csv"])
@pytest.mark.parametrize("header", [[], ["kind"]])
@pytest.mark.parametrize("labels", [KINDS, [0, 1, 2] * 8], ids=["words", "numbers"])
def test_one_column_is_matched_by_order(contents, name, header, labels):
    data = read(contents, "\n".join(map(str, header + labels)), name)
    np.testing.assert_array_equal(data.X, VALUES)
    assert (data.labels.tolist(), has_note(data, "by their order")) == (labels, True)


def test_several_columns_have_a_header_and_the_user_chooses():
    about = ABOUT.rename(columns={"name": "word"}).to_csv(sep="\t", index=False)
    with pytest.raises(DrCoreError, match=r"‘kind’, ‘donor’.*label="):
        read(VECTORS, about, group_by=False)
    data = read(VECTORS, about, group_by="donor")
    assert (data.labels.tolist(), data.group_by.tolist(), data.n_features) == (KINDS, DONORS, 4)


@pytest.mark.parametrize("saved", [{"index": False}, {"index": True}, {"index": False, "header": False}])
def test_rows_are_matched_by_id(saved):
    about = ABOUT[["name", "kind"]].sample(frac=1, random_state=0).reset_index(drop=True)
    data = read(NAMED, about.to_csv(**saved), "about.csv")
    assert (data.labels.tolist(), has_note(data, "by the IDs")) == (KINDS, True)


@pytest.mark.parametrize(
    ("contents", "about", "message"),
    [
        (NAMED, ABOUT[1:], r"1 only in the data \(‘s0’\)"),
        (NAMED, ABOUT.replace("s3", "t3"), r"the data \(‘s3’\), and 1 only in metadata.tsv \(‘t3’\)"),
        (NAMED, pd.concat([ABOUT, ABOUT[:1]]), "repeat in metadata.tsv: ‘s0’"),
        (VECTORS, ABOUT[1:], "24 rows, and metadata.tsv has 23"),
        (VECTORS, ABOUT[1:]["kind"].rename("label"), "24 rows, and metadata.tsv has 23"),
        (VECTORS, ABOUT[::-1][["kind"]].reset_index(names=""), "index of metadata.tsv is shuffled"),
    ],
    ids=["absent", "other", "repeated", "short", "short below a header", "shuffled index"],
)
def test_files_that_differ_are_refused(contents, about, message):
    with pytest.raises(DrCoreError, match=message):
        read(contents, about.to_csv(sep="\t", index=False), label=False)


def test_a_list_of_words_names_the_rows_and_is_no_label():
    data = read(VECTORS, "\n".join(IDS))
    assert (data.labels, has_note(data, "No label is used")) == (None, True)


def test_a_saved_index_is_no_row_of_labels():
    assert read(VECTORS, ABOUT[["kind"]].to_csv(), "about.csv").labels.tolist() == KINDS


def test_the_exported_command_repeats_the_load(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(VALUES, IDS, list("abcd")).T.to_csv("genes.csv")
    ABOUT[::-1].to_csv("about.csv", index=False)
    data = load_dataset("genes.csv", transpose=True, labels_from=tmp_path / "about.csv", group_by="donor")
    assert (data.labels.tolist(), data.group_by.tolist()) == (KINDS, DONORS)
    result = compare_curves(data, "random_projection", "pca", "trustworthiness:k=3", "1:2", jobs=1)
    assert main([*shlex.split(command_line(result))[1:], "--json"]) == 0
    assert data.fingerprint in capsys.readouterr().out


@pytest.mark.parametrize("command", ["compare x.tsv pca lsa --save", "embed x.tsv pca --dim 2 --out"])
def test_the_file_of_labels_is_never_written_over(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "x.tsv").write_text(VECTORS)
    (tmp_path / "y.csv").write_text("\n".join(KINDS))
    assert main([*command.split(), "y.csv", "--labels-from", "y.csv"]) != 0
    assert (tmp_path / "y.csv").read_text() == "\n".join(KINDS)
