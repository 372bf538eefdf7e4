"""Large files, footers, vectors in cells, and lines that are no documents."""

import csv
import gzip

import numpy as np
import pandas as pd
import pytest

from dr_core import DrCoreError, load_dataset
from dr_core.errors import Question
from tests.datasets.test_reading import FRAME, KINDS, VALUES, options_noted, read
from tests.support import CASES, has_note


@pytest.mark.parametrize("seed", range(12))
def test_a_long_file_keeps_its_values_and_line_numbers(seed):
    rng = np.random.default_rng(seed)
    separator, decimal = [(",", "."), (";", ","), ("\t", "."), (" ", ".")][seed % 4]
    frame = pd.DataFrame(rng.normal(size=(900, 3)), columns=list("abc"))
    frame.insert(1, "count", rng.integers(0, 900, 900))
    frame.loc[gap := rng.integers(300, 900), "b"] = np.nan
    labels = np.resize(["one", "two"] if seed % 3 else ["o,n;e", 'say "two"'], 900)
    quoting = csv.QUOTE_ALL if seed % 5 == 0 else csv.QUOTE_MINIMAL
    options = {"sep": separator, "decimal": decimal, "quoting": quoting, "na_rep": "NA", "lineterminator": "\n"}
    lines = frame.assign(label=labels).to_csv(index=False, **options).split("\n")
    lines.insert(250, "")
    data = read(["\n", "\r\n", "\r"][seed // 4].join(lines), standardize=False)
    np.testing.assert_array_equal(data.X, frame.dropna())
    assert data.labels.tolist() == np.delete(labels, gap).tolist()
    assert has_note(data, "missing", f"line {gap + 3}.")
    assert has_note(data, "empty row", "line 251.")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,about 5,2,3", "about 5’ on line 700"),
        ("1,2.5,2,3,4", "Line 700 has 5 fields"),
        ("1,2.5,2.608,3", "or a thousands point"),
    ],
)
def test_a_fault_deep_in_a_long_file_is_named(line, message):
    lines = ["a,b,c,d", *(f"{row % 7},{row}.25,{100 + row},{row % 50}" for row in range(900))]
    lines[699] = line
    separator = ";" if "thousands" in message else ","
    text = "\n".join(lines).replace(",", separator).replace(".25", "").replace("2.5", "2")
    with pytest.raises(DrCoreError, match=message):
        read(text, label=False)


def test_stray_quotes_deep_in_a_long_file_join_no_rows():
    texts = [f"it rained on day {day} here" for day in range(600)]
    texts[400], texts[402] = '"it rained all day', 'it "rained" all night'
    assert (*texts,) == read("label,text\n" + "".join(f"{'ab'[row % 2]},{text}\n" for row, text in enumerate(texts))).X


@pytest.mark.parametrize("seed", range(6))
def test_a_row_of_separators_changes_no_value(seed):
    """A regular table of numbers is parsed by Arrow, and any other by the csv module. They must agree."""
    rng = np.random.default_rng(seed)
    separator, decimal = [(",", "."), (";", ","), ("\t", ".")][seed % 3]
    frame = pd.DataFrame(rng.normal(size=(200, 6)) * 10.0 ** rng.integers(-9, 9, 6)).add_prefix("x")
    lines = frame.to_csv(index=False, sep=separator, decimal=decimal).splitlines()
    for each in (lines, [*lines[:150], separator * 5, *lines[150:]]):
        np.testing.assert_array_equal(read("\n".join(each), standardize=False).X, frame)


def test_a_bar_in_the_ids_is_no_separator():
    path = CASES / "bar_in_ids.csv"
    expected = pd.read_csv(path, index_col=0)
    np.testing.assert_array_equal(load_dataset(path).X, expected)
    np.testing.assert_array_equal(read(path.read_text().split("\n", 1)[1]).X, expected)


def test_several_header_lines_are_asked_about():
    with pytest.raises(Question) as asked:
        load_dataset(path := CASES / "several_header_rows.csv")
    assert asked.value.options == {"header": 3}
    assert load_dataset(path, header=3).X[0].tolist() == [1.44, -0.23, 1.89, 0.77]


def test_one_column_with_decimal_commas():
    assert read("mass\n1,5\n2,25\n3,5\n").X.tolist() == [[1.5], [2.25], [3.5]]


VECTORS = np.random.default_rng(0).normal(size=(12, 16)).round(5)
PRINTED = {
    "list": lambda row: str(row.tolist()),
    "tuple": lambda row: str(tuple(row.tolist())),
    "list of NumPy's floats": lambda row: str(list(row)),
    "NumPy": str,
    "NumPy's repr": repr,
    "spaces": lambda row: " ".join(map(str, row)),
    "commas": lambda row: ",".join(map(str, row)),
    "pgvector": lambda row: f"[{','.join(map(str, row))}]",
    "PostgreSQL": lambda row: f"{{{','.join(map(str, row))}}}",
}


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("style", PRINTED)
def test_vectors_in_a_cell_are_features(style, separator):
    frame = pd.DataFrame({"id": range(12), "label": KINDS, "embedding": map(PRINTED[style], VECTORS)})
    data = read(frame.to_csv(index=False, sep=separator))
    np.testing.assert_array_equal(data.X, VECTORS)
    assert data.labels.tolist() == KINDS


@pytest.mark.parametrize("name", ["x.txt", "x.csv"])
@pytest.mark.parametrize("style", ["list", "tuple", "spaces", "pgvector"])
def test_a_vector_on_each_line(style, name):
    np.testing.assert_array_equal(read("\n".join(map(PRINTED[style], VECTORS)), name).X, VECTORS)


def test_a_number_on_each_line():
    np.testing.assert_array_equal(read("\n".join(map(str, VALUES[:, 0])), "x.txt").X, VALUES[:, :1])


def test_telephone_numbers_and_intervals_are_no_vectors():
    frame = FRAME.assign(phone=[f"555 010 {row:04}" for row in range(12)], ci=[f"[0.1, {row}.5]" for row in range(12)])
    np.testing.assert_array_equal(read(frame.to_csv(index=False)).X, VALUES)


@pytest.mark.parametrize(
    ("name", "lines", "message"),
    [
        ("x.txt", [" ".join(map(str, range(row + 2))) for row in range(12)], "neither documents nor rows"),
        ("x.txt", [f"2024-01-{day:02}" for day in range(1, 13)], "neither documents nor rows"),
        ("x.csv", ["id,v", *(f'{row},"{list(range(row + 5))}"' for row in range(12))], "unequal length"),
        ("x.csv", ["id,v", *(f"{row},[0.1 0.2 ... 0.3 0.{row}]" for row in range(12))], "more than numbers"),
        ("x.csv", ["id,v", *(f"{row},{vector.tolist()}" for row, vector in enumerate(VECTORS))], "quotes around each"),
    ],
)
def test_lines_without_words_are_refused_by_name(name, lines, message):
    with pytest.raises(DrCoreError, match=message):
        read("\n".join(lines), name)


@pytest.mark.parametrize(
    ("name", "piece", "n_pieces", "message"),
    [
        ("x.csv.gz", "1.5,", 1_300_000, "more than 5,000,000 characters"),
        ("x.txt.gz", "it rained ", 510_000, "more than 5,000,000 characters"),
        ("x.csv.gz", "1,", 1_000_000, "columns, and the limit is 100,000"),
        ("x.txt.gz", "1 ", 1_000_000, "columns, and the limit is 100,000"),
        ("x.csv.gz", '"\n",1,1,1,1,', 120_000, "columns, and the limit is 100,000"),
    ],
)
def test_huge_lines_are_refused(name, piece, n_pieces, message):
    with pytest.raises(DrCoreError, match=message):
        read(gzip.compress((piece * n_pieces).encode(), 1), name)


def test_a_document_may_have_more_words_than_a_table_has_columns():
    texts = ("it rained, " * 120_000 + "all day", "and then it stopped")
    assert texts == read("\n".join(texts), "x.txt").X


def test_a_legacy_encoding_is_named_and_plain_text_is_not():
    text = FRAME.to_csv(index=False)
    legacy = read(text.encode("cp1252"))
    assert has_note(legacy, "cp125") and "encoding" in options_noted(legacy)
    assert "encoding" not in options_noted(read(text.replace("é", "e")))


def test_an_accent_late_in_a_long_file():
    assert read("it rained all day long\n" * 10_000 + "at the café", "x.txt").X[-1] == "at the café"


def test_a_bad_byte_deep_in_a_long_file_is_named(tmp_path):
    (path := tmp_path / "x.csv").write_bytes(b"a,b\n" + b"1.5,2.5\n" * 5000 + b"\xff,1\n")
    with pytest.raises(DrCoreError, match="Line 5,002 is not valid utf-8"):
        load_dataset(path, encoding="utf-8")


@pytest.mark.parametrize(
    ("encoding", "towns"),
    [
        ("cp1253", ["Αθήνα", "Θεσσαλονίκη"]),
        ("cp1254", ["İstanbul", "Eskişehir"]),
        ("cp1255", ["ירושלים", "חיפה"]),
        ("cp1256", ["القاهرة", "بغداد"]),
        ("big5", ["臺北市", "高雄縣"]),
    ],
)
def test_further_scripts_are_read_and_named(encoding, towns):
    data = read(FRAME.assign(kind=towns * 6).to_csv(index=False).encode(encoding))
    assert (data.labels.tolist(), has_note(data, encoding)) == (towns * 6, True)


def test_numbers_that_are_aligned_by_a_further_tab():
    lines = ["\t".join(map(str, row)) for row in VALUES]
    lines[5] = lines[5].replace("\t", "\t\t", 1)
    np.testing.assert_array_equal(read("\n".join(lines), "seeds.txt").X, VALUES)


def test_lines_of_a_log_are_documents():
    assert read("".join(f"2024-01-01 10:00:{row:02} GET /a/{row} ok\n" for row in range(30)), "x.txt").kind == "text"
