from types import SimpleNamespace

import pytest
from dr_core.execution.queue import StepQueue

from dr_core.engine import queue as queue_module
from dr_core.engine.arguments import plan_for
from dr_core.engine.cost import plan_seconds
from dr_core.engine.tasks import all_tasks


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(queue_module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def queue_of(dims):
    plan = plan_for("digits", ["modified_lle", "ltsa"], "trustworthiness", dims)
    queue = StepQueue(plan, None)
    queue.add(all_tasks(plan), {}, [])
    return queue, plan_seconds(plan)


def test_time_left_counts_down_while_a_step_is_on_time(clock):
    queue, estimate = queue_of("2:5")
    queue.take()
    clock.now = 0.25
    assert queue.progress(1, None).seconds_left == pytest.approx(estimate - 0.25)


@pytest.mark.parametrize("n_slots", [1, 2])
def test_time_left_grows_with_an_overrun_of_the_last_step(clock, n_slots):
    queue, _ = queue_of("2")
    first = queue.take()
    queue.record(first, first.failed(""))
    queue.take()
    for clock.now in (30, 60, 600):
        assert queue.progress(n_slots, None).seconds_left == pytest.approx(clock.now, rel=0.2)


def test_an_overrun_slows_the_steps_that_wait_before_it_ends(clock):
    queue, _ = queue_of("2:5")
    step = queue.take()
    clock.now = 60
    during = queue.progress(1, None).seconds_left
    queue.record(step, step.failed(""))
    after = queue.progress(1, None).seconds_left
    assert during > after > 120


def test_the_steps_use_up_exactly_the_estimate(clock):
    queue, _ = queue_of("2:5")
    while queue.n_waiting:
        step = queue.take()
        queue.record(step, step.failed(""))
    assert queue.work_left == pytest.approx(0, abs=1e-9)
    assert queue.progress(1, None).seconds_left == 0
