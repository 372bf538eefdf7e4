"""The built-in data sets, loaded once for all viewers."""

import json
import threading
from collections import OrderedDict

import streamlit as st

from dr_core.datasets.builtin import DATASETS
from dr_core.datasets.dataset import Dataset, Source
from dr_core.datasets.loading import load_builtin
from dr_core.engine.host import memory_limit

_MAX_DATASETS = 16


class BuiltinCache:
    """The built-in data sets used last, within a tenth of the memory."""

    def __init__(self) -> None:
        self._held: OrderedDict[str, Dataset] = OrderedDict()
        self._lock, self._downloading = threading.RLock(), threading.RLock()

    def find(self, source: Source) -> Dataset | None:
        with self._lock:
            if data := self._held.get(self._key(source)):
                self._held.move_to_end(self._key(source))
            return data

    def load(self, source: Source) -> Dataset:
        # A download has its own lock, so that it keeps nobody from the small data sets.
        with self._downloading if _is_download(source) else self._lock:
            data = self.find(source) or load_builtin(source.key, source.options)
            with self._lock:
                self._held[self._key(source)] = data
                while len(self._held) > 1 and (len(self._held) > _MAX_DATASETS or self._bytes() > memory_limit() / 10):
                    self._held.popitem(last=False)
            return data

    def _bytes(self) -> int:
        """A text counts six times its length, for the word counts and tokens that are kept beside it."""
        return sum(6 * sum(map(len, data.X)) if data.kind == "text" else data.X.nbytes for data in self._held.values())

    @staticmethod
    def _key(source: Source) -> str:
        return json.dumps([source.key, source.options], sort_keys=True)


@st.cache_resource(show_spinner=False)
def _builtin_cache() -> BuiltinCache:
    return BuiltinCache()


def _is_download(source: Source) -> bool:
    return source.key in DATASETS and DATASETS[source.key].downloads


def is_heavy_to_load(source: Source) -> bool:
    return _is_download(source) and not _builtin_cache().find(source)


def builtin_dataset(source: Source) -> Dataset:
    if data := _builtin_cache().find(source):
        return data
    with st.spinner("Loading the data"):
        return _builtin_cache().load(source)
