"""Results as tables, and tables as CSV."""

from __future__ import annotations

import csv
import textwrap
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dr_core.options import STORED
from dr_core.report.sentences import counted, p_text

if TYPE_CHECKING:  # these load the reducers, which a test of a user's own scores does without
    from dr_core.results.comparison import Comparison
    from dr_core.results.curves import Curves


_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def score_table(result: Comparison) -> pd.DataFrame:
    """An entry of an AnnData is headed as it is typed, as in obsm:X_umap."""
    table = result.scores.rename(columns=lambda key: key.replace(f"file:{STORED}", STORED, 1))
    return table.assign(**{"B - A": table.iloc[:, 1] - table.iloc[:, 0]})


def times_table(curves: Curves) -> pd.DataFrame:
    times = []
    for seconds, is_nested in zip(curves.fit_seconds, curves.nested, strict=True):
        known = seconds[~np.isnan(seconds)][: 1 if is_nested else None]
        times.append(f"{known.sum():.2g} s" if known.sum() < 10 else f"{known.sum():,.0f} s")
        times[-1] += f" for {counted(len(known), 'fit')}"
    times = ["made elsewhere" if curves.is_fixed(index) else time for index, time in enumerate(times)]
    return pd.DataFrame({"Time to fit": times}, pd.Index(curves.reducer_names, name="Reducer"))


def robustness_table(result: Comparison) -> pd.DataFrame:
    a, b = result.curves.reducer_names
    cells: dict[str, dict[str, str]] = {}
    for row in result.robustness.itertuples():
        leader, wins = (b, row.b_ahead) if row.statistic > 0 else (a, row.a_ahead)
        text = (
            f"{leader}, {wins} of {row.a_ahead + row.b_ahead} (p = {p_text(row.p_value)})" if row.statistic else "even"
        )
        scores = result.curves.table(result.curves.measure_labels.index(row.measure))
        if scores.loc[row.first_dim : row.last_dim].dropna().empty:
            text = "no scores"
        cells.setdefault(row.measure, {})[f"d = {row.first_dim}–{row.last_dim}"] = text
    return pd.DataFrame.from_dict(cells, orient="index").rename_axis("Measure")


def score_format(scores: ArrayLike) -> str:
    """Use four decimals, or an exponent if users' scores are very small or very large."""
    sizes = np.abs(np.asarray(scores, float))
    sizes = sizes[sizes > 0]
    return ".4e" if sizes.size and (np.median(sizes) < 0.01 or sizes.max() >= 1e9) else ".4f"


def tabulated(table: pd.DataFrame) -> str:
    flat = table.reset_index(allow_duplicates=True)
    # pandas aligns everything to the right and one space apart, so text is padded beforehand.
    headers = [f" {name}" for name in flat.columns]
    for position, (_, column) in enumerate(flat.items()):
        if not pd.api.types.is_numeric_dtype(column):
            cells = [" missing" if pd.isna(cell) else f" {cell}" for cell in column]
            width = max(map(len, [headers[position], *cells]))
            flat.isetitem(position, [cell.ljust(width) for cell in cells])
            headers[position] = headers[position].ljust(width)
    text = flat.to_string(index=False, header=headers, na_rep=" missing", float_format=" {:.4f}".format)
    return textwrap.dedent("\n".join(line.rstrip() for line in text.split("\n")))


def html_table(table: pd.DataFrame) -> str:
    flat = table.reset_index(allow_duplicates=True)
    return str(flat.to_html(index=False, border=0, justify="left", na_rep="missing", float_format="{:.4f}".format))


def formatted_scores(scores: pd.DataFrame) -> pd.DataFrame:
    spec = score_format(scores)
    return scores.map(lambda score: "missing" if pd.isna(score) else format(score, spec))


def to_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, so it stays text."""
    flat = table.reset_index(allow_duplicates=True)
    write = partial(flat.map(_as_text).rename(columns=_as_text).to_csv, index=False, lineterminator="\n")
    text = write()
    # A carriage return ends a row for a spreadsheet, and the usual quoting leaves it bare.
    return str(write(quoting=csv.QUOTE_NONNUMERIC) if "\r" in text else text)


def _as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and (cell.startswith(_FORMULA_STARTS) or cell.lstrip().startswith("="))
    return f"'{cell}" if is_formula else cell
