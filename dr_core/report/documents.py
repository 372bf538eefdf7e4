"""A result as a document: HTML that needs no network and runs no script, a table, a figure, or an embedding."""

import base64
from collections.abc import Iterable
from html import escape
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from dr_core.datasets.dataset import Dataset
from dr_core.errors import DrCoreError
from dr_core.report.code import command_line, python_code
from dr_core.report.coordinates import recommended_file
from dr_core.report.figures.charts import Chart, render
from dr_core.report.figures.curves import charts_of, main_chart_name
from dr_core.report.methods import methods_paragraph
from dr_core.report.outline import Block, Code, Figure, Outline, Paragraph, Table, outline_of
from dr_core.report.recommendation import candidates_table
from dr_core.report.standings import scores_and_ranks
from dr_core.report.tables import html_table, score_table, to_csv
from dr_core.results.comparison import Comparison
from dr_core.results.diagnostics import Diagnostics, EmbeddingDiagnostics
from dr_core.results.ranking import Ranking
from dr_core.results.recommendation import Recommendation

Run: TypeAlias = Comparison | Ranking | Recommendation
EXPORTS = {
    ".csv": "Table (CSV)",
    ".tex": "Table (LaTeX)",
    ".html": "Report (HTML)",
    ".svg": "Figure (SVG)",
    ".png": "Figure (PNG)",
    ".pdf": "Figure (PDF)",
}
_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
_MAX_CHARTS = 6
_STYLE = """
body { font: 17px/1.5 system-ui, sans-serif; color: #1B2430; background: white; }
body { max-width: 48rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; line-height: 1.3; } h2 { font-size: 1.2rem; margin-top: 2rem; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: 0.2rem 1rem 0.2rem 0; border-bottom: 1px solid #DDE1E6; }
td { overflow-wrap: break-word; }
pre { background: #F1F4F8; padding: 0.8rem; white-space: pre-wrap; font-size: 0.85rem; }
"""
# pandas' own escaping leaves <, >, | and brackets, which LaTeX prints as other signs or reads as arguments.
_LATEX_ESCAPES = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"−": "$-$", "–": "--", "·": r"$\cdot$", "…": r"\ldots{}", "₀": "$_0$", "₁": "$_1$"}
)
_RULES = [{"selector": rule, "props": ":hline;"} for rule in ("toprule", "midrule", "bottomrule")]


def export_ending(path: str | PathLike[str]) -> str:
    if (ending := Path(path).suffix.lower()) not in EXPORTS:
        raise DrCoreError(f"Cannot export to {path}. Give a name that ends in one of {', '.join(EXPORTS)}.")
    return ending


def exported(result: Run, ending: str) -> bytes:
    """Return the contents of the file with this ending, which is a key of ``EXPORTS``."""
    writers = {".csv": _csv_table, ".tex": latex_table, ".html": html_report}
    return writers[ending](result).encode() if ending in writers else render(main_figures(result), ending[1:])


def main_figures(result: Run) -> list[Chart]:
    difference = charts_of(result, "difference") if isinstance(result, Comparison) else []
    return [*charts_of(result, main_chart_name(result)), *difference]


def html_report(result: Run) -> str:
    outline = outline_of(result)
    title = outline.headline
    if isinstance(result, Comparison):
        title = f"{' against '.join(result.curves.reducer_names)} on {result.curves.data.name}"
    parts = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        _elements("title", title),
        f"<style>{_STYLE}</style>",
        _elements("h1", outline.headline),
        _below_headline(outline, _blocks(outline.body, result, "svg")),
        *(_elements("h2", section.title) + _blocks(section.blocks, result, "svg") for section in outline.details),
    ]
    if not isinstance(result, Recommendation):
        parts += [_elements("h2", "Methods"), _elements("p", methods_paragraph(result))]
    if isinstance(result, Comparison):
        parts += [_elements("h2", "Repeat this run"), _elements("pre", command_line(result), python_code(result))]
    return "\n".join(parts) + "\n</html>\n"


def notebook_html(result: Run) -> str:
    """Only the body's charts are painted, because painting is slow and every image is stored in the notebook."""
    outline = outline_of(result)
    body = [
        _folded("Scores", html_table(block.frame))
        if isinstance(block, Table) and block.name == "scores"
        else _blocks([block], result, "png")
        for block in outline.body
    ]
    details = [
        _folded(
            section.title, _blocks((part for part in section.blocks if not isinstance(part, Figure)), result, "png")
        )
        for section in outline.details
    ]
    cell = f"<p>{_elements('strong', outline.headline)}</p>{_below_headline(outline, ''.join(body))}{''.join(details)}"
    # These classes stop MathJax from reading dollar signs in users' names as formulas.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="max-width: 48rem">{cell}</div>'


def _below_headline(outline: Outline, body: str) -> str:
    lecture = "<br>".join(map(escape, outline.lecture.lines)) if outline.lecture else ""
    parts = [
        _elements("p", outline.caveat, outline.compared),
        f"<p>{lecture}</p>" if lecture else "",
        body,
        f"<p>Notes:</p><ul>{_elements('li', *outline.notes)}</ul>" if outline.notes else "",
    ]
    return "\n".join(parts)


def _blocks(blocks: Iterable[Block], result: Run, file_format: str) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Paragraph):
            parts.append(_elements("pre" if isinstance(block, Code) else "p", block.text))
        elif isinstance(block, Table):
            parts.append(html_table(block.frame))
        elif charts := charts_of(result, block.name):
            parts.append(_image(charts[:_MAX_CHARTS], block.description, file_format))
            if len(charts) > _MAX_CHARTS:
                parts.append(_elements("p", f"The curves are those of the first {_MAX_CHARTS} data sets."))
    return "\n".join(parts)


def _image(charts: list[Chart], description: str, file_format: str) -> str:
    content = base64.b64encode(render(charts, file_format)).decode()
    source = f"data:{_MEDIA_TYPES[file_format]};base64,{content}"
    return f'<img alt="{escape(description)}" style="width: 100%; max-width: 48rem" src="{source}">'


def _folded(title: str, markup: str) -> str:
    return f"<details>{_elements('summary', title)}{markup}</details>"


def _elements(tag: str, *texts: str | None) -> str:
    """Return one element for each text that is not empty."""
    return "\n".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts if text)


def _csv_table(result: Run) -> str:
    if isinstance(result, Ranking):
        scores, ranks = scores_and_ranks(result)
        return to_csv(pd.concat([scores, ranks.add_suffix(" rank")], axis="columns"))
    return to_csv(score_table(result) if isinstance(result, Comparison) else result.candidates)


def latex_table(result: Run) -> str:
    table = _printed_table(result).reset_index(allow_duplicates=True)
    headers = ["$d$" if name in ("d", "dimension") else name.translate(_LATEX_ESCAPES) for name in table.columns]
    styler = table.set_axis(headers, axis="columns").style.hide(axis="index").set_table_styles(_RULES)
    styler.format(
        lambda cell: f"${cell:.4f}$" if isinstance(cell, float) else str(cell).translate(_LATEX_ESCAPES), na_rep="--"
    )
    columns = ("r" if headers[0] == "$d$" else "l").ljust(len(headers), "r")
    return str(styler.to_latex(column_format=columns, position_float="centering", caption=_caption(result))).rstrip()


def _printed_table(result: Run) -> pd.DataFrame:
    if isinstance(result, Recommendation):
        return candidates_table(result)
    if isinstance(result, Comparison):
        names = [*result.curves.reducer_labels, "Difference"]
        return score_table(result).set_axis(names, axis="columns").rename_axis("d")
    scores, ranks = scores_and_ranks(result)
    table = scores.map("{:.4f}".format).mask(scores.isna(), "–") + ranks.map(" ({:g})".format).mask(ranks.isna(), "")
    if len(result.curves) > 1 and result.test:
        table = pd.concat([table, ranks.mean().map("{:.2f}".format).to_frame("Mean rank").T]).rename_axis("Data set")
    return table


def _caption(result: Run) -> str:
    outline = outline_of(result)
    lines = [outline.verdict, f"{outline.compared}.", *(outline.lecture.lines if outline.lecture else ())]
    lines += ["Ranks are in brackets, and 1 is best."] if isinstance(result, Ranking) else []
    return " ".join(lines).translate(_LATEX_ESCAPES)


def recommendation_csv(result: Recommendation, data: Dataset) -> str:
    """Every row with its ID, label and group, and its coordinates in the chosen embedding."""
    return recommended_file(result, data, ".csv").decode()


def embedding_csv(diagnostics: Diagnostics, embedding: EmbeddingDiagnostics) -> str:
    """Every training row and scored row, with its ID, label and group, and its coordinates as they were fitted."""
    ids = pd.Index(diagnostics.placed.index.to_flat_index(), name="id")
    names = [f"dim_{number}" for number in range(1, embedding.placed.shape[1] + 1)]
    return to_csv(pd.concat([diagnostics.placed.set_axis(ids), pd.DataFrame(embedding.placed, ids, names)], axis=1))
