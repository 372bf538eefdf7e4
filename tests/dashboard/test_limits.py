import pytest

from dr_core.dashboard.server import limits
from dr_core.dashboard.server.limits import is_light
from dr_core.dashboard.server.work import confirmation_job
from dr_core.engine import memory
from dr_core.engine.cost import total_seconds
from dr_core.engine.planning import plan_for
from dr_core.engine.sweep import sweep
from dr_core.engine.tasks import all_tasks, half_tasks
from dr_core.results.comparison import Comparison
from tests.pages import open_page, settle, widget


def test_a_run_too_large_for_the_host_is_refused_and_a_smaller_one_offered(monkeypatch):
    monkeypatch.setenv("DR_CORE_MEMORY_MB", "500")
    app = open_page()
    assert "MB of memory" in app.error[0].value
    assert app.button(key="run").disabled
    widget(app.button, "Use 1,000 rows").click().run()
    settle(app.button(key="run").click().run())
    assert "1,000 rows" in app.main.caption[0].value


def test_a_containers_limit_counts(monkeypatch, tmp_path):
    (tmp_path / "groups").write_text("0::/app/worker\n")
    (tmp_path / "app" / "worker").mkdir(parents=True)
    (tmp_path / "app" / "worker" / "memory.max").write_text("max\n")
    (tmp_path / "app" / "memory.max").write_text("690000000\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "groups")
    monkeypatch.setattr(memory, "_group_limits", memory._group_limits.__wrapped__)
    assert memory.memory_limit() == 690e6


def test_work_on_the_original_data_counts_against_running_in_the_server():
    usual, costly = (plan_for("digits", ["pca", "truncate"], measure, "2") for measure in ("q_nx", "nieqa_global"))
    assert is_light(usual, all_tasks(usual))
    assert not is_light(costly, all_tasks(costly))


@pytest.mark.parametrize("options", [{}, {"tune": 3, "holdout": 0.3}])
def test_one_half_gives_the_cost_of_them_all(options, monkeypatch):
    plan = plan_for("wine", ["pca", "isomap"], "q_nx", "2:4", **options)
    result = Comparison(sweep(plan))
    seconds = total_seconds(plan.halves, half_tasks(plan.halves, range(2 * plan.most_splits)))
    usual = total_seconds(plan.halves, half_tasks(plan.halves, range(10)))
    for factor in (0.99, 1.01):
        monkeypatch.setattr(limits, "_LIGHT_SECONDS", factor * usual)
        job = confirmation_job(plan, result)
        assert (job.seconds, job.is_heavy) == (pytest.approx(seconds), factor < 1)
