"""The guide's worked examples, run as they are printed, on small made-up files."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import NearestNeighbors

import dr_core
from dr_core.cli import main
from tests.support import ROOT


@pytest.fixture
def run_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(heading):
        section = (ROOT / "docs" / "guide.md").read_text(encoding="utf-8").split(f"### {heading}\n")[1].split("\n##")[0]
        comparison, *others = (shlex.split(line) for line in re.findall(r"^dr-core (.*)", section, re.MULTILINE))
        for words in ([*comparison, "--no-confirm", "--jobs", "1", "--save", "result.json"], *others):
            assert main(words) == 0
        return dr_core.load_result("result.json"), capsys.readouterr().out

    return run


def test_choosing_a_text_representation(run_example):
    rng, topics = np.random.default_rng(0), np.arange(80) % 2
    reviews = [" ".join(f"word{number}" for number in rng.integers(40, size=15) + 30 * topic) for topic in topics]
    pd.DataFrame({"review": reviews, "topic": np.array(["food", "film"])[topics]}).to_csv("reviews.csv", index=False)
    result, _ = run_example("Choosing a text representation")
    assert result.curves.held_out.n_scored == 20
    assert (result.scores[["lsa", "doc2vec"]] > 0.9).all(axis=None)


def test_shrinking_vectors_for_search(run_example):
    vectors, queries = np.split((np.random.default_rng(0).normal(size=(340, 64)) + 0.5) * 0.93 ** np.arange(64), [300])
    np.save("vectors.npy", vectors)
    np.save("queries.npy", queries)
    result, printed = run_example("Shrinking vectors for search")
    assert "Truncated SVD first reaches it at d = 24" in printed

    def neighbours(base, asked):
        return NearestNeighbors(n_neighbors=10, metric="cosine").fit(base).kneighbors(asked, return_distance=False)

    true, found = neighbours(vectors, queries), neighbours(np.load("small_vectors.npy"), np.load("small_queries.npy"))
    recall = np.mean([np.isin(*row).mean() for row in zip(true, found, strict=True)])
    assert result.scores.loc[32, "truncated_svd"] == pytest.approx(recall)
