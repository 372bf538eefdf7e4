"""Results as tables, and tables as CSV."""

import pandas as pd

from dr_core.experiment.comparison import Comparison

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def score_table(result: Comparison) -> pd.DataFrame:
    table = result.scores
    return table.assign(**{"B - A": table.iloc[:, 1] - table.iloc[:, 0]})


def html_table(table: pd.DataFrame) -> str:
    flat = table.reset_index(allow_duplicates=True)
    return str(flat.to_html(index=False, border=0, justify="left", na_rep="missing", float_format="{:.4f}".format))


def to_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, so it stays text."""
    flat = table.reset_index(allow_duplicates=True)
    return str(flat.map(_as_text).rename(columns=_as_text).to_csv(index=False, lineterminator="\n"))


def _as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and (cell.startswith(_FORMULA_STARTS) or cell.lstrip().startswith("="))
    return f"'{cell}" if is_formula else cell
