"""Files as people save them."""

import csv
import gzip
import importlib.util
import io
import json
import pickle
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from dr_core import Dataset, DrCoreError, load_dataset
from dr_core.cli import main
from dr_core.datasets.dataset import notes_of, subset
from dr_core.datasets.loading import read_file
from dr_core.datasets.readers.table import Limits, Upload
from dr_core.errors import Question
from dr_core.reducers.tokens import split_on_spaces, words
from tests.support import compare_curves, has_note

VALUES = np.random.default_rng(0).normal(5, 2, (12, 3)).round(2)
KINDS = ["rosé", "blanc"] * 6
FRAME = pd.DataFrame(VALUES, columns=["height", "width", "mass"]).assign(kind=KINDS)
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)


def read(contents, name="data.csv", limits=None, **options):
    return read_file(Upload(name, contents.encode() if isinstance(contents, str) else contents), options, limits).data


def options_noted(data):
    return {note.option for note in notes_of(data)}


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def zipped(files):
    def write(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, contents in files.items():
                archive.writestr(name, contents)

    return written(write)


def workbook(**sheets):
    def write(file):
        with pd.ExcelWriter(file, engine="openpyxl") as writer:
            for name, frame in sheets.items():
                frame.to_excel(writer, sheet_name=name, index=False)

    return written(write)


def old_workbook():
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row, cells in enumerate([list(FRAME), *FRAME.to_numpy().tolist()]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    return written(book.save)


NESTED = pd.DataFrame({"vector": VALUES.tolist(), "kind": KINDS})
SAVED = {
    "clean.csv": CLEAN,
    "excel_hint.csv": "sep=|\n" + CLEAN.replace(",", "|"),
    "spaces.txt": CLEAN.replace(",", "   "),
    "numpy_header.txt": "# " + CLEAN.replace(",", " "),
    "export_details.csv": f"Exported,today\nRows,12\n\n{CLEAN}",
    "group_names.csv": f"size,size,,\n{CLEAN}",
    "units_row.csv": f"{HEADER}\n(cm),(cm),(g),\n{BODY}",
    "dashes.csv": f"{HEADER}\n-,-,-,\n{BODY}",
    "one_unit.csv": f"{HEADER}\n,,(g),\n{BODY}",
    "totals.csv": f"{CLEAN}1,2,3,Total\nSource: the lab\n".replace("1,2,3,Total", "Total,2,3,"),
    "r_row_names.csv": "\n".join([HEADER, *(f"r{row},{line}" for row, line in enumerate(BODY.split()))]),
    "shuffled_index.csv": FRAME.set_axis(np.random.default_rng(0).permutation(99)[:12]).to_csv(),
    "numbered_header.csv": FRAME.set_axis(range(4), axis=1).to_csv(index=False),
    "numbered_features.csv": pd.DataFrame(VALUES).assign(kind=KINDS).to_csv(),
    "wavelengths.csv": FRAME.set_axis([400, 410, 425, "kind"], axis=1).to_csv(index=False),
    "spaces_and_commas.txt": FRAME.to_csv(sep=" ", decimal=",", index=False),
    "summaries.csv": f"{CLEAN}Mean,5,5,\nStd,2,2,\n",
    "bare_totals.csv": CLEAN + ",".join(f"{total:.2f}" for total in VALUES.sum(axis=0)) + ",all\n",
    "trailing_separator.csv": CLEAN.replace("\n", ",\n"),
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "units.csv": FRAME.assign(mass=[f"{value} g" for value in VALUES[:, 2]]).to_csv(index=False),
    "label_code.csv": FRAME.assign(code=[0, 1] * 6).to_csv(index=False),
    "no_mark.csv": CLEAN.encode("utf-16-le"),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "packed.zip": zipped({"inner/data.csv": CLEAN, "__MACOSX/._data.csv": "x"}),
    "cover_sheet.xlsx": workbook(about=pd.DataFrame({"Read me": ["See the next sheet"]}), data=FRAME),
    "old.xls": old_workbook(),
    "data.parquet": written(FRAME.set_axis(range(5, 17)).to_parquet),
    "vectors.parquet": written(NESTED.to_parquet),
    "data.jsonl": FRAME.to_json(orient="records", lines=True),
    "vectors.json": NESTED.to_json(orient="records"),
    "dense.npz": written(lambda file: np.savez_compressed(file, X=VALUES, y=np.array(KINDS))),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_data(name):
    data = read(SAVED[name], name)
    np.testing.assert_array_equal(data.X, VALUES)
    assert data.labels.tolist() == KINDS


@given(
    seed=st.integers(0, 9999),
    separator=st.sampled_from([",", ";", "\t", "|"]),
    decimal=st.sampled_from([".", ","]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    missing=st.sampled_from(["", "?", "NA"]),
    header=st.booleans(),
    index=st.booleans(),
    title=st.booleans(),
    gaps=st.booleans(),
)
@settings(max_examples=300)
def test_tables_survive_every_dialect(
    seed, separator, decimal, encoding, line_end, quoting, missing, header, index, title, gaps
):
    rng = np.random.default_rng(seed)
    values = (rng.normal(size=(rng.integers(8, 40), rng.integers(2, 7))) * 10.0 ** rng.integers(0, 5)).round(4)
    values[rng.integers(len(values)), 1] = np.nan
    labels = np.resize(["café", "thé, vert", 'say "hi"'], len(values))
    frame = pd.DataFrame(values).add_prefix("größe ").assign(label=labels)
    options = {"sep": separator, "decimal": decimal, "quoting": quoting, "na_rep": missing, "header": header}
    lines = frame.to_csv(index=index, lineterminator="\n", **options).split("\n")
    if gaps:
        lines[4:4] = ["", separator * values.shape[1]]
    data = read(line_end.join(["Résultats de 2024", ""] * title + lines).encode(encoding))
    complete = ~np.isnan(values).any(axis=1)
    np.testing.assert_array_equal(data.X, values[complete])
    assert data.labels.tolist() == labels[complete].tolist()
    assert has_note(data, "1 row(s) with a missing")


SEEDS = [each.encode() if isinstance(each, str) else each for each in SAVED.values()]


@st.composite
def damaged_files(draw):
    contents = bytearray(draw(st.sampled_from(SEEDS)))
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(contents)))
        contents[at : at + draw(st.sampled_from([0, 1, 5, 10**6]))] = draw(st.binary(max_size=3))
    return bytes(contents)


@given(
    st.one_of(st.binary(max_size=80), st.text('12,.;"\t\n ?a-e', max_size=60).map(str.encode), damaged_files()),
    st.sampled_from(["x.csv", "x.txt", "x.jsonl", "x"]),
)
@settings(max_examples=1000)
def test_any_bytes_give_a_data_set_or_a_clear_error(contents, name):
    try:
        assert isinstance(read(contents, name), Dataset)
    except DrCoreError as error:
        assert str(error).startswith(name)


@pytest.mark.parametrize(
    ("name", "kind", "n_rows", "n_features", "label"),
    [
        ("penguins.csv", "table", 342, 4, "species"),
        ("winequality-red.csv", "table", 1599, 11, "quality"),
        ("sonar.csv", "table", 208, 60, "column 61"),
        ("breast-cancer-wisconsin.data", "table", 683, 9, "column 11"),
        ("sms.tsv", "text", 5574, None, "column 1"),
    ],
)
def test_public_files_run_to_a_decision(public_data, capsys, name, kind, n_rows, n_features, label):
    path = str(public_data / "files" / name)
    assert main(["inspect", path, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["kind"], found["n_rows"], found["label"]) == (kind, n_rows, label)
    assert n_features in (None, found["n_features"])
    assert main(["compare", path, "random_projection", "pca", "--no-confirm", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["test"]["statistic"] > 0 == result["test"]["n_missing"]
    assert set(found["notes"]) <= set(result["notes"])


def test_the_unpacked_newsgroups_archive(public_data, newsgroups, tmp_path):
    """Three of the twenty groups are unpacked. Some of their posts are not in UTF-8."""
    groups = ["comp.sys.mac.hardware", "rec.sport.hockey", "talk.religion.misc"]
    with tarfile.open(public_data / "20news-bydate.tar.xz") as archive:
        posts = (member for member in archive if member.isfile() and member.name.split("/")[-2] in groups)
        archive.extractall(tmp_path, posts, filter="data")
    both, train = load_dataset(tmp_path), load_dataset(tmp_path / "20news-bydate-train")
    assert (both.n_rows, sorted(set(both.labels))) == (963 + 999 + 628, groups)
    rows = np.flatnonzero(np.isin(newsgroups.labels, groups))
    assert sorted(train.labels) == sorted(newsgroups.labels[rows])
    assert {text for row in rows if (text := newsgroups.X[row]).isascii() and "\0" not in text} <= set(train.X)
    assert compare_curves(load_dataset(tmp_path, rows=300), "random_projection", "lsa", dims="4:20:4").test.reject


def test_a_zip_with_a_folder_a_class():
    files = {
        "top/a/1.txt": "café one".encode("cp1252"),
        "top/a/deep/2.txt": "two",
        "top/b/3.txt": "三".encode("utf-16"),
    }
    data = read(zipped(files | {"top/README": "about", "top/b/x.png": b"\x89PNG", "top/.DS_Store": "x"}), "x.zip")
    assert (data.X, data.labels.tolist()) == (("café one", "two", "三"), ["a", "a", "b"])
    assert all(has_note(data, word) for word in ("README", "x.png", "hidden"))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Привет, это простой русский текст про погоду и про город", "cp1251"),
        ("今天天气很好，我们一起去公园散步，然后回家吃饭", "gbk"),  # noqa: RUF001
        ("これは日本語の文章です。今日は天気がいいですね", "cp932"),
        ("Où est la bibliothèque, s'il vous plaît", "cp1252"),
    ],
)
def test_documents_in_windows_encodings(text, encoding):
    assert (text, f"{text} {text}") == read(f"{text}\n\n{text} {text}\n".encode(encoding), "x.txt").X


def test_tokens_in_any_language():
    assert words("Crème BRÛLÉE, cre\u0300me") == ["crème", "brûlée", "crème"]
    assert words("हिन्दी भाषा") == ["हिन्दी", "भाषा"]
    assert words("我爱北京。好") == split_on_spaces("我爱北京 好") == ["我爱", "爱北", "北京", "好"]


def test_stray_quotes_join_no_rows():
    data = read('ham\t"see you\nspam\twin now\nham\tok then"\nspam\tfree cash\n', "x.tsv")
    assert data.X == ('"see you', "win now", 'ok then"', "free cash")


def test_a_spreadsheet_with_numbers_stored_as_text():
    frame = pd.DataFrame({"mass": ["3.650", "4.100", "3.900"], "bill": ["39,3", "40,1", "38,7"]})
    assert read(workbook(data=frame), "x.xlsx", standardize=False).X[0].tolist() == [3650, 39.3]
    # A stored number has no decimal mark, so it says nothing about the text beside it.
    assert read(workbook(data=frame.assign(depth=[1.125, 2.125, 3.125])), "x.xlsx", standardize=False).X[
        0
    ].tolist() == [3650, 39.3, 1.125]


def test_a_column_with_one_remark_is_not_taken_for_the_label():
    assert read(FRAME.assign(remark=["checked"] + ["ok"] * 11).to_csv(index=False)).labels.tolist() == KINDS


@pytest.mark.parametrize(
    "others",
    [{"label": list("abcdefghijkl")}, {"type": ["wine"] * 12}, {"sex": list("mmff") * 3}],
    ids=lambda each: next(iter(each)),
)
@pytest.mark.parametrize("names", [["a", "b", "c", "cultivar"], [0, 1, 2, "Class"]], ids=["unknown name", "known name"])
def test_a_numeric_label_stays_out_of_the_features(others, names):
    frame = pd.concat([pd.DataFrame(others), FRAME.assign(kind=[1, 2] * 6).set_axis(names, axis=1)], axis=1)
    data = read(frame.to_csv())
    np.testing.assert_array_equal(data.X, VALUES)
    assert data.labels.tolist() == [1, 2] * 6


@pytest.mark.parametrize(
    ("name", "header", "line", "is_labelled"),
    [
        ("x.txt", "", "{text}", False),
        ("x.csv", "text\n", "{text}", False),
        ("x.txt", "", "{text};{kind}", True),
        ("x.txt", "", "__label__{kind} {text}", True),
    ],
)
def test_documents_keep_their_commas_and_lose_their_labels(name, header, line, is_labelled):
    texts = tuple(f"On day {day} we went out, {1950 + day}, and it rained" for day in range(12))
    data = read(
        header + "\n".join(line.format(text=text, kind=kind) for text, kind in zip(texts, KINDS, strict=True)), name
    )
    assert (data.X, data.labels is not None) == (texts, is_labelled)


def test_a_class_is_not_taken_for_a_split():
    files = {f"{strain}/{year}/1.txt": "some text" for strain in ("strain_a", "strain_b") for year in (2020, 2021)}
    assert set(read(zipped(files), "x.zip").labels) == {"strain_a", "strain_b"}


def test_corrections():
    frame = FRAME.assign(site=list("abc") * 4, sample_id=range(100, 112))
    frame.loc[0, "width"] = np.nan
    text = pd.concat([frame, frame[-1:]]).to_csv(index=False)
    plain = read(text, label="kind")
    assert plain.X.shape == (12, 3)
    assert all(has_note(plain, *note) for note in (["ID", "sample_id"], ["categorical", "site"], ["line 2"]))
    fixed = read(text, label=4, missing="impute", categorical="one_hot", duplicates="drop", ignore=3, na=-999)
    np.testing.assert_array_equal(fixed.X[0], [VALUES[0, 0], np.median(VALUES[1:, 1]), 1, 0, 0])
    assert fixed.n_rows == 12
    assert subset(fixed, np.arange(4)).X[0, 1] == np.median(VALUES[1:4, 1])
    assert read(text, label=False, features=["mass"], standardize=True).X.std() == pytest.approx(1)
    assert read(text, label="kind", text="site").X[:3] == ("a", "b", "c")


def test_arrays():
    images = np.arange(24).reshape(2, 3, 4)
    assert read(written(lambda file: np.save(file, images)), "x.npy").X.shape == (2, 12)
    for layout in (sparse.csr_matrix, sparse.csc_array, sparse.coo_array):
        data = read(written(lambda file, layout=layout: sparse.save_npz(file, layout(VALUES))), "x.npz")
        np.testing.assert_array_equal(data.X.toarray(), VALUES)


BAD_INDICES = {"format": "csr", "shape": [2, 2], "data": [1.0], "indices": [99], "indptr": [0, 1, 1]}
HUGE_HEADER = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        ('a,b\n"1,234",5\n"2,345",6\n', {}, "line 2 may have a decimal comma"),
        (CLEAN.replace("5.25", "about 5"), {}, "about 5’ on line 2"),
        (CLEAN + "1,2,3,blanc,9\n", {}, "Line 14 has 5 fields"),
        (HEADER, {}, "no rows of data"),
        (CLEAN, {"label": "mass", "features": ["mass"]}, "is the label"),
        (CLEAN, {"label": "knid"}, "Did you mean 'kind'"),
        (CLEAN, {"encoding": "ascii"}, "Line 2 is not valid ascii"),
        (FRAME.assign(rare=[1.5] + [None] * 11).to_csv(index=False), {}, "most of them in ‘rare’"),
        ("a;b\n850;1\n2.608;2\n1.100;7\n", {}, "or a thousands point"),
        (zipped({"train.csv": CLEAN, "test.csv": CLEAN, "README.txt": "about"}), {}, "holds tables"),
        (FRAME.assign(kind=None, label=["a", "b"] + [None] * 10).to_csv(), {}, "10 of 12 rows have no value"),
        (CLEAN, {"standardize": "no"}, "True or False"),
        (pickle.dumps(FRAME), {}, "pickle"),
        (written(lambda file: np.save(file, np.array([{}, {}]))), {}, "never unpickled"),
        (written(lambda file: np.savez(file, **BAD_INDICES)), {}, "damaged"),
        (written(lambda file: np.lib.format.write_array_header_1_0(file, HUGE_HEADER)), {}, "limit is 100,000,000"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_errors_name_the_cause(contents, options, message):
    with pytest.raises(DrCoreError, match=message):
        read(contents, **options)


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        *(
            (name, limit)
            for name in ("clean.csv", "cover_sheet.xlsx", "data.parquet", "data.jsonl", "dense.npz")
            for limit in ("bytes", "rows", "columns", "cells")
        ),
        *((name, "unpacked_bytes") for name in ("packed.zip", "packed.csv.gz", "cover_sheet.xlsx", "data.parquet")),
    ],
)
def test_limits(name, limit):
    with pytest.raises(DrCoreError, match=f"{limit.replace('_', ' ')}, and the limit is 2"):
        read(SAVED[name], name, Limits(**{limit: 2}))


LONGER = pd.DataFrame(np.random.default_rng(1).normal(5, 2, (24, 3)).round(2), columns=list("abc"))
KINDED = LONGER.assign(kind=KINDS * 2)


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("x.csv", KINDED.set_axis([400.5, 401, 401.5, "variety"], axis=1).to_csv(index=False)),
        ("x.csv", KINDED.set_axis([4000, 3998, 3996, "variety"], axis=1).to_csv(index=False)),
        ("x.csv", KINDED.reset_index(names="X").to_csv()),
        ("x.csv", KINDED.assign(Subject=np.arange(24)[::-1] ** 2).to_csv(index=False)),
        ("x.xlsx", written(lambda file: KINDED[::-1].to_excel(file, startrow=3, startcol=2))),
        ("x.txt", KINDED.assign(u="x", v="y", w="z").to_csv(sep=" ", index=False)),
        ("x.zip", zipped({"x.data": KINDED.to_csv(), "x.names": "About", "README": "Read", "LICENSE": "MIT"})),
        ("x.npz", written(lambda file: np.savez(file, LONGER, np.array(KINDS * 2, "U40")))),
    ],
    ids=["fractions", "falling", "saved twice", "subject", "offset", "mostly words", "with a README", "long labels"],
)
def test_no_header_index_or_label_ends_up_among_the_values(name, contents):
    data = read(contents, name)
    assert sorted(zip(data.X.tolist(), data.labels, strict=True)) == sorted(
        zip(LONGER.to_numpy().tolist(), KINDS * 2, strict=True)
    )


def test_a_guessed_header_is_noted():
    assert has_note(read(SAVED["numbered_header.csv"]), "Line 1", "column names")
    texts = tuple(f"It rained on day {day} of the trip" for day in range(12))
    data = read("\n".join(["Comment", *texts]))
    assert (data.X, has_note(data, "Line 1", "column names")) == (texts, True)


@pytest.mark.parametrize("dialect", [{}, {"sep": ";", "decimal": ",", "float_format": "%.2f"}])
def test_a_missing_value_code_is_found_however_it_is_written(dialect):
    text = FRAME.assign(mass=[-99, *VALUES[1:, 2]]).to_csv(index=False, **dialect)
    np.testing.assert_array_equal(read(text, na=-99).X, VALUES[1:])


@pytest.mark.parametrize("labels", [["1.1", "1.10", "2.1"], ["01", "1", "2"], ["none", "1", "2"]])
def test_labels_that_look_like_numbers_keep_their_classes(labels):
    assert read(FRAME.drop(columns="kind").assign(label=labels * 4).to_csv(index=False)).labels.tolist() == labels * 4


def test_numbers_in_other_conventions():
    assert read("a;b\n1,080;2,500\n3,920;1,125\n").X.tolist() == [[1.08, 2.5], [3.92, 1.125]]
    assert read("a,b,code\n$5,1,0a\n-$7,2,1b\n$6,#NV,2a\n$1,4,3b\n").X.tolist() == [[5, 1], [-7, 2], [1, 4]]


def test_a_column_of_an_array_can_be_the_label():
    data = read(written(lambda file: np.save(file, np.c_[VALUES, [0, 1] * 6])), "x.npy", label=-1)
    assert (data.X.tolist(), data.labels.tolist()) == (VALUES.tolist(), [0, 1] * 6)


def test_a_sheet_by_its_number():
    assert read(workbook(first=FRAME, second=FRAME[:5]), "x.xlsx", sheet=2).n_rows == 5


@pytest.mark.parametrize(("name", "contents"), [("x.dta", written(FRAME.to_stata)), ("x.xls", FRAME.to_html())])
def test_other_formats_do_not_pass_for_documents(name, contents):
    with pytest.raises(DrCoreError, match="is not read"):
        read(contents, name)


def test_real_files_have_their_shapes_and_classes(public_data, tmp_path):
    with tarfile.open(public_data / "real_files.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    expected = json.loads((public_data / "real_files.json").read_text())
    expected["filtered_feature_bc_matrix.h5"] = {"shape": [1107, 507], "classes": None}
    expected["emotions-test.arff"] = {"shape": [202, 72], "classes": 2}
    expected["enron-test.arff"] = {"shape": [579, 1053], "classes": 2}
    for name, facts in expected.items():
        if name.endswith((".h5", ".h5ad")) and not importlib.util.find_spec("anndata"):
            continue
        data = load_dataset(tmp_path / name)
        shape = list(data.X.shape) if data.kind == "table" else [data.n_rows]
        assert {"shape": shape, "classes": None if data.labels is None else len(set(data.labels))} == facts, name
    with pytest.raises(Question) as asked:
        load_dataset(tmp_path / "vote.arff")
    assert asked.value.options["categorical"] == "one_hot"


@pytest.mark.parametrize("index", [range(50, 62), list("abcdefghijkl"), [list("abc") * 4, list(range(12))]])
def test_an_index_is_no_feature_and_has_no_number(index):
    frame = FRAME.set_axis(index)
    for data in (load_dataset(frame, label=-1), read(written(frame.to_parquet), "x.parquet", label=-1)):
        assert (data.X.tolist(), data.labels.tolist()) == (VALUES.tolist(), KINDS)


def test_a_declared_category_is_no_number():
    frame = FRAME.rename(columns={"kind": "label"}).assign(site=pd.Categorical(list("123") * 4))
    for data in (load_dataset(frame), read(written(frame.to_parquet), "x.parquet")):
        np.testing.assert_array_equal(data.X, VALUES)
