"""Each format is read once, and each command is run once."""

import json

import numpy as np
import pandas as pd
import pytest
import xlwt
from scipy import io, sparse
from sklearn.datasets import dump_svmlight_file

import dr_core
from dr_core.cli import main
from tests.support import CASES, run_command

X = np.random.default_rng(0).normal(size=(30, 4)).round(3)
TABLE = pd.DataFrame(X, columns=list("abcd")).assign(label=["x", "y"] * 15)


def write_xls(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row, cells in enumerate([TABLE.columns, *TABLE.to_numpy().tolist()]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(path)


def write_arff(path):
    columns = "".join(f"@attribute {name} numeric\n" for name in "abcd")
    rows = TABLE.to_csv(index=False, header=False)
    path.write_text(f"@relation table\n{columns}@attribute label {{x,y}}\n@data\n{rows}")


TABLES = {
    "table.csv": lambda path: TABLE.to_csv(path, index=False),
    "table.csv.gz": lambda path: TABLE.to_csv(path, index=False, sep=";", decimal=",", encoding="utf-16"),
    "table.csv.zip": lambda path: TABLE.to_csv(path),
    "table.xlsx": lambda path: TABLE.to_excel(path, index=False),
    "table.xls": write_xls,
    "table.parquet": TABLE.to_parquet,
    "table.jsonl": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "table.arff": write_arff,
}
MATRICES = {
    "matrix.npy": lambda path: np.save(path, X),
    "matrix.npz": lambda path: sparse.save_npz(path, sparse.csr_matrix(X)),
    "matrix.mtx": lambda path: io.mmwrite(path, sparse.coo_matrix(X)),
    "matrix.svm": lambda path: dump_svmlight_file(X, np.arange(30) % 2, str(path)),
}


@pytest.mark.parametrize("name", TABLES | MATRICES)
def test_a_format_gives_back_its_numbers(name, tmp_path):
    (TABLES | MATRICES)[name](tmp_path / name)
    data = dr_core.load_dataset(tmp_path / name)
    np.testing.assert_allclose(sparse.csr_array(data.X).toarray(), X)
    if name in TABLES:
        assert list(data.labels) == list(TABLE["label"])


def test_documents_from_a_folder_and_from_a_column(tmp_path):
    texts = ["Привет, это простой русский текст про погоду и про город", "the moon and the stars", "a goal on ice"]
    for number, text in enumerate(texts):
        (folder := tmp_path / "ab"[number > 0]).mkdir(exist_ok=True)
        (folder / f"{number}.txt").write_text(text, encoding="cp1251")
    assert list(dr_core.load_dataset(tmp_path).X) == texts
    assert list(dr_core.Dataset(pd.Series(texts).values).X) == texts


def test_compare_as_a_program(tmp_path):
    done = run_command("compare", "wine", "random_projection", "pca", "--dims", "2:6", "--save", tmp_path / "r.json")
    assert done.returncode == 0, done.stderr
    assert "PCA is better than Random projection" in done.stdout
    assert dr_core.load_result(tmp_path / "r.json").confirmation.outcome == "b_better"


def test_rank(capsys):
    assert main(["rank", "wine", "random_projection", "truncate", "pca", "--dims", "2:4"]) == 0
    assert "PCA is better than" in capsys.readouterr().out


def test_a_table_of_scores(capsys):
    assert main(["test", str(CASES / "scores_three_methods.csv"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["test"]["names"] == ["best", "mid", "worst"]


def test_embed(tmp_path):
    np.save(tmp_path / "in.npy", X)
    assert main(["embed", str(tmp_path / "in.npy"), "truncate", "--dim", "2", "--out", str(tmp_path / "out.npy")]) == 0
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), X[:, :2])
