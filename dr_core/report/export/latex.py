"""A comparison's scores as a LaTeX table that needs no package."""

from dr_core.report.outline import outline_of
from dr_core.report.text.tables import score_table
from dr_core.results.comparison import Comparison

# pandas' own escaping leaves <, >, | and brackets, which LaTeX prints as other signs or reads as arguments.
_ESCAPES = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
    | {"−": "$-$", "–": "--", "·": r"$\cdot$", "…": r"\ldots{}", "₀": "$_0$", "₁": "$_1$"}
)
_RULES = [{"selector": rule, "props": ":hline;"} for rule in ("toprule", "midrule", "bottomrule")]


def latex_table(result: Comparison) -> str:
    curves = result.curves
    headers = ["$d$", *(label.translate(_ESCAPES) for label in curves.reducer_labels), "Difference"]
    table = score_table(result).reset_index(allow_duplicates=True).set_axis(headers, axis="columns")
    styler = table.style.hide(axis="index").set_table_styles(_RULES)
    styler.format(lambda cell: f"${cell:.4f}$" if isinstance(cell, float) else str(cell), na_rep="--")
    return str(styler.to_latex(column_format="rrrr", position_float="centering", caption=_caption(result))).rstrip()


def _caption(result: Comparison) -> str:
    outline = outline_of(result)
    lines = [outline.verdict, f"{outline.compared}.", *(outline.lecture.lines if outline.lecture else ())]
    return " ".join(lines).translate(_ESCAPES)
