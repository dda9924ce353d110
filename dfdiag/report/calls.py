"""Calls of the public verbs, each kept with the code that repeats it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from dfdiag.boundary.tables import as_table
from dfdiag.inference import choosing
from dfdiag.schema.results.kinds import Result, recognise


@dataclass(frozen=True)
class Made:
    """A frame or a chart, and how it was made."""

    value: Any
    code: str
    # Gives a frame's verbs.
    verbs: Callable[[Any], Any]
    # The arguments of `report`. Code that cannot spell one, such as an array, uses a variable of its name.
    passed: Mapping[str, object]
    variables: tuple[str, ...] = ()
    used: list[choosing.Use] = field(default_factory=list)

    def call(self, verb: str, **arguments: object) -> Made:
        """Call a verb on this frame. An argument that is None is left out."""
        given = {name: value for name, value in arguments.items() if value is not None}
        with choosing.recording() as used:
            value = getattr(self.verbs(self.value), verb)(
                **{name: one.value if isinstance(one, Made) else one for name, one in given.items()}
            )
        variables = list(self.variables)
        listed = ", ".join(f"{name}={self._spelt(one, variables)}" for name, one in given.items())
        start = f"{self.code}.diag" if hasattr(self.value, "diag") else f"dfdiag.diag({self.code})"
        return Made(value, f"{start}.{verb}({listed})", self.verbs, self.passed, (*variables,), self.used + used)

    def _spelt(self, value: object, variables: list[str]) -> str:
        """Write an argument as code, and add to the `variables` that it needs."""
        if code := _literal(value):
            return code
        for name, whole in self.passed.items():
            items = whole if isinstance(whole, list | tuple) else []
            for code, one in [(name, whole), *((f"{name}[{place}]", item) for place, item in enumerate(items))]:
                if one is value:
                    variables.append(name)
                    return code
        assert isinstance(value, list)
        return f"[{', '.join(self._spelt(one, variables) for one in value)}]"

    def named(self, name: str) -> Made:
        return replace(self, code=name, variables=(), used=[])

    @cached_property
    def result(self) -> Result:
        result = recognise(as_table(self.value))
        assert result is not None
        return result


def script(**lines: Made | None) -> str:
    """Write a line for each variable, under a comment on what the reader must supply."""
    made = {name: one for name, one in lines.items() if one is not None}
    variables = dict.fromkeys(name for one in made.values() for name in one.variables)
    comments = [f"# {name} is what was passed to report() as {name}=" for name in variables]
    return "\n".join([*comments, *(f"{name} = {one.code}" for name, one in made.items())])


def _literal(value: object) -> str | None:
    """Spell a value as Python does; None if it is no plain value."""
    if isinstance(value, Made):
        return value.code
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if value is None or type(value) in (bool, int, float, str):
        return repr(value)
    if isinstance(value, dict):
        pairs = [(_literal(key), _literal(one)) for key, one in value.items()]
        return "{" + ", ".join(f"{key}: {one}" for key, one in pairs) + "}" if all(map(all, pairs)) else None
    if isinstance(value, list | tuple) and all(items := [_literal(one) for one in value]):
        listed = ", ".join(map(str, items))
        return f"[{listed}]" if isinstance(value, list) else f"({listed}{',' * (len(items) == 1)})"
    return None
