"""The time left, on a clock that the test moves."""

from types import SimpleNamespace

import pytest

from dr_core.engine import progress
from dr_core.engine.progress import Tracker


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def seconds_left(clock, work, calls, after):
    """Of this much work, these calls began at once."""
    seen = []
    tracker = Tracker(seen.append)
    tracker.expect(10, work)
    for call, seconds in enumerate(calls):
        tracker.begin(call, seconds)
    clock.now += after
    tracker.report(None)
    return seen[-1].seconds_left


def test_it_counts_down_while_a_call_is_on_time(clock):
    assert seconds_left(clock, 100, [10], after=4) == pytest.approx(96)


def test_it_grows_with_an_overrun_of_the_last_call(clock):
    assert seconds_left(clock, 10, [10], after=60) == pytest.approx(50)


def test_an_overrun_slows_the_work_that_waits(clock):
    assert seconds_left(clock, 1000, [100], after=300) == pytest.approx(3 * 900, rel=0.01)


def test_two_workers_halve_it(clock):
    assert seconds_left(clock, 1000, [100, 100], after=100) == pytest.approx(800 / 2, rel=0.01)
