"""What all the verbs share: the caller's frame, and how the shared arguments enter each one's signature and help."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import wraps
from typing import Any, Generic, TypeVar

from dfdiag.accessor import shared
from dfdiag.accessor.request import Request
from dfdiag.boundary.arguments import read_columns
from dfdiag.errors import InputError, nearest
from dfdiag.inference.core.settings import Settings
from dfdiag.metrics.options import COLUMN_ORDER
from dfdiag.metrics.registry import option_names
from dfdiag.schema.columns.table import Roles, Table

Frame = TypeVar("Frame")
Verb = Callable[..., object]
DEFAULTS = {field.name: field.default for record in (Roles, Settings) for field in fields(record)}
ENTRIES = {entry.split()[0]: entry for entry in re.split(r"\n(?=\S)", shared.HELP.strip())}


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

    def _keyed(self, by: object = None) -> tuple[Table, object]:
        """Open a frame of results, and name the keys that are to replace its own."""
        table, names = read_columns(self._frame, {"by": by})
        return table, names.get("by")

    def _ask(self, truth: object, score: object, arguments: Mapping[str, object], **more: object) -> Request:
        return Request.of(self._frame, {"truth": truth, "score": score, **arguments, **more})


def _as_verb(method: Verb) -> Verb:
    """Spell out `**shared`, and refuse any other keyword that is not an option of the caller's own metrics."""
    signature = inspect.signature(method)
    parameters = dict(signature.parameters)
    if rest := parameters.pop("shared", None):
        for name, hint in getattr(shared, re.findall(r"\w+", str(rest.annotation))[-1]).__annotations__.items():
            kind, default = inspect.Parameter.KEYWORD_ONLY, DEFAULTS.get(name)
            parameters[name] = inspect.Parameter(name, kind, default=default, annotation=hint.__forward_arg__)

    reserved = {*DEFAULTS, *signature.parameters, "average"} - {*COLUMN_ORDER}
    method.__signature__ = signature.replace(parameters=list(parameters.values()))  # type: ignore[attr-defined]
    method.__doc__ = _with_entries(inspect.cleandoc(method.__doc__ or ""), list(parameters))

    @wraps(method)
    def verb(*arguments: object, **keywords: object) -> object:
        own = option_names(keywords.get("metric")) if rest and "metric" in parameters else []
        if taken := [name for name in own if name in reserved]:
            raise InputError(
                f"{taken[0]}= is an argument of {method.__name__}(). Give the metric's option another name."
            )
        for name in (name for name in keywords if name not in parameters and name not in own):
            raise TypeError(
                f"{method.__name__}() got an unexpected keyword argument {name!r}.{nearest(name, parameters)}"
            )
        return method(*arguments, **keywords)

    return verb


def _with_entries(text: str, names: list[str]) -> str:
    """Complete the section Parameters, in the order of the signature."""
    head, *sections = re.split(r"\n\n(?=\w+\n-+\n)", text)
    own = sections.pop(0).split("\n", 2)[2] if sections and sections[0].startswith("Parameters") else ""
    entries = ENTRIES | {
        name: entry for entry in re.split(r"\n(?=\S)", own) for name in re.split(r" :|\n", entry)[0].split(", ")
    }
    listed = dict.fromkeys(entries[name] for name in names if name in entries)
    return "\n\n".join([head, *(["\n".join(["Parameters", "-" * 10, *listed])] if listed else []), *sections])
