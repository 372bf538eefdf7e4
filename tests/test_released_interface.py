"""Programs written against the first release keep working.

``data/released_interface.json`` records that release's interface, and never changes. Names may be added to it in the
code, and none may be removed or given another default, apart from the changes below, which CHANGELOG.md explains.
"""

import argparse
import inspect
import json

import pytest

import dr_core
from dr_core.cli import main
from dr_core.cli.arguments import build_parser
from dr_core.datasets.builtin import DATASETS
from dr_core.measures.table import MEASURES
from dr_core.reducers.table import REDUCERS
from tests.support import CASES, ROOT

RELEASED = json.loads((ROOT / "tests" / "data" / "released_interface.json").read_text())
NEW_DEFAULTS = {
    "compare": {"confirm": "True", "margin": "0.001"},
    "rank": {"confirm": "True"},
    "Ranking.retest": {"alpha": "None"},  # it was required
}
NEW_FLAG_FACTS = {
    "--confirm": {"action": "BooleanOptionalAction", "default": True, "const": None},
    "--margin": {"default": 0.001},
}
NEW_SETTINGS = {
    "lsa": {"weighting": "log_tfidf"},
    "doc2vec": {"algorithm": "dbow", "min_count": 0, "epochs": 0},
    "word2vec": {"window": 30, "epochs": 0},
}
REMOVED_MEMBERS = {"Confirmation": ["alternative"]}
REMOVED_JSON_KEYS = {".confirmation.alternative"}


def parameters_of(function):
    parameters = inspect.signature(function).parameters.values()
    return [
        [found.name, found.kind.name, None if found.default is found.empty else repr(found.default)]
        for found in parameters
    ]


def flags_of(parser):
    """Keyed by each spelling of a flag, or by a positional argument's place."""
    flags, place = {}, 0
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            continue
        facts = {name: getattr(action, name) for name in ("metavar", "nargs", "default", "const", "required")}
        facts |= {"choices": action.choices and list(action.choices), "action": type(action).__name__}
        if not action.option_strings:
            place += 1
        flags |= dict.fromkeys(action.option_strings or [str(place)], facts)
    return flags


def parsers_in(parser):
    commands = next(action for action in parser._actions if isinstance(action, argparse._SubParsersAction))
    return {"dr-core": parser, **commands.choices}


def key_paths(value, path=""):
    """Each key of a JSON value, with the keys that lead to it."""
    if isinstance(value, list):
        return {found for item in value for found in key_paths(item, f"{path}[]")}
    if isinstance(value, dict):
        return {path}.union(*(key_paths(item, f"{path}.{key}") for key, item in value.items()))
    return {path}


def test_names():
    assert set(RELEASED["names"]) <= set(dr_core.__all__)
    assert all(hasattr(dr_core, name) for name in dr_core.__all__)
    assert issubclass(dr_core.Cancelled, dr_core.DrCoreError)
    assert issubclass(dr_core.DrCoreError, ValueError)


@pytest.mark.parametrize("name", RELEASED["signatures"])
def test_signatures(name):
    owner, _, member = name.partition(".")
    function = getattr(getattr(dr_core, owner), member) if member else getattr(dr_core, owner)
    changed, current = NEW_DEFAULTS.get(name, {}), parameters_of(function)
    released = [[key, kind, changed.get(key, default)] for key, kind, default in RELEASED["signatures"][name]]
    positional = [parameter for parameter in released if parameter[1] == "POSITIONAL_OR_KEYWORD"]
    assert current[: len(positional)] == positional
    assert [parameter for parameter in released if parameter not in current] == []
    assert all(parameter[2] is not None for parameter in current if parameter not in released)


def test_members(wine):
    seen = []
    comparison = dr_core.compare("iris", "pca", "random_projection", dims=[2], confirm=True, progress=seen.append)
    ranking = dr_core.rank("iris", ["pca", "pca", "random_projection"], dims=[2], confirm=True)
    with pytest.raises(dr_core.Cancelled) as cancelled:
        dr_core.compare(wine, "pca", "pca", cancel=lambda: True)
    results = [comparison, comparison.test, comparison.confirmation, ranking, ranking.test]
    instances = {
        type(found).__name__: found
        for found in [*results, seen[-1], cancelled.value, wine, dr_core.score(wine, wine.X)]
    }
    for name, members in RELEASED["members"].items():
        assert type(instances[name]) is getattr(dr_core, name)
        assert [member for member in members if not hasattr(instances[name], member)] == REMOVED_MEMBERS.get(name, [])
    assert {"ahead", "behind", "estimate", "p_value", "p_holm", "confirmed"} <= set(ranking.confirmation)


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_flags(command):
    released, current = RELEASED["flags"][command], flags_of(parsers_in(build_parser())[command])
    for flag, facts in released.items():
        assert set(facts["choices"] or ()) <= set(current[flag]["choices"] or ()), flag
        assert current[flag] | {"choices": facts["choices"]} == facts | NEW_FLAG_FACTS.get(flag, {}), flag
    assert not any(current[flag]["required"] for flag in current.keys() - released.keys())


@pytest.mark.parametrize("line", RELEASED["json_keys"])
def test_json_keys(capsys, monkeypatch, line):
    monkeypatch.chdir(CASES)
    assert main([*line.split(), "--json"]) == 0
    assert set(RELEASED["json_keys"][line]) - key_paths(json.loads(capsys.readouterr().out)) <= REMOVED_JSON_KEYS


def test_keys_and_their_parameters_defaults():
    assert set(RELEASED["datasets"]) <= DATASETS.keys()
    for kind, table in {"reducers": REDUCERS, "measures": MEASURES}.items():
        for key, defaults in RELEASED[kind].items():
            current = {parameter.name: parameter.default for parameter in table[key].parameters}
            assert (defaults | NEW_SETTINGS.get(key, {})).items() <= current.items(), key


def test_page_paths():
    """Streamlit serves each file in ``pages/`` under the file's name."""
    assert set(RELEASED["pages"]) <= {path.stem for path in (ROOT / "pages").glob("*.py")}
