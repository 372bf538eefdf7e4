"""What dr-core raises and warns about."""

import difflib
import numbers
import warnings
from collections.abc import Iterable


class DrCoreError(ValueError):
    """Base of every error that a user can cause. The message names the cause and the fix."""


class UndefinedScoreError(DrCoreError):
    """The measure has no value for this embedding."""


class DrCoreWarning(UserWarning):
    """Something that the reader of a result should know."""


def note(message: str) -> None:
    """Add to the notes of the sweep in progress; outside a sweep this is a Python warning."""
    warnings.warn(message, DrCoreWarning, stacklevel=2)


def unknown(kind: str, name: object, known: Iterable[object]) -> DrCoreError:
    names = [str(each) for each in known]
    close = difflib.get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    listed = ", ".join(names[:60]) + (", ..." if len(names) > 60 else "")
    return DrCoreError(f"Unknown {kind} {name!r}.{hint} Choose from: {listed}.")


def whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise DrCoreError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)
