"""Whether the lead survives another measure, another k or a part of the range. Exploratory."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dr_core.choices import Choice, choose
from dr_core.errors import DrCoreError
from dr_core.measures.measure import Measure, check_measure
from dr_core.measures.table import MEASURES
from dr_core.stats.signed_rank import compare_columns, paired_differences

_OTHERS = (
    "trustworthiness:k=5",
    "trustworthiness",
    "trustworthiness:k=30",
    "continuity",
    "stress_scale_optimal",
    "knn_error",
)


def other_measures(chosen: Sequence[Choice[Measure]], n_rows: int, n_classes: int) -> tuple[Choice[Measure], ...]:
    """A few cheap measures that suit the data; the tested one at other k, if it has one."""
    tested = chosen[0]
    candidates = [choose(MEASURES, "measure", text) for text in _OTHERS]
    if "k" in tested.settings and not tested.entry.members:
        at_other_k = [Choice(tested.entry, tuple((dict(tested.given) | {"k": k}).items())) for k in (5, 12, 30)]
        candidates = at_other_k + [each for each in candidates if not each.changed]
    others = {choice.identity: choice for choice in candidates if _suits(choice, n_rows, n_classes)}
    return tuple(choice for identity, choice in others.items() if identity not in {each.identity for each in chosen})


def _suits(choice: Choice[Measure], n_rows: int, n_classes: int) -> bool:
    try:
        check_measure(choice, n_rows, n_classes)
    except DrCoreError:
        return False
    return True


def robustness_grid(values: np.ndarray, measures: Sequence[str], dims: Sequence[int]) -> pd.DataFrame:
    """A row for each measure and each of: all dimensions, the lower half, the upper half."""
    middle = len(dims) // 2
    parts = [slice(None), *([slice(middle), slice(middle, None)] if middle > 1 else [])]
    rows = []
    for measure, (a, b) in zip(measures, values, strict=True):
        for part in parts:
            test = compare_columns(a[part], b[part], "two-sided", "exact", 0.05)
            differences = paired_differences(a[part], b[part])
            rows.append(
                {
                    "measure": measure,
                    "first_dim": dims[part][0],
                    "last_dim": dims[part][-1],
                    "a_ahead": int(np.sum(differences < 0)),
                    "b_ahead": int(np.sum(differences > 0)),
                    "statistic": test.statistic,
                    "p_value": test.p_value,
                }
            )
    return pd.DataFrame(rows)
