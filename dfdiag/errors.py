"""The library's error and warning, and the phrases that their messages share."""

import difflib
import math
import numbers
import sys
import warnings
from collections.abc import Collection, Iterable
from itertools import islice
from types import FrameType
from typing import Any, TypeGuard, TypeVar

import numpy as np

SHOWN = 5
Choice = TypeVar("Choice")


class InputError(ValueError):
    """The data or an argument cannot give a sound result. The message says why, and what to pass instead."""

    __module__ = "dfdiag"


class FunctionError(Exception):
    """A caller's function failed on the group at this position of a tally. Whoever knows that group names it."""

    def __init__(self, what: str, position: int) -> None:
        super().__init__(what)
        self.position = position


class DataWarning(UserWarning):
    """Says why a value is null, or how the data was read. The numbers beside it are right. Each has a subclass."""

    __module__ = "dfdiag"


class UndefinedWarning(DataWarning):
    """An estimate does not exist for this data, as the AUC of one class does not, and is null."""

    __module__ = "dfdiag"


class WithheldWarning(DataWarning):
    """An estimate is given without its limits, p value or verdict, because none would hold its level."""

    __module__ = "dfdiag"


class DroppedRowsWarning(DataWarning):
    """Some rows, cases or curves were left out."""

    __module__ = "dfdiag"


class InferredColumnWarning(DataWarning):
    """A column that the call did not name was given a role, because of its name and its values."""

    __module__ = "dfdiag"


class InterpretationWarning(DataWarning):
    """The data or an argument was read in a way that the caller may not expect, and the message says how."""

    __module__ = "dfdiag"


class MemoryWarning(DataWarning):
    """A large lazy or Dask frame is about to be brought into memory, and the message gives its size."""

    __module__ = "dfdiag"


def warn(message: str, kind: type[DataWarning]) -> None:
    """Warn at the caller's own line, however deep inside the library this is called."""
    frame: FrameType | None = sys._getframe()
    depth = 1
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] == "dfdiag":
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, kind, stacklevel=depth)


def listing(values: Iterable[object], count: int | None = None, *, quote: bool = True, most: int = SHOWN) -> str:
    """Show the first few values, and say how many more there are."""
    if count is None:
        values = list(values)
        count = len(values)
    plain = (value.item() if hasattr(value, "item") else value for value in islice(values, most))
    shown = ", ".join(repr(value) if quote else str(value) for value in plain)
    return shown + (f" and {count - most:,} more" if count > most else "")


def counted(count: int | np.integer, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def nearest(name: object, known: Iterable[str], argument: str = "") -> str:
    """Suggest the names that a mistyped one may have meant, as a sentence to append."""
    spelt = {candidate.lower(): candidate for candidate in known}
    close = [repr(spelt[match]) for match in difflib.get_close_matches(str(name).lower(), spelt)]
    return f" Did you mean {argument}{'=' * bool(argument)}{' or '.join(close)}?" if close else ""


def check_choice(name: str, value: Choice, choices: Collection[object]) -> Choice:
    plain = bool(value) if isinstance(value, np.bool_) else value
    if not any(plain is choice or (isinstance(plain, str) and plain == choice) for choice in choices):
        raise InputError(f"{name}={value!r} is not known. Pass one of {listing(choices, most=50)}.")
    return value


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and not math.isnan(value)


def check_number(name: str, value: object, low: float = 0.0, high: float = math.inf, *, strict: bool = False) -> float:
    """Require a finite number in a range, whose ends are excluded if `strict`."""
    if is_number(value) and math.isfinite(value) and (low < value < high if strict else low <= value <= high):
        return float(value)
    if math.isinf(high):
        wanted = "that is finite" if math.isinf(low) else f"above {low:g}" if strict else f"of at least {low:g}"
    else:
        wanted = f"strictly between {low:g} and {high:g}" if strict else f"from {low:g} to {high:g}"
    raise InputError(f"{name}={value!r} is not usable. Pass a number {wanted}.")


def check_whole(name: str, value: object, least: int, most: float = math.inf) -> int:
    if not is_number(value) or not math.isfinite(value) or value != int(value) or value < least:
        raise InputError(f"{name}={value!r} is not usable. Pass a whole number of at least {least}.")
    if value > most:
        raise InputError(f"{name}={value!r} is past the limit of {most:,}. Pass at most that.")
    return int(value)


def check_range(name: str, value: object) -> tuple[float, float]:
    ends = as_list(value)
    if len(ends) != 2 or not all(map(is_number, ends)) or not 0 <= ends[0] < ends[1] <= 1:
        raise InputError(f"{name}={value!r} is not a range. Pass (low, high) within 0 to 1, as in {name}=(0, 0.2).")
    return float(ends[0]), float(ends[1])


def as_list(value: Any) -> list[Any]:
    """Take one value or several, as plain Python values."""
    several = (
        isinstance(value, Iterable) and not isinstance(value, str | bytes | dict) and getattr(value, "ndim", 1) > 0
    )
    return [one.item() if hasattr(one, "item") else one for one in (value if several else [value])]


def some(name: str, value: object) -> list[Any]:
    """Take one value or several, but not none."""
    values = as_list(value)
    if not values:
        raise InputError(f"{name} is an empty list. Pass at least one value.")
    return values
