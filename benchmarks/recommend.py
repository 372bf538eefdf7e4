"""The race against an exhaustive search of the same candidates, in processor time on one thread.

Both choose on the same rows, and both choices are scored on the same test rows. The reducers of the extras are left
out. Words given as arguments pick the cases that contain one.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace

from sklearn.datasets import make_blobs, make_classification

from dr_core import Dataset, load_dataset
from dr_core.choices import key_of
from dr_core.engine.progress import Tracker
from dr_core.engine.purposes import Race, make_race
from dr_core.engine.recommending import LAST_ROUND, conclude, run_race, run_round
from dr_core.engine.running import SERIAL_UNCACHED, Backend, Engine
from dr_core.engine.store import kept_fits


def made_classes() -> Race:
    X, y = make_classification(7000, 12, n_informative=5, n_classes=4, class_sep=1.5, random_state=0)
    return make_race(Dataset(X[:2000], y[:2000]), "classify", holdout=Dataset(X[2000:], y[2000:]))


CASES: dict[str, Callable[[], Race]] = {
    "wine, classify": lambda: make_race(load_dataset("wine"), "classify"),
    "breast cancer, classify": lambda: make_race(load_dataset("breast_cancer"), "classify"),
    "2,000 made rows, classify": made_classes,
    "digits, classify": lambda: make_race(load_dataset("digits"), "classify"),
    "breast cancer, cluster": lambda: make_race(load_dataset("breast_cancer"), "cluster"),
    "digits, cluster": lambda: make_race(load_dataset("digits"), "cluster"),
    "Swiss roll, picture": lambda: make_race(load_dataset("swiss_roll"), "picture"),
    "2,000 made rows, cluster": lambda: make_race(
        Dataset(*make_blobs(2000, 20, centers=8, cluster_std=7, random_state=0)), "cluster"
    ),
    "SciPy docstrings, picture": lambda: make_race(load_dataset("scipy_docs"), "picture"),
    "1,000 posts, picture": lambda: make_race(load_dataset("20newsgroups", rows=1000), "picture"),
    "S-curve, picture": lambda: make_race(load_dataset("s_curve"), "picture"),
}


def measure(title: str, race: Race) -> None:
    candidates = tuple(each for each in race.candidates if key_of(each.name) not in ("umap", "pacmap", "minilm"))
    race, start = replace(race, candidates=candidates), time.process_time()
    raced = run_race(race, Backend(jobs=1))
    racing = time.process_time() - start
    kept_fits.cache_clear()
    heats = run_round(race, candidates, LAST_ROUND, Engine(SERIAL_UNCACHED, Tracker(None, None)))
    searched = conclude(race, [heat for heat in heats if heat.dim == raced.dim])
    searching = time.process_time() - start - racing
    print(
        f"{title}, {len(candidates)} candidates, d = {raced.dim}: the race's {raced.reducer} scores {raced.score:.3f}, "
        f"and the search's {searched.reducer} {searched.score:.3f}; {racing:.1f} s against {searching:.1f} s, "
        f"{racing / searching:.2f}×",
        flush=True,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["DR_CORE_CACHE"]:
        for title, case in CASES.items():
            if any(word in title for word in sys.argv[1:] or [""]):
                measure(title, case())
    print("Targets: within 0.01 of the search's score, in at most a third of its time.")
