"""What dr-core raises and warns about."""

import difflib
import numbers
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, cast

Collector = Callable[[Warning], object]

_collector: ContextVar[Collector | None] = ContextVar("collector", default=None)
_hook_lock = threading.Lock()
_n_collecting = 0


class DrCoreError(ValueError):
    """Base of every error that a user can cause. The message names the cause and the fix."""


class Question(DrCoreError):
    """An error that an option answers. The message says so in words, and each surface adds its name for the option.

    Each option is given with the value that answers the question, or with ``...`` if the user has to choose one.
    """

    def __init__(self, text: str, /, **options: object) -> None:
        super().__init__(text)
        self.text, self.options = text, options

    def __str__(self) -> str:
        return self.spelled(lambda name, value: f"{name}={'…' if value is ... else repr(value)}")

    def spelled(self, spell: Callable[[str, object], str]) -> str:
        names = dict.fromkeys(spell(*option) for option in self.options.items())  # two options may share a control
        return f"{self.text.removesuffix('.')} ({' or '.join(names)})." if names else self.text


class UndefinedScoreError(DrCoreError):
    """The measure has no value for this embedding."""


class DrCoreWarning(UserWarning):
    """Something that the user should know, raised where there is no result whose notes could hold it."""


def note(message: str) -> None:
    """Add to the notes of the fit or score in progress on this thread; outside one this is a Python warning."""
    if collect := _collector.get():
        collect(DrCoreWarning(message))
    else:
        warnings.warn(message, DrCoreWarning, stacklevel=2)


@contextmanager
def collecting(collect: Collector) -> Iterator[None]:
    """Hand this thread's notes and warnings to ``collect``, and leave those of other threads alone.

    Use it in place of ``warnings.catch_warnings``, which swaps the state of the whole process. Deprecations are about
    our code and not about the user's data, so they go through Python's own filters instead.
    """
    _add_hook()
    token = _collector.set(collect)
    try:
        yield
    finally:
        _collector.reset(token)
        _remove_hook()


def library_warnings_dropped() -> AbstractContextManager[None]:
    """Drop the warnings of a library call that mean nothing to the user. Other threads keep theirs."""
    return collecting(lambda warning: None)


def _collector_of(category: type) -> Collector | None:
    is_deprecation = issubclass(category, (DeprecationWarning, PendingDeprecationWarning, FutureWarning))
    # NumPy's class is known by its name, because importing NumPy here would slow down `dr-core --help`.
    return None if is_deprecation or category.__name__ == "VisibleDeprecationWarning" else _collector.get()


def _add_hook() -> None:
    global _n_collecting
    with _hook_lock:
        _n_collecting += 1
        warnings.simplefilter("always", _CollectedWarning)
        if not isinstance(warnings.showwarning, _WarningRouter):
            warnings.showwarning = _WarningRouter(warnings.showwarning)


def _remove_hook() -> None:
    """All threads share the filter and the router, so the last one to stop collecting takes them away."""
    global _n_collecting
    with _hook_lock:
        _n_collecting -= 1
        if _n_collecting:
            return
        cast(list, warnings.filters)[:] = [rule for rule in warnings.filters if rule[2] is not _CollectedWarning]
        if isinstance(warnings.showwarning, _WarningRouter):
            warnings.showwarning = warnings.showwarning.show


class _WhileCollecting(type):
    def __subclasscheck__(cls, subclass: type) -> bool:
        return _collector_of(subclass) is not None


class _CollectedWarning(Warning, metaclass=_WhileCollecting):
    """In a filter, this matches the warnings that this thread is collecting, and none of any other thread."""


@dataclass(frozen=True)
class _WarningRouter:
    show: Callable[..., None]

    def __call__(self, message: Warning | str, category: type[Warning], *where: Any, **named: Any) -> None:
        if collect := _collector_of(category):
            collect(message if isinstance(message, Warning) else category(message))
        else:
            self.show(message, category, *where, **named)


@contextmanager
def explained(context: str) -> Iterator[None]:
    """Put this context before the message of an error, and keep the options of a question."""
    try:
        yield
    except Question as error:
        raise Question(f"{context} {error.text}", **error.options) from error
    except DrCoreError as error:
        raise DrCoreError(f"{context} {error}") from error


@contextmanager
def taking_no_options() -> Iterator[None]:
    """Use this while reading a second file. The options apply to the data only, so they cannot answer its questions."""
    try:
        yield
    except Question as error:
        fix = "Only the data's own file takes reading options, so save this one as a plain CSV in UTF-8."
        raise DrCoreError(f"{error.text} {fix}") from error


def quoted(text: object) -> str:
    """Put a user's text on one short line, for a message."""
    flat = " ".join(str(text)[:1000].split())
    return f"‘{flat[:50]}{'…' if len(flat) > 50 else ''}’"


def printable(text: str) -> str:
    """Spell out any control character in users' names, so that a terminal does not act on it."""
    return "".join(char if char >= " " or char == "\n" else repr(char)[1:-1] for char in text)


def format_list(items: Iterable[object], most: int = 6) -> str:
    everything = list(items)
    shown = ", ".join(map(str, everything[:most]))
    return shown + (f" and {len(everything) - most:,} more" if len(everything) > most else "")


def quoted_list(items: Iterable[object], most: int = 6) -> str:
    return format_list(map(quoted, items), most)


def cause_of(error: BaseException) -> str:
    """Say in one line why a fit or a score failed."""
    if isinstance(error, MemoryError):
        return "It ran out of memory. Use fewer rows."
    return str(error) if isinstance(error, DrCoreError) else f"{type(error).__name__}: {first_line(error)}"


def first_line(message: object) -> str:
    return str(message).strip().partition("\n")[0].rstrip(": ")[:400]


def unknown(kind: str, name: object, known: Iterable[object]) -> DrCoreError:
    names = [str(key) for key in known]
    close = difflib.get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    listed = ", ".join(names[:60]) + (", ..." if len(names) > 60 else "")
    return DrCoreError(f"Unknown {kind} {name!r}.{hint} Choose from: {listed}.")


def whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise DrCoreError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)
