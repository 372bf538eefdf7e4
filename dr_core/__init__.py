"""Does dimensionality reducer B give better reductions than A on this data?

The names in ``__all__`` are the public interface. Everything else is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from dr_core.version import __version__

__all__ = [
    "Cancelled",
    "Comparison",
    "Confirmation",
    "Dataset",
    "DrCoreError",
    "DrCoreWarning",
    "Embedding",
    "OwnScores",
    "Progress",
    "RankResult",
    "Ranking",
    "Score",
    "SignedRankResult",
    "__version__",
    "compare",
    "compare_rows",
    "load_dataset",
    "load_result",
    "load_scores",
    "make_reducer",
    "plot",
    "rank",
    "rank_scores",
    "row_scores",
    "score",
    "signed_rank_test",
]

# Each name is imported when it is first used, so that a command or a worker loads only the libraries that it needs.
_MODULE_OF = {
    "Cancelled": "dr_core.engine.progress",
    "Comparison": "dr_core.results.comparison",
    "Confirmation": "dr_core.stats.confirmation",
    "Dataset": "dr_core.datasets.dataset",
    "DrCoreError": "dr_core.errors",
    "DrCoreWarning": "dr_core.errors",
    "Embedding": "dr_core.datasets.embeddings",
    "OwnScores": "dr_core.results.own_scores",
    "Progress": "dr_core.engine.progress",
    "RankResult": "dr_core.stats.friedman",
    "Ranking": "dr_core.results.ranking",
    "Score": "dr_core.measures.measure",
    "SignedRankResult": "dr_core.stats.signed_rank",
    "compare": "dr_core.api",
    "compare_rows": "dr_core.scoring",
    "load_dataset": "dr_core.datasets.loading",
    "load_result": "dr_core.results.opening",
    "load_scores": "dr_core.datasets.scores.loading",
    "make_reducer": "dr_core.reducers.model",
    "plot": "dr_core.report.figures.curves",
    "rank": "dr_core.api",
    "rank_scores": "dr_core.stats.friedman",
    "row_scores": "dr_core.scoring",
    "score": "dr_core.scoring",
    "signed_rank_test": "dr_core.stats.signed_rank",
}

if TYPE_CHECKING:
    from dr_core.api import compare, rank
    from dr_core.datasets.dataset import Dataset
    from dr_core.datasets.embeddings import Embedding
    from dr_core.datasets.loading import load_dataset
    from dr_core.datasets.scores.loading import load_scores
    from dr_core.engine.progress import Cancelled, Progress
    from dr_core.errors import DrCoreError, DrCoreWarning
    from dr_core.measures.measure import Score
    from dr_core.reducers.model import make_reducer
    from dr_core.report.figures.curves import plot
    from dr_core.results.comparison import Comparison
    from dr_core.results.opening import load_result
    from dr_core.results.own_scores import OwnScores
    from dr_core.results.ranking import Ranking
    from dr_core.scoring import compare_rows, row_scores, score
    from dr_core.stats.confirmation import Confirmation
    from dr_core.stats.friedman import RankResult, rank_scores
    from dr_core.stats.signed_rank import SignedRankResult, signed_rank_test
else:  # hidden from type checkers, which would otherwise accept any misspelt name

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(_MODULE_OF[name]), name)
        return value


def __dir__() -> list[str]:
    return sorted({*__all__, *(name for name in globals() if name.startswith("__"))} - {"__dir__", "__getattr__"})
