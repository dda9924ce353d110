"""What a report needs to know of a study in order to choose its parts, and the arguments that each verb takes."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from dfdiag.errors import InputError, as_list
from dfdiag.inference.core.settings import Settings
from dfdiag.schema.columns.table import Roles
from dfdiag.schema.findings import Findings
from dfdiag.schema.ratings.cohorts import HORIZON
from dfdiag.schema.ratings.ratings import Ratings

SETTINGS = tuple(field.name for field in fields(Settings))
ROLES = tuple(field.name for field in fields(Roles) if field.name != "folds")
# The arguments that are neither roles, settings nor options of a metric.
QUESTIONS = ("metric", "average", "reference", "margin", "subgroups", "folds", "study")
# The keys that `average` joins.
CLASSES = ("label", "iou")


@dataclass(frozen=True)
class Outline:
    """A study as the verbs read it, with a group for each reading, and the caller's arguments that were not None."""

    data: Ratings | Findings
    arguments: Mapping[str, Any]
    # The names of those keys, if the study has them.
    modality: str | None
    reader: str | None
    # The keys that the caller asked for, and the `by` that also keeps the readings apart.
    keys: list[str]
    by_reading: Any
    # The frame's columns that tell readings apart, and are not among the caller's keys.
    columns: list[object]
    folds: list[str]
    is_counts: bool = False
    is_coco: bool = False

    def given(self, *names: str) -> dict[str, Any]:
        return {name: self.arguments[name] for name in names if name in self.arguments}

    @property
    def roles(self) -> dict[str, Any]:
        """The arguments that say which column is what, for a verb that compares readings."""
        return self.given(*ROLES)

    @property
    def each(self) -> dict[str, Any]:
        """The same, for a verb that takes each reading on its own."""
        return self.roles | {"by": self.by_reading}

    @property
    def settings(self) -> dict[str, Any]:
        return self.given(*SETTINGS)

    @property
    def options(self) -> dict[str, Any]:
        return {name: one for name, one in self.arguments.items() if name not in (*ROLES, *SETTINGS, *QUESTIONS)}

    def count(self, key: str | None) -> int:
        groups = self.data.groups
        return groups[key].n_unique() if key is not None and key in groups.names else 1

    @property
    def is_findings(self) -> bool:
        return isinstance(self.data, Findings)

    @property
    def has_panel(self) -> bool:
        """Whether several readers are analysed together."""
        return self.count(self.reader) > 1 and self.reader not in self.keys and not (self.folds or self.is_counts)

    @property
    def compares(self) -> bool:
        return (self.count(self.modality) > 1 and not self.is_counts) or bool(self.given("reference", "margin"))

    @property
    def classes(self) -> list[str]:
        """The keys of classes and overlaps that the verbs or `match` made."""
        if self.is_findings:
            return [key for key in CLASSES if self.count(key) > 1 and key not in self.keys]
        return ["label"] * ("label" in self.data.groups.names and "label" not in self.keys and not self.is_counts)

    @cached_property
    def is_decision(self) -> bool:
        """Whether the scores are calls already, so that there is no curve."""
        data = self.data
        if not isinstance(data, Ratings) or data.largest_decides or "threshold" in self.arguments:
            return False
        try:
            data.called(None)
        except InputError:
            return False
        return True

    @cached_property
    def is_probability(self) -> bool:
        """Whether every score could be a model's probability."""
        data, direction = self.data, self.arguments.get("direction", "higher")
        directions = direction.values() if isinstance(direction, Mapping) else as_list(direction)
        if not isinstance(data, Ratings) or self.has_panel or "lower" in directions or self.is_counts:
            return False
        if self.is_decision or self.count(HORIZON) > 1:
            return False
        score = data.score
        return bool(np.all((score >= 0) & (score <= 1)) and np.any((score > 0) & (score < 1)))
