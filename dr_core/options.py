"""The kinds of option that a request can have, and its range of dimensions.

Each checks a Python value, and converts it to and from text.
"""

import numbers
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from dr_core.choices import parse_bool
from dr_core.errors import DrCoreError, unknown, whole_number

OFFICIAL = "official"  # the test rows that come with a data set
FROM_FILE = "file:"  # followed by the file's name
STORED = "obsm:"  # followed by the name of an embedding that AnnData holds
FROM_PYTHON = "given"
MAX_DIMS = 1000
LARGEST_DIM = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Option:
    """Flags, link parameters, the pages' controls and exported code are all made from this declaration."""

    default: Any
    label: str  # the name of its control on the pages
    help: str
    metavar: str = "N"  # stands for its value in the command's help
    follows_data: bool = False  # left unset, it gets a value that suits the data
    in_links: bool = True
    in_rankings: bool = True
    name: str = ""  # filled in from the request's field

    def as_field(self) -> Any:
        return field(default=self.default, metadata={"option": self})

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def check(self, value: Any) -> Any:
        """Return the value in its plain type. A value that is not allowed raises an error."""
        raise NotImplementedError

    def parse(self, text: str) -> Any:
        """Return the value that the text of a flag or a link stands for."""
        return self.check(text)

    def format(self, value: Any) -> str:
        """Return the text that ``parse`` reads back."""
        return str(value)

    def parse_flag(self, text: str) -> Any:
        """Read the text of a flag. Unlike a link, a flag may also name a file."""
        return self.parse(text)

    def format_flag(self, value: Any) -> str:
        """Return the text that ``parse_flag`` reads back."""
        return self.format(value)


@dataclass(frozen=True, kw_only=True)
class Switch(Option):
    default: bool = False

    def check(self, value: Any) -> bool:
        return bool(value)

    def parse(self, text: str) -> bool:
        return parse_bool(text, self.name)

    def format(self, value: Any) -> str:
        return str(value).lower()


@dataclass(frozen=True, kw_only=True)
class WholeNumber(Option):
    low: int
    high: int | None = None
    allows_none: bool = False  # flags and links write None as 0

    def check(self, value: Any) -> int | None:
        if value is None and self.allows_none:
            return None
        number = whole_number(self.name, value, self.low)
        if self.high is not None and number > self.high:
            raise DrCoreError(f"{self.name} must be at most {self.high:,}, not {value!r}.")
        return number

    def parse(self, text: str) -> int | None:
        try:
            number = int(text)
        except ValueError:
            return self.check(text)
        return self.check(None if number == 0 and self.allows_none else number)

    def format(self, value: Any) -> str:
        return str(value or 0)


@dataclass(frozen=True, kw_only=True)
class OneOf(Option):
    choices: tuple[str, ...]

    def check(self, value: Any) -> str:
        if not isinstance(value, str) or value not in self.choices:
            raise unknown(self.name, value, self.choices)
        return value


@dataclass(frozen=True, kw_only=True)
class HeldOutRows(Option):
    """None, a share of the rows, ``OFFICIAL``, or a name for rows that are given beside the request."""

    def check(self, value: Any) -> float | str | None:
        if value is None or (
            isinstance(value, str) and (value in (OFFICIAL, FROM_PYTHON) or value.startswith(FROM_FILE))
        ):
            return value
        if not isinstance(value, numbers.Real) or not 0 < float(value) < 1:
            raise DrCoreError(
                f"{self.name} must be a share between 0 and 1, such as 0.25, or the new rows themselves, "
                f'or "{OFFICIAL}", not {value!r}.'
            )
        return float(value)

    def format(self, value: Any) -> str:
        return "" if value is None else str(value)

    def parse(self, text: str) -> float | str | None:
        try:
            share = float(text) if text.strip() else None
        except ValueError:
            return self.check(text)
        return self.check(share)

    def parse_flag(self, text: str) -> float | str | Path | None:
        if not _names_a_file(text):
            return self.parse(text)
        if not os.path.lexists(text):
            raise DrCoreError(
                f'There is no file {text!r}. Give a file of new rows, a share such as 0.25, or "{OFFICIAL}".'
            )
        return Path(text)

    def format_flag(self, value: Any) -> str:
        if (path := held_out_file(value)) is None:
            return self.format(value)
        return path if _names_a_file(path) else f"./{path}"


def held_out_file(holdout: float | str | None) -> str | None:
    """Return the path in a request's ``holdout``, if it names a file."""
    return holdout.removeprefix(FROM_FILE) if isinstance(holdout, str) and holdout.startswith(FROM_FILE) else None


def _names_a_file(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return text != OFFICIAL
    return False


def read_dims(given: str | Iterable[int]) -> tuple[int, ...]:
    """Return ascending dimensions from numbers, ``start:stop[:step]`` (stop included) or a comma list."""
    values = _parse(given) if isinstance(given, str) else given
    if not isinstance(values, Iterable):
        raise DrCoreError(f"dims must be several dimensions, such as range(2, 21, 2), not {given!r}.")
    dims = [whole_number("A dimension", value, 1) for value in islice(values, MAX_DIMS + 1)]
    if not dims:
        raise DrCoreError(f"{given!r} holds no dimension. Start the range at or below its end, as in 2:20:2.")
    if len(dims) > MAX_DIMS:
        raise DrCoreError(f"The range holds more than {MAX_DIMS:,} dimensions, the limit. Use a larger step.")
    if max(dims) > LARGEST_DIM:
        raise DrCoreError(f"A dimension is above {LARGEST_DIM:,}, the limit. Use smaller ones, as in 2:20:2.")
    if len(set(dims)) < len(dims):
        repeated = next(dim for dim in dims if dims.count(dim) > 1)
        raise DrCoreError(f"Dimension {repeated} is listed twice, which would count it twice. List it once.")
    return tuple(sorted(dims))


def _parse(text: str) -> Iterable[int]:
    try:
        if ":" not in text:
            return [int(part) for part in text.split(",")]
        start, stop, *rest = (int(part) for part in text.split(":"))
        (step,) = rest or [1]
        if step >= 1:
            return range(start, stop + 1, step)
    except ValueError:
        pass
    raise DrCoreError(
        f"Cannot read the dimensions {text!r}. Write start:stop or start:stop:step with a step of 1 or more, "
        "as in 2:20:2, or a list such as 2,5,10."
    )


def _even_step(dims: Sequence[int]) -> int | None:
    steps = {later - earlier for earlier, later in pairwise(dims)}
    return steps.pop() if len(steps) == 1 and len(dims) > 2 else None


def format_dims(dims: Sequence[int]) -> str:
    """Return the text that ``read_dims`` reads back."""
    step = _even_step(dims)
    if step is None:
        return ",".join(map(str, dims))
    return f"{dims[0]}:{dims[-1]}" + (f":{step}" if step > 1 else "")


def describe_dims(dims: Sequence[int]) -> str:
    if _even_step(dims) and len(dims) > 4:
        return f"d = {dims[0]}, {dims[1]}, …, {dims[-1]}"
    return "d = " + ", ".join(map(str, dims))
