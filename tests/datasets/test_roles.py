"""Which column is what: labels, IDs, groups and documents."""

import base64
import hashlib

import numpy as np
import pandas as pd
import pytest
from dr_core.datasets.dataset import given_ids_of, subset
from dr_core.datasets.loading import read_file

from dr_core import Dataset, DrCoreError, load_dataset
from dr_core.datasets.readers.table import Upload
from tests.support import CASES, has_note

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.normal(size=(60, 3)).round(3), columns=["a", "b", "c"])
UNIQUE = RNG.permutation(900)[:60] + 100
GENE_NAMES = {
    "series": [f"gene{number}" for number in range(12)],
    "symbols": ["CD3E", "MS4A1", "LYZ", "NKG7", "PPBP", "IL7R", "CD14", "GNLY", "CST3", "CCR7", "CD8A", "ZYX"],
    "mouse": ["Cd3e", "Ms4a1", "Lyz2", "Nkg7", "Ppbp", "Il7r", "Cd14", "Actb", "Cst3", "Ccr7", "Cd8a", "Zyx"],
}


def read(frame, index=False, **options):
    return read_file(Upload("data.csv", frame.to_csv(index=index).encode()), options).data


@pytest.mark.parametrize("names", GENE_NAMES)
@pytest.mark.parametrize("mean", [0.1, 0.5, 1, 3])
def test_a_low_count_last_gene_stays_a_feature(names, mean):
    for seed in range(3):
        counts = np.random.default_rng(seed).poisson([50] * 11 + [mean], (100, 12))
        data = read(pd.DataFrame(counts, columns=GENE_NAMES[names]))
        np.testing.assert_array_equal(data.X, counts)
        assert data.labels is None
        assert has_note(data, GENE_NAMES[names][-1], "--label")


@pytest.mark.parametrize(
    ("names", "label", "classes"),
    [
        (GENE_NAMES["series"], "sick", [0, 0, 0, 0, 1]),
        (GENE_NAMES["series"], "gene12", [0, 1, 2, 3, 4]),
        (GENE_NAMES["symbols"], "sick", [0, 0, 0, 0, 1]),
        (list("abcdefghijkl"), "Churn", [0, 0, 0, 0, 1]),
    ],
)
def test_classes_beside_counts_are_still_the_label(names, label, classes):
    frame = pd.DataFrame(np.random.default_rng(0).poisson(50, (100, 12)), columns=names).assign(**{label: classes * 20})
    data = read(frame)
    assert (data.n_features, data.labels.tolist()) == (12, classes * 20)


def test_a_label_before_sparse_pixels_is_asked_about():
    assert has_note(load_dataset(CASES / "pixels_label_first.csv"), "‘column 1’", "--label")
    data = load_dataset(CASES / "pixels_label_first.csv", label=1)
    assert (data.n_features, len(set(data.labels))) == (100, 10)


def test_answers_on_one_scale_raise_no_question():
    assert not has_note(read(pd.DataFrame(RNG.integers(1, 6, (200, 6))).add_prefix("q")), "--label")


def test_a_guess_between_columns_names_the_other():
    assert has_note(read(FRAME.assign(sex=list("mf") * 30, site=list("xyz") * 20)), "guessed", "‘sex’", "--label")


@pytest.mark.parametrize("name", ["userid", "userId", "USERID", "customer_no", "CustomerNo", "barcode", "movieid"])
def test_an_id_is_no_feature(name):
    data = read(FRAME.assign(**{name: UNIQUE}))
    assert (data.n_features, given_ids_of(data).tolist()) == (3, UNIQUE.tolist())


@pytest.mark.parametrize("name", ["amount_paid", "lipid", "uric_acid", "fluid", "steroid", "grid", "top_bid"])
def test_a_word_that_ends_like_an_id_is_a_feature(name):
    assert read(FRAME.assign(**{name: UNIQUE})).n_features == 4


def test_row_numbers_are_no_given_ids():
    for data in (read(FRAME), read(FRAME, index=True, rows=20), Dataset(FRAME), Dataset(FRAME.to_numpy())):
        assert given_ids_of(data) is None
    assert given_ids_of(subset(read(FRAME), np.arange(5, 15))) is None
    named = FRAME.assign(name=[f"n{number}" for number in UNIQUE])
    assert given_ids_of(read(named, index=True)).tolist() == named["name"].tolist()
    assert given_ids_of(Dataset(FRAME.set_axis(UNIQUE))).tolist() == UNIQUE.tolist()


@pytest.mark.parametrize("donors", [[1, 2, 3, 4] * 15, list("pqrs") * 15])
def test_the_groups_are_neither_a_feature_nor_the_label(donors):
    data = read(FRAME.assign(donor=donors), group_by="donor")
    assert (data.n_features, data.labels, data.group_by.tolist()) == (3, None, donors)
    assert not has_note(data, "--group-by")


@pytest.mark.parametrize("name", ["user_id", "authorId"])
def test_a_column_like_groups_earns_a_hint(name):
    assert has_note(read(FRAME.assign(**{name: [1, 2, 3, 4] * 15})), f"‘{name}’", "--group-by")
    assert not has_note(read(FRAME.assign(**{name: UNIQUE})), "--group-by")


def test_every_row_needs_a_group():
    with pytest.raises(DrCoreError, match=r"1 row\(s\) have no group in ‘donor’, at line 2"):
        read(FRAME.assign(donor=[None, *"pqr" * 19, "p", "q"]), group_by="donor")
    with pytest.raises(DrCoreError, match="holds the groups"):
        read(FRAME, group_by="a", features=["a", "b"])


NO_WORDS = {
    "hashes": lambda row: hashlib.md5(bytes([row])).hexdigest(),
    "base64": lambda row: base64.b64encode(hashlib.sha512(bytes([row])).digest() * 3).decode(),
    "markup": lambda row: f'<svg width="{row}" height="9"><path fill="red" d="M {row} 2 L 3 4"/></svg>',
    "json": lambda row: f'{{"width": {row}, "height": 2.5, "depth": 7}}',
    "ragged numbers": lambda row: " ".join(f"{row}:{value}" for value in range(5 + row % 3)),
}


@pytest.mark.parametrize("kind", NO_WORDS)
def test_documents_are_no_fallback(kind):
    with pytest.raises(DrCoreError):
        read(pd.DataFrame({"content": map(NO_WORDS[kind], range(30)), "label": ["x", "y"] * 15}))


@pytest.mark.parametrize(
    "text",
    [
        "A fine film.<br /><br />See it {} times",
        "今天天气很好{}我们去公园",
        "यह {} हिन्दी भाषा है",
        "Call 0871234 to win {} now",
    ],
)
def test_words_with_tags_or_figures_are_documents(text):
    assert read(pd.DataFrame({"post": map(text.format, range(30)), "label": ["x", "y"] * 15})).kind == "text"


def test_unnamed_barcodes_are_noted_as_the_ids():
    barcodes = ["".join(letters) + "-1" for letters in np.random.default_rng(0).choice(list("ACGT"), (len(FRAME), 32))]
    assert has_note(read(FRAME.set_axis(barcodes), index=True), "Left out as an ID: ‘column 1’")
