import numpy as np
import pytest

import dr_core
from dr_core.datasets.dataset import Source
from dr_core.examples.recordings import FOLDER, RECORDINGS, recorded
from dr_core.reducers.table import REDUCERS
from tests.support import compare_curves as compare


@pytest.mark.parametrize("name", [name for name in RECORDINGS if not name.startswith("lecture")])
def test_cheap_cells_of_the_recorded_runs(name):
    recording, result = RECORDINGS[name], dr_core.load_result(FOLDER / f"{name}.json")
    curves = result.curves[0] if name == "ranking" else result.curves
    assert (curves.request, curves.data.source) == (recording.request, Source(recording.data))
    asked = curves.request
    again = compare(recording.data, *asked.reducers[:2], asked.measures[0], asked.dims[:1], seed=asked.seed)
    # Another processor or a narrower approximate solver moves a few predictions.
    np.testing.assert_allclose(again.scores.iloc[0], curves.values[0, :2, 0], atol=0.003)


def test_the_lsa_of_the_recorded_lecture(newsgroups):
    curves = recorded("lecture").curves
    assert (curves.request, curves.data.source) == (RECORDINGS["lecture"].request, Source("20newsgroups"))
    # Random projection only fills the second place.
    again = compare(newsgroups, curves.request.reducers[0], "random_projection", "logistic_train", curves.dims[:1])
    assert again.scores.iloc[0, 0] == pytest.approx(curves.values[0, 0, 0], abs=0.01)


def test_doc2vec_has_not_changed_since_the_lecture_was_recorded():
    """One of its cells takes too long to repeat here, and tests/reducers/test_text.py checks it against gensim."""
    assert REDUCERS["doc2vec"].revision == 3, "Run `make record`, and then update this number."


def test_the_tuned_lecture_is_recorded_with_both_sides_near_their_best():
    result = recorded("lecture_tuned")
    assert result.curves.request == RECORDINGS["lecture_tuned"].request
    lsa, doc2vec = result.scores.loc[100]
    assert lsa >= 0.75
    assert doc2vec >= 0.73


def test_cheap_cells_of_the_tuned_lecture(newsgroups):
    curves = recorded("lecture_tuned").curves
    again = compare(
        newsgroups, curves.chosen[0], curves.request.reducers[0], "logistic_cv", curves.dims[:1], holdout="official"
    )
    np.testing.assert_allclose(again.scores.iloc[0], [curves.values[0, 0, 0], curves.tuning.untuned[0, 0]], atol=0.015)
