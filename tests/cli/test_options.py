"""The Python keywords and the flags follow from the one table of options."""

import inspect

import pytest

import dr_core
from dr_core.cli import main
from dr_core.cli.arguments import build_parser
from dr_core.request import OPTIONS
from tests.made_up_results import another_value

_NOT_OPTIONS = {"alternative", "alpha", "method", "margin", "jobs", "scheduler", "cache", "progress", "cancel"}
_LINES = {"compare": ["compare", "wine", "pca", "ica"], "rank": ["rank", "wine", "pca", "ica", "isomap"]}


class Planned(Exception):
    pass


def options_of(command):
    return {name: option for name, option in OPTIONS.items() if command == "compare" or option.in_rankings}


@pytest.mark.parametrize("command", _LINES)
def test_keywords_and_defaults_match_the_table(command):
    parameters = inspect.signature(getattr(dr_core, command)).parameters
    keywords = {name: found.default for name, found in parameters.items() if found.kind is found.KEYWORD_ONLY}
    declared = {name: None if option.follows_data else option.default for name, option in options_of(command).items()}
    assert {name: default for name, default in keywords.items() if name not in _NOT_OPTIONS} == declared
    flags = vars(build_parser().parse_args(_LINES[command]))
    assert flags.keys() & OPTIONS.keys() == declared.keys()
    assert all(flags[name] == keywords[name] for name in keywords.keys() - {"progress", "cancel"})


@pytest.mark.parametrize("function", [dr_core.compare, dr_core.rank, dr_core.score, dr_core.load_result])
def test_the_docstring_covers_every_parameter(function):
    section = inspect.getdoc(function).partition("Parameters\n")[2].partition("Returns\n")[0]
    headings = [line.partition(" : ")[0] for line in section.splitlines() if not line.startswith(" ")]
    documented = {name.strip("* ") for heading in headings for name in heading.split(",")}
    assert documented >= inspect.signature(function).parameters.keys()


@pytest.mark.parametrize(("command", "name"), [(command, name) for command in _LINES for name in options_of(command)])
def test_each_flag_reaches_the_request(monkeypatch, command, name):
    def stop(data, request, *others, **named):
        raise Planned(request)

    monkeypatch.setattr("dr_core.engine.planning.make_plan", stop)
    option = OPTIONS[name]
    value = another_value(option)
    words = {True: [option.flag], False: [f"--no-{name}"]}[value] if isinstance(value, bool) else None
    with pytest.raises(Planned) as planned:
        main([*_LINES[command], *(words or [option.flag, option.format(value)])])
    assert planned.value.args[0].changed_options == {name: value}


def test_zero_rows_to_score_means_all():
    assert build_parser().parse_args([*_LINES["compare"], "--score-rows", "0"]).score_rows is None
