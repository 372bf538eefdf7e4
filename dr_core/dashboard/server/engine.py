"""What the pages use of the engine to load data and to plan a request. Running a plan is in ``work.py``."""

import json
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import streamlit as st
from cachetools import LRUCache

from dr_core.choices import Choice, choose
from dr_core.datasets.builtin import DATASETS
from dr_core.datasets.dataset import Dataset, Source
from dr_core.datasets.loading import load_builtin
from dr_core.engine.assembly import describe as describe
from dr_core.engine.checks import too_few_groups_warning as too_few_groups_warning
from dr_core.engine.cost import TooCostlyError as TooCostlyError
from dr_core.engine.cost import plan_seconds as plan_seconds
from dr_core.engine.defaults import default_dims as default_dims
from dr_core.engine.defaults import default_measure as default_measure
from dr_core.engine.defaults import default_metric
from dr_core.engine.defaults import largest_dim as largest_dim
from dr_core.engine.keys import is_result_of as is_result_of
from dr_core.engine.memory import memory_limit
from dr_core.engine.plan import DatasetCache as DatasetCache
from dr_core.engine.plan import Plan as Plan
from dr_core.engine.planning import as_reducer as as_reducer
from dr_core.engine.planning import make_plan as make_plan
from dr_core.engine.planning import ranking_plans
from dr_core.engine.progress import Progress as Progress
from dr_core.engine.progress import curves_so_far as curves_so_far
from dr_core.engine.purposes import SEARCH_QUALITY as SEARCH_QUALITY
from dr_core.engine.purposes import Race as Race
from dr_core.errors import DrCoreError
from dr_core.measures.table import MEASURES
from dr_core.reducers.reducer import Reducer
from dr_core.request import Request
from dr_core.results.links import Settings, names_new_rows

_lock, _downloading = threading.Lock(), threading.Lock()
_loading: dict[str, threading.Lock] = defaultdict(threading.Lock)


def plans_for(
    settings: Settings,
    datasets: Sequence[Dataset] = (),
    reducers: Sequence[Choice[Reducer]] = (),
    new_rows: Dataset | None = None,
) -> list[Plan]:
    """One plan for each data set. A link needs only its settings, and the form also gives what it has read."""
    datasets = datasets or [builtin_dataset(source) for source in settings.sources]
    if settings.is_ranking:
        # The engine would take the name of the new rows for a path, so it gets the rows themselves.
        options = settings.options | {"full_width": settings.full_width}
        if names_new_rows(options.get("holdout")):
            if new_rows is None:
                raise DrCoreError("New rows belong to one data set. With several, hold out a share of each.")
            options["holdout"] = new_rows
        return ranking_plans(list(datasets), reducers or settings.reducers, settings.measures, settings.dims, **options)
    request = Request(settings.reducers, settings.measures, settings.dims or (), **settings.options)
    if "metric" not in settings.options:
        measures = [choose(MEASURES, "measure", text) for text in request.measures]
        request = replace(request, metric=default_metric(datasets[0], measures, request.dims))
    embeddings = {choice.text: choice for choice in reducers if choice.entry.user_supplied}
    return [make_plan(datasets[0], request, embeddings, new_rows)]


def builtin_dataset(source: Source) -> Dataset:
    """A built-in data set is loaded once for all viewers. Downloads take turns, and delay no other data set."""
    if data := _find(source):
        return data
    with st.spinner("Loading the data"), _downloading if is_heavy_to_load(source) else _loading[source.key]:
        data = _find(source) or load_builtin(source.key, source.options)
        with _lock:
            return _loaded().setdefault(_key(source), data)


def is_heavy_to_load(source: Source) -> bool:
    return source.builtin and source.key in DATASETS and DATASETS[source.key].downloads and not _find(source)


@st.cache_resource(show_spinner=False)
def _loaded() -> LRUCache[str, Dataset]:
    """It holds up to 16 data sets within a tenth of the memory, or a single larger one."""
    room = memory_limit() / 10

    def size_of(data: Dataset) -> float:
        # A text counts six times its length, for the word counts and tokens that are kept beside it.
        size = 6 * sum(map(len, data.X)) if data.kind == "text" else data.X.nbytes
        return float(min(max(size, room / 16), room))

    return LRUCache(room, size_of)


def _find(source: Source) -> Dataset | None:
    with _lock:
        return _loaded().get(_key(source))


def _key(source: Source) -> str:
    return json.dumps([source.key, source.options], sort_keys=True)
