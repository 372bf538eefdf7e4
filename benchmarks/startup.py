"""How long the command and a worker take to start, against importing scikit-learn. Linux only."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

N_RUNS = 3
PEER = "import sklearn"


def run_once(arguments: list[str]) -> tuple[float, float]:
    """Processor seconds and peak megabytes of a fresh Python."""
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"python {' '.join(arguments)} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scores = Path(folder, "scores.csv")
        scores.write_text("d,pca,umap\n" + "".join(f"{d},{1 - 0.5 / d:.4f},{1 - 0.3 / d:.4f}\n" for d in range(2, 12)))
        starts = {
            PEER: ["-c", PEER],
            "dr-core --version": ["-m", "dr_core", "--version"],
            "dr-core --help": ["-m", "dr_core", "--help"],
            "dr-core test": ["-m", "dr_core", "test", str(scores)],
            "A worker's imports": ["-c", "import dr_core.engine.running"],
        }
        rounds = [{title: run_once(arguments) for title, arguments in starts.items()} for _ in range(N_RUNS)]
    seconds = {title: statistics.median(runs[title][0] for runs in rounds) for title in starts}
    for title in starts:
        megabytes = statistics.median(runs[title][1] for runs in rounds)
        print(f"{title}: {seconds[title]:.2f} s, {seconds[title] / seconds[PEER]:.2f}× the peer; {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
