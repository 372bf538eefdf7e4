"""What the reader of a result should know about it. Code asks a note for its kind, and never searches its words."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal[
    "data",  # what was done to the data
    "extreme value",  # one value dwarfs the others, so the verdict opens with a caution
    "range",  # one reducer cut the default range for all, which the first line says
    "batch effect",  # neighbours in the data are mostly of one group, which the first line says
    "method",  # how the scores came about
    "confirmation",  # how the confirmation differed from the usual one
    "advice",  # what the user could do; a methods paragraph leaves it out
    "warning",  # what a fit or a measure reported
    "failure",  # why a score is missing
]


@dataclass(frozen=True)
class Note:
    kind: Kind
    text: str
    option: str = ""  # the option that it concerns, by its name in Python

    def prefixed(self, words: str) -> "Note":
        return replace(self, text=words + self.text)
