"""Each page is opened once, and each of its downloads is made."""

import io
import json

import pandas as pd
import pytest
import streamlit as st

from tests.pages import first_line, open_page, settle

WINE = {"v": "2", "data": "wine", "measure": "continuity", "dims": "2:6"}
PAIR = WINE | {"a": "random_projection", "b": "pca"}
STARTS = {"png": b"\x89PNG", "svg": b"<?xml", "html": b"<!doctype html>", "pdf": b"%PDF", "tex": rb"\begin{table}"}


@pytest.fixture
def downloads(monkeypatch):
    """The contents of each download by its file name. AppTest cannot press these buttons."""
    offered, button = {}, st.download_button

    def offer(label, data, file_name, *arguments, **options):
        offered[file_name] = data() if callable(data) else data
        return button(label, data, file_name, *arguments, **options)

    monkeypatch.setattr(st, "download_button", offer)
    return offered


def assert_drawn(app):
    assert not app.exception
    assert not app.error
    assert app.get("plotly_chart") or app.get("bidi_component")


@pytest.mark.parametrize(
    ("path", "query", "kinds"),
    [
        ("app.py", PAIR, "csv html json pdf png svg tex"),
        ("pages/lecture.py", {"view.act": "2"}, "csv html json pdf png svg tex"),
        ("pages/embeddings.py", PAIR, "csv csv"),
        ("pages/rank.py", WINE | {"reducers": "pca;truncate;random_projection"}, "csv html json pdf png svg tex"),
        ("pages/recommend.py", {"view.data": "wine", "view.for": "search", "view.quality": "0.5"}, "csv json"),
        ("pages/scores.py", {}, "csv json"),
    ],
    ids=["compare", "lecture", "inspect", "rank", "recommend", "scores"],
)
def test_a_page_and_its_downloads(path, query, kinds, downloads):
    app = open_page(path, **query)
    for section in app.expander:
        app.session_state[f"section:{section.label}"] = True
    assert_drawn(settle(app.run()))
    assert sorted(name.split(".")[-1] for name in downloads) == kinds.split()
    for name, given in downloads.items():
        kind, contents = name.split(".")[-1], given.encode() if isinstance(given, str) else given
        if kind == "csv":
            assert pd.read_csv(io.BytesIO(contents)).select_dtypes("number").notna().all().sum() >= 2
        elif kind == "json":
            assert "format_version" in json.loads(contents)
        else:
            assert contents.startswith(STARTS[kind])


def test_the_first_screen_and_the_first_ranking():
    assert "Isomap is better than PCA" in first_line(open_page())
    assert_drawn(app := open_page("pages/rank.py"))
    assert "Friedman χ²" not in [metric.label for metric in app.metric]


def test_every_lesson():
    app = open_page("pages/learn.py")
    for title in app.get("button_group")[0].options:
        settle(app.get("button_group")[0].set_value(title).run())
        assert app.header
        assert not app.error
