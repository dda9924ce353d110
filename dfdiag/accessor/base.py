"""What all the verbs share: the caller's frame, and the check of their keywords."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import wraps
from typing import TYPE_CHECKING, Any, Generic, TypeVar, get_args, get_type_hints

from dfdiag.accessor.request import Request
from dfdiag.boundary.arguments import read_columns
from dfdiag.errors import InputError, listing, nearest
from dfdiag.inference.core.settings import Settings
from dfdiag.metrics.options import COLUMN_ORDER
from dfdiag.metrics.registry import option_names
from dfdiag.schema.columns.table import Roles, Table

Frame = TypeVar("Frame")
Verb = Callable[..., object]
ROLES_AND_SETTINGS = [field.name for record in (Roles, Settings) for field in fields(record)]

# What a name that is no verb, or no argument, was likely to be after.
CUTOFF = " To choose a threshold, call roc(), and then .diag.cutoff('f1') or .diag.cutoff('youden') on its result."
REPEATS = " Cross-validation is folds='fold', or folds=['repeat', 'fold']."
AS_KEY = " Only auc(), metrics() and compare() take it. For a result in each group, use by=."


class Verbs(Generic[Frame]):
    """`Frame` is the type of the results. Each public method of a subclass becomes a verb."""

    def __init__(self, frame: Any) -> None:
        # Only stored: pandas would report any AttributeError raised here as a missing `.diag`.
        self._frame = frame

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name, method in list(vars(cls).items()):
            if inspect.isfunction(method) and not name.startswith("_"):
                setattr(cls, name, _as_verb(method))

    if not TYPE_CHECKING:  # or a type checker would allow any name

        def __getattr__(self, name: str) -> object:
            verbs = [verb for verb in dir(type(self)) if not verb.startswith("_")]
            hint = CUTOFF if "threshold" in name or "cutoff" in name else nearest(name, verbs)
            raise AttributeError(f".diag has no verb {name!r}.{hint or f' It has {listing(verbs, most=99)}.'}")

    def _keyed(self, by: object = None) -> tuple[Table, object]:
        """Open a frame of results, and name the keys that are to replace its own."""
        table, names = read_columns(self._frame, {"by": by})
        return table, names.get("by")

    def _ask(self, truth: object, score: object, arguments: Mapping[str, object], **more: object) -> Request:
        return Request.of(self._frame, {"truth": truth, "score": score, **arguments, **more})


def _as_verb(method: Verb) -> Verb:
    """Refuse a keyword that is not an argument of the verb, a shared one, or an option of the caller's metrics."""
    named = inspect.signature(method).parameters
    shared = get_args(get_type_hints(method)["shared"])[0].__annotations__ if "shared" in named else {}
    accepted = [name for name in (*named, *shared) if name not in ("self", "shared")]
    reserved = {*ROLES_AND_SETTINGS, *named, "average"} - {*COLUMN_ORDER}

    @wraps(method)
    def verb(*arguments: object, **keywords: object) -> object:
        options = option_names(keywords.get("metric")) if shared and "metric" in accepted else []
        if taken := [name for name in options if name in reserved]:
            raise InputError(
                f"{taken[0]}= is an argument of {method.__name__}(). Give the metric's option another name."
            )
        if unknown := [name for name in keywords if name not in accepted and name not in options]:
            hint = nearest(unknown[0], accepted)
            if "folds" in accepted and unknown[0] in ("repeat", "repeats", "cv"):
                hint = REPEATS
            elif "by" in accepted and unknown[0] in ("folds", "subgroups"):
                hint = AS_KEY
            raise TypeError(f"{method.__name__}() got an unexpected keyword argument {unknown[0]!r}.{hint}")
        return method(*arguments, **keywords)

    return verb
