"""A method against itself: every rejection is a false alarm."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace

from dr_core.datasets.dataset import Dataset
from dr_core.engine.confirming import sweep_and_confirm
from dr_core.engine.planning import make_plan
from dr_core.errors import DrCoreError
from dr_core.request import Request
from dr_core.results.comparison import Comparison
from dr_core.stats.confirmation import A_BETTER, B_BETTER, DEPENDS_ON_DIMENSION

SECONDS_A_TRIAL = 0.3
TWINS = ("nested_random_projection",) * 2
REQUEST = Request(TWINS, ("trustworthiness:k=5",), tuple(range(2, 12)))
LAST_SEED = 10**9


@dataclass(frozen=True)
class Tally:
    """The trials so far. It has the members of a progress report, so a page can show it as one."""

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


def fresh_seed() -> int:
    """Draw the first seed of a run of trials from the system, so that no two viewers get the same trials."""
    return secrets.randbelow(LAST_SEED + 1)


def run_trial(data: Dataset, seed: int) -> Comparison:
    plan = make_plan(data, replace(REQUEST, seed=seed))
    return sweep_and_confirm(plan, lambda curves: Comparison(curves, "two-sided"))


def run_trials(data: Dataset, seeds: range, report: Callable[[Tally], None], cancel: Callable[[], bool]) -> Tally:
    tally = Tally((), (), len(seeds))
    for seed in seeds:
        if cancel():
            raise DrCoreError("The simulation was cancelled.")
        result = run_trial(data, seed)
        outcome = result.confirmation and result.confirmation.outcome
        names_a_winner = outcome in (A_BETTER, B_BETTER, DEPENDS_ON_DIMENSION)
        tally = Tally((*tally.by_test, result.test.p_value), (*tally.by_confirmation, names_a_winner), len(seeds))
        report(tally)
    return tally
