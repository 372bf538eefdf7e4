from dataclasses import replace
from functools import partial
from urllib.parse import parse_qsl

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dr_core import DrCoreError
from dr_core.datasets.dataset import Source
from dr_core.examples.recordings import recorded
from dr_core.options import WholeNumber
from dr_core.request import OPTIONS
from dr_core.results.links import Settings, link_to, read_link, write_link

read_ranking_link = partial(read_link, is_ranking=True)
LINK = "v=2&data=20newsgroups&rows=300&groups=sci.med;sci.space&strip=true&a=lsa&b=doc2vec:window=3,epochs=9"
LINK += "&measure=knn_error:k=3&dims=2,5,9&seed=7&score_rows=0&baselines=true"
LINK += "&alternative=two-sided&alpha=0.01&margin=0.02"
QUERY = dict(parse_qsl(LINK))
RANK_LINK = "v=2&data=wine;iris&reducers=pca;lle:n_neighbors=5;ica&measure=mean:of=q_nx%2Bmrre"
RANK_LINK += "&dims=1:3&alpha=0.1&margin=0.03&seed=4&rows=99"
RANK_QUERY = dict(parse_qsl(RANK_LINK))
FORMATS = [(QUERY, read_link), (RANK_QUERY, read_ranking_link)]


def test_a_link_carries_a_whole_comparison():
    settings = Settings(
        sources=(Source("20newsgroups", {"rows": 300, "groups": ["sci.med", "sci.space"], "strip": True}),),
        reducers=("lsa", "doc2vec:window=3,epochs=9"),
        measures=("knn_error:k=3",),
        dims=(2, 5, 9),
        options={"seed": 7, "score_rows": None, "baselines": True},
        alternative="two-sided",
        alpha=0.01,
        margin=0.02,
    )
    assert (read_link(QUERY), write_link(settings)) == (settings, QUERY)
    assert write_link(replace(settings, sources=(Source("wine", builtin=False),))) == {}


def test_a_link_carries_a_whole_ranking():
    wine, iris = Source("wine", {"rows": 99}), Source("iris", {"rows": 99})
    settings = Settings(
        sources=(wine, iris),
        reducers=("pca", "lle:n_neighbors=5", "ica"),
        measures=("mean:of=q_nx+mrre",),
        dims=(1, 2, 3),
        is_ranking=True,
        options={"seed": 4},
        alpha=0.1,
        margin=0.03,
    )
    assert (read_ranking_link(RANK_QUERY), write_link(settings)) == (settings, RANK_QUERY)
    for other in (Source("mine.csv", builtin=False), Source("iris"), Source("iris", {"rows": 99, "standardize": True})):
        assert write_link(replace(settings, sources=(wine, other))) == {}


_OLD_PAIR = "v=1&data=wine&a=random_projection&b=pca&measure=trustworthiness&dims=2:4&seed=3&score_rows=2000"
_OLD_PAIR += "&baselines=false&robustness=false&alternative=greater&alpha=0.1"
_OLD_RANKING = "v=1&data=wine&reducers=pca;random_projection;truncate&measure=trustworthiness&dims=2:4&alpha=0.1&seed=3"


@pytest.mark.parametrize(
    ("link", "read", "splits", "margin"),
    [
        (f"{_OLD_PAIR}&splits=10&margin=0.02", read_link, 10, 0.02),
        (f"{_OLD_PAIR}&margin=0.0", read_link, 5, 0),
        (_OLD_PAIR, read_link, 5, 0),
        (_OLD_RANKING, read_ranking_link, 5, 0),
    ],
)
def test_a_version_1_link_means_the_defaults_of_its_day(link, read, splits, margin):
    settings = read(dict(parse_qsl(link)))
    assert (settings.options, settings.margin) == ({"seed": 3, "splits": splits}, margin)
    assert (settings.sources, settings.dims, settings.alpha) == ((Source("wine"),), (2, 3, 4), 0.1)
    assert (write_link(settings)["v"], read(write_link(settings))) == ("2", settings)


@pytest.mark.parametrize(("query", "read"), FORMATS)
def test_a_new_option_is_in_a_link_only_when_it_is_changed(monkeypatch, query, read):
    monkeypatch.setitem(OPTIONS, "repeats", WholeNumber(name="repeats", default=1, low=1, label="Repeats", help=""))
    assert write_link(read(query | {"repeats": "1"})) == query
    assert write_link(read(query | {"repeats": "3"})) == query | {"repeats": "3"}


@pytest.mark.parametrize(("query", "read"), FORMATS)
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"v": "3"}, "version 3"),
        ({"data": "data.csv"}, "Unknown data set"),
        ({"alpah": "1"}, "alpha"),
        ({"alpha": "nan"}, "alpha"),
        ({"dims": "2,1" + "0" * 30}, "above 1,000,000"),
        ({"seed": str(2**53)}, "seed of the link must be at most"),
        ({"confirm": "true"}, "Unknown link setting"),
        ({"holdout": "file:new.csv"}, "cannot carry new rows"),
        ({"holdout": " given"}, "cannot carry new rows"),
        ({"holdout": "new.csv"}, "must be a share"),
        ({"holdout": "1"}, "must be a share"),
        ({"tune": "101"}, "at most 100"),
        ({"metric": "manhattan"}, "Unknown metric"),
    ],
)
def test_bad_links(query, read, changes, message):
    with pytest.raises(DrCoreError, match=message):
        read(query | changes)


@pytest.mark.parametrize(("query", "read"), FORMATS)
@given(data=st.data(), value=st.text(max_size=12) | st.text("0123456789:,-.e", max_size=8))
def test_any_link_is_read_or_refused(query, read, data, value):
    try:
        settings = read(query | {data.draw(st.sampled_from(sorted(query))): value})
    except DrCoreError:
        return
    assert read(write_link(settings)) == settings


@pytest.mark.parametrize(("query", "read"), FORMATS)
@pytest.mark.parametrize(("written", "holdout"), [("0.3", 0.3), ("official", "official")])
def test_a_link_carries_a_fair_comparison_and_never_names_a_file(query, read, written, holdout):
    query = query | {"holdout": written, "tune": "4", "metric": "cosine", "splits": "10"}
    query |= {"b": "doc2vec:epochs=3|20"} if "b" in query else {"reducers": "pca;lle:n_neighbors=5|9;ica"}
    settings = read(query)
    assert {"holdout": holdout, "tune": 4, "metric": "cosine", "splits": 10}.items() <= settings.options.items()
    assert write_link(settings) == query
    for new_rows in ("file:new.csv", "given"):
        assert write_link(replace(settings, options={"holdout": new_rows})) == {}


def test_a_link_is_withheld_if_it_would_give_another_test():
    assert link_to(recorded("clear_win"))
    assert not link_to(recorded("clear_win").retest(method="normal"))
