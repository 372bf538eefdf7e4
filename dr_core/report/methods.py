"""The methods paragraph for a paper: the data, every setting, the tests, the versions and the sources."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dr_core.choices import Choice, format_value, key_of
from dr_core.datasets.builtin import DATASETS
from dr_core.measures.measure import members_of
from dr_core.measures.table import MEASURES
from dr_core.options import OFFICIAL, Switch, describe_dims
from dr_core.reducers.table import REDUCERS
from dr_core.report import conditions, sentences, standings
from dr_core.report.conditions import known_choice
from dr_core.report.outline import Outline, outline_of
from dr_core.report.sentences import joined
from dr_core.request import OPTIONS
from dr_core.results.comparison import Comparison
from dr_core.results.curves import Curves, DataSummary, HeldOut
from dr_core.results.ranking import Ranking

_OPTIONS_IN_PROSE = ("holdout", "tune", "metric", "splits", "confirm")
_CONFIRMATION = "The verdict comes from a confirmation on halves of the rows."


def methods_paragraph(result: Comparison | Ranking) -> str:
    outline, runs = outline_of(result), result.runs
    design = _ranking(result) if isinstance(result, Ranking) else _comparison(result, outline)
    notes = [_as_sentence(note.text) for note in result.all_notes if note.kind != "advice"]
    versions = {name: version for curves in runs for name, version in curves.versions.items()}
    return sentences.in_a_row(*design, outline.verdict, *notes, _software(runs[0], versions))


def _comparison(result: Comparison, outline: Outline) -> Iterator[str]:
    curves, test = result.curves, result.test
    a, b = curves.reducer_names
    yield f"We compared {a} (A) and {b} (B) on {_data(curves.data)}, at {describe_dims(curves.dims)}."
    yield f"A was {_reducer(curves, 0)}. B was {_reducer(curves, 1)}."
    yield f"Each embedding was scored by {_measure(curves, 0)}."
    yield from _conditions([curves])
    if lecture := outline.lecture:
        yield (
            f"The {'two' if test.alternative == 'two-sided' else 'one'}-sided Wilcoxon signed-rank test of the paired "
            f"scores (Wilcoxon 1945; {test.method} p-value; alpha = {test.alpha:g}; H₁: {lecture.alternative}) gave a "
            f"signed rank sum of W = {lecture.statistic} over {sentences.counted(test.n, 'differing pair')}, "
            f"p = {lecture.p_value}. {sentences.SCOPE}"
        )
    if found := result.confirmation:
        yield f"{_CONFIRMATION} {conditions.procedure(found, curves)} {conditions.figures_line(found, curves)}"


def _ranking(result: Ranking) -> Iterator[str]:
    first = result.curves[0]
    data_sets = joined(f"{_data(curves.data)} at {describe_dims(curves.dims)}" for curves in result.curves)
    measures = [_measure(first, index) for index in range(len(first.request.measures))]
    yield from _ranked_reducers(result)
    yield f"The data {'was' if len(result.curves) == 1 else 'sets were'} {data_sets}."
    yield f"Each embedding was scored by {'the mean of ' if len(measures) > 1 else ''}{joined(measures)}."
    yield from _conditions(result.curves)
    if len(result.curves) > 1:
        yield (
            "The units are data sets, and a reducer's score on each is its mean over the complete dimensions. We "
            "applied Friedman's test (Friedman 1937) to all reducers, and the exact two-sided Wilcoxon signed-rank "
            f"test (Wilcoxon 1945) to each pair, with Holm's correction (Holm 1979), at alpha = {result.alpha:g}."
        )
        yield standings.friedman_line(result.test) if result.test else ""
    elif result.confirmation is not None:
        yield f"{_CONFIRMATION} {conditions.procedure(standings.longest_confirmation(result), first)}"
        yield "Every pair of reducers was tested on the same splits, with Holm's correction (Holm 1979)."


def versions_line(versions: dict[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())


def _ranked_reducers(result: Ranking) -> list[str]:
    """Each data set is tuned by itself, so the settings that were scored can differ between them."""
    listed = [joined(_reducer(curves, index) for index in range(len(curves.chosen))) for curves in result.curves]
    if len(set(listed)) == 1:
        return [f"We ranked {listed[0]}."]
    return [f"On {curves.data.name} we ranked {names}." for curves, names in zip(result.curves, listed, strict=True)]


def _conditions(runs: Sequence[Curves]) -> Iterator[str]:
    """Describe the distance, the rows that were scored, and how the settings came about."""
    if runs[0].request.metric == "cosine":
        yield "Rows were compared by cosine distance, in the data and in the embeddings."
    for curves in runs:
        if n_groups := curves.data.n_groups:
            yield (
                f"The rows of {curves.data.name} came in {sentences.counted(n_groups, 'group')}, and every split of "
                "the rows kept each group whole."
            )
        if curves.held_out:
            rows = _held_out_rows(curves, curves.held_out)
            yield f"{curves.data.name}: {rows}" if len(runs) > 1 else rows
    if lines := conditions.tuning_lines(runs):
        yield from ("Each reducer has one setting for all dimensions.", *lines, conditions.change_of_leader(runs))
    elif runs[0].held_out:
        yield "No settings were tuned."
    elif all(map(runs[0].is_fixed, range(len(runs[0].chosen)))):
        yield "The embeddings were scored as given, on the rows that they were made from."
    else:
        yield "No settings were tuned, and the scored rows were among those fitted."


def _held_out_rows(curves: Curves, held_out: HeldOut) -> str:
    if curves.request.holdout == OFFICIAL:
        origin = "the data set's official test rows"
    else:
        origin = "given separately" if held_out.hash else "drawn at random, with duplicates kept together"
    return (
        f"Every fitted step, from preprocessing on, used {held_out.n_fitted:,} training rows alone, and the scores are "
        f"those of {held_out.n_scored:,} held-out rows ({origin})."
    )


def _data(data: DataSummary) -> str:
    size = f"{data.n_rows:,} " + ("documents" if data.kind == "text" else f"rows, {data.n_features:,} features")
    if not data.source:
        return _with_details(data.name, size, "supplied from Python")
    key, options = data.source.key, data.source.options
    origin = f"read from {key}"
    if data.source.builtin:
        origin = f"source: {DATASETS[key].credit}" if key in DATASETS else f"the built-in data set {key}"
    return _with_details(data.name, size, origin, f"loaded with {_settings(options)}" if options else "")


def _reducer(curves: Curves, index: int) -> str:
    spec, label = curves.chosen[index], curves.reducer_labels[index]
    if curves.is_fixed(index):
        nested = "its first d columns were taken for each dimension d" if curves.nested[index] else ""
        return _with_details(label, "embeddings computed elsewhere", nested)
    if key_of(spec) not in REDUCERS:
        return _with_details(label, "our own transformer")
    choice = known_choice(REDUCERS, spec)
    if choice and curves.data.kind != "text":
        choice = choice.with_settings(choice.entry.table_settings)
    return _cited(choice.entry.label, choice) if choice else _with_details(label, spec)


def _measure(curves: Curves, index: int) -> str:
    spec, label = curves.request.measures[index], curves.measure_labels[index]
    if key_of(spec) not in MEASURES:
        return _with_details(label, "our own function")
    choice = known_choice(MEASURES, spec)
    if not choice:
        return _with_details(label, spec)
    members = joined(_cited(member.entry.label, member) for member in members_of(choice))
    return f"the equally weighted mean ({choice.entry.citation}) of {members}" if choice.entry.members else members


def _cited(label: str, choice: Choice[Any]) -> str:
    return _with_details(label, _settings(choice.settings), choice.entry.citation)


def _with_details(name: str, *details: str) -> str:
    return f"{name} ({'; '.join(filter(None, details))})"


def _settings(settings: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {format_value(value)}" for name, value in settings.items())


def _software(curves: Curves, versions: dict[str, str]) -> str:
    """Name the versions and the options. An unchanged option is left out if it is a switch or has its own sentence."""
    request = curves.request
    options = {
        name: "unlimited" if getattr(request, name) is None else getattr(request, name)
        for name, option in OPTIONS.items()
        if name in request.changed_options or not (isinstance(option, Switch) or name in _OPTIONS_IN_PROSE)
    }
    return f"We used {versions_line(versions)}, with {_settings(options)}."


def _as_sentence(note: str) -> str:
    """A library's warning may lack its full stop."""
    return note if note.endswith((".", "!", "?", ".)")) else f"{note}."
