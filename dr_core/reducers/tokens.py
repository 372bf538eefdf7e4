"""Splitting texts into tokens in any script, and counting the tokens in a document-term matrix."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import regex
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfTransformer

from dr_core.arrays import Matrix
from dr_core.errors import DrCoreError
from dr_core.reducers.estimators import Step

# Scripts written without spaces. Overlapping character pairs stand in for their words.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED_RUN = regex.compile(rf"([{_UNSPACED}]+)")
# Unlike re, regex counts combining marks as word characters, which keeps Hindi and Arabic words whole.
_WORD = regex.compile(rf"\w\w+|[{_UNSPACED}\p{{Hangul}}]")
_ASCII_WORD = re.compile(r"\w\w+")
# Negations stay, because they can decide a label such as a review's sentiment.
_STOP_WORDS = ENGLISH_STOP_WORDS - {"no", "not", "nor", "never", "none", "nothing", "neither", "cannot", "without"}


def words(text: str) -> list[str]:
    """Lower-case words of two or more characters: scikit-learn's default, on ASCII text."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return list(_WORD.findall(_spaced(text).lower()))


def split_on_spaces(text: str) -> list[str]:
    """The lecture's tokens for Doc2Vec, with case and punctuation kept."""
    return (text if text.isascii() else _spaced(text)).split()


TOKENIZERS = {"spaces": split_on_spaces, "words": words}


def _spaced(text: str) -> str:
    return str(_UNSPACED_RUN.sub(_character_pairs, unicodedata.normalize("NFC", text)))


def _character_pairs(match: "regex.Match[str]") -> str:
    characters = regex.findall(r"\X", match[0])
    pairs = ("".join(characters[start : start + 2]) for start in range(max(1, len(characters) - 1)))
    return f" {' '.join(pairs)} "


def _content_words(text: str) -> list[str]:
    return [word for word in words(text) if word not in _STOP_WORDS]


@dataclass(eq=False, repr=False)
class WordCounter(Step):
    """Learns the vocabulary and counts its words. Other words of a new text are ignored."""

    drops_stop_words: bool = False

    def fit_transform(self, X: Sequence[str], y: object = None) -> Matrix:
        self.vectorizer_ = CountVectorizer(
            analyzer=_content_words if self.drops_stop_words else words, dtype=np.float64
        )
        try:
            return self.vectorizer_.fit_transform(X)
        except ValueError as error:
            if any(map(words, X)):
                raise DrCoreError(
                    "The texts hold only English stop words. Set stop_words=none to keep them."
                ) from error
            raise DrCoreError(
                "The texts hold no word of two or more characters. Check that the right column is the text."
            ) from error

    def transform(self, X: Sequence[str]) -> Matrix:
        return self.vectorizer_.transform(X)


@dataclass(eq=False, repr=False)
class Tfidf(Step):
    """Weights word counts by TF-IDF and scales each row to length 1."""

    logarithmic: bool = False  # a count c becomes 1 + ln c

    def fit(self, X: Matrix, y: object = None) -> Self:
        self.weights_ = TfidfTransformer(sublinear_tf=self.logarithmic).fit(X)
        return self

    def transform(self, X: Matrix) -> Matrix:
        return self.weights_.transform(X)


def count_steps(settings: Mapping[str, Any]) -> list[Step]:
    return [WordCounter()]


def tfidf_steps(settings: Mapping[str, Any]) -> list[Step]:
    return [WordCounter(), Tfidf()]
