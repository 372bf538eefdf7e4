"""Time and memory of reading a CSV of 100 columns, at 10,000 and 100,000 rows, with pandas as the peer."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import dr_core
from benchmarks.timing import measured


def read_once(path: str, reader: str) -> None:
    read = dr_core.load_dataset if reader == "dr-core" else pd.read_csv
    read(str(Path(path).with_name("warm_up.csv")))
    print(*measured(lambda: read(path)))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = {rows: Path(folder, f"{rows}.csv") for rows in (10_000, 100_000)}
        for rows, path in {50: Path(folder, "warm_up.csv"), **files}.items():
            pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 100)).round(5)).add_prefix("x").to_csv(
                path, index=False
            )
        for reader in ("dr-core", "pandas"):
            # A fresh process for each, so that one run's memory does not hide the next one's.
            runs = [
                [subprocess.check_output([sys.executable, "-m", __spec__.name, path, reader]).split() for _ in range(3)]
                for path in files.values()
            ]
            small, large = np.array(runs, float).min(axis=1)
            print(
                f"{reader}: {small[0]:.2f} s and {large[0]:.2f} s ({large[0] / small[0]:.1f}×); "
                f"{small[1]:.0f} MB and {large[1]:.0f} MB ({large[1] / small[1]:.1f}×). Target: at most 12×."
            )


if __name__ == "__main__":
    read_once(*sys.argv[1:]) if sys.argv[1:] else main()
