"""What a caller hears of a run while it goes on, and when it is cancelled."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import pandas as pd

from dr_core.errors import DrCoreError
from dr_core.results.curves import Curves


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


def curves_so_far(progress: Progress) -> Curves:
    return progress._curves()


class Cancelled(DrCoreError):
    """The ``cancel`` callback stopped the run. ``scores`` holds what was finished."""

    scores: pd.DataFrame


class Tracker:
    """Reports the parts of a run, such as data sets or the confirmation's looks, as one run."""

    def __init__(self, progress: Callable[[Progress], object] | None, cancel: Callable[[], bool] | None) -> None:
        for name, callback in (("progress", progress), ("cancel", cancel)):
            if callback is not None and not callable(callback):
                raise DrCoreError(f"{name} must be a function, not {callback!r}. See help(dr_core.compare).")
        self._progress, self._cancel = progress, cancel
        self._latest: Progress | None = None
        self.begin_part(share=1)

    def begin_part(self, share: float, later_embeddings: int = 0, later_seconds: float = 0, splits: int = 0) -> None:
        """The part fills this share of what is left of the bar. The later work is that which is sure to follow."""
        latest = self._latest
        self._before = (latest.done, latest.reused, latest.fraction) if latest else (0, 0, 0.0)
        self._share, self._later, self._splits = share, (later_embeddings, later_seconds), splits

    def report(self, own: Progress) -> None:
        (done, reused, fraction), (later_embeddings, later_seconds) = self._before, self._later
        self._tell(
            replace(
                own,
                done=done + own.done,
                total=done + own.total + later_embeddings,
                reused=reused + own.reused,
                fraction=1 - (1 - fraction) * (1 - self._share * own.fraction),
                seconds_left=own.seconds_left + later_seconds,
                splits=self._splits,
            )
        )

    def finish(self) -> None:
        """Fills the bar of a run that ended before its last possible part."""
        if self._latest and self._latest.fraction < 1:
            self._tell(replace(self._latest, total=self._latest.done, fraction=1.0, seconds_left=0.0))

    def _tell(self, progress: Progress) -> None:
        self._latest = progress
        if self._progress:
            self._progress(progress)

    def stop_if_cancelled(self) -> None:
        if self._latest and self._cancel and self._cancel():
            error = Cancelled(f"Cancelled after {self._latest.done} of {self._latest.total} embeddings.")
            error.scores = self._latest.scores
            raise error
