"""Peak memory of trustworthiness on all of 20,000 rows, against the arrays that scikit-learn would hold."""

import numpy as np

import dr_core
from benchmarks.timing import peak_megabytes, timed

N_ROWS = 20_000


def main() -> None:
    X = np.random.default_rng(0).normal(size=(N_ROWS, 50)) * np.geomspace(1, 0.05, 50)
    seconds, result = timed(
        lambda: dr_core.compare(
            X, "pca", "random_projection", dims=[2], score_rows=None, jobs=1, confirm=False, cache=False
        )
    )
    peer = 3 * 8 * N_ROWS**2 / 1e6
    print(f"Scores {result.scores.iloc[0].round(4).tolist()} in {seconds:.0f} s")
    print(f"Peak of the whole process: {peak_megabytes():.0f} MB (target 1,000); scikit-learn's arrays: {peer:.0f} MB")


if __name__ == "__main__":
    main()
