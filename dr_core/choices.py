"""A table's entry with its parameters, its text form ``key:name=value,name=value``, and the seeds that follow."""

import hashlib
import importlib.util
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

from dr_core.errors import DrCoreError, unknown

MAX_CANDIDATES = 100
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


Value: TypeAlias = bool | int | float | str


def parse_bool(text: str, name: str) -> bool:
    if text.lower() not in _TRUTH:
        raise DrCoreError(f"{name} must be true or false, not {text!r}.")
    return _TRUTH[text.lower()]


@dataclass(frozen=True)
class Parameter:
    """One setting. Its type is that of its default."""

    name: str
    default: Value
    help: str
    low: float = 1
    high: float = 1_000_000
    options: tuple[str, ...] = ()
    first_default: Value | None = None  # if the default has changed; seeds are still derived relative to this one

    def read(self, given: object, owner: str) -> Value:
        text = str(given).strip()
        if isinstance(self.default, bool):
            return parse_bool(text, f"{self.name} of {owner}")
        if isinstance(self.default, str):
            if self.options and text not in self.options:
                raise unknown(f"{self.name} of {owner}", text, self.options)
            return text
        try:
            number = type(self.default)(text)
        except ValueError:
            number = math.nan
        if not self.low <= number <= self.high:
            kind = "a whole number" if isinstance(self.default, int) else "a number"
            raise DrCoreError(
                f"{self.name} of {owner} must be {kind} from {self.low:,} to {self.high:,}, not {given!r}."
            )
        return number


@dataclass(frozen=True)
class Dependency:
    """Packages that an entry needs and that may be absent."""

    modules: tuple[str, ...]
    how_to_install: str

    @property
    def installed(self) -> bool:
        return all(importlib.util.find_spec(module) for module in self.modules)


def extra(name: str, *modules: str) -> Dependency:
    return Dependency(modules, f'Run pip install ".[{name}]" in the dr-core folder')


class Entry(Protocol):
    @property
    def key(self) -> str: ...
    @property
    def label(self) -> str: ...
    @property
    def parameters(self) -> tuple[Parameter, ...]: ...


EntryT = TypeVar("EntryT", bound=Entry)


@dataclass(frozen=True)
class Choice(Generic[EntryT]):
    entry: EntryT
    given: tuple[tuple[str, Value], ...] = ()
    # The settings that were written as a|b|c. ``given`` holds the first value of each.
    alternatives: tuple[tuple[str, tuple[Value, ...]], ...] = ()
    lowered: frozenset[str] = frozenset()  # the settings in ``given`` that are defaults made to suit few rows

    @property
    def settings(self) -> dict[str, Any]:
        return {parameter.name: parameter.default for parameter in self.entry.parameters} | dict(self.given)

    @property
    def changed(self) -> dict[str, Value]:
        defaults = {parameter.name: parameter.default for parameter in self.entry.parameters}
        return {name: value for name, value in self.given if value != defaults[name]}

    @property
    def text(self) -> str:
        listed = {name: "|".join(map(format_value, values)) for name, values in self.alternatives}
        return format_spec(self.entry.key, dict(self.given) | listed)

    @property
    def identity(self) -> str:
        """Leaves each parameter's first default out, so that no seed moves when one is added or its default changes."""
        first = {each.name: each.first_default or each.default for each in self.entry.parameters}
        named = {name: value for name, value in self.settings.items() if value != first[name]}
        return format_spec(self.entry.key, named)

    @property
    def label(self) -> str:
        changes = ", ".join(f"{name}={format_value(value)}" for name, value in self.changed.items())
        return f"{self.entry.label} ({changes})" if changes else self.entry.label

    @property
    def n_combinations(self) -> int:
        return math.prod(len(values) for _, values in self.alternatives)

    def combination(self, number: int) -> "Choice[EntryT]":
        """Return one combination of the alternatives. The last setting varies fastest."""
        settings = dict(self.given)
        for name, values in reversed(self.alternatives):
            number, position = divmod(number, len(values))
            settings[name] = values[position]
        return Choice(self.entry, tuple(settings.items()))

    def with_settings(self, changes: Mapping[str, object]) -> "Choice[EntryT]":
        """Return the same entry with these settings. Its text names only those that differ from the defaults."""
        wanted, key = self.settings | dict(changes), self.entry.key
        values = ((parameter, parameter.read(wanted[parameter.name], key)) for parameter in self.entry.parameters)
        return Choice(self.entry, tuple((kind.name, value) for kind, value in values if value != kind.default))

    def refuse_alternatives(self) -> None:
        if self.alternatives:
            raise DrCoreError(
                f"{self.text} lists candidates, which only the reducers of a comparison or a ranking may do. "
                f"Give one value for {self.alternatives[0][0]}."
            )


def format_value(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def format_spec(key: str, settings: Mapping[str, object]) -> str:
    listed = ",".join(f"{name}={format_value(value)}" for name, value in settings.items())
    return f"{key}:{listed}" if listed else key


def key_of(text: str) -> str:
    """Return the key of a reducer's or a measure's text. It reads no settings, so it takes users' own names too."""
    return text.partition(":")[0].strip()


def split(text: str) -> tuple[str, dict[str, str]]:
    listed = text.partition(":")[2]
    settings: dict[str, str] = {}
    for item in filter(str.strip, listed.split(",")):
        name, equals, value = (part.strip() for part in item.partition("="))
        if not equals or name in settings:
            raise DrCoreError(
                f"Cannot read {item!r} in {text!r}. Write key:name=value,name=value, with each name once."
            )
        settings[name] = value
    return key_of(text), settings


def choose(
    table: Mapping[str, EntryT], kind: str, text: str, more: Mapping[str, object] | None = None
) -> Choice[EntryT]:
    """Look ``text`` up in a table and check its parameters, with any ``more`` given as keywords."""
    key, written = split(text)
    if key not in table:
        raise unknown(kind, key, table)
    entry = table[key]
    if twice := next((name for name in more or () if name in written), None):
        raise DrCoreError(f"{twice} is set both in {text!r} and as a keyword. Give it once.")
    given = {**written, **(more or {})}
    declared = {parameter.name: parameter for parameter in entry.parameters}
    for name in given:
        if not declared:
            raise DrCoreError(f"{key} takes no parameters. Remove {name!r}.")
        if name not in declared:
            raise unknown(f"{key} parameter", name, declared)
    listed = {name: _read_values(parameter, given[name], key) for name, parameter in declared.items() if name in given}
    return Choice(
        entry,
        given=tuple((name, values[0]) for name, values in listed.items()),
        alternatives=tuple((name, values) for name, values in listed.items() if len(values) > 1),
    )


def _read_values(parameter: Parameter, given: object, owner: str) -> tuple[Value, ...]:
    """Read one value, or several candidates joined by a bar."""
    if not isinstance(given, str) or "|" not in given:
        return (parameter.read(given, owner),)
    if given.count("|") >= MAX_CANDIDATES:
        raise DrCoreError(f"{parameter.name} of {owner} lists more than {MAX_CANDIDATES} candidates. List fewer.")
    if not all(text.strip() for text in given.split("|")):
        raise DrCoreError(
            f"{parameter.name} of {owner} has an empty candidate in {given!r}. Put a value on both sides of each |."
        )
    return tuple(dict.fromkeys(parameter.read(text, owner) for text in given.split("|")))


def derive_seed(*identity: object) -> int:
    """Return a seed that depends only on these values, and never on the process or the order of the work."""
    return int.from_bytes(hashlib.sha256(repr(identity).encode()).digest()[:4]) >> 1
