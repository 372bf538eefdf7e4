"""The names that give a row or a column of a score table its role."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import pandas as pd


def _phrases(patterns: str) -> re.Pattern[str]:
    """Whole words anywhere in a name, unless ^ or $ ties them to one end. An underscore stands for a space."""
    return re.compile(rf"\b(?:{'|'.join(patterns.split()).replace('_', ' ')})\b")


# The columns that say whose score a row holds.
METHOD = _phrases(
    "(method|model|reducer|algorithm|algo|classifier|system|technique|approach|estimator|learner|embedder)s?"
    "(_name|_id|_type)?$ ^variable$"
)
UNIT = _phrases(
    "(^d|^k|dims?|dimensions?|dimensionality|components|data_?sets?|^data|tasks?|benchmark|corpus|problem|subject"
    "|participant|patient|pair|unit|language|noise|snr|size|level)(_name|_id|_number|_type|_level|_rate)?$"
)
RUN = _phrases(
    "(seeds?|runs?|folds?|split|iter|iteration|rep|repeat|repetition|replicate|trial|random_state|resamples?)(_id)?$"
)
ROW_NUMBER = _phrases(r"^(id|index|idx|row|rownames|no|unnamed_\d+)$")
METRIC_COLUMN = _phrases("^(metrics?|measures?|stat|statistic)$")

# The columns that hold the scores of a long table.
SCORE = _phrases("^(score|value|quality|result)$")
METRIC = _phrases(
    "scores? acc accuracy error loss f1 auc auroc precision recall rmse mse mae r2 ndcg mrr trustworthiness "
    "continuity stress silhouette ari nmi bleu"
)

# The rows and columns that stand beside the scores.
_AVERAGE = "(mean|average|avg|totals?|overall|geomean|mittelwert|summe|gesamt)"
AVERAGE, ONLY_AVERAGE = _phrases(_AVERAGE), _phrases(f"^(grand_)?{_AVERAGE}$")
STATISTIC = _phrases("^(mean|median|min|minimum|max|maximum|sum|best|worst|oracle|all)$")
DERIVED = _phrases(
    r"\w+_(sd|se|sem|ci|ci95)$ (std|stdev|stddev|stderr|variance|deviation)$ ^std (avg|average|mean)_rank(s|ing)?$ "
    "^(b_a|diff|difference|δ|improvement|p_?val(ue)?|w_t_l|win_tie_loss|(25|50|75)_percent)$"
)
COUNT = _phrases(  # only of whole numbers, since ‘No reduction’ is a method
    "^(n|no|nr|num|number) (count|year|tokens|dims?|dimensions?|samples|instances|examples|rows|features|attributes"
    "|classes|epochs|steps|layers|wins?|ties|losses|place|id|index)$"
)
DESCRIPTION = _phrases(
    "^(sd|se|sem|ci|significant|gain|delta|ir|density|sparsity)$ ^percent ^((overall|final|borda)_)?rank(s|ing)?$ "
    "(time|runtime|duration|seconds|secs?|ms|minutes|hours|latency|speed|throughput|size|length|params?|parameters"
    "|memory|usage|mb|gb|g?flops|cost|price|perc|pct|percentage|ratio|fraction|outliers|anomalies|imbalance)(_[smb])?$"
)
EXTRAS = (AVERAGE, STATISTIC, DERIVED, COUNT, DESCRIPTION)

# The names that show which way round a table is.
KNOWN_METHOD = _phrases(
    r"k?pca umap t_?sne isomap lle mds lsa lda nmf ica svd pacmap trimap phate doc2vec autoencoder vae sv[mc] k_?nn "
    r"rf forest tree bayes regression projection xgboost lightgbm mlp cnn lstm \w*bert\w* resnet\d* gpt\w* llama\w* "
    r"ours baseline proposed (method|model|algorithm|algo|system)_?\w{1,2}"
)
KNOWN_UNIT = _phrases(
    r"iris wine digits \w*mnist cifar\w* imagenet 20_?news\w* cola sst_?2 mrpc mnli qnli mmlu "
    r"(task|set|dataset|data|fold|seed|run)_?(\d+|\w)"
)
_DIMENSION = "(d|k|rank|(n_|num_)?(dims?|dimensions?|components)|dimensionality)"
_DIMENSION_COLUMN = _phrases(f"^{_DIMENSION}$ (dims?|dimensions?)$")
DIMENSION_VALUE = _phrases(rf"^{_DIMENSION}_?\d+$ ^\d+_?(d|dims?|dimensions?|components)$")


def simplified(name: str) -> str:
    return re.sub(r"[\W_]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


@lru_cache(maxsize=4096)
def _forms(name: str) -> set[str]:
    """A remark in brackets, as in ‘Average (56 tasks)’, may be left off, and ‘fitTime’ may be two words."""
    name = name[:200].replace("#", " number ").replace("%", " percent ")
    return set(map(simplified, (name, re.sub(r"[(\[].*", "", name), re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name))))


def is_named(name: object, *kinds: re.Pattern[str]) -> bool:
    return any(kind.search(form) for kind in kinds for form in _forms(str(name)))


def share_named(labels: Iterable[object], *kinds: re.Pattern[str]) -> float:
    found = [is_named(label, *kinds) for label in labels]
    return sum(found) / max(len(found), 1)


def are_dimensions(units: pd.Index) -> bool:
    """Their column is named like a dimension, or each is written like ‘d=2’. Joined keys count if one of them does."""
    return any(is_named(key, _DIMENSION_COLUMN) for key in str(units.name).split(" / ")) or all(
        any(is_named(key, DIMENSION_VALUE) for key in str(unit).split(" / ")) for unit in units
    )
