"""``dr-core list``: list the data sets, reducers and measures."""

from argparse import Namespace
from typing import Any

from dr_core.choices import format_spec
from dr_core.cli.streams import show
from dr_core.datasets.builtin import DATASETS
from dr_core.measures.table import MEASURES
from dr_core.reducers.table import REDUCERS
from dr_core.report.sentences import paragraphs


def run(options: Namespace) -> None:
    tables: dict[str, Any] = {"Data sets": DATASETS, "Reducers": REDUCERS, "Measures": MEASURES}
    show(paragraphs(*(f"{title}\n" + "\n".join(map(_row, table.values())) for title, table in tables.items())))


def _row(entry: Any) -> str:
    lines = [f"  {entry.key:<30}{entry.label}. {entry.summary}"]
    if parameters := getattr(entry, "parameters", ()):
        defaults = {parameter.name: parameter.default for parameter in parameters}
        lines.append(f"{'':32}{format_spec(entry.key, defaults)}")
    if (needs := getattr(entry, "dependency", None)) and not needs.installed:
        lines.append(f"{'':32}Not installed. {needs.how_to_install}")
    return "\n".join(lines)
