"""A run's progress as a bar, for a terminal or a notebook."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from typing import TextIO

from tqdm import tqdm

from dr_core.execution.progress import Progress
from dr_core.report.text.sentences import duration

ProgressCallback = Callable[[Progress], object]

_NOTEBOOK_DELAY_SECONDS = 2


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
        self._bar.n = min(progress.fraction, 1)
        self._bar.set_description_str(progress_line(progress), refresh=False)
        self._bar.update(0)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def given_or_notebook_bar(progress: ProgressCallback | None) -> AbstractContextManager[ProgressCallback | None]:
    """The caller's callback. Without one, a notebook gets a bar and a script gets nothing."""
    if progress is None and _in_notebook():
        # Notebooks paint stderr as an error.
        return closing(ProgressBar(sys.stdout, _NOTEBOOK_DELAY_SECONDS))
    return nullcontext(progress)


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")
