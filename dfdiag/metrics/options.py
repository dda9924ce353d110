"""The keywords that metrics take, and their checks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dfdiag.errors import InputError, check_choice, check_number, check_range, some
from dfdiag.schema.ratings.averaged import AVERAGES

# One setting of each option that the caller gave. Its type is whatever that option's check lets through.
Options = Mapping[str, Any]
Check = Callable[[str, object], Sequence[object]]
# The order of their columns in a result. Other options follow.
COLUMN_ORDER = (
    "threshold",
    "prevalence",
    "ties",
    "fpr",
    "tpr",
    "specificity",
    "sensitivity",
    "rates",
    "fp_per_case",
    "located",
)


@dataclass(frozen=True)
class Option:
    """`check` lists the settings in a caller's value. Each of them gets a row."""

    name: str
    check: Check = some
    required: bool = False

    def settings(self, value: object) -> Sequence[object]:
        return self.check(self.name, value)


def shares(name: str, value: object) -> list[float]:
    return list(dict.fromkeys(check_number(name, v, 0, 1, strict=name == "prevalence") for v in some(name, value)))


def one_of(*choices: str) -> Check:
    return lambda name, value: [check_choice(name, value, choices)]


def _thresholds(name: str, value: object) -> Sequence[object]:
    if not isinstance(value, dict):
        values = some(name, value)
        if any(isinstance(one, list | dict) or one is None for one in values):
            raise InputError(f"threshold={value!r} is not usable. Pass a score, a list of them, a dict or a frame.")
        return list(dict.fromkeys(values))
    lists = {column: some(name, values) for column, values in value.items()}
    longest = max(map(len, lists.values()), default=1)
    if any(len(values) not in (1, longest) for values in lists.values()):
        raise InputError("The lists in threshold= differ in length. Give each column as many thresholds, or just one.")
    return [{column: values[i % len(values)] for column, values in lists.items()} for i in range(longest)]


THRESHOLD, PREVALENCE = Option("threshold", _thresholds), Option("prevalence", shares)
TIES, LOCATED = Option("ties", one_of("half", "zero")), Option("located", lambda name, column: [column])
# Every metric takes this one.
AVERAGE = Option("average", lambda name, kinds: [check_choice(name, kind, AVERAGES) for kind in some(name, kinds)])
RANGES = tuple(Option(axis, lambda name, ends: [check_range(name, ends)]) for axis in ("fpr", "tpr"))


def tie_credit(options: Options) -> float:
    return 0.0 if options.get("ties") == "zero" else 0.5
