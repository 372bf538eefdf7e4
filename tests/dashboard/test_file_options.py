"""Whatever a question asks about a file, the page has a control that answers it."""

import numpy as np
import pandas as pd
import pytest

from dr_core.dashboard.markdown import spell
from dr_core.datasets.options import EMBEDDING_OPTIONS, FILE_OPTIONS, SCORE_OPTIONS
from dr_core.datasets.readers.table import Limits, Upload
from dr_core.errors import Question
from dr_core.report.code import command_line
from tests.dashboard.test_own_files import TABLE, npy, run, uploaded
from tests.pages import choose, list_all, open_page, widget
from tests.support import CASES

DIALECT = {"header": 1, "separator": "comma", "decimal": "point", "encoding": "utf-8", "sheet": "1", "na": ["-9"]}
ANSWERS = DIALECT | {
    "label": "x0",
    "group_by": False,
    "text": False,
    "features": ["x1", "x2"],
    "ignore": ["x3"],
    "missing": "impute",
    "categorical": "one_hot",
    "duplicates": "drop",
    "summaries": "keep",
    "rows": 30,
    "standardize": False,
    "normalize": True,
    "transpose": True,
}


def control(app, option):
    """The one that a question names."""
    label = spell(option.name, ...).strip("“”").rpartition(" → ")[2]
    kinds = (app.selectbox, app.multiselect, app.checkbox, app.number_input, app.text_input, app.file_uploader)
    return widget([each for kind in kinds for each in kind], label)


def shown_columns(app):
    return next(element.proto.body for element in app.get("html") if "First values" in element.proto.body)


def test_every_option_of_the_data_can_be_given_while_a_question_is_open(monkeypatch):
    seen = {}

    def ask(name, table, options, limits):
        seen.update(options)
        raise Question("Which?", standardize=False)

    monkeypatch.setattr("dr_core.dashboard.widgets.uploads.interpret", ask)
    app = uploaded()
    assert "x5" in shown_columns(app)
    assert {*ANSWERS, "labels_from", "layer", "obsm"} == {*FILE_OPTIONS}
    for name, value in ANSWERS.items():
        control(app, FILE_OPTIONS[name]).set_value(value)
    control(app, FILE_OPTIONS["labels_from"]).upload("about.csv", b"a\nb\n").run()
    assert not app.exception
    assert {name: seen[name] for name in ANSWERS} == ANSWERS | {"separator": ",", "decimal": "."}
    assert seen["labels_from"] == Upload("about.csv", b"a\nb\n")


def test_an_anndata_without_x_asks_for_a_matrix_and_then_offers_all(tmp_path):
    X = TABLE.to_numpy()
    cells = pytest.importorskip("anndata").AnnData(shape=X.shape, layers={"few": X}, obsm={"flat": X[:, :3]})
    cells.write_h5ad(tmp_path / "cells.h5ad")
    app = choose(open_page(), Data_set="file")
    app.file_uploader(key="data").upload("cells.h5ad", (tmp_path / "cells.h5ad").read_bytes()).run()
    assert "Matrix" in app.main.error[0].value
    for name, part, width in (("layer", "layer:few", 6), ("obsm", "obsm:flat", 3)):
        menu = control(app, FILE_OPTIONS[name])
        assert menu.proto.accept_new_options if name == "layer" else part in menu.options
        menu.options = [*menu.options, part]  # AppTest cannot type into a menu
        menu.set_value(part).run()
        assert any(f"70 rows, {width} features" in text.value for text in app.markdown)


def test_a_cell_ranger_file_is_accepted():
    pytest.importorskip("anndata")
    app = choose(open_page(), Data_set="file")
    app.file_uploader(key="data").upload("cells.h5", (CASES / "cellranger_v3.h5").read_bytes()).run()
    assert any("30 rows, 12 features" in text.value for text in app.markdown)


def test_every_option_of_scores_has_a_control_while_a_question_is_open():
    app = open_page("pages/scores.py")
    app.text_area[0].set_value("method,data,f1,auc\na,p,.1,.2\na,q,.2,.4\nb,p,.3,.3\nb,q,.5,.6\n").run()
    assert "Score column" in app.error[0].value
    assert all(not control(app, option).disabled for option in SCORE_OPTIONS.values())


def test_a_nameless_mean_row_can_be_dropped():
    app = uploaded(pd.concat([TABLE, TABLE.mean().to_frame().T]))
    assert spell("summaries", ...) in app.main.error[0].value
    control(app, FILE_OPTIONS["summaries"]).set_value("drop").run()
    assert any("70 rows, 6 features" in text.value for text in app.markdown)


@pytest.mark.parametrize("width", [120, 2100])
def test_the_preview_shows_every_column_and_any_can_be_left_out(width):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(8, width)).round(2)).add_prefix("x")
    app = uploaded(table)
    listed = app.dataframe[0].value["Column"].tolist() if app.dataframe else shown_columns(app)
    assert all(name in listed for name in table)
    control(app, FILE_OPTIONS["ignore"]).set_value([f"x{width // 2}"]).run()
    assert any(f"{width - 1:,} features" in text.value for text in app.markdown)


def test_an_embeddings_id_and_coordinates_are_corrected_in_its_preview():
    names = np.random.default_rng(0).permutation(70) + 100
    app = choose(list_all(uploaded(TABLE.assign(id=names))), Reducer_A="file", Reducer_B="truncate")
    embedding = TABLE[["x0", "x1"]].assign(key=names, depth=np.arange(70) % 9)[::-1]
    app.file_uploader(key="embeddings A").upload("map.csv", embedding.to_csv(index=False).encode()).run()
    assert "“Coordinates”" in app.main.error[0].value
    assert app.button(key="run").disabled
    answers = {"id": "key", "coordinates": ["x0", "x1"]}
    for name, option in EMBEDDING_OPTIONS.items():
        control(app, option).set_value(answers[name]).run()
    assert not app.error
    result = run(app)
    assert result.scores.iloc[0, 0] == pytest.approx(result.scores.iloc[0, 1])
    assert "--embedding-id key --coordinates x0,x1" in command_line(result)


def test_a_viewers_files_share_one_budget(monkeypatch):
    monkeypatch.setattr("dr_core.dashboard.widgets.uploads.upload_limits", lambda: Limits(unpacked_bytes=100_000))
    app = choose(uploaded(), Reducer_A="file", Reducer_B="file")
    wide = npy(np.random.default_rng(0).normal(size=(70, 100)))  # 56,000 bytes
    app.file_uploader(key="embeddings A").upload("a.npy", wide).run()
    assert not app.main.error
    app.file_uploader(key="embeddings B").upload("b.npy", wide).run()
    assert "Together, your files" in app.main.error[0].value
    choose(app, Reducer_A="pca")
    assert not app.main.error
