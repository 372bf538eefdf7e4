import time
from concurrent.futures import ThreadPoolExecutor

from cachetools import LRUCache

from dr_core.dashboard.server import engine
from dr_core.datasets.dataset import Source


def test_viewers_who_arrive_together_load_a_data_set_once(monkeypatch, wine):
    loads, kept = [], LRUCache(1)

    def load_slowly(key, options):
        loads.append(key)
        time.sleep(0.1)
        return wine

    monkeypatch.setattr(engine, "load_builtin", load_slowly)
    monkeypatch.setattr(engine, "_loaded", lambda: kept)
    with ThreadPoolExecutor(4) as viewers:
        assert all(data is wine for data in viewers.map(engine.builtin_dataset, [Source("wine")] * 4))
    assert loads == ["wine"]
