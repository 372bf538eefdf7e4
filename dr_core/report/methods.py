"""What a paper needs: a methods paragraph, a LaTeX table, and the code that repeats the run."""

import shlex
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import pandas as pd

from dr_core.experiment.api import compare
from dr_core.experiment.comparison import Comparison
from dr_core.experiment.request import describe_dims, spell_dims
from dr_core.reducers.table import REDUCERS
from dr_core.report import confirmation, sentences
from dr_core.report.tables import score_table

_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
)
_DEFAULTS = compare.__kwdefaults__ or {}


def versions_line(versions: dict[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())


def methods_paragraph(result: Comparison) -> str:
    curves, test = result.curves, result.test
    (a, b), data = curves.reducer_labels, curves.data
    size = "documents" if data.kind == "text" else f"rows, {data.n_features:,} features"
    sided = "two-sided" if test.alternative == "two-sided" else "one-sided"
    parts = [
        f"We compared {a} (A) and {b} (B) on {data.name} ({data.n_rows:,} {size}), scoring each by "
        f"{sentences.in_sentence(curves.measure_labels[0])} at {describe_dims(curves.dims)}.",
        f"The paired scores were tested with the {sided} Wilcoxon signed-rank test ({test.method} p-value; "
        f"alternative: {sentences.hypothesis(test.alternative, a, b)}), which gave a signed rank sum of "
        f"W = {sentences.rank_sum(test.statistic)} over {test.n} differing pairs, "
        f"p = {sentences.p_text(test.p_value)}.",
        sentences.SCOPE,
    ]
    if found := result.confirmation:
        parts += [
            "To generalise, we split the rows five times into disjoint halves and refitted everything in each half.",
            confirmation.figures_line(found),
        ]
    # A library's warning may lack its full stop.
    parts += [note if note.endswith((".", "!", "?")) else f"{note}." for note in result.notes]
    return " ".join([*parts, f"We used {versions_line(curves.versions)}, with seed {curves.request.seed}."])


def latex_table(result: Comparison) -> str:
    curves, test = result.curves, result.test
    names = [label.translate(_LATEX) for label in curves.reducer_labels]
    rows = [
        " & ".join([str(dim), *("--" if pd.isna(value) else f"${value:.4f}$" for value in values)]) + r" \\"
        for dim, *values in score_table(result).itertuples()
    ]
    mantissa, _, exponent = sentences.p_text(test.p_value).partition("e")
    p_value = mantissa + (rf" \times 10^{{{exponent}}}" if exponent else "")
    about = f"{curves.measure_labels[0]} on {curves.data.name}".translate(_LATEX)
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{about}. Wilcoxon signed-rank test: $W = {test.statistic:g}$, $p = {p_value}$.}}",
        r"\begin{tabular}{rrrr}",
        r"\hline",
        rf"$d$ & {names[0]} & {names[1]} & Difference \\",
        r"\hline",
        *rows,
        r"\hline",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _settings(result: Comparison) -> dict[str, Any]:
    """Those that differ from the defaults."""
    test = {"alternative": result.alternative, "alpha": result.alpha, "method": result.method, "margin": result.margin}
    values = {name: value for name, value in (asdict(result.curves.request) | test).items() if name in _DEFAULTS}
    return {name: value for name, value in values.items() if value != _DEFAULTS[name]}


def _side(text: str) -> tuple[str, bool]:
    """A reducer's text, and whether it is the path of embeddings."""
    is_file = text.startswith("file:")
    return text.removeprefix("file:"), is_file


def python_code(result: Comparison) -> str:
    curves, source = result.curves, result.curves.data.source
    request = curves.request
    options = (
        "".join(f", {name}={value!r}" for name, value in source.options.items() if name.isidentifier())
        if source
        else ""
    )
    loading = f"dr_core.load_dataset({source.key!r}{options})" if source else "dr_core.Dataset(X, labels=y)"
    sides = [f"Path({name!r})" if is_file else repr(name) for name, is_file in map(_side, request.reducers)]
    measure = request.measures[0] if len(request.measures) == 1 else list(request.measures)
    named = {"measure": measure, "dims": spell_dims(request.dims), **_settings(result)}
    arguments = ", ".join(["data", *sides, *(f"{name}={value!r}" for name, value in named.items())])
    imports = "from pathlib import Path\n\n" * any(side.startswith("Path(") for side in sides) + "import dr_core"
    return f"{imports}\n\ndata = {loading}\nresult = dr_core.compare({arguments})\nprint(result.scores, result.test)"


def command_line(result: Comparison) -> str | None:
    """None if the run used objects that exist in Python only."""
    curves, source = result.curves, result.curves.data.source
    request = curves.request
    if not source or any(text.partition(":")[0] not in (*REDUCERS, "file") for text in request.reducers):
        return None
    words = ["dr-core", "compare", source.key, *(name for name, _ in map(_side, request.reducers))]
    for name, value in [
        *(("measure", each) for each in request.measures),
        ("dims", spell_dims(request.dims)),
        *source.options.items(),
        *_settings(result).items(),
    ]:
        words += _flags(name, value)
    return shlex.join(words)


def _flags(name: str, value: Any) -> Iterator[str]:
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        yield from [f"--{flag}"] if value else [f"--no-{flag}"] * (name != "strip")
        return
    texts = value if name == "na" else [",".join(map(str, value)) if isinstance(value, list) else str(value or 0)]
    for text in map(str, texts):
        yield from [f"--{flag}={text}"] if text.startswith("-") else [f"--{flag}", text]
