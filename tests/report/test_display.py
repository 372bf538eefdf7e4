"""What a result says of itself: its repr, summary, methods paragraph and notebook view."""

import base64
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

import dr_core
from dr_core.measures.table import MEASURES
from dr_core.reducers.table import REDUCERS
from dr_core.report.tables import tabulated
from dr_core.report.verdict import SWAMPED
from dr_core.results.comparison import Comparison
from dr_core.results.ranking import Ranking
from tests.made_up_results import build_curves, with_fixed, with_names, with_notes


def falling_curves(n_reducers, **options):
    """Each reducer is clearly worse than the one before it, on all rows and on the halves."""
    rng = np.random.default_rng(0)
    levels = 0.8 - 0.2 * np.arange(n_reducers)
    values = levels[:, None] + rng.normal(0, 0.01, (n_reducers, 9))
    return build_curves(values, levels[:, None, None] + rng.normal(0, 0.01, (n_reducers, 10, 9)), **options)


def asking_for(**changes):
    curves = falling_curves(2)
    return Comparison(replace(curves, request=replace(curves.request, **changes)))


def test_a_win_for_a_prints_as_a_win_and_the_lectures_test_keeps_its_direction():
    result = Comparison(falling_curves(2))
    assert str(result).startswith("<Comparison: PCA is better than Isomap in Trustworthiness: by 0.2")
    assert result.summary().splitlines()[3:6] == [
        "The lecture's test on these curves. H₀: Isomap is no better than PCA. H₁: Isomap is better than PCA.",
        "W = −45, p = 1. Do not reject H₀ at alpha = 0.05.",
        "The test differs from the verdict because it asks only about a lead of Isomap, so it cannot show one of PCA.",
    ]


def test_a_ranking_prints_whom_its_leader_beats():
    printed = repr(Ranking((falling_curves(3),)))
    assert printed.startswith("<Ranking: PCA is better than Isomap and Random projection in Trustworthiness: ")


def test_a_ranking_still_has_a_verdict_when_one_reducer_failed():
    curves = falling_curves(3)
    curves.values[0, 2] = curves.halves[0, 2] = np.nan
    verdict = Ranking((curves,)).summary().splitlines()[0]
    assert verdict.startswith("PCA is better than Isomap in Trustworthiness")
    assert verdict.endswith("Missing scores kept Random projection out of this.")


def test_settings_stand_under_the_verdict_unless_they_tell_the_sides_apart():
    labels = ("Isomap", "Isomap (n_neighbors=60)")
    for a, settings_in_verdict in [("pca", 0), ("isomap", 1)]:
        curves = replace(asking_for(reducers=(a, "isomap:n_neighbors=60")).curves, reducer_labels=labels)
        verdict, compared = Comparison(curves).summary().splitlines()[:2]
        assert (verdict.count("n_neighbors=60"), compared.count("n_neighbors=60")) == (
            settings_in_verdict,
            1 - settings_in_verdict,
        )


def test_an_entry_of_obsm_heads_its_column_as_it_is_typed():
    result = Comparison(with_fixed(build_curves([[0.5, 0.6], [0.7, 0.8]]), [1]))
    assert " obsm:X_pca " in result.summary()
    assert "file:obsm" not in result.summary()
    assert result.to_dict()["request"]["reducers"] == list(result.scores) == ["pca", "file:obsm:X_pca"]


def test_advice_is_a_note_but_no_part_of_the_methods():
    result = Comparison(with_notes(falling_curves(2), advice="Try this.", data="The value was logged."))
    assert "- Try this.\n- The value was logged." in result.summary()
    assert "Try this" not in result.methods()
    assert "The value was logged." in result.methods()
    assert SWAMPED not in result.summary()


def test_the_methods_give_the_sequential_rule_and_where_it_stopped():
    text = asking_for(splits=None).methods()
    assert "split 2 times" in text
    assert "after 2, 5, 10 and 20 splits, at levels of 0.005, 0.01, 0.005 and 0.04" in text
    assert "99.5% interval" in text


@pytest.mark.parametrize("table", [REDUCERS, MEASURES], ids=["reducers", "measures"])
def test_the_methods_give_every_default_and_citation(table):
    for key, entry in table.items():
        text = (asking_for(reducers=("pca", key)) if table is REDUCERS else asking_for(measures=(key,))).methods()
        assert entry.citation in text
        for parameter in entry.parameters:
            if parameter.name != "of":
                value = getattr(entry, "table_settings", {}).get(parameter.name, parameter.default)
                assert f"{parameter.name} = {value}".lower() in text.lower()


def test_the_methods_name_the_members_of_a_mean_and_the_data():
    text = asking_for(measures=("mean:of=trustworthiness+spearman_rho,k=7",), seed=4).methods()
    for expected in ("Trustworthiness (k = 7; Venna", MEASURES["spearman_rho"].label, "Forina", "seed = 4", "halves"):
        assert expected in text


def test_settings_from_another_version_are_quoted_as_saved():
    assert "isomap:novel=3" in asking_for(reducers=("pca", "isomap:novel=3")).methods()


def test_the_methods_of_a_loaded_result_with_own_objects(wine, tmp_path):
    def spread(X, Y):
        return min(Y.var() / X.var() / 10, 1.0)

    result = dr_core.compare(wine, PCA(whiten=True), {2: wine.X[:, :2]}, spread, [2], confirm=False)
    result.save(tmp_path / "result.json")
    text = dr_core.load_result(tmp_path / "result.json").methods()
    assert text == result.methods()
    for expected in ("PCA(whiten=True) (our own transformer)", "computed elsewhere", "spread (our own", "tandardi"):
        assert expected in text


def test_a_win_over_itself_is_a_false_alarm():
    comparison = Comparison(falling_curves(2, reducers=["pca", "pca"]))
    ranking = Ranking((falling_curves(3, reducers=["pca", "pca", "lle"]),))
    assert "A false alarm: PCA (1) leads" in comparison.methods()
    assert "PCA (1) is better" not in comparison.methods()
    assert "The lead of PCA (1) over PCA (2) is a false alarm" in ranking.methods()


@pytest.mark.parametrize("n_reducers", [2, 3])
def test_a_notebook_gets_an_image_and_escaped_text(n_reducers):
    name = "<script>alert(1)</script>"
    curves = falling_curves(n_reducers, name=name)
    curves = with_notes(with_names(curves, (name, *curves.reducer_labels[1:])), data=name)
    markup = (Comparison(curves) if n_reducers == 2 else Ranking((curves,)))._repr_html_()
    assert "<script" not in markup
    assert "&lt;script&gt;" in markup
    assert "<table" in markup
    assert base64.b64decode(re.search(r'src="data:image/png;base64,([^"]+)"', markup)[1]).startswith(b"\x89PNG")


@pytest.mark.parametrize("where", ["nowhere", "array", "file", "standardised file", "embedding"])
def test_a_swamping_value_is_flagged_before_the_verdict(where, wine, tmp_path):
    spoilt = wine.X.copy()
    spoilt[5, 1] = 1e20
    data, b = spoilt if where == "array" else wine, {2: spoilt[:, :2]} if where == "embedding" else "truncated_svd"
    if "file" in where:
        pd.DataFrame(spoilt).add_prefix("m").to_csv(tmp_path / "data.csv", index=False)
        data = dr_core.load_dataset(tmp_path / "data.csv", standardize=where != "file")
    dr_core.compare(data, "pca", b, dims=[2], confirm=False).save(tmp_path / "result.json")
    result = dr_core.load_result(tmp_path / "result.json")
    is_swamped = where != "nowhere"
    assert any("swamps" in note for note in result.notes) == is_swamped
    assert result.summary().startswith(SWAMPED) == (SWAMPED in repr(result)) == is_swamped


def test_a_ranking_is_flagged_if_any_data_set_is_swamped():
    curves = build_curves(falling_curves(3).values[0])
    assert Ranking((curves, with_notes(curves, extreme_value="Here."))).summary().startswith(SWAMPED)


def test_a_text_table_aligns_words_left_and_numbers_right():
    table = pd.DataFrame({"Score": [0.5, np.nan]}, pd.Index(["PCA", "Random projection"], name="Method"))
    assert tabulated(table).splitlines() == [
        "Method               Score",
        "PCA                 0.5000",
        "Random projection  missing",
    ]
