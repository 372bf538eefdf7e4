"""What the name of a row or column suggests. The numbers have the last word."""

import re
from functools import lru_cache

import pandas as pd

from dr_core.datasets.columns import simplified


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(word.replace('_', ' ') for word in words.split())})"


def _whole(words: str) -> re.Pattern[str]:
    return re.compile(f"^{_any_of(words)}$")


def _within(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b{_any_of(words)}\b")


def _ending(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b{_any_of(words)}(?: (?:name|id|no|number|index|idx|type|level|rate|ratio|size))?$")


# The columns that say whose score a row holds.
METHOD = re.compile(
    r"\b(?:method|model|reducer|algorithm|algo|classifier|system|technique|approach|estimator|learner|embedder)s?"
    r"(?: name| id| type)?$|^variable$"
)
UNIT = _ending(
    "^d ^k dims? dimensions? dimensionality components datasets? data_sets? ^data tasks? benchmark corpus problem "
    "subject participant patient pair unit language noise snr size level"
)
RUN = _ending("seeds? runs? folds? split iter iteration rep repeat repetition replicate trial random_state")
ROW_NUMBER = re.compile(r"^(?:id|index|idx|row|no|unnamed(?: \d+)*)$")
LOG_ENTRY = _within("id uuid status state user created updated date timestamp notes? comments? ^name$ start end")
METRIC_COLUMN = _whole("metrics? measures? stat statistic")

# The columns that hold the scores of a long table.
PLAIN_SCORE = _whole("score value quality result")
USUAL_SCORE = _whole("score value quality result accuracy error loss")
METRIC = _within(
    "scores? value quality result acc accuracy error loss f1 auc auroc precision recall rmse mse mae r2 ndcg mrr "
    "trustworthiness continuity stress silhouette ari nmi bleu metrics"
)

# Rows and columns that stand beside the scores.
SUMMARY = _within(
    r"totals? sum summe gesamt mean average avg ave median min minimum max maximum overall best worst oracle ^all$ "
    r"geomean mittelwert ^count$ ^[257][05]$"
)
TOTAL = _whole("(?:grand_)?totals? overall summe gesamt")
AVERAGE_OF_UNITS = _within("totals? overall summe gesamt mean average avg geomean mittelwert")
POOLING = _whole("mean average avg median min minimum max maximum sum")
STANDING = _whole("average avg total overall rank wins")
AVERAGE = _whole("average avg")
DERIVED = re.compile(
    r"\b(?:std|stdev|stddev|sd|sem|se|stderr|ci|ci95|variance|deviation|std dev|std err(?:or)?)$|^std\b|"
    r"^(?:b a|diff|difference|delta|δ|gain|improvement|p val(?:ue)?|pvalue)$|^(?:avg|average|mean) rank(?:s|ing)?$"
)
COUNT = re.compile(
    r"^(?:n|no|nr|num|number)\b|\b(?:count|year|seed|run|tokens|dims?|dimensions?|samples|instances|examples|rows|"
    r"features|attributes|classes|epochs|steps?|layers|wins?|ties|losses|w t l|win tie loss|length|id|index|place)$"
)
COST = re.compile(
    r"\b(?:rank|ranks|ranking|wins|time|runtime|duration|seconds|secs?|ms|minutes|hours|latency|speed|throughput|size|"
    r"params?|parameters|memory|usage|mb|gb|g?flops|cost|price)(?: s| m| b)?$"
)

# Names that show which way round a table is.
KNOWN_METHOD = _within(
    r"k?pca umap t_?sne isomap lle mds lsa lda nmf ica svd pacmap trimap phate doc2vec autoencoder vae svm k_?nn "
    r"random_forest random_projection xgboost lightgbm mlp cnn lstm \w*bert\w* resnet\d* gpt\w* llama\w* "
    r"ours baseline proposed (?:method|model|algorithm|algo|system)_?\w{1,2}"
)
KNOWN_UNIT = _within(
    r"iris wine digits \w*mnist cifar\w* imagenet 20_?news\w* cola sst_?2 mrpc mnli qnli mmlu "
    r"(?:task|set|dataset|data|fold|seed|run)_?\w{1,2}"
)
DIMENSION = re.compile(r"^(?:(?:d|k|dims?|dimensions?|n|n components|components) ?)?[1-9]\d*(?: ?d| dims?)?$")
_DIMENSION_WORD = _any_of("d k rank (?:n_|num_)?(?:dims?|dimensions?|components) dimensionality")
_DIMENSION_COLUMN = re.compile(rf"^{_DIMENSION_WORD}$|\b(?:dims?|dimensions?)$")
_DIMENSION_VALUE = re.compile(rf"^(?:{_DIMENSION_WORD} ?\d+|\d+ ?(?:d|dims?|dimensions?|components))$")


@lru_cache(maxsize=4096)
def _forms(name: str) -> set[str]:
    text = name[:200].replace("#", " number ")
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text)
    return {simplified(form) for form in (text, spaced, re.sub(r"[(\[].*", "", text))}


def suggests(pattern: re.Pattern[str], name: object) -> bool:
    """The name is tried with and without a remark in brackets, as in ‘Average (56 tasks)’ and ‘Fit (ms)’."""
    return any(map(pattern.search, _forms(str(name))))


def are_dimensions(units: pd.Index) -> bool:
    """Their column is named like a dimension, or each is written like ‘d=2’. Joined keys count if one of them does."""
    is_named = any(suggests(_DIMENSION_COLUMN, key) for key in str(units.name).split(" / "))
    return is_named or all(any(suggests(_DIMENSION_VALUE, key) for key in str(unit).split(" / ")) for unit in units)


def is_suspect(name: object) -> bool:
    return any(suggests(pattern, name) for pattern in (SUMMARY, DERIVED, COUNT, COST))
