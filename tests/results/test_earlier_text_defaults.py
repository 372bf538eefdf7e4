"""A result or link of version 1 means the lecture's settings where it names none."""

import json
from urllib.parse import parse_qsl

import dr_core
from dr_core.engine.planning import make_plan
from dr_core.results.links import read_link
from tests.support import ROOT, case

SAMPLE = ROOT / "tests" / "data" / "saved" / "tuned_text_v1.json"
LSA = "lsa:weighting=counts,stop_words=none"
DOC2VEC = "doc2vec:algorithm=dm,window=5,min_count=5,epochs=3,tokens=spaces"


def test_links_get_the_settings_of_their_day():
    pair = "data=scipy_docs&a=lsa&b=doc2vec&measure=q_nx&dims=2"
    assert read_link(dict(parse_qsl(f"v=1&{pair}"))).reducers == (LSA, DOC2VEC)
    assert read_link(dict(parse_qsl(f"v=2&{pair}"))).reducers == ("lsa", "doc2vec")
    query = {"v": "1", "data": "scipy_docs", "reducers": "pca;lsa:weighting=tfidf|counts;word2vec:epochs=9"}
    assert read_link(query | {"measure": "q_nx"}, is_ranking=True).reducers == (
        "pca",
        "lsa:weighting=tfidf|counts,stop_words=none",
        "word2vec:algorithm=cbow,window=5,min_count=5,epochs=9,tokens=spaces",
    )


def test_a_tuned_result_gets_the_settings_of_its_day():
    result = dr_core.load_result(SAMPLE)
    curves = result.curves
    assert curves.request.reducers == (LSA, DOC2VEC)
    assert list(curves.table()) == ["lsa", "doc2vec"]
    assert [trial.settings for trial in curves.tuning.trials] == [
        LSA,
        "lsa:weighting=log_tfidf,stop_words=none",
        DOC2VEC,
        "doc2vec:algorithm=dbow,window=5,min_count=5,epochs=20,tokens=words",
    ]
    assert result.trials["chosen"].sum() == 2
    assert "stop_words = none" in result.methods()


def test_its_chosen_settings_are_fitted_with_the_seeds_of_their_day():
    curves = dr_core.load_result(SAMPLE).curves
    plan = make_plan(case("short_texts"), curves.request).with_chosen(curves.chosen)
    assert [reducer.identity for reducer in plan.reducers] == json.loads(SAMPLE.read_text())["tuning"]["chosen"]
