"""Diagnostic accuracy and reader studies on DataFrames. Importing this registers `.diag` on pandas and polars."""

from dfdiag import plan, simulate
from dfdiag.accessor.files import read_study
from dfdiag.accessor.namespace import diag
from dfdiag.accessor.registration import register as _register
from dfdiag.errors import (
    DataWarning,
    DroppedRowsWarning,
    InferredColumnWarning,
    InputError,
    InterpretationWarning,
    UndefinedWarning,
    WithheldWarning,
)
from dfdiag.metrics.metric import Metric

__all__ = [
    "DataWarning",
    "DroppedRowsWarning",
    "InferredColumnWarning",
    "InputError",
    "InterpretationWarning",
    "Metric",
    "UndefinedWarning",
    "WithheldWarning",
    "diag",
    "plan",
    "read_study",
    "simulate",
]

_register()


def __dir__() -> list[str]:
    # The subpackages are private, so editors should not offer them.
    return [*__all__, *(name for name in globals() if name.startswith("__"))]
