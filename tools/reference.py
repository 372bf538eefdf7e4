"""docs/reference.md, generated from the tables. ``make reference`` writes it."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from dr_core.choices import Choice, Parameter, format_value
from dr_core.datasets.builtin import DATASETS
from dr_core.measures.measure import Measure
from dr_core.measures.table import MEASURES
from dr_core.reducers.reducer import Reducer, Shape
from dr_core.reducers.table import REDUCERS

_INTRODUCTION = """# Data sets, reducers and measures

`make reference` generates this page from the tables in the code. Parameters follow the key, as in
`isomap:n_neighbors=15` or `mean:of=trustworthiness+spearman_rho,k=5`. The values shown are the defaults.
A 0 for `epochs` or `min_count` means a value that suits the corpus and the algorithm."""
_ABOUT_REDUCERS = """A *nested* reducer is fitted once, at the largest dimension; an *approximate* one's columns
depend a little on that dimension. Every reducer can place rows that it was not fitted on, unless it is marked *no new
rows*. On text, a reducer of tables reads L2-normalised TF-IDF vectors. A dimension or a size beyond a reducer's limit
is refused before any work, with the limit and its reason.

*Tuned* lists the settings that `tune` varies, the first to be varied first. Their values depend on the given settings
and on the size of the data, never on its values."""
_ABOUT_MEASURES = """Every score lies in [0, 1], with 1 best; `dr_core.score(...).raw` is the value as published. *Our
reading* marks a formula that is adapted, or that could not be checked against its paper. [Method](method.md#measures)
has the rules that all measures share. *Cosine* says whether a measure can use `metric="cosine"`; a dash marks one that
compares no rows. *By row* says whether it is a mean over rows, and so gives [each row a
score](python.md#scores-by-row). A mean of measures does if all its members do, on the same rows."""
# Large enough for every search space to be complete.
_CORPUS = Shape(2000, 20_000, 200_000, 400_000, n_classes=2, is_text=True, is_sparse=True, has_negatives=False)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows))


def _parameters(parameters: Iterable[Parameter]) -> str:
    def describe(parameter: Parameter) -> str:
        others = [option for option in parameter.options if option != parameter.default]
        default = f"`{parameter.name}={format_value(parameter.default)}`"
        return f"{default} (or {', '.join(others)})" if others else default

    return ", ".join(map(describe, parameters))


def _tuned_settings(entry: Reducer) -> str:
    default = Choice(entry)
    candidates = map(default.with_settings, entry.search_space(_CORPUS, default.settings))
    return ", ".join(dict.fromkeys(f"`{name}`" for candidate in candidates for name in candidate.changed))


def _reducer_row(entry: Reducer) -> list[str]:
    traits = {
        "nested": entry.nested,
        "approximate": entry.approximate,
        "supervised": entry.supervised,
        "no new rows": not entry.places_new_rows,
        "text only": entry.needs_text,
        "tables only": entry.needs_table,
        "no negative values": entry.needs_non_negative,
        f"up to {entry.max_rows:,} rows": entry.max_rows < Reducer.max_rows,
    }
    listed = ", ".join(name for name, holds in traits.items() if holds)
    return [
        f"`{entry.key}`",
        f"**{entry.label}.** {entry.summary}",
        _parameters(entry.parameters),
        _tuned_settings(entry),
        listed,
        entry.citation,
    ]


def _measure_row(entry: Measure) -> list[str]:
    about = f"**{entry.label}.** {entry.summary} {entry.caution}".strip()
    source = entry.citation + ("; *our reading*" if entry.our_reading else "")
    cosine = "yes" if entry.can_use_cosine else "no" if entry.compares_rows else "-"
    by_row = "yes" if entry.by_row else "as its members" if entry.members else "no"
    return [f"`{entry.key}`", about, _parameters(entry.parameters), cosine, by_row, source]


def reference_page() -> str:
    datasets = ([f"`{entry.key}`", entry.summary, entry.credit] for entry in DATASETS.values())
    parts = [_INTRODUCTION, "## Data sets", _table(["Key", "Contents", "Credit"], datasets)]
    parts += ["## Reducers", _ABOUT_REDUCERS]
    parts.append(
        _table(["Key", "What it does", "Parameters", "Tuned", "Traits", "Source"], map(_reducer_row, REDUCERS.values()))
    )
    parts += ["## Measures", _ABOUT_MEASURES]
    for group in dict.fromkeys(entry.group for entry in MEASURES.values()):
        rows = (_measure_row(entry) for entry in MEASURES.values() if entry.group == group)
        parts += [f"### {group}", _table(["Key", "What it rewards", "Parameters", "Cosine", "By row", "Source"], rows)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(reference_page(), encoding="utf-8")
