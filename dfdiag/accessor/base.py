"""What all the verbs share: the caller's frame, and the types of their arguments."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Generic, Literal, TypeVar

from dfdiag.boundary.tables import as_table
from dfdiag.schema.table import Table

Frame = TypeVar("Frame")

Name = Hashable
Names = Name | Sequence[Name]
Numbers = float | Sequence[float]
Direction = Literal["higher", "lower"] | Mapping[Any, Literal["higher", "lower"]]
Missing = Literal["raise", "drop"]
Ties = Literal["half", "zero"]
Effect = Literal["random", "fixed"]
Covariance = Literal["jackknife", "delong", "bootstrap"]
IntervalMethod = Literal["auto", "wilson", "exact", "log", "delong", "logit", "bootstrap"]


class Verbs(Generic[Frame]):
    """`Frame` is the type of the results."""

    def __init__(self, frame: Any) -> None:
        # Only stored: pandas would report any AttributeError raised here as a missing `.diag`.
        self._frame = frame

    def _table(self) -> Table:
        return as_table(self._frame)
