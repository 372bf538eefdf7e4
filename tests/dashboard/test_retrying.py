"""Cells that failed for a passing cause can be run again in the dashboard."""

import numpy as np
import pytest

from dr_core.engine import fitting
from dr_core.engine.plan import ALL_ROWS
from tests.pages import new_seed, open_page, settle


@pytest.mark.parametrize("viewer", ["the same", "another"])
@pytest.mark.parametrize("fails_on_halves", [False, True])
@pytest.mark.parametrize("page", ["app.py", "pages/rank.py"])
def test_failed_cells_are_tried_again(monkeypatch, confirming, page, fails_on_halves, viewer):
    link = {"v": "2", "data": "wine", "rows": "64", "measure": "q_nx", "dims": "2,3", "seed": new_seed()}
    link |= {"margin": "0.9"}  # so wide that the first splits settle it
    link |= {"a": "pca", "b": "random_projection"} if page == "app.py" else {"reducers": "pca;lsa;random_projection"}
    fit_at, failures, fits = fitting._fit_at, [], []
    is_short_of_memory = True

    def fragile_fit(plan, data, task, n_components):
        cell = (plan.reducer_of(task).entry.key, task.split != ALL_ROWS, n_components)
        if is_short_of_memory and cell == ("random_projection", fails_on_halves, 3):
            failures.append(cell)
            raise MemoryError
        fits.append(cell)
        return fit_at(plan, data, task, n_components)

    def shows_the_failure(app):
        return any("ran out of memory" in text.value for text in app.markdown)

    monkeypatch.setattr(fitting, "_fit_at", fragile_fit)
    app = open_page(page, **link)
    n_failures = len(failures)
    assert shows_the_failure(settle(app.run()))
    assert len(failures) == n_failures > 0  # drawing the page again retries nothing

    is_short_of_memory = False
    app = settle(app.button(key="run").click().run()) if viewer == "the same" else open_page(page, **link)
    assert not shows_the_failure(app)
    assert failures[0] in fits
    state = app.session_state["viewer"]
    assert not np.isnan((state.compare if page == "app.py" else state.rank).result.scores).any(axis=None)
