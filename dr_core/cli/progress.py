"""The command's progress on stderr: a bar on a terminal, and a line now and then in a log."""

import math
import sys
import time

from dr_core.cli.streams import tell
from dr_core.engine.progress import Progress, ProgressBar, progress_line

_LOG_INTERVAL_SECONDS = 10


class CommandProgress:
    """A progress callback that keeps the latest report."""

    def __init__(self) -> None:
        self.latest: Progress | None = None
        self._bar = ProgressBar(sys.stderr) if sys.stderr is not None and sys.stderr.isatty() else None
        self._logged_at = -math.inf

    def __call__(self, progress: Progress) -> None:
        self.latest = progress
        if self._bar:
            self._bar(progress)
        elif progress.fraction >= 1 or time.monotonic() - self._logged_at >= _LOG_INTERVAL_SECONDS:
            self._logged_at = time.monotonic()
            tell(progress_line(progress))

    def close(self) -> None:
        if self._bar:
            self._bar.close()
