"""Two workers against one on Doc2Vec sweeps, and ten times the documents against 1,800. Linux only."""

import argparse
import json
import pickle
import subprocess
import sys
from collections import Counter

import numpy as np
from sklearn.datasets import fetch_20newsgroups

import dr_core
from benchmarks.timing import measured, report_speed_up, timed
from dr_core.examples.recordings import LECTURE_REDUCERS

COMMAND = f"compare 20newsgroups {' '.join(LECTURE_REDUCERS)} --rows 1500 --dims 10:100:10 --no-confirm"


def posts(n_rows: int) -> dr_core.Dataset:
    everything = fetch_20newsgroups(subset="all")
    return dr_core.Dataset(everything.data[:n_rows], everything.target[:n_rows])


def whole_command(n_runs: int) -> None:
    """From the start of Python to its end, with no stored scores."""

    def run(jobs: int) -> tuple[float, bytes]:
        command = [sys.executable, "-m", "dr_core", *COMMAND.split(), "--jobs", str(jobs), "--no-cache", "--json"]
        return timed(lambda: subprocess.check_output(command, stderr=subprocess.DEVNULL))

    fetch_20newsgroups()  # any download
    runs = [(run(1), run(2)) for _ in range(n_runs)]
    results = [json.loads(output) | {"fit_seconds": None} for both in runs for _, output in both]
    assert all(result == results[0] for result in results), "the results differ"
    one, two = np.median([[seconds for seconds, _ in both] for both in runs], axis=0)
    report_speed_up(f"dr-core {COMMAND} --jobs 2", two, {"--jobs 1": one}, 1.6)


def two_workers() -> None:
    def run(jobs: int) -> tuple[float, dr_core.Comparison]:
        data, reducers = posts(4000), (LECTURE_REDUCERS[1], f"{LECTURE_REDUCERS[1]},window=3")
        return timed(
            lambda: dr_core.compare(
                data, *reducers, "logistic_train", "50:190:20", jobs=jobs, confirm=False, cache=False
            )
        )

    (one, alone), (two, shared) = run(1), run(2)
    np.testing.assert_array_equal(alone.scores, shared.scores)
    report_speed_up("Doc2Vec on two workers", two, {"one process": one}, 1.7)


def compare_once() -> None:
    def run(data: dr_core.Dataset) -> None:
        dr_core.compare(data, *LECTURE_REDUCERS, "logistic_train", [50, 100], jobs=1, confirm=False, cache=False)

    run(dr_core.load_dataset("scipy_docs", rows=150))  # the imports
    data = dr_core.Dataset(*pickle.load(sys.stdin.buffer))
    print(*measured(lambda: run(data)))


def words_trained(data: dr_core.Dataset) -> int:
    counts = Counter(word for text in data.X for word in text.split())
    return sum(count for count in counts.values() if count >= 5)


def more_documents() -> None:
    # A fresh process for each, which has never held the whole corpus.
    corpora = posts(1800), posts(18_000)
    runs = [
        subprocess.check_output(
            [sys.executable, "-m", __spec__.name, "--once"], input=pickle.dumps((data.X, data.labels))
        )
        for data in corpora
    ]
    small, large = np.array([each.split() for each in runs], float)
    print(
        f"1,800 and 18,000 documents: {small[0]:.1f} s and {large[0]:.1f} s ({large[0] / small[0]:.1f}×); "
        f"{small[1]:.0f} MB and {large[1]:.0f} MB ({large[1] / small[1]:.1f}×). Target: at most 12×."
    )
    print(f"The words that Doc2Vec trains on grow {words_trained(corpora[1]) / words_trained(corpora[0]):.1f}×.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", action="store_true", help="only the whole command on one and on two workers")
    parser.add_argument("--runs", type=int, default=3, help="how many runs of the command each median is taken over")
    parser.add_argument("--once", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.once:
        compare_once()
        return
    whole_command(options.runs)
    if not options.command:
        two_workers()
        more_documents()


if __name__ == "__main__":
    main()
