import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dr_core
from dr_core.cli import main
from dr_core.results.recommendation import PURPOSES


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch, wine):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(wine.X).add_prefix("m").assign(label=wine.labels, donor=np.resize(list("abcdefgh"), 178))
    table.insert(0, "id", [f"w{row}" for row in range(178)])
    table.to_csv("wine.csv", index=False)
    return table


def test_one_command_goes_from_a_file_to_an_embedding(table, capsys):
    outputs = "--out out.csv --save saved.json --export table.csv --json"
    assert main(f"recommend wine.csv --for classify --reducers pca lda --group-by donor {outputs}".split()) == 0
    saved, written = dr_core.load_result("saved.json"), pd.read_csv("out.csv")
    assert json.loads(capsys.readouterr().out) == saved.to_dict()
    assert written.iloc[:, :3].equals(table[["id", "label", "donor"]])
    assert main(f"embed wine.csv {saved.reducer} --dim {saved.dim} --group-by donor --out again.csv".split()) == 0
    assert_allclose(written.iloc[:, 3:], pd.read_csv("again.csv").filter(like="dim_"), atol=1e-9)
    assert {"pca", "lda"} < set(pd.read_csv("table.csv")["reducer"])


def test_the_test_rows_can_come_from_a_file(table, capsys):
    table[table.index % 6 > 0].to_csv("old.csv", index=False)
    table[::6].to_csv("new.csv", index=False)
    command = "recommend old.csv --for classify --reducers lda --holdout new.csv --no-group-by"
    assert main(command.split()) == 0
    assert "on 30 rows that took no part" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("recommend wine.csv", ", ".join(PURPOSES)),
        ("recommend wine.csv --for fun", ", ".join(PURPOSES)),
        ("recommend wine.csv --for picture --out out.txt", ".parquet"),
        ("recommend wine.csv --for picture --out wine.csv", "write over"),
        ("recommend wine --for search --holdout wine.csv --out wine.csv", "write over"),
        ("recommend wine.csv --for picture --out none/out.csv", "Cannot write"),
        ("recommend wine.csv --for picture --out a.csv --export ./a.csv", "same file"),
        ("compare wine.csv pca ica --export wine.csv", "write over"),
        ("rank wine.csv pca ica isomap --export a.docx", ".pdf"),
    ],
)
def test_a_mistake_is_refused_before_any_work(command, words, capsys, monkeypatch):
    monkeypatch.setattr("dr_core.cli.commands.load_dataset", lambda *_, **__: pytest.fail("The data was read."))
    before = Path("wine.csv").read_bytes()
    assert main(command.split()) == 2
    assert words in capsys.readouterr().err
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


@pytest.mark.parametrize("command", ["compare wine pca truncate", "rank wine pca truncate random_projection"])
def test_a_sweep_exports_its_scores(command):
    assert main(f"{command} --dims 2,3 --no-confirm --export scores.csv --save saved.json".split()) == 0
    scores = dr_core.load_result("saved.json").scores
    assert_allclose(pd.read_csv("scores.csv", index_col=0).iloc[:, : scores.shape[1]], scores)
