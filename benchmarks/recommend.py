"""The race against an exhaustive search of the same candidates on the same rows, in processor time on one thread.

The reducers of the extras are left out. Words given as arguments pick the cases that contain one.
"""

import sys
import time
from dataclasses import replace

from sklearn.datasets import make_classification

import dr_core
from dr_core.choices import key_of
from dr_core.engine.progress import Tracker
from dr_core.engine.purposes import make_race
from dr_core.engine.recommending import LAST_ROUND, engine_for, run_race, run_round
from dr_core.engine.running import SERIAL_UNCACHED
from dr_core.reducers.table import REDUCERS

CASES = {
    "wine, classify": lambda: dr_core.load_dataset("wine"),
    "breast cancer, classify": lambda: dr_core.load_dataset("breast_cancer"),
    "1,000 made rows, classify": lambda: dr_core.Dataset(
        *make_classification(1000, 12, n_informative=5, n_classes=4, class_sep=1.5, random_state=0)
    ),
    "breast cancer, cluster": lambda: dr_core.load_dataset("breast_cancer"),
    "900 digits, picture": lambda: dr_core.load_dataset("digits", rows=900),
    "900 rows of the Swiss roll, picture": lambda: dr_core.load_dataset("swiss_roll", rows=900),
}


def needs_an_extra(name: str) -> bool:
    return key_of(name) in REDUCERS and REDUCERS[key_of(name)].dependency is not None


def measure(title: str, data: dr_core.Dataset) -> None:
    race = make_race(data, title.rpartition(" ")[2])
    race = replace(race, candidates=tuple(each for each in race.candidates if not needs_an_extra(each.name)))
    start = time.process_time()
    chosen = run_race(race).winner.heat
    racing = time.process_time() - start
    heats = run_round(race, race.candidates, LAST_ROUND, engine_for(race, SERIAL_UNCACHED, Tracker(None, None)))
    searching = time.process_time() - start - racing
    best = max((heat for heat in heats if heat.dim == chosen.dim), key=lambda heat: heat.score or 0)
    print(
        f"{title}: at d = {chosen.dim}, {chosen.reducer} scores {chosen.score:.3f} and the best of "
        f"{len(race.candidates)}, {best.reducer}, {best.score:.3f}; {racing:.1f} s against {searching:.1f} s, "
        f"{racing / searching:.2f}×",
        flush=True,
    )


if __name__ == "__main__":
    for title, load in CASES.items():
        if any(word in title for word in sys.argv[1:] or [""]):
            measure(title, load())
    print("Targets: within 0.01 of the best, in at most a third of the time.")
