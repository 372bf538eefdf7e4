"""Where the warnings of libraries go."""

import threading
import warnings

import numpy as np
import pytest
from sklearn.decomposition import PCA

from dr_core.errors import library_warnings_dropped
from tests.support import compare_curves, has_note

DEPRECATIONS = [DeprecationWarning, PendingDeprecationWarning, FutureWarning, np.exceptions.VisibleDeprecationWarning]


def compare_with_a_warning(data, category):
    class Warns(PCA):
        def fit_transform(self, X):
            warnings.warn("From a library.", category, stacklevel=1)
            return super().fit_transform(X)

    return compare_curves(data, Warns(), "pca", dims=[2], jobs=1)


@pytest.mark.parametrize("category", DEPRECATIONS)
def test_a_deprecation_goes_through_pythons_filters_and_is_no_note(wine, category):
    with pytest.warns(category, match="From a library"):
        assert not has_note(compare_with_a_warning(wine, category), "From a library")
    with warnings.catch_warnings(action="error", category=category):
        assert np.isnan(compare_with_a_warning(wine, category).scores.iloc[0, 0])
        with pytest.raises(category), library_warnings_dropped():
            warnings.warn("From a reader.", category, stacklevel=1)


def test_another_warning_is_a_note_and_the_run_leaves_pythons_settings_as_they_were(wine):
    compare_curves(wine, "pca", "pca", dims=[2])  # libraries add filters as they are imported
    with warnings.catch_warnings():
        warnings.resetwarnings()
        warnings.showwarning = show = lambda *_: pytest.fail("The warning was shown.")
        assert has_note(compare_with_a_warning(wine, RuntimeWarning), "From a library")
        assert (warnings.showwarning, warnings.filters) == (show, [])


def test_another_thread_keeps_its_warnings():
    other = threading.Thread(target=warnings.warn, args=["Theirs."])
    with warnings.catch_warnings(record=True, action="always") as shown, library_warnings_dropped():
        other.start()
        other.join()
        warnings.warn("Ours.", stacklevel=1)
    assert [str(warning.message) for warning in shown] == ["Theirs."]
