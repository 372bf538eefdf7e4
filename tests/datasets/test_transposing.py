"""Tables with one column per point."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from dr_core import DrCoreError, load_dataset
from dr_core.datasets.dataset import history_of
from dr_core.datasets.new_rows import load_new_rows
from tests.support import CASES, has_note

PATH = CASES / "genes_in_rows.tsv"
GENES = pd.read_csv(PATH, sep="\t")


def test_genes_in_rows():
    as_saved, turned = load_dataset(PATH), load_dataset(PATH, transpose=True)
    np.testing.assert_array_equal(as_saved.X, GENES)
    np.testing.assert_array_equal(turned.X, GENES.T)
    assert (history_of(turned).ids.tolist(), turned.labels) == (list(GENES), None)


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("header", [True, False])
def test_with_or_without_names(tmp_path, header, index):
    GENES.to_csv(tmp_path / "x.csv", header=header, index=index)
    data = load_dataset(tmp_path / "x.csv", transpose=True)
    np.testing.assert_array_equal(data.X, GENES.T)
    np.testing.assert_array_equal(load_new_rows(tmp_path / "x.csv", data).X, GENES.T)
    assert (history_of(data).ids is not None) == header


def test_arrays_and_sparse_matrices(tmp_path):
    np.save(tmp_path / "x.npy", GENES)
    sparse.save_npz(tmp_path / "x.npz", sparse.csr_matrix(GENES))
    np.testing.assert_array_equal(load_dataset(tmp_path / "x.npy", transpose=True).X, GENES.T)
    np.testing.assert_array_equal(load_dataset(tmp_path / "x.npz", transpose=True).X.toarray(), GENES.T)


def test_a_row_of_classes_is_the_label_and_either_side_can_be_left_out(tmp_path):
    classes = pd.DataFrame([["ALL", "AML"] * 15], ["class"], GENES.columns)
    pd.concat([GENES, classes]).to_csv(tmp_path / "x.csv")
    data = load_dataset(tmp_path / "x.csv", transpose=True, ignore=["sample0", "GENE3"])
    np.testing.assert_array_equal(data.X, GENES.drop(index="GENE3", columns="sample0").T)
    assert data.labels.tolist() == (["ALL", "AML"] * 15)[1:]


def test_new_rows_are_transposed_and_matched_by_gene(tmp_path):
    GENES.iloc[::-1, :2].to_csv(tmp_path / "new.csv")
    new = load_new_rows(tmp_path / "new.csv", load_dataset(PATH, transpose=True))
    np.testing.assert_array_equal(new.X, GENES.T[:2])


def test_documents_cannot_be_transposed():
    with pytest.raises(DrCoreError, match="cannot be transposed"):
        load_dataset(CASES / "short_texts.csv", transpose=True, ignore="label")


def test_the_characteristics_of_geo_samples_can_be_the_label(tmp_path):
    def line(name, cells):
        return "\t".join([name, *(f'"{cell}"' for cell in cells)]) + "\n"

    names, tissues = [f"GSM{number}" for number in range(30)], ["liver", "lung"] * 15
    (path := tmp_path / "series.txt").write_text(
        line("!Series_title", ["Invented"])
        + line("!Sample_geo_accession", names)
        + line("!Sample_characteristics_ch1", [f"tissue: {tissue}" for tissue in tissues])
        + line("!Sample_characteristics_ch1", [f"age: {20.5 + number}" for number in range(30)])
        + "!series_matrix_table_begin\n"
        + GENES.set_axis(names, axis=1).to_csv(sep="\t", index_label="ID_REF")
        + "!series_matrix_table_end\n"
    )
    assert has_note(load_dataset(path), "transpose it")
    for options in ({}, {"label": "tissue"}):
        data = load_dataset(path, transpose=True, **options)
        np.testing.assert_array_equal(data.X, GENES.T)
        assert data.labels.tolist() == tissues
