"""Uploads on Compare and Rank."""

import io

import numpy as np
import pandas as pd
import pytest

import dr_core
from dr_core.results.own_scores import OwnScores
from dr_core.writing import to_json
from tests.pages import choose, first_line, list_all, open_page, open_saved, settle, widget

RANK = "pages/rank.py"
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(70, 6)).round(3)).add_prefix("x")


def uploaded(table=TABLE):
    app = choose(open_page(), Data_set="file")
    return app.file_uploader(key="data").upload("mine.csv", table.to_csv(index=False).encode()).run()


def npy(values):
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


def on_rank(app):
    list_all(app.switch_page(RANK).run())
    widget(app.multiselect, "Reducers").set_value(["pca", "truncate", "random_projection"])
    widget(app.text_input, "Dimensions").set_value("2,3")
    return widget(app.multiselect, "Data sets").set_value(["file"]).run()


def run(app, page="compare"):
    settle(app.button(key="run").click().run())
    return getattr(app.session_state["viewer"], page).result


def test_an_error_names_controls_that_are_on_the_page():
    app = choose(uploaded(TABLE.assign(é=["a", "b"] * 35)), Label_column="é")
    widget(app.text_input, "Encoding").set_value("ascii").run()
    assert "How it was saved → Encoding" in app.main.error[0].value
    assert "--" not in app.main.error[0].value
    assert widget(app.selectbox, "Label column").value == "é"
    assert "Encoding" in on_rank(app).main.error[0].value
    assert app.button(key="run").disabled


def test_rank_reads_an_upload_as_compare_does():
    app = uploaded()
    widget(app.multiselect, "Leave out").set_value(["x0"]).run()
    data = run(choose(on_rank(app), Row_limit=40), "rank").curves[0].data
    assert (data.n_rows, data.source.options) == (40, {"ignore": ["x0"], "rows": 40})


def test_the_range_follows_the_columns_unless_the_viewers_own_still_fits():
    app = uploaded()

    def top_without(*names):
        widget(app.multiselect, "Leave out").set_value(list(names)).run()
        assert not app.error
        return widget(app.number_input, "To d").value

    assert (top_without(), top_without("x0", "x1"), top_without()) == (5, 3, 5)
    choose(app, To_d=4)
    assert (top_without("x0"), top_without("x0", "x1", "x2")) == (4, 2)


def test_uploaded_embeddings_outlive_a_change_of_page_and_of_reading():
    app = choose(uploaded(), Reducer_A="file")
    assert "Upload the embeddings for A" in app.error[0].value
    assert widget(app.selectbox, "Quality measure")
    app.file_uploader(key="embeddings A").upload("two.npy", npy(TABLE.to_numpy()[:, :2])).run()
    app.switch_page(RANK).run().switch_page("app.py").run()
    widget(app.multiselect, "Leave out").set_value(["x5"]).run()
    assert not app.error
    assert not app.warning
    result = run(app)
    assert result.curves.dims == (2,)
    assert "two.npy" in result.curves.reducer_labels[0]
    assert "one dimension" in app.switch_page("pages/learn.py").run().caption[0].value


def test_a_transposed_table_takes_its_label_and_groups_from_a_second_file():
    names = [f"s{row}" for row in range(70)]
    app = uploaded(TABLE.set_axis(names).T.rename_axis("gene").reset_index())
    widget(app.checkbox, "Transpose").check().run()
    about = pd.DataFrame({"sample": names, "tissue": ["a", "b"] * 35, "site": np.repeat(list("vwxyz"), 14)})
    widget(app.file_uploader, "Labels from a second file").upload("about.csv", about[::-1].to_csv(index=False).encode())
    choose(app.run(), Label_column="tissue", Group_column="site")
    choose(list_all(app), Reducer_B="truncate", From_d=2, To_d=2)
    curves = run(app).curves
    data = app.session_state["viewer"].compare.own_plans.plan(curves, curves.request).data
    np.testing.assert_array_equal(data.X, TABLE)
    assert (list(data.labels), list(data.group_by)) == (list(about.tissue), list(about.site))
    assert "groups" in first_line(app)
    assert not app.metric


def test_an_anndata_offers_its_matrices_and_ranks_its_embeddings(tmp_path):
    X = TABLE.to_numpy()
    obsm = {"wide": X[:, ::-1], "flat": X[:, :2]}
    pytest.importorskip("anndata").AnnData(X, layers={"few": X**2}, obsm=obsm).write_h5ad(tmp_path / "cells.h5ad")
    app = uploaded()
    assert "Matrix" not in [box.label for box in app.selectbox]
    app.file_uploader(key="data").upload("cells.h5ad", (tmp_path / "cells.h5ad").read_bytes()).run()
    on_rank(choose(app, Matrix="layer:few"))
    widget(app.text_input, "Dimensions").set_value("")
    widget(app.multiselect, "Reducers").set_value(["pca", "obsm:flat", "obsm:wide:nested"]).run()
    curves = run(app, "rank").curves[0]
    assert (curves.dims, curves.data.source.options) == ((2,), {"layer": "few"})


def test_controls_show_the_defaults_that_follow_the_data_and_turn_them_off():
    app = uploaded(TABLE.assign(x0=TABLE["x0"] * 1000, donor=np.arange(70) % 3, kind=["a", "b"] * 35))
    assert widget(app.checkbox, "Standardise the features").value
    assert not widget(app.checkbox, "Normalise the counts").value
    assert widget(app.selectbox, "Group column").value == "donor"
    assert "(no group column)" in app.main.warning[0].value
    widget(app.checkbox, "Standardise the features").uncheck().run()
    widget(app.selectbox, "Group column").set_value(False).run()
    assert not app.main.warning
    assert not widget(app.checkbox, "Standardise the features").value
    assert run(on_rank(app), "rank").curves[0].data.source.options == {"standardize": False, "group_by": False}


def upload(app, key, path):
    return app.file_uploader(key=key).upload(path.name, path.read_bytes()).run()


@pytest.mark.parametrize(("page", "path"), [("compare", "app.py"), ("rank", RANK)])
def test_a_saved_result_runs_again_as_it_was_when_its_files_are_uploaded(tmp_path, page, path):
    table = TABLE.assign(x0=TABLE["x0"].mask(TABLE.index < 5) * 1000, kind=["a", "b"] * 35, label=list("vwxyz") * 14)
    table.to_csv(data := tmp_path / "mine.csv", index=False, sep=";")
    np.save(embedding := tmp_path / "wide.npy", TABLE.to_numpy()[:, ::-1])
    options = {"label": 7, "ignore": ["x5"], "missing": "impute", "standardize": False, "separator": ";", "rows": 60}
    loaded, side = dr_core.load_dataset(data, **options), dr_core.Embedding(embedding, nested=True)
    asked = {"measure": "knn_error:k=3", "dims": "2,4", "metric": "cosine", "seed": 4, "confirm": False}
    if page == "compare":
        saved = dr_core.compare(loaded, "ica", side, **asked)
    else:
        saved = dr_core.rank(loaded, ["ica", side, "truncate"], **asked)
    app = upload(open_saved(to_json(saved.to_dict()), path), "data", data.rename(tmp_path / "renamed.csv"))
    upload(app, "embeddings B" if page == "compare" else "embeddings", embedding)
    assert "have changed" not in " ".join(caption.value for caption in app.caption)
    again = run(app, page)
    assert getattr(app.session_state["viewer"], page).origin == "own"
    pd.testing.assert_frame_equal(again.scores, saved.scores)


def test_a_saved_result_never_makes_the_server_read_a_path(tmp_path):
    TABLE.to_csv(data := tmp_path / "mine.csv", index=False)
    pd.DataFrame({"label": ["a", "b"] * 35}).to_csv(labels := tmp_path / "labels.csv", index=False)
    saved = dr_core.compare(dr_core.load_dataset(data, labels_from=labels), "pca", "ica", dims="2", confirm=False)
    app = upload(open_saved(to_json(saved.to_dict())), "data", data)
    assert "Upload that too" in app.main.error[0].value
    widget(app.file_uploader, "Labels from a second file").upload("labels.csv", labels.read_bytes()).run()
    assert run(app).curves.data.hash == saved.curves.data.hash


def test_an_upload_starts_from_the_measure_that_python_chooses():
    app = uploaded()
    assert widget(app.selectbox, "Quality measure").value == "trustworthiness"
    assert widget(on_rank(app).multiselect, "Quality measures").value == ["trustworthiness"]


@pytest.mark.parametrize("path", [RANK, "pages/scores.py"])
def test_rank_and_your_scores_open_what_they_save(path):
    scores = dr_core.rank("iris", ["pca", "ica", "truncate"], "q_nx", "2,3", confirm=False)
    saved = scores if path == RANK else OwnScores(scores.scores.add_prefix("my "))
    app = open_page(path)
    app.session_state["section:Open a saved result"] = True
    app.run().file_uploader(key="saved result").upload("saved.json", to_json(saved.to_dict()).encode())
    app.session_state["section:Open a saved result"] = True
    settle(app.run())
    assert any(("Iris" if path == RANK else "saved.json") in caption.value for caption in app.caption)


def test_rank_asks_whether_a_wide_embedding_is_nested():
    app = on_rank(uploaded())
    widget(app.multiselect, "Reducers").set_value(["pca", "truncate", "file"]).run()
    app.file_uploader(key="embeddings").upload("wide.npy", npy(TABLE.to_numpy())).run()
    assert "is nested" in app.error[0].value
    scores = run(widget(app.checkbox, "wide.npy is nested").check().run(), "rank").scores
    np.testing.assert_allclose(scores["file:wide.npy"], scores["truncate"])
