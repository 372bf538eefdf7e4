"""Time and memory of reading a CSV of 100 columns, with pandas as the peer, and of refusing files with huge lines."""

import gzip
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

import dr_core
from benchmarks.timing import measured

HUGE_LINES = {
    "one line of 27 MB": ("line.csv.gz", "1.5,", 6_750_000, 1),
    "one line of 27 MB of prose": ("prose.txt.gz", "it rained ", 2_700_000, 1),
    "six documents of 4.5 MB, which are read": ("books.txt.gz", "it rained ", 450_000, 6),
    "nine lines of a million separators": ("separators.csv.gz", "12,", 1_000_000, 9),
}


def read_once(path: str, reader: str) -> None:
    read = pd.read_csv if reader == "pandas" else dr_core.load_dataset
    read(str(Path(path).with_name("warm_up.csv")))
    expected = [dr_core.DrCoreError] if reader == "may refuse" else []

    def work() -> None:
        with suppress(*expected):
            read(path)

    start = time.process_time()
    megabytes = measured(work)[1]
    print(time.process_time() - start, megabytes)


def best_run(path: Path, reader: str, n_runs: int = 2) -> list[float]:
    """Processor seconds and megabytes. Each run has a fresh process, so that no run's memory hides another's."""
    runs = [subprocess.check_output([sys.executable, "-m", __spec__.name, path, reader]).split() for _ in range(n_runs)]
    return list(np.array(runs, float).min(axis=0))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = {rows: Path(folder, f"{rows}.csv") for rows in (10_000, 100_000)}
        for rows, path in {50: Path(folder, "warm_up.csv"), **files}.items():
            values = np.random.default_rng(0).normal(size=(rows, 100))  # all digits, which makes the largest file
            pd.DataFrame(values).add_prefix("x").to_csv(path, index=False)
        small, large = (best_run(path, "dr-core") for path in files.values())
        peer = best_run(files[100_000], "pandas")
        for at, (unit, target) in enumerate([("s", 1.5), ("MB", 1.5)]):
            print(
                f"100,000 rows: {large[at]:.1f} {unit}, which is {large[at] / peer[at]:.2f}× that of pandas (target: "
                f"at most {target}×) and {large[at] / small[at]:.1f}× that of 10,000 rows (target: at most 12×)."
            )
        for title, (name, piece, n_pieces, n_lines) in HUGE_LINES.items():
            (path := Path(folder, name)).write_bytes(gzip.compress(f"{piece * n_pieces}\n".encode() * n_lines))
            seconds, megabytes = best_run(path, "may refuse", n_runs=1)
            print(f"A gzip of {title}: {seconds:.1f} s and {megabytes:.0f} MB (target: under 150 MB).")


if __name__ == "__main__":
    read_once(*sys.argv[1:]) if sys.argv[1:] else main()
