import gc
import os
import runpy

import pytest
from hypothesis import HealthCheck, settings

import dr_core
from dr_core.engine import store as store_module
from dr_core.engine.store import ScoreStore, default_folder
from tests.support import SHARED

# Tests run side by side, and numba would take every core in each. It reads this when it is first imported.
os.environ["NUMBA_NUM_THREADS"] = "1"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Each group runs in one process, so that the server starts once and numba compiles once."""
    for item in items:
        if item.path.parent.name == "browser":
            item.add_marker(pytest.mark.xdist_group("browser"))
        elif "umap" in item.name or "pacmap" in item.name:
            item.add_marker(pytest.mark.xdist_group("numba"))


def pytest_collection_finish():
    # Otherwise every full garbage collection would walk through all the imported libraries.
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("DR_CORE_FORBID_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Skips are forbidden here: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def spare_the_users_store(tmp_path_factory):
    os.environ["DR_CORE_CACHE"] = str(tmp_path_factory.mktemp("store"))


@pytest.fixture(autouse=True)
def compute_afresh(request, monkeypatch, tmp_path_factory):
    """Stored scores would make any two runs agree, so only a test that asks for the store writes to it."""
    monkeypatch.setenv("DR_CORE_CACHE", str(tmp_path_factory.mktemp("store")))
    if "store" not in request.fixturenames:
        monkeypatch.setattr(ScoreStore, "write", lambda *_: None)
    store_module.kept_fits.cache_clear()
    if "recent" not in request.fixturenames:
        monkeypatch.setattr(store_module, "add_fits", lambda fits: None)


@pytest.fixture
def recent(compute_afresh):
    """This process's recent fits. They start empty, and only a test that asks for them keeps any."""
    return store_module.kept_fits()


@pytest.fixture
def store(compute_afresh):
    """The path of an empty score store."""
    return default_folder() / "scores-v1.sqlite"


@pytest.fixture(scope="session")
def public_data():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the public data sets in ../shared/data")
    return SHARED / "data"


@pytest.fixture(scope="session")
def newsgroups(public_data):
    runpy.run_path(str(SHARED / "tools" / "prime_20newsgroups.py"), run_name="__main__")
    return dr_core.load_dataset("20newsgroups")


@pytest.fixture(scope="session")
def wine():
    return dr_core.load_dataset("wine")


@pytest.fixture(scope="session")
def digits():
    return dr_core.load_dataset("digits", rows=300)
