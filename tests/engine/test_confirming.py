"""The curves and their confirmation are one run, for progress and for cancelling."""

from functools import partial

import pytest
from pandas.testing import assert_frame_equal

from dr_core import Cancelled, compare, rank

TWINS = ["random_projection", "nested_random_projection"]
CLEAR_WIN = partial(compare, a="random_projection", b="pca", dims=[2, 3])
RANKING = partial(rank, reducers=["pca", *TWINS], dims=[2, 3])
RUNS = {
    "a clear win": CLEAR_WIN,
    "a ranking": RANKING,
    "no difference": partial(compare, a=TWINS[0], b=TWINS[1], dims=[2, 3]),
    "fixed splits": partial(CLEAR_WIN, splits=6),
    "tuning": partial(compare, a="pca", b="kernel_pca:gamma=0.01|1", dims=[2], baselines=True),
    "dimensions left out": partial(CLEAR_WIN, b="truncate", dims=[2, 13], holdout=0.85, measure="q_nx:k=3"),
}


@pytest.mark.parametrize("name", RUNS)
def test_progress_only_rises_and_ends_complete(wine, name):
    seen = []
    result = RUNS[name](wine, progress=seen.append)
    for field in ("fraction", "done", "splits"):
        values = [getattr(progress, field) for progress in seen]
        assert values == sorted(values)
    first, *_, last = seen
    assert (first.fraction, first.done, first.splits) == (0, 0, 0)
    assert (last.fraction, last.done, last.seconds_left) == (1, last.total, 0)
    assert all(progress.done <= progress.total for progress in seen)
    assert all(progress.fraction < 1 for progress in seen if progress.done < last.done)
    curves = result.curves[0] if name == "a ranking" else result.curves
    assert last.splits == curves.n_splits > 0


@pytest.mark.parametrize("run", [CLEAR_WIN, RANKING], ids=["compare", "rank"])
def test_cancelling_the_confirmation_keeps_the_curves(wine, run):
    seen = []
    with pytest.raises(Cancelled) as stopped:
        run(wine, progress=seen.append, cancel=lambda: seen[-1].splits > 0)
    assert_frame_equal(stopped.value.scores, run(wine, confirm=False).scores)
