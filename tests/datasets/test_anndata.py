"""AnnData, as the anndata library writes it and in memory."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from dr_core import DrCoreError, load_dataset
from dr_core.datasets.dataset import history_of, notes_of
from dr_core.datasets.loading import read_file
from dr_core.datasets.new_rows import load_new_rows
from dr_core.datasets.readers.formats import read_table
from dr_core.datasets.readers.table import Limits, Upload
from tests.support import CASES, compare_curves, has_note

anndata = pytest.importorskip("anndata")
h5py = pytest.importorskip("h5py")

COUNTS = np.random.default_rng(0).poisson(1, (40, 12))
BARCODES = [f"AAC{row}-1" for row in range(40)]
TYPES, DONORS = ["B", "T"] * 20, list("pqrs") * 10


@pytest.fixture
def cells():
    obs = {"cell_type": pd.Categorical(TYPES), "donor": DONORS, "n_counts": COUNTS.sum(axis=1) + 0.5}
    return anndata.AnnData(
        sparse.csc_matrix(COUNTS.astype(np.float32)),
        obs=pd.DataFrame(obs, index=BARCODES),
        var=pd.DataFrame(index=[f"G{column}" for column in range(12)]),
        layers={"log": np.log1p(COUNTS)},
        obsm={"X_umap": COUNTS[:, :2] + 0.25, "X_pca": COUNTS[:, :5] - 0.25},
    )


@pytest.fixture
def path(cells, tmp_path):
    cells.write_h5ad(tmp_path / "cells.h5ad", compression="gzip")
    return tmp_path / "cells.h5ad"


@pytest.mark.parametrize("form", ["memory", "view", "backed", "path", "upload"])
def test_every_form_gives_the_same_data(cells, path, form):
    options = {"label": "cell_type", "group_by": "donor", "normalize": False}
    if form == "upload":
        data = read_file(Upload("cells.h5ad", path.read_bytes()), options).data
    else:
        sources = {"memory": cells, "view": cells[:40], "backed": anndata.read_h5ad(path, backed="r"), "path": path}
        data = load_dataset(sources[form], **options)
    np.testing.assert_array_equal(data.X.toarray(), COUNTS)
    assert (data.labels.tolist(), data.group_by.tolist(), history_of(data).keys.id_columns[0].tolist()) == (
        TYPES,
        DONORS,
        BARCODES,
    )
    assert (history_of(data).source is None) == (form not in ("path", "upload"))


def test_a_layer_or_an_obsm_entry_is_the_data(cells, path):
    np.testing.assert_array_equal(load_dataset(path, layer="log").X, np.log1p(COUNTS))
    data = load_dataset(path, obsm="X_pca")
    np.testing.assert_array_equal(data.X, COUNTS[:, :5] - 0.25)
    assert json.loads(json.dumps(history_of(data).source.options)) == {"obsm": "X_pca", "group_by": "donor"}
    cells.raw = cells
    assert load_dataset(cells[:, :3], layer="raw").n_features == 12


def test_stored_embeddings_follow_the_rows_that_are_kept(cells):
    cells.obs.loc[BARCODES[:3], "cell_type"] = None
    data = load_dataset(cells, label="cell_type", rows=20, normalize=False)
    kept = history_of(data).kept
    assert (len(kept), kept.min() >= 3) == (20, True)
    np.testing.assert_array_equal(history_of(data).embeddings["X_umap"], data.X[:, :2].toarray() + 0.25)
    assert history_of(data).keys.id_columns[0].tolist() == [BARCODES[row] for row in kept]
    data.X = COUNTS[:20]
    assert history_of(data).embeddings == {}


def test_the_label_is_never_picked_from_several(cells):
    data = load_dataset(cells, group_by=False)
    assert data.labels is None
    assert has_note(data, "cell_type", "donor") and "label" in {note.option for note in notes_of(data)}
    grouped = load_dataset(cells)
    assert grouped.labels.tolist() == TYPES
    assert has_note(grouped, "The label is ‘cell_type’")


def test_numbered_clusters_are_classes(cells):
    cells.obs = pd.DataFrame({"leiden": pd.Categorical(["0", "1"] * 20)}, index=BARCODES)
    assert load_dataset(cells).labels.tolist() == [0, 1] * 20


def test_default_names_are_no_ids():
    assert not history_of(load_dataset(anndata.AnnData(COUNTS))).keys.id_columns


def test_compare_takes_an_anndata(cells):
    sources = (cells, load_dataset(cells).X)
    given, plain = (compare_curves(data, "random_projection", "lsa", dims="2:3", jobs=1) for data in sources)
    pd.testing.assert_frame_equal(given.scores, plain.scores)


def test_new_rows_are_matched_by_gene(cells):
    data = load_dataset(cells, layer="log", label="cell_type", group_by="donor")
    new = load_new_rows(cells[:6, ::-1], data)
    np.testing.assert_array_equal(new.X, data.X[:6])
    assert (new.labels.tolist(), new.group_by.tolist()) == (TYPES[:6], DONORS[:6])
    with pytest.raises(DrCoreError, match="lack ‘G0’"):
        load_new_rows(cells[:6, 1:], data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layer": "lgo"}, "'log'"),
        ({"obsm": "umap"}, "X_umap"),
        ({"layer": "log", "obsm": "X_pca"}, "Choose one"),
        ({"transpose": True}, "cannot be transposed"),
        ({"label": "donor", "group_by": "donor"}, "cannot be both"),
    ],
)
def test_errors_name_the_choices(cells, options, message):
    with pytest.raises(DrCoreError, match=message):
        load_dataset(cells, **options)


def test_without_x_the_user_chooses(cells, path):
    del cells.X
    cells.write_h5ad(path)
    with pytest.raises(DrCoreError, match=r"no X.*layer \(log.*obsm entry .*X_pca"):
        load_dataset(path)
    assert load_dataset(path, obsm="X_pca").n_features == 5


def test_a_huge_array_is_refused_from_its_header(path):
    with h5py.File(path, "a") as file:
        file["layers"].create_dataset("huge", (10**6, 10**6), "f8", chunks=(10, 10))
    with pytest.raises(DrCoreError, match="unpacked bytes"):
        load_dataset(path)


@pytest.mark.parametrize(("limit", "options"), [("rows", {}), ("sparse_columns", {}), ("cells", {"layer": "log"})])
def test_limits(path, limit, options):
    with pytest.raises(DrCoreError, match=limit.replace("_", " ")):
        read_file(path, options, Limits(**{limit: 200 if limit == "cells" else 5}))


@pytest.mark.parametrize("kind", ["link", "storage"])
def test_other_files_are_never_read_through_it(path, tmp_path, kind):
    with h5py.File(path, "a") as file:
        if kind == "link":
            file["obsm/other"] = h5py.ExternalLink(tmp_path / "other.h5", "/")
        else:
            file["obsm"].create_dataset("other", (40, 2), "u1", external=[(tmp_path / "other.bin", 0, 80)])
    with pytest.raises(DrCoreError, match="not followed"):
        load_dataset(path)


def test_damaged_files(path):
    with pytest.raises(DrCoreError, match="cannot be read as AnnData"):
        read_file(Upload("cut.h5ad", path.read_bytes()[:3000]), {})
    with h5py.File(path, "a") as file:
        file["X/indices"][0] = 10**6
    with pytest.raises(DrCoreError, match="sparse matrix and may be damaged"):
        load_dataset(path)


def test_the_missing_library_is_named(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "anndata", None)
    with pytest.raises(DrCoreError, match=r"pip install .*\[anndata\]"):
        load_dataset(path)


def test_small_integers_count_as_the_floats_that_they_become(cells, path):
    cells.obsm["wide"] = np.zeros((40, 13_000), np.int8)
    cells.write_h5ad(path, compression="gzip")
    with pytest.raises(DrCoreError, match="unpacked bytes"):
        read_file(path, {}, Limits(unpacked_bytes=1_000_000))


def test_categories_stay_codes(path):
    column = read_table(path, {}, Limits()).frame["cell_type"]
    assert (column.cat.codes.dtype, column.tolist()) == (np.int8, TYPES)


def test_cell_ranger():
    data = load_dataset(path := CASES / "cellranger_v3.h5", normalize=False)
    with h5py.File(path) as file:
        genes_by_cells = sparse.csc_matrix(tuple(file[f"matrix/{name}"][:] for name in ("data", "indices", "indptr")))
    assert data.X.shape == (30, 12)
    np.testing.assert_array_equal(data.X.toarray(), genes_by_cells.toarray().T)
