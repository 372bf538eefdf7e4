"""The results of the simulation of false alarms."""

from dataclasses import dataclass

SECONDS_A_TRIAL = 0.3


@dataclass(frozen=True)
class Tally:
    """The trials so far. It reports its own progress."""

    by_test: tuple[float, ...]  # two-sided p-values
    by_confirmation: tuple[bool, ...]  # whether a winner was named
    total: int

    @property
    def done(self) -> int:
        return len(self.by_test)

    @property
    def fraction(self) -> float:
        return self.done / self.total

    @property
    def seconds_left(self) -> float:
        return (self.total - self.done) * SECONDS_A_TRIAL
