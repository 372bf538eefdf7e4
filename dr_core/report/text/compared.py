"""The line under the verdict, which says what was compared."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from dr_core.choices import Choice, choose
from dr_core.dims import describe_dims
from dr_core.errors import DrCoreError, quoted_list
from dr_core.notes import Note
from dr_core.options import OFFICIAL
from dr_core.report.text.sentences import counted, joined

if TYPE_CHECKING:  # these load the reducers, which a test of a user's own scores does without
    from dr_core.results.curves import Curves
    from dr_core.results.own_scores import OwnScores

_SEPARATOR = " · "


def line(runs: Sequence[Curves]) -> str:
    """There is one run for each data set. A phrase that does not apply is empty."""
    first = runs[0]
    phrases = [
        *(", ".join(filter(None, _about_data(curves))) for curves in runs),
        joined(first.measure_labels) if len(first.chosen) > 2 and len(runs) + len(first.measure_labels) > 2 else "",
        describe_dims(first.dims) if all(curves.dims == first.dims for curves in runs) else "",
        _settings(runs),
        f"scored on {scored_rows(runs)}",
        "the new rows are on another scale" if any(map(_is_about_scale, first.notes)) else "",
        "cosine distance" if first.request.metric == "cosine" else "",
    ]
    return _SEPARATOR.join(filter(None, phrases))


def own_scores_line(result: OwnScores) -> str:
    phrases = [
        counted(len(result.names), "method"),
        counted(len(result.scores), result.unit),
        f"{'higher' if result.higher_is_better else 'lower'} is better",
        *result.scores.attrs.get("guesses", ()),
    ]
    return _SEPARATOR.join(phrases)


def _about_data(curves: Curves) -> list[str]:
    data = curves.data
    group_column = f" of {data.group_by}" if data.group_by else ""
    # New rows may come without groups, and then nobody knows whether they share some with the data.
    kept_whole = "" if curves.held_out and curves.held_out.hash else " kept whole"
    return [
        data.name,
        counted(data.n_rows, "document" if data.kind == "text" else "row"),
        "" if data.kind == "text" else counted(data.n_features, "feature"),
        "counts normalised" if data.is_normalized else "",
        "standardised" if data.is_standardized else "",
        "values that look like raw counts (not normalised)" if data.looks_like_counts else "",
        f"distances decided by {joined(data.dominant_columns)} (not standardised)" if data.dominant_columns else "",
        _labels(curves),
        f"{counted(data.n_groups, 'group')}{group_column}{kept_whole}" if data.n_groups else "",
        *_guesses(curves),
    ]


def _guesses(curves: Curves) -> list[str]:
    """The roles that the reader gave to columns, so that a wrong guess is seen at once."""
    words = {"label": "label", "text": "text", "id": "ID", "left_out": "left out"}
    if _labels(curves):
        del words["label"]  # it is named already
    guesses = curves.data.guesses
    return [f"{word} {quoted_list(guesses[role], 3)}" for role, word in words.items() if guesses.get(role)]


def _is_about_scale(note: Note) -> bool:
    return (note.kind, note.option) == ("warning", "holdout")


def _labels(curves: Curves) -> str:
    data = curves.data
    if not data.n_classes or not any(map(_reads_labels, curves.request.measures)):
        return ""
    return f"{data.n_classes:,} classes of {data.label}" if data.label else f"{data.n_classes:,} classes"


def _reads_labels(measure: str) -> bool:
    from dr_core.measures.measure import LabelUse, members_of
    from dr_core.measures.table import MEASURES

    choice = known_choice(MEASURES, measure)
    return not choice or any(member.entry.labels is not LabelUse.NONE for member in members_of(choice))


def _settings(runs: Sequence[Curves]) -> str:
    """The verdict names the reducers without their settings, so those are given here."""
    first = runs[0]
    sides = range(len(first.chosen))
    if all(map(first.is_fixed, sides)):
        return "embeddings made elsewhere"
    tuned = sorted({trial.reducer_index for curves in runs if curves.tuning for trial in curves.tuning.trials})
    if len(tuned) == len(sides):
        kind = "tuned settings"
    elif tuned:
        kind = f"settings tuned for {joined(first.named_as_given.reducer_names[side] for side in tuned)} only"
    else:
        kind = "default settings" if all(_has_defaults(first, side) for side in sides) else "settings as given"
    changed = [label for label in first.reducer_labels if label not in first.reducer_names]
    is_same_everywhere = all(curves.chosen == first.chosen for curves in runs)
    return f"{kind}: {joined(changed)}" if changed and is_same_everywhere else kind


def _has_defaults(curves: Curves, side: int) -> bool:
    """A value that was filled in to suit the data is a default. The defaults of an earlier release are not."""
    from dr_core.reducers.table import REDUCERS

    typed = known_choice(REDUCERS, (curves.typed_reducers or curves.chosen)[side])
    used = known_choice(REDUCERS, curves.chosen[side])
    if typed is None or used is None or typed.changed:
        return False
    return all(typed.settings[name] == 0 for name in used.changed)


def known_choice(table: Mapping[str, Any], spec: str) -> Choice[Any] | None:
    """None for a user's own object, and for settings that another version saved and this one does not know."""
    try:
        return choose(table, "entry", spec)
    except DrCoreError:
        return None


def scored_rows(runs: Sequence[Curves]) -> str:
    first = runs[0]
    rows = "documents" if all(curves.data.kind == "text" for curves in runs) else "rows"
    if not first.held_out:
        return f"the fitted {rows}"
    count = f"{first.held_out.n_scored:,} " if len(runs) == 1 else ""
    return f"the {count}official test posts" if first.request.holdout == OFFICIAL else f"{count}held-out {rows}"
