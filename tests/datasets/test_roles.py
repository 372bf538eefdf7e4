"""Which column is what: labels, IDs, groups and documents."""

import base64
import hashlib
import importlib.util
import json
import tarfile

import numpy as np
import pandas as pd
import pytest

from dr_core import Dataset, DrCoreError, load_dataset, load_result
from dr_core.datasets.dataset import history_of, notes_of, subset
from dr_core.datasets.loading import read_file
from dr_core.datasets.readers.table import Upload
from dr_core.errors import Question
from tests.support import CASES, compare_curves, has_note

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.normal(size=(60, 3)).round(3), columns=["a", "b", "c"])
UNIQUE = RNG.permutation(900)[:60] + 100
COLUMNS = CASES / "columns"


def read(frame, index=False, **options):
    return read_file(Upload("data.csv", frame.to_csv(index=index).encode()), options).data


def advice(data):
    return [note.option for note in notes_of(data) if note.kind == "advice"]


def shape_and_classes(data):
    shape = [data.n_rows] if data.kind == "text" else list(data.X.shape)
    return {"shape": shape, "classes": None if data.labels is None else len(set(data.labels))}


@pytest.mark.parametrize(
    ("name", "n_features", "label"),
    [
        ("rownames_with_gaps.csv", 6, None),
        ("date_as_serial.csv", 4, None),
        ("named_label_passed_over.csv", 4, "Species"),
        ("multi_label.arff", 5, "tense"),
        ("nominal_codes.arff", 2, "k"),
        ("signed_labels.csv", 3, "class"),
    ],
)
def test_columns_that_once_misled(name, n_features, label):
    data = load_dataset(COLUMNS / name)
    assert (data.n_features, history_of(data).label_name) == (n_features, label)
    assert not has_note(data, "differ only")


@pytest.mark.parametrize(
    ("name", "column", "answer", "n_features"),
    [
        ("measurements_like_ids.csv", "NO", {"features": "NO,carotid,a,b"}, 4),
        ("word_counts.csv", "class", {"label": False}, 12),
        ("last_count_taken_as_label.csv", "engines", {"label": False}, 7),
    ],
)
def test_a_column_that_could_be_either_is_asked_about(name, column, answer, n_features):
    with pytest.raises(Question, match=f"‘{column}’") as asked:
        load_dataset(COLUMNS / name)
    assert answer.keys() <= asked.value.options.keys()
    assert load_dataset(COLUMNS / name, **answer).n_features == n_features


@pytest.fixture(scope="module")
def real(public_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    with tarfile.open(public_data / "real_files.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return {path.name: path for path in folder.rglob("*")}


def test_real_files_read_with_no_option(public_data, real):
    expected = json.loads((public_data / "real_files.json").read_text())
    if not importlib.util.find_spec("anndata"):
        del expected["v0.7.0.h5ad"]
    assert {name: shape_and_classes(load_dataset(real[name])) for name in expected} == expected


def test_real_files_that_once_misled(real):
    survey = load_dataset(real["bfi.csv"])
    assert (survey.n_features, history_of(survey).ids[0] > 60_000) == (28, True)
    with pytest.raises(Question, match="‘carb’"):
        load_dataset(real["mtcars.csv"])
    assert load_dataset(real["mtcars.csv"], label=False).n_features == 11
    assert "quality" in history_of(load_dataset(real["enron-test.arff"])).encoder.features
    assert load_dataset(real["emotions-test.arff"]).n_features == 72
    assert history_of(load_dataset(real["penguins_raw.csv"])).label_name == "Species"
    with pytest.raises(Question, match="categorical='one_hot'"):
        load_dataset(real["vote.arff"])


@pytest.mark.parametrize("mean", [0.1, 0.5, 1, 3])
def test_a_low_count_at_the_end_is_never_taken_for_the_label(mean):
    counts = np.random.default_rng(0).poisson([50] * 39 + [mean], (100, 40))
    with pytest.raises(Question, match="‘g39’"):
        read(pd.DataFrame(counts).add_prefix("g"))
    assert read(pd.DataFrame(counts).add_prefix("g"), label=False).n_features == 40


@pytest.mark.parametrize("classes", [[0, 0, 0, 0, 1], [1, 2, 3, 4, 5], [-1, 1, 1, 1, -1]])
def test_class_numbers_in_the_last_column_are_the_label(classes):
    data = read(FRAME.assign(result=classes * 12))
    assert (data.n_features, data.labels.tolist()) == (3, classes * 12)


@pytest.mark.parametrize("summary", ["mean", "sum"])
def test_a_last_row_that_sums_up_is_dropped_by_its_name_or_asked_about(summary):
    table = pd.concat([FRAME + 5, (FRAME + 5).agg([summary]).round(3)])
    assert read(table.rename(index=lambda row: row if row == summary else f"r{row}"), index=True).n_rows == 60
    with pytest.raises(Question, match=f"line 62, holds the {summary}"):
        read(table)
    assert [read(table, summaries=answer).n_rows for answer in ("drop", "keep")] == [60, 61]


@pytest.mark.parametrize("names", [["Median"], ["Min"], ["Max"], ["Std"], ["Mean", "Std"], ["Min", "Median", "Max"]])
def test_named_statistics_below_a_table_are_dropped(names):
    rows = FRAME.rename(index="r{}".format)
    table = pd.concat([rows, rows.agg([name.lower() for name in names]).set_axis(names).round(3)])
    np.testing.assert_array_equal(read(table, index=True).X, read(rows, index=True).X)
    assert read(table, index=True, summaries="keep").n_rows == 60 + len(names)


def test_a_person_or_a_class_called_max_is_kept():
    people = FRAME.set_axis([*map("r{}".format, range(59)), "Max"])
    assert read(people, index=True).n_rows == 60
    assert read(pd.concat([people, people.agg(["sum"])]), index=True).n_rows == 60
    rising = pd.DataFrame(np.sort(FRAME, axis=0), columns=FRAME.columns)
    assert read(rising.assign(label=["min"] * 30 + ["max"] * 30), summaries="drop").n_rows == 60


def test_a_column_of_means_is_dropped_by_its_name_or_asked_about():
    means = FRAME.mean(axis=1).round(3)
    assert read(FRAME.assign(Average=means)).n_features == 3
    assert read(FRAME.assign(Average=means[::-1].to_numpy())).n_features == 4
    with pytest.raises(Question, match="‘d’ holds the mean"):
        read(FRAME.assign(d=means))
    assert [read(FRAME.assign(d=means), summaries=answer).n_features for answer in ("drop", "keep")] == [3, 4]


def test_every_guess_is_in_the_line_under_the_verdict(tmp_path):
    def opening(**options):
        result = compare_curves(read(table, **options), "pca", "truncate", dims=[2])
        result.save(tmp_path / "result.json")
        return " ".join(load_result(tmp_path / "result.json").summary().split("\n\n")[0].split())

    table = FRAME.assign(id=UNIQUE, site=list("xyz") * 20, species=list("pq") * 30)
    assert "label ‘species’, ID ‘id’, left out ‘site’" in opening()
    assert "‘s" not in opening(label="species", ignore="site")


def test_a_label_before_sparse_pixels_is_asked_about():
    assert has_note(load_dataset(CASES / "pixels_label_first.csv"), "‘column 1’", "the label")
    data = load_dataset(CASES / "pixels_label_first.csv", label=1)
    assert (data.n_features, len(set(data.labels))) == (100, 10)


def test_answers_on_one_scale_raise_no_question():
    assert not advice(read(pd.DataFrame(RNG.integers(1, 6, (200, 6))).add_prefix("q")))


def test_of_several_columns_of_words_the_last_is_the_label_and_is_shown_as_a_guess():
    data = read(FRAME.assign(sex=list("mf") * 30, site=list("xyz") * 20))
    assert history_of(data).guesses == {"label": ["site"], "left_out": ["sex"]}


@pytest.mark.parametrize("name", ["policy_no", "isbn", "part number"])
def test_distinct_whole_numbers_under_a_rarer_name_are_asked_about(name):
    with pytest.raises(Question, match=name):
        read(FRAME.assign(**{name: UNIQUE}))


@pytest.mark.parametrize("name", ["userid", "userId", "USERID", "customer_no", "CustomerNo", "barcode", "movieid"])
def test_an_id_is_no_feature(name):
    data = read(FRAME.assign(**{name: UNIQUE}))
    assert (data.n_features, history_of(data).ids.tolist()) == (3, UNIQUE.tolist())


@pytest.mark.parametrize("name", ["amount_paid", "lipid", "uric_acid", "fluid", "steroid", "grid", "top_bid"])
def test_a_word_that_ends_like_an_id_is_never_dropped(name):
    assert read(FRAME.assign(**{name: UNIQUE // 20})[[name, *"abc"]]).n_features == 4
    with pytest.raises(Question, match=name):
        read(FRAME.assign(**{name: UNIQUE}))


def test_row_numbers_are_no_given_ids():
    for data in (read(FRAME), read(FRAME, index=True, rows=20), Dataset(FRAME), Dataset(FRAME.to_numpy())):
        assert history_of(data).ids is None
    assert history_of(subset(read(FRAME), np.arange(5, 15))).ids is None
    named = FRAME.assign(name=[f"n{number}" for number in UNIQUE])
    assert history_of(read(named, index=True)).ids.tolist() == named["name"].tolist()
    assert history_of(Dataset(FRAME.set_axis(UNIQUE))).ids.tolist() == UNIQUE.tolist()


@pytest.mark.parametrize("donors", [[1, 2, 3, 4] * 15, list("pqrs") * 15])
def test_the_groups_are_neither_a_feature_nor_the_label(donors):
    data = read(FRAME.assign(donor=donors), group_by="donor")
    assert (data.n_features, data.labels, data.group_by.tolist()) == (3, None, donors)
    assert "group_by" not in advice(data)


@pytest.mark.parametrize("name", ["user_id", "authorId"])
def test_a_column_like_groups_earns_a_hint(name):
    assert "group_by" in advice(read(FRAME.assign(**{name: [1, 2, 3, 4] * 15})))
    assert "group_by" not in advice(read(FRAME.assign(**{name: UNIQUE})))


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


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("order", [1, -1])
def test_class_numbers_beside_documents_are_the_label(header, order):
    table = pd.DataFrame(
        {"stars": [1, 5, 5] * 10, "post": [f"It rained on day {day} of the trip" for day in range(30)]}
    )
    data = read_file(Upload("x.csv", table.iloc[:, ::order].to_csv(index=False, header=header).encode()), {}).data
    assert (data.kind, data.labels.tolist()) == ("text", [1, 5, 5] * 10)
