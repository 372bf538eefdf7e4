import io
import json
import shlex
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.image import imread
from sklearn.decomposition import PCA

import dr_core
from dr_core import compare, load_dataset
from dr_core.cli import main
from dr_core.datasets.dataset import Source
from dr_core.examples.recordings import recorded
from dr_core.report.code import command_line, python_code
from dr_core.report.documents import html_report, latex_table, main_figures
from dr_core.report.figures.charts import render
from dr_core.report.methods import methods_paragraph
from dr_core.report.tables import score_table, to_csv
from dr_core.request import OPTIONS
from dr_core.results.comparison import Comparison
from tests.made_up_results import another_value, build_curves, with_names, with_notes, without_halves


@pytest.mark.parametrize("verdict", [{}, {"confirm": False}, {"splits": 5, "margin": 0.0}], ids=str)
def test_the_code_and_the_command_repeat_the_run(verdict, tmp_path, monkeypatch, capsys, wine):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(wine.X).add_prefix("m ").assign(kind=wine.labels).to_csv("my wine.csv", index=False)
    data = load_dataset("my wine.csv", label=-1, ignore=["m 1", "m 2"], text=False, rows=150, na=["-9"])
    options = {"seed": 3, "alternative": "less", "alpha": 0.1, "score_rows": None, "baselines": True}
    result = compare(data, "random_projection", "isomap:n_neighbors=15", "q_nx:k=4", [2, 3, 7], **options, **verdict)
    assert main([*shlex.split(command_line(result))[1:], "--json"]) == 0
    printed, scope = json.loads(capsys.readouterr().out), {}
    exec(python_code(result), scope)
    for repeated in (printed, scope["result"].to_dict()):
        for field in ("scores", "test", "confirmation", "baselines", "notes"):
            assert repeated[field] == result.to_dict()[field]


def command_for_file(name):
    result = recorded("clear_win")
    data = replace(result.curves.data, source=Source(name, builtin=False))
    return command_line(replace(result, curves=replace(result.curves, data=data)))


@pytest.mark.parametrize("name", ["my wine.csv", "Ann's (2).csv", "a&b;c|d^e<f.csv", r"C:\My data\a.csv", "é 5%.csv"])
def test_the_command_uses_the_quotes_that_cmd_knows(name):
    assert command_for_file(name).startswith(f'dr-core compare "{name}" pca ')


@given(st.text("a é'\"\\$`!%&*~#;\n", min_size=1, max_size=6))
def test_a_posix_shell_reads_the_command_back(name):
    script = f'set -- {command_for_file(name)}; printf %s "$3"'
    assert subprocess.check_output(["sh", "-c", script]).decode() == name


def test_code_for_own_objects_runs_once_its_blanks_are_filled_in(wine):
    def spread(X, Y):
        return min(Y.var() / X.var() / 10, 1.0)

    own = {"X": wine.X, "y": wine.labels, "reducer_a": PCA(whiten=True), "measure_2": spread}
    own["reducer_b"] = {2: wine.X[:, :2], 3: wine.X[:, :3]}
    data = dr_core.Dataset(wine.X, wine.labels, name="two\nlines")
    result = compare(data, own["reducer_a"], own["reducer_b"], ["q_nx", spread], [2, 3], confirm=False)
    lines = python_code(result).splitlines()
    compile(python_code(result), "exported", "exec")
    assert {line.split()[0] for line in lines if "= ...  # Fill in" in line} == set(own)
    exec("\n".join(line for line in lines if "# Fill in" not in line), own)
    np.testing.assert_array_equal(own["result"].curves.values, result.curves.values)
    assert command_line(compare(wine, "pca", "pca", spread, [2], confirm=False)) is None
    assert command_line(compare(wine, "pca", own["reducer_b"], dims=[2], confirm=False)) is None


def test_names_stay_text_in_every_export():
    name = r"<script>x</script> $\alpha_{1}$ & 50%"
    result = recorded("crossover")
    result = replace(result, curves=with_names(result.curves, (name, "_b")))
    assert "<script" not in html_report(result)
    assert r"\$\textbackslash{}alpha\_\{1\}\$ \& 50\%" in latex_table(result)
    assert name in methods_paragraph(result)
    texts = set(ElementTree.fromstring(render(main_figures(result), "svg")).itertext())
    assert {f"A: {name}", "_b ahead"} <= texts
    assert render(main_figures(result), "png").startswith(b"\x89PNG")


def test_the_scores_file_reads_back_as_two_methods(tmp_path):
    result = recorded("clear_win")
    (tmp_path / "scores.csv").write_text(to_csv(score_table(result)))
    np.testing.assert_allclose(dr_core.load_scores(tmp_path / "scores.csv"), result.scores)


def test_another_measure_exports_as_its_own_run_would(wine):
    both = compare(wine, "pca", "isomap", ["continuity", "q_nx"], [2, 3], alternative="less")
    second = replace(both, curves=both.curves.with_primary_measure(1))
    alone = compare(wine, "pca", "isomap", "q_nx", [2, 3], alternative="less")
    assert (latex_table(second), methods_paragraph(second)) == (latex_table(alone), methods_paragraph(alone))


def test_a_library_warning_is_a_sentence_of_its_own_in_the_methods():
    result = Comparison(with_notes(build_curves([[0.1, 0.2], [0.3, 0.4]]), warning="It did not converge"))
    assert "It did not converge. We used" in methods_paragraph(result)


@pytest.mark.parametrize("option", OPTIONS.values(), ids=OPTIONS)
def test_every_changed_option_reaches_the_code_and_the_command(option):
    plain = Comparison(without_halves(build_curves([[0.1, 0.2], [0.3, 0.4]])))
    assert option.name not in python_code(plain)
    value = another_value(option)
    changed = Comparison(replace(plain.curves, request=replace(plain.curves.request, **{option.name: value})))
    assert f"{option.name}={value!r}" in python_code(changed)
    added = command_line(changed).removeprefix(command_line(plain)).split()
    if isinstance(value, bool):
        assert added == [option.flag if value else f"--no-{option.name}"]
    else:
        assert added == [option.flag, str(value)]


def test_named_arrays_are_not_taken_for_a_file(wine):
    result = compare(wine, "pca", {"UMAP 0.5": {2: wine.X[:, :2]}}, dims=[2], confirm=False)
    assert "reducer_b = ...  # Fill in" in python_code(result)
    assert command_line(result) is None


def test_the_latex_table_holds_the_scores_and_needs_no_package():
    table = latex_table(Comparison(build_curves([[0.1, np.nan], [0.35, 0.4]])))
    rows = [line.removesuffix(r" \\").split(" & ") for line in table.splitlines() if line.endswith(r"\\")]
    assert rows == [
        ["$d$", "PCA", "Isomap", "Difference"],
        ["2", "$0.1000$", "$0.3500$", "$0.2500$"],
        ["3", "--", "$0.4000$", "--"],
    ]
    assert table.count(r"\hline") == 3
    assert "rule" not in table


def test_long_names_are_whole_in_images():
    long_name = "Kernel PCA (" + ", ".join(f"setting_{number}=12345" for number in range(9)) + ")"
    curves = build_curves([[0.1, 0.5], [0.3, 0.4]])
    curves = replace(curves, reducer_labels=(long_name, "W" * 90), measure_labels=(long_name,))
    charts = main_figures(Comparison(curves))
    pixels = imread(io.BytesIO(render(charts, "png")))
    assert all((edge == 1).all() for edge in (pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]))
    assert f"A: {long_name}" in " ".join(" ".join(ElementTree.fromstring(render(charts, "svg")).itertext()).split())
