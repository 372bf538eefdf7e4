"""What a caller hears of a run while it goes on, and when it is cancelled."""

import sys
import time
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, field, replace
from typing import TextIO

import pandas as pd
from tqdm import tqdm

from dr_core.errors import DrCoreError
from dr_core.report.sentences import duration
from dr_core.results.curves import Curves

_NOTEBOOK_DELAY_SECONDS = 2


@dataclass(frozen=True)
class Progress:
    """The state of a run, as passed to the ``progress`` callback.

    Attributes
    ----------
    done, total : int
        Embeddings scored so far and in all. There is one for each reducer, dimension and half. The total grows
        when the confirmation needs more splits.
    reused : int
        How many of those done came from the score store.
    fraction : float
        The share of the estimated work that is done.
    seconds_left : float
        An estimate, corrected by the pace so far. It leaves out splits that may yet be needed.
    splits : int
        The number of splits that the confirmation is working towards, or 0 while the curves are computed.
    """

    done: int
    total: int
    reused: int
    fraction: float
    seconds_left: float
    _curves: Callable[[], Curves] = field(repr=False)
    splits: int = 0

    @property
    def scores(self) -> pd.DataFrame:
        """The scores so far, with NaN for those still to come."""
        return self._curves().table()


ProgressCallback = Callable[[Progress], object]


def curves_so_far(progress: Progress) -> Curves:
    return progress._curves()


class Cancelled(DrCoreError):
    """The ``cancel`` callback stopped the run. ``scores`` holds what was finished."""

    scores: pd.DataFrame


class Tracker:
    """Counts the work of a whole run, and calls the caller's two functions. Work is measured in estimated seconds."""

    def __init__(self, progress: ProgressCallback | None = None, cancel: Callable[[], bool] | None = None) -> None:
        for name, callback in (("progress", progress), ("cancel", cancel)):
            if callback is not None and not callable(callback):
                raise DrCoreError(f"{name} must be a function, not {callback!r}. See help(dr_core.compare).")
        self._progress, self._cancel = progress, cancel
        self._latest: Progress | None = None
        self._done = self._reused = self._left = self._splits = 0
        self._fraction = self._work_done = self.work_left = self._possible_work = 0.0
        self._started = time.monotonic()
        self._under_way: dict[Hashable, tuple[float, float]] = {}  # since when, and how much work

    def expect(self, n_embeddings: int, work: float, splits: int = 0, possible_work: float = 0) -> None:
        """Says how much is left for certain. The bar also keeps room for the work that may follow it."""
        self._left, self.work_left, self._splits, self._possible_work = n_embeddings, work, splits, possible_work

    def skip(self, n_embeddings: int, work: float) -> None:
        """Counts embeddings whose scores were in the store."""
        self._reused += n_embeddings
        self._advance(n_embeddings, work)

    def begin(self, call: Hashable, work: float) -> None:
        self._under_way[call] = time.monotonic(), work

    def end(self, call: Hashable, n_embeddings: int) -> None:
        _, work = self._under_way.pop(call)
        self._work_done += work
        self._advance(n_embeddings, work)

    def _advance(self, n_embeddings: int, work: float) -> None:
        self._done, self._left = self._done + n_embeddings, max(self._left - n_embeddings, 0)
        self.work_left = max(self.work_left - work, 0)
        if work:
            # The bar fills a share of what is left of it, so it never moves back when more work turns up.
            share = work / (work + self.work_left + self._possible_work)
            self._fraction = min(self._fraction + share * (1 - self._fraction), 0.99)

    def _seconds_left(self) -> float:
        """A call that overruns its estimate is expected to go on for as long as it has overrun."""
        now = time.monotonic()
        running = [(now - since, work) for since, work in self._under_way.values()]
        partly_done = sum(min(spent, work) for spent, work in running)
        # Adding a second to both sides steadies the pace at the start.
        pace = (now - self._started + 1) / (self._work_done + partly_done + 1)
        return max([max(self.work_left - partly_done, 0) * pace, *(spent - work for spent, work in running)])

    def report(self, curves: Callable[[], Curves]) -> None:
        total = self._done + self._left
        self._tell(
            Progress(self._done, total, self._reused, self._fraction, self._seconds_left(), curves, self._splits)
        )

    def finish(self) -> None:
        if self._latest:
            self._tell(replace(self._latest, total=self._done, fraction=1.0, seconds_left=0.0))

    def _tell(self, progress: Progress) -> None:
        self._latest = progress
        if self._progress:
            self._progress(progress)

    def stop_if_cancelled(self) -> None:
        if self._latest and self._cancel and self._cancel():
            error = Cancelled(f"Cancelled after {self._latest.done} of {self._latest.total} embeddings.")
            error.scores = self._latest.scores
            raise error


def progress_line(progress: Progress) -> str:
    reused = f" ({progress.reused} from the store)" if progress.reused else ""
    left = "" if progress.done == progress.total else f", about {duration(progress.seconds_left)} left"
    stage = f"Confirming on {progress.splits} splits: " if progress.splits else ""
    return f"{stage}{progress.done} of {progress.total} embeddings scored{reused}{left}"


class ProgressBar:
    """A progress callback. It draws nothing for a run that ends within ``delay`` seconds."""

    def __init__(self, stream: TextIO, delay: float = 0) -> None:
        self._stream, self._delay = stream, delay
        self._bar: tqdm | None = None

    def __call__(self, progress: Progress) -> None:
        if self._bar is None:
            self._bar = tqdm(
                desc=progress_line(progress),
                total=1,
                file=self._stream,
                delay=self._delay,
                miniters=0,
                bar_format="{percentage:3.0f}%|{bar:16}| {desc}",
            )
        # Embeddings differ greatly in cost, so the bar follows the estimated work rather than their count.
        self._bar.n = progress.fraction
        self._bar.set_description_str(progress_line(progress), refresh=False)
        self._bar.update(0)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def given_or_notebook_bar(progress: ProgressCallback | None) -> AbstractContextManager[ProgressCallback | None]:
    """The caller's callback. Without one, a notebook gets a bar and a script gets nothing."""
    ipython = sys.modules.get("IPython")
    if progress is None and ipython is not None and hasattr(ipython.get_ipython(), "kernel"):
        # Notebooks paint stderr as an error.
        return closing(ProgressBar(sys.stdout, _NOTEBOOK_DELAY_SECONDS))
    return nullcontext(progress)
