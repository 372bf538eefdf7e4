from unittest.mock import patch

from statsmodels.stats.multitest import multipletests


def holm(p_values):
    """The corrected p-values. statsmodels collects garbage on each call, which takes far longer than the rest."""
    with patch("gc.collect"):
        return multipletests(p_values, method="holm")[1]
