"""A fit's notes reach its result whatever other threads are doing."""

import io
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import openpyxl
import pytest

from dr_core.datasets.readers.formats import read_table
from dr_core.datasets.readers.table import Limits, Upload
from dr_core.engine.fitting import isolated
from dr_core.errors import DrCoreWarning, note


@contextmanager
def paused_in(work):
    """Runs ``work(pause)`` on another thread, which stays in ``pause`` until the block ends or resumes it."""
    has_paused, may_go_on = threading.Event(), threading.Event()

    def pause():
        has_paused.set()
        assert may_go_on.wait(30)

    def resume():
        may_go_on.set()
        future.result()

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work, pause)
        assert has_paused.wait(30)
        try:
            yield resume
        finally:
            resume()


@pytest.fixture
def upload(monkeypatch):
    book, file, load = openpyxl.Workbook(), io.BytesIO(), openpyxl.load_workbook
    for row in (["a", "b"], [1, 2], [3, 4]):
        book.active.append(row)
    book.save(file)

    def read(pause):
        def slow_load(*arguments, **options):
            warnings.warn("No default style", stacklevel=1)
            pause()
            return load(*arguments, **options)

        monkeypatch.setattr(openpyxl, "load_workbook", slow_load)
        read_table(Upload("book.xlsx", file.getvalue()), {}, Limits())

    return read


def test_an_excel_upload_during_a_fit_swallows_nothing(upload, recwarn):
    with isolated() as notes, paused_in(upload):
        note("Ours.")
        warnings.warn("A library's.", stacklevel=1)
    assert (notes, recwarn.list) == (["Ours.", "A library's."], [])


def test_an_excel_upload_that_ends_during_a_fit_swallows_nothing(upload):
    with paused_in(upload) as resume, isolated() as notes:
        resume()
        warnings.warn("A library's.", stacklevel=1)
    assert notes == ["A library's."]


def test_a_note_does_not_depend_on_warning_filters():
    def silence(pause):
        with warnings.catch_warnings(action="ignore"):
            pause()

    with isolated() as notes, paused_in(silence):
        note("Ours.")
    assert notes == ["Ours."]


def test_other_threads_keep_their_own_filters_during_a_fit():
    def fit(pause):
        with isolated():
            pause()

    with warnings.catch_warnings(action="error"), paused_in(fit), pytest.raises(DrCoreWarning, match="Outside"):
        note("Outside.")


def test_a_library_can_still_silence_itself_and_a_repeat_reaches_each_fit():
    for _ in range(2):
        with isolated() as notes:
            with warnings.catch_warnings(action="ignore"):
                warnings.warn("Handled.", stacklevel=1)
            warnings.warn("Repeated.", RuntimeWarning, stacklevel=1)
        assert notes == ["Repeated."]
