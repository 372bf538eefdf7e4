"""The command under the defaults that follow the data, and the files that it must not lose."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import io, sparse
from sklearn.datasets import load_wine

import dr_core
from dr_core.cli import main
from dr_core.report.code import command_line, python_code
from tests.support import CASES, compare_curves

WINE = load_wine(as_frame=True).data
VECTORS = np.random.default_rng(0).normal(size=(40, 6))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))


def run(command):
    return main(shlex.split(command))


def write_donors(n_donors):
    WINE.assign(donor=np.arange(178) % n_donors, kind=np.resize(["x", "y"], 178)).to_csv("wine.csv", index=False)


@pytest.mark.parametrize("options", [{}, {"standardize": False, "group_by": False}, {"normalize": True}])
def test_exported_code_spells_out_the_values_that_were_used(capsys, options):
    write_donors(25)
    result = compare_curves(dr_core.load_dataset("wine.csv", **options), "pca", "truncate", dims=[2])
    used = result.to_dict()["data"]["source"]["options"]
    assert used == {"group_by": "donor"} | (options or {"standardize": True})
    assert all(f"{name}={value!r}" in python_code(result) for name, value in used.items())
    assert run(f"{command_line(result).removeprefix('dr-core')} --json") == 0
    assert json.loads(capsys.readouterr().out)["data"] == json.loads(json.dumps(result.to_dict()["data"]))


def test_exported_code_standardises_a_dataframe_again():
    result = compare_curves(WINE, "pca", "truncate", dims=[2])
    result.save("result.json")
    code = python_code(dr_core.load_result("result.json"))
    exec(code.replace("table = ...", "table = WINE"), found := {"WINE": WINE})
    assert "standardize=True" in code
    assert found["result"].scores.equals(result.scores)


@pytest.mark.parametrize("command", ["compare wine.csv pca truncate", "rank wine.csv pca truncate ica"])
def test_too_few_groups_are_named_before_the_run(capsys, command):
    write_donors(3)
    assert run(f"{command} --dims 2") == 0
    printed = capsys.readouterr()
    assert "--no-group-by" in printed.err.splitlines()[0]
    assert "choose no group column" in " ".join(printed.out.split("\n\n")[0].split())


@pytest.mark.filterwarnings("ignore:Maximum number of iterations")
def test_embed_gives_nmf_the_scaled_values():
    WINE.to_csv("wine.csv", index=False)
    WINE[:5].to_csv("new.csv", index=False)
    assert run("embed wine.csv nmf --dim 1 --apply new.csv --out y.npy") == 0
    scaled = WINE / WINE.std(ddof=0)
    assert_allclose(np.load("y.npy"), dr_core.make_reducer("nmf", 1).fit(scaled).transform(scaled[:5]), rtol=1e-6)


@pytest.mark.parametrize(("new", "differs"), [("query_raw.csv", True), ("reference_log.csv", False)])
def test_embed_says_when_new_rows_are_on_another_scale(capsys, new, differs):
    command = ["embed", CASES / "reference_log.csv", "pca", "--dim", 2, "--apply", CASES / new, "--out", "y.npy"]
    assert main([*map(str, command)]) == 0
    assert ("another scale" in capsys.readouterr().err) == differs


WRITERS = {
    "v.npy": np.save,
    "v.npz": lambda name, X: sparse.save_npz(name, sparse.csr_matrix(X)),
    "v.parquet": lambda name, X: pd.DataFrame({"embedding": list(X)}).to_parquet(name),
    "v.h5ad": lambda name, X: pytest.importorskip("anndata").AnnData(X).write_h5ad(name),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_embed_writes_the_precision_that_it_read(name, kind):
    WRITERS[name](name, VECTORS.astype(kind))
    for flags in ("--out y.npy", f"--out y.parquet --apply {name}", "--out y.csv"):
        assert run(f"embed {name} truncate --dim 2 {flags}") == 0
    assert np.load("y.npy").dtype == pd.read_parquet("y.parquet")["dim_1"].dtype == kind
    assert list(pd.read_csv("y.csv", dtype=str)["dim_1"]) == [str(value) for value in np.load("y.npy")[:, 0]]


@pytest.mark.parametrize(
    ("command", "victim"),
    [
        ("compare ~/v.csv pca ica --save v.csv", "v.csv"),
        ("compare v.csv pca ica --save soft.csv", "v.csv"),
        ("compare v.csv pca ica --save hard.csv", "v.csv"),
        ("rank wine,~/v.csv pca ica mds --save v.csv", "v.csv"),
        ("compare wine pca ica --holdout soft.csv --save v.csv", "v.csv"),
        ("compare wine pca ~/v.csv:nested --save v.csv", "v.csv"),
        ("rank wine pca ica mds --holdout v.csv --save ./v.csv", "v.csv"),
        ("test ~/v.csv --save v.csv", "v.csv"),
        ("compare tenx pca ica --save tenx/barcodes.tsv", "tenx/barcodes.tsv"),
        ("compare v.csv pca maps --save maps/2.npy", "maps/2.npy"),
        ("embed ~/posts lsa --dim 2 --out posts/a/labels.csv", "posts/a/labels.csv"),
        ("embed wine pca --dim 2 --apply ~/v.csv --out hard.csv", "v.csv"),
        ("embed maps/2.npy pca --dim 1 --labels-from ~/v.csv --out soft.csv", "v.csv"),
    ],
)
def test_no_input_is_written_over(capsys, command, victim):
    for folder in ("tenx", "maps", "posts/a"):
        Path(folder).mkdir(parents=True)
    pd.DataFrame(VECTORS).add_prefix("x").to_csv("v.csv", index=False)
    Path("soft.csv").symlink_to("v.csv")
    Path("hard.csv").hardlink_to("v.csv")
    io.mmwrite("tenx/matrix.mtx", sparse.coo_matrix(VECTORS.T))
    Path("tenx/barcodes.tsv").write_text("".join(f"cell{row}\n" for row in range(40)))
    Path("posts/a/labels.csv").write_text("a,b\n")
    np.save("maps/2.npy", VECTORS[:, :2])
    before = Path(victim).read_bytes()
    assert run(command) == 2
    assert "would write over" in capsys.readouterr().err
    assert Path(victim).read_bytes() == before
