"""Co-primary endpoints: one claim, which holds only if every endpoint meets its goal or its margin."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from dfdiag.errors import InputError, check_choice
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.measures import Measure, Rows
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import as_column

# Each bound's p value and verdict. Goals and margins are on different rows, and make separate claims.
TESTS = {"goal": ("p_goal", "meets_goal"), "margin": ("p_noninferior", "noninferior")}


def with_joint_claims(parts: Sequence[Rows], joint: bool) -> Sequence[Rows]:
    """Add `p_joint`, the largest of the endpoints' one-sided p values, and `meets_all`.

    This intersection-union test needs no adjustment for the number of endpoints. Berger (1982), Technometrics 24:295.
    """
    if not check_choice("joint", joint, [True, False]):
        return parts
    p_joint, meets_all = ([np.full(len(part.group), np.nan) for part in parts] for _ in range(2))
    claims = [(bound, claim) for bound in TESTS for claim in _claims(parts, bound)]
    if not claims and any(len(part.group) for part in parts):
        raise InputError(
            "joint=True needs a goal for each of several metrics, or a margin for each, as in "
            "metric=['sensitivity', 'specificity']. Pass those, or leave out joint=."
        )
    for bound, claim in claims:
        # Every measure has the same groups and pairs, in the same order.
        rows = {i: ~np.isnan(_numbers(parts[i], bound)) for i in claim}
        p, met = (np.array([_numbers(parts[i], name)[rows[i]] for i in claim]) for name in TESTS[bound])
        for i in claim:
            p_joint[i][rows[i]], meets_all[i][rows[i]] = p.max(axis=0), met.min(axis=0)
    return [_with_columns(*each) for each in zip(parts, p_joint, meets_all, strict=True)]


def _numbers(part: Rows, name: str) -> Array:
    return as_column(name, part.columns.get(name), len(part.group)).cast(pl.Float64).to_numpy()


def _claims(parts: Sequence[Rows], bound: str) -> list[list[int]]:
    """List the parts of each claim. Each setting of an option, such as each threshold, makes a claim of its own."""
    by_name: dict[str, list[int]] = {}
    for i, part in enumerate(parts):
        if not np.isnan(_numbers(part, bound)).all():
            by_name.setdefault(part.measure.name, []).append(i)
    if len(by_name) < 2:
        return []
    if len({*map(len, by_name.values())}) == 1:
        claims = [list(claim) for claim in zip(*by_name.values(), strict=True)]
        measures = [[parts[i].measure for i in places] for places in by_name.values()]
        if len({repr(_varying(each)) for each in measures}) == 1:
            return claims
    raise InputError(
        "joint=True cannot tell which rows make one claim, since an option has several values that only some of the "
        "metrics take. Pass one value of each option."
    )


def _varying(measures: Sequence[Measure]) -> list[str]:
    """Name the options that tell one metric's measures apart."""
    return [name for name in measures[0].options if len({repr(one.options[name]) for one in measures}) > 1]


def _with_columns(part: Rows, p_joint: Array, meets_all: Array) -> Rows:
    names = list(part.columns)
    before = {name: part.columns[name] for name in names[: names.index("ci_level")]}
    added = {"p_joint": p_joint, "meets_all": labels.only(pl.Series(meets_all == 1), ~np.isnan(p_joint))}
    return replace(part, columns={**before, **added, **part.columns})
