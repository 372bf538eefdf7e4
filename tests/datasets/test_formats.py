"""Formats other than delimited text: read as what they are, or refused by name."""

import datetime
import gzip
import io
import json
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import xlwt
from pyarrow import parquet
from scipy import sparse
from scipy.io import arff, mmwrite
from sklearn.datasets import dump_svmlight_file

from dr_core import DrCoreError, load_dataset
from dr_core.datasets.dataset import history_of
from dr_core.datasets.loading import read_file
from dr_core.datasets.readers import frames
from dr_core.datasets.readers.formats import read_table
from dr_core.datasets.readers.table import Limits, Upload
from dr_core.errors import Question
from tests.support import has_note

CASES = Path(__file__).parents[1] / "data" / "cases"
VALUES = np.random.default_rng(0).normal(5, 2, (12, 3)).round(3)
KINDS = ["rosé", "blanc"] * 6
ROWS = [["a", "b", "c", "kind"], *([*row, kind] for row, kind in zip(VALUES.tolist(), KINDS, strict=True))]
COUNTS = np.random.default_rng(1).poisson(1, (12, 5))
BARCODES = [f"AAAC{letter}-1" for letter in "ABCDEFGHIJKL"]


def as_bytes(contents):
    return contents.encode() if isinstance(contents, str) else contents


def read(contents, name, limits=None, **options):
    return read_file(Upload(name, as_bytes(contents)), options, limits).data


def row_ids(data):
    return history_of(data).keys.id_columns[0].tolist()


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in files.items():
            archive.writestr(zipfile.ZipInfo(name), contents, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def xlsx(rows=ROWS, change=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book)
    return written(book.save)


def xls(rows=ROWS, hidden_rows=()):
    book, dates = xlwt.Workbook(), xlwt.easyxf(num_format_str="YYYY-MM-DD")
    for name, lines in (("old", hidden_rows), ("data", rows)):
        sheet = book.add_sheet(name)
        sheet.visibility = int(name == "old")
        for row, cells in enumerate(lines):
            for column, cell in enumerate(cells):
                sheet.write(row, column, cell, dates if isinstance(cell, datetime.date) else xlwt.Style.default_style)
    return written(book.save)


def as_parquet(**columns):
    return written(lambda file: parquet.write_table(pa.table(columns), file))


def json_lines(records):
    return "\n".join(map(json.dumps, records))


def matrix_market(matrix):
    return written(lambda file: mmwrite(file, matrix))


def ten_x(prefix="", features="features.tsv.gz"):
    genes = "".join(f"ENSG{number}\tgene{number}\tGene Expression\n" for number in range(5))
    files = {"matrix.mtx.gz": matrix_market(sparse.coo_matrix(COUNTS.T)), "barcodes.tsv": "\n".join(BARCODES) + "\n"}
    return {
        prefix + name: gzip.compress(as_bytes(contents), mtime=0) if name.endswith(".gz") else as_bytes(contents)
        for name, contents in (files | {features: genes}).items()
    }


ARFF_HEADER = (
    "% About\n\n@RELATION\tmy data\n@attribute a real\n@ATTRIBUTE\t'b 2'\tinteger % cm\n@attribute c numeric\n"
)
ARFF = (
    ARFF_HEADER
    + "@attribute kind {'rosé', blanc}\n@data\n% Rows\n"
    + "".join(f"{a}, {b}, {c}, '{kind}'\n" for a, b, c, kind in ROWS[1:])
)
SPARSE_ARFF = (
    ARFF_HEADER
    + "@attribute kind {rosé,blanc}\n@data\n"
    + "".join(f"{{0 {a},1 {b},2 {c}{',3 blanc' * (kind == 'blanc')}}}\n" for a, b, c, kind in ROWS[1:])
)
RECORDS = [{"vector": row, "kind": kind} for row, kind in zip(VALUES.tolist(), KINDS, strict=True)]
SAVED = {
    "x.xlsx": xlsx(),
    "x.xls": xls(),
    "printed.xlsx": xlsx([["vector", "c", "kind"], *([str(row[:2]), *row[2:]] for row in ROWS[1:])]),
    "printed.parquet": as_parquet(vector=list(map(str, VALUES.tolist())), kind=KINDS),
    "tensor.parquet": as_parquet(
        vector=pa.FixedShapeTensorArray.from_numpy_ndarray(VALUES[:, None, :].copy()), kind=KINDS
    ),
    "fixed.parquet": as_parquet(vector=pa.FixedSizeListArray.from_arrays(VALUES.ravel(), 3), kind=KINDS),
    "bytes.parquet": as_parquet(vector=VALUES.tolist(), kind=[kind.encode() for kind in KINDS]),
    "dictionary.parquet": as_parquet(vector=VALUES.tolist(), kind=pa.array(KINDS).dictionary_encode()),
    "x.jsonl": json_lines(RECORDS),
    "indented.txt": json.dumps(RECORDS, indent=2).encode("utf-16"),
    "rows.json": json.dumps(ROWS[1:]),
    "x.jsonl.gz": gzip.compress(json_lines(RECORDS).encode(), mtime=0),
    "bytes.npz": written(lambda file: np.savez(file, X=VALUES, y=np.char.encode(KINDS, "utf-8"))),
    "x.arff": ARFF,
    "arff.csv": ARFF.replace("\n", "\r\n").encode("utf-8-sig"),
    "sparse.arff": SPARSE_ARFF,
}
LIBSVM = written(lambda file: dump_svmlight_file(VALUES, [1, -1] * 6, file, comment="About", query_id=range(12)))
EVERY_FORMAT = SAVED | {
    "libsvm.txt": LIBSVM,
    "x.mtx": matrix_market(sparse.coo_matrix(VALUES)),
    "dense.mtx": matrix_market(VALUES),
    "10x.zip": zipped(ten_x()),
    "x.npy": written(lambda file: np.save(file, VALUES)),
    "sparse.npz": written(lambda file: sparse.save_npz(file, sparse.csr_matrix(VALUES))),
    "documents.zip": zipped({f"{kind}/{at}.txt": "some words" for at, kind in enumerate(KINDS)}),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_format_gives_the_same_data(name):
    data = read(SAVED[name], name)
    np.testing.assert_array_equal(data.X, VALUES)
    assert data.labels.tolist() == KINDS


@pytest.mark.parametrize("name", ["x.jsonl", "x.xlsx", "x.xls"])
def test_one_decimal_among_stored_integers_is_not_in_doubt(name):
    rows = [[850 + row, 2.608 if row == 77 else 100 + 7 * row % 90] for row in range(0, 600, 7)]
    write = {"x.jsonl": lambda rows: json_lines(rows[1:]), "x.xlsx": xlsx, "x.xls": xls}[name]
    assert read(write([["a", "b"], *rows]), name, label=False, standardize=False).X.tolist() == rows


@pytest.mark.parametrize("write", [xlsx, xls])
def test_dates_stay_dates(write):
    days = [datetime.datetime(2024, 1, 1 + row % 2) for row in range(12)]
    data = read(write([[*row[:3], day] for row, day in zip(ROWS, ["day", *days], strict=True)]), "x", label="day")
    assert (data.X.tolist(), data.labels.tolist()) == (VALUES.tolist(), list(map(str, days)))


def test_a_hidden_sheet_is_read_only_by_name():
    def hide(book):
        sheet = book.create_sheet("old", 0)
        sheet.sheet_state = "hidden"
        for row in ROWS[:9]:
            sheet.append(row)

    for contents in (xlsx(change=hide), xls(hidden_rows=ROWS[:9])):
        assert (read(contents, "x").n_rows, read(contents, "x", sheet="old").n_rows) == (12, 8)
        assert has_note(read(contents, "x"), "old (hidden)")


def test_formatted_empty_cells_do_not_count():
    def colour(book):
        for row in (*range(1, 60), 5000):
            book.active.cell(row, 16_384).font = openpyxl.styles.Font(bold=True)

    np.testing.assert_array_equal(read(xlsx(change=colour), "x.xlsx", Limits(rows=20, columns=9, cells=99)).X, VALUES)


def test_columns_that_hold_neither_numbers_nor_words_are_named():
    blobs = [row.tobytes() for row in VALUES]
    others = {
        "blob": blobs,
        "image": [{"bytes": blob, "path": f"{at}.png"} for at, blob in enumerate(blobs)],
        "tokens": [list(range(1 + at)) for at in range(12)],
    }
    data = read(as_parquet(vector=VALUES.tolist(), **others), "x.parquet")
    np.testing.assert_array_equal(data.X, VALUES)
    assert has_note(data, "binary", "blob", "image") and has_note(data, "unequal length", "tokens")
    with pytest.raises(DrCoreError, match="binary data: ‘blob’"):
        read(as_parquet(blob=blobs, kind=KINDS), "x.parquet")


def test_a_missing_vector_is_a_missing_row():
    vectors = [None, *VALUES[1:].tolist()]
    for contents in (as_parquet(vector=vectors), json_lines({"vector": vector} for vector in vectors)):
        np.testing.assert_array_equal(read(contents, "x", label=False).X, VALUES[1:])


def test_zips_from_macos():
    files = {"x.npy": EVERY_FORMAT["x.npy"], "__MACOSX/._x.npy": b"\0\5\26\7", ".DS_Store": b"\0"}
    np.testing.assert_array_equal(read(zipped(files), "x.zip").X, VALUES)
    # zipfile flags every name beyond ASCII as UTF-8, so the name is put in afterwards.
    contents = zipped({f"{kind}/{at}.txt": "some words" for at, kind in enumerate(["blanc", "______"] * 2)})
    data = read(contents.replace(b"______", unicodedata.normalize("NFD", "rosé").encode()), "x.zip")
    assert sorted(set(data.labels)) == ["blanc", "rosé"]


NOT_DOCUMENTS = {
    "HTML": "\n<!DOCTYPE html>\n<p>Some words</p>\n<p>and some more</p>\n",
    "XML": "<rows>\n<row>Some words</row>\n<row>and some more</row>\n</rows>\n".encode("utf-16"),
    "PDF": "%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\n",
    "RTF": "{\\rtf1\\ansi\nSome words\\par\nand some more\\par\n}",
}


@pytest.mark.parametrize("kind", NOT_DOCUMENTS)
def test_other_files_are_told_by_their_content(kind):
    with pytest.raises(DrCoreError, match=f"{kind}.*is not read"):
        read(NOT_DOCUMENTS[kind], "x.txt")
    data = read(zipped({"a/1.txt": "one word", "b/2.txt": "two words", "b/3.txt": NOT_DOCUMENTS[kind]}), "x.zip")
    assert data.X == ("one word", "two words")
    assert has_note(data, kind, "b/3.txt")


@pytest.mark.parametrize(
    "contents", ["1.5 2 nan\n3e-2 4 5\n", json_lines(RECORDS), zipped({"word/document.xml": "<w/>"})]
)
def test_a_folder_of_other_files_is_no_corpus(contents):
    with pytest.raises(DrCoreError, match=r"too few plain-text documents.*a/1.txt"):
        read(zipped({"a/1.txt": contents, "b/2.txt": contents}), "x.zip")


def test_text_that_resembles_another_format_still_reads():
    assert read("<OPEN>,<CLOSE>\n1.5,2.5\n3.5,4.5\n2.5,1.5\n", "x.csv").X.shape == (3, 2)
    for line in ("<s> some words here </s>", "1 3:16 is a verse", "[1, 2] are cited here", "@relation is a handle"):
        assert read(f"{line}\nand so on it goes\n", "x.txt").X[0] == line


def test_commented_arff():
    data, (rows, _) = load_dataset(CASES / "table_commented.arff"), arff.loadarff(CASES / "table_commented.arff")
    assert (data.X.shape, len(set(data.labels))) == ((60, 4), 2)
    assert data.X.tolist() == [list(row)[:4] for row in rows]


def test_arff_with_strings_dates_and_gaps():
    header = '@relation r\n@attribute text string\n@attribute day date "yyyy-MM-dd"\n@attribute class {0,1}\n@data\n'
    data = read(header + "'it rained, all day long',2024-01-01,0\n'it\\'s a fine day today',?,1\n", "x.txt")
    assert (data.X, data.labels.tolist()) == (("it rained, all day long", "it's a fine day today"), [0, 1])


def test_the_last_nominal_attribute_of_arff_is_the_label():
    text = "@relation r\n@attribute a {0,1}\n@attribute b {0,1}\n@attribute defects {0,1}\n@data\n"
    text += "0,1,1\n1,1,0\n1,0,1\n0,0,0\n"
    assert read(text, "x.arff").labels.tolist() == [1, 0, 1, 0]
    assert read(text.replace("attribute a", "attribute class"), "x.arff").labels.tolist() == [0, 1, 1, 0]
    for options, width in (({"label": False}, 3), ({"ignore": "defects"}, 2), ({"features": "a,b,defects"}, 3)):
        data = read(text, "x.arff", **options)
        assert (data.labels, data.n_features) == (None, width)


@pytest.mark.parametrize("name", ["tabs.arff", "inline_comment.arff"])
def test_arff_that_the_parser_does_not_take_is_refused_by_its_line(name):
    with pytest.raises(DrCoreError, match=r"Line 7 .*by commas.*comment"):
        load_dataset(CASES / name)


def test_a_row_of_arff_is_named_by_its_line():
    assert has_note(load_dataset(CASES / "missing_line_numbers.arff"), "missing", "line 13")


def test_a_list_of_nominal_values_with_a_space_in_one_is_read():
    values = ",".join(f"v{number}" for number in range(80))
    text = ARFF.replace("blanc}", f"blanc,{values},not quoted}}")
    assert read(text, "x.arff").labels.tolist() == KINDS


def test_vectors_in_a_cell():
    path = CASES / "embedding_in_cell.csv"
    assert load_dataset(path).n_features == 16


def test_zarr_is_refused_by_name():
    with pytest.raises(DrCoreError, match=r"Zarr.*write_h5ad"):
        load_dataset(CASES / "anndata.zarr.zip")


def test_a_table_of_categories_names_the_option():
    with pytest.raises(Question) as asked:
        load_dataset(CASES / "all_categorical.csv")
    assert asked.value.options["categorical"] == "one_hot"


def test_the_characteristics_of_geo_samples_can_be_the_label():
    lines = [
        "!Series_title\tAbout",
        '!Sample_characteristics_ch1\t"tissue: liver"\t"tissue: lung"\t"age: 7"\t"tissue: lung"',
        '!Sample_characteristics_ch1\t"age: 5"\t"age: 6"\t"tissue: liver"\t""',
        "!series_matrix_table_begin",
        "ID_REF\tGSM1\tGSM2\tGSM3\tGSM4",
        *("\t".join([f"p{at}", *map(str, row)]) for at, row in enumerate(VALUES[:4].T)),
        "!series_matrix_table_end",
    ]
    data = read("\n".join(lines), "x.txt", transpose=True, label="tissue", standardize=False)
    assert (data.X.tolist(), data.labels.tolist()) == (VALUES[:4].tolist(), ["liver", "lung"] * 2)


def test_libsvm_keeps_its_queries_and_takes_its_width_and_first_index_from_the_data():
    assert read(LIBSVM, "x", group_by="qid").group_by.tolist() == list(range(12))
    new = Upload("new.libsvm", b"0 1:3 2:1\n")
    for base, expected in ((0, [0, 3, 1, 0]), (1, [3, 1, 0, 0])):
        table = read_table(new, {}, Limits(), like={"index_base": base, "width": 4})
        assert table.matrix.toarray().tolist() == [expected]


@pytest.mark.parametrize("line", ["2024-01-01 10:00", "20240101 10:30", "01.02.2024 10:00 11:05"])
def test_times_of_day_are_not_libsvm(line):
    assert read_table(Upload("x.txt", f"{line}\n".encode() * 5), {"separator": " "}, Limits()).matrix is None


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_long_integer_ids_keep_their_digits(suffix):
    ids = 2**60 + 3 * np.arange(len(VALUES))
    frame = pd.DataFrame(VALUES).add_prefix("x").assign(kind=KINDS, customer_no=ids)
    data = read(written(lambda file: getattr(frame, f"to_{suffix}")(file, index=False)), f"x.{suffix}")
    assert ([int(value) for value in row_ids(data)], data.labels.tolist()) == (ids.tolist(), KINDS)


def test_libsvm():
    data = load_dataset(CASES / "sparse_libsvm.txt")
    assert (data.X.shape, set(data.labels)) == ((60, 4), {-1, 1})
    assert data.X[0].toarray().tolist() == [[0, 5.09, 6.05, 3.76]]
    np.testing.assert_allclose(read(LIBSVM, "x").X.toarray(), VALUES)


@pytest.mark.parametrize("files", [ten_x(), ten_x("outs/GSM1_", "genes.tsv")], ids=["version 3", "from GEO"])
def test_10x_cells_become_rows(files, tmp_path):
    zipfile.ZipFile(io.BytesIO(zipped(files))).extractall(tmp_path)
    for data in (load_dataset(tmp_path, normalize=False), read(zipped(files), "x.zip", normalize=False)):
        np.testing.assert_array_equal(data.X.toarray(), COUNTS)
        assert (row_ids(data), data.labels) == (BARCODES, None)


def test_a_bare_matrix_keeps_its_rows():
    np.testing.assert_array_equal(read(EVERY_FORMAT["x.mtx"], "x.txt").X.toarray(), VALUES)
    np.testing.assert_array_equal(read(EVERY_FORMAT["dense.mtx"], "x.mtx").X, VALUES)


def test_geo_series_matrix():
    path = CASES / "geo_series_matrix.txt"
    data = load_dataset(path)
    np.testing.assert_array_equal(data.X, pd.read_csv(path, sep="\t", comment="!", index_col=0))
    np.testing.assert_array_equal(load_dataset(path, transpose=True).X, data.X.T)
    assert read_table(path, {}, Limits()).lines[0] == 59


MTX = "%%MatrixMarket matrix coordinate real general\n"


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ((CASES / "geo_no_table.txt").read_bytes(), "has no rows"),
        ((CASES / "geo_series_matrix.txt").read_bytes()[:-200], "no whole table"),
        ("1 1:2 1000000000000:3\n0 1:1\n", "1,000,000,000,000 sparse columns"),
        ("1,2 1:2 3:3\n0 1:1\n", "several labels"),
        (MTX + "1000000000 3 1\n1 1 1\n", "1,000,000,000 rows"),
        (MTX + "9999 9999 90000000\n1 1 1\n", "too short"),
        (MTX + "2 2 2\n1 1 1,5\n2 2 1\n", "Line 3"),
        (ARFF + "1,2,3,rouge\n", "Line 22 .*rouge"),
        (ARFF + "1,2,3,blanc,5%\n", "Line 22"),
        (zipped(ten_x() | {"barcodes.tsv": "A\nB\n"}), "2 barcodes"),
        (zipped(ten_x("raw/") | ten_x("filtered/")), "several 10x runs"),
        (zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "Word"),
        (b"\xd0\xcf\x11\xe0" + "WordDocument".encode("utf-16-le"), "Word"),
        (json.dumps(RECORDS)[:-1], "not valid JSON"),
        ('{"a":' * 40 + "1" + "}" * 40, "32 levels deep"),
        (gzip.compress(b"word " * 4_400_000, 1), "A line has more than"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_refusals_name_the_cause(contents, message):
    with pytest.raises(DrCoreError, match=message):
        read(contents, "x.txt")


def test_json_that_is_mostly_brackets_is_refused():
    with pytest.raises(DrCoreError, match="cells, and the limit is 100"):
        read(json_lines([{"a": [[[[]]]] * 10}] * 2), "x.jsonl", Limits(cells=100))


SMALL_SERVER = Limits(bytes=6_900_000, unpacked_bytes=27_600_000, cells=1_725_000)
LONG_WORD = "a" * 30_000
EXPANDING = {
    "dict.parquet": lambda: (CASES / "dict.parquet").read_bytes(),
    "hashed.libsvm": lambda: (CASES / "hashed.libsvm").read_bytes(),
    "tall.mtx": lambda: (CASES / "tall.mtx").read_bytes(),
    "strings.parquet": lambda: as_parquet(text=[LONG_WORD] * 2000),
    "lists.parquet": lambda: as_parquet(words=[[LONG_WORD] * 1000] * 2),
    "nominal.arff": lambda: (
        f"@relation r\n@attribute a real\n@attribute b {{{LONG_WORD},b}}\n@data\n" + "{0 1}\n" * 2000
    ),
    "keys.jsonl": lambda: json_lines({f"key {row}": 1} for row in range(2000)),
    "ragged.csv": lambda: "a," * 2000 + "a\n" + "1,2\n" * 2000,
}


@pytest.mark.parametrize("name", EXPANDING)
def test_a_small_file_that_expands_is_refused(name):
    with pytest.raises(DrCoreError, match="the limit is"):
        read(EXPANDING[name](), name, SMALL_SERVER)


def test_json_is_measured_outside_its_strings():
    records = [{"text": 'a \\" ' + "[and, so] " * 35, "b": row} for row in range(3)]
    assert read(json.dumps(records), "x.json", Limits(rows=3, cells=40)).n_rows == 3


def test_a_lack_of_memory_is_a_refusal(monkeypatch):
    monkeypatch.setattr(frames, "from_columns", lambda *arguments, **hints: np.empty(2**58, np.uint8))
    with pytest.raises(DrCoreError, match="memory"):
        read(ARFF, "x.arff")


@pytest.mark.parametrize("name", EVERY_FORMAT)
def test_a_damaged_file_gives_a_table_or_a_clear_error(name):
    whole, rng = as_bytes(EVERY_FORMAT[name]), np.random.default_rng(0)
    messages = []
    for trial in range(24):
        contents = bytearray(whole if trial % 3 else whole[: rng.integers(1, len(whole))])
        for at in rng.integers(len(contents), size=trial % 3 * 2):
            contents[at] ^= 1 << rng.integers(8)
        try:
            read_table(Upload(name, bytes(contents)), {}, Limits(cells=10**6))
        except DrCoreError as error:
            messages.append(str(error))
    assert messages
    assert all(message.startswith(name) and message.endswith(".") for message in messages)


@pytest.mark.parametrize("name", ["x.xlsx", "fixed.parquet", "x.jsonl.gz", "bytes.npz", "x.arff"])
def test_our_own_bugs_are_not_blamed_on_the_file(name, monkeypatch):
    monkeypatch.setattr(frames, "from_columns", lambda *arguments, **hints: {}["bug"])
    with pytest.raises(KeyError, match="bug"):
        read(SAVED[name], name)
