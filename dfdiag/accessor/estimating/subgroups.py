"""`subgroups=`: a verb's own analysis of all the cases, and again with each named column as a further key."""

import copy
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from dfdiag.accessor.request import Request
from dfdiag.boundary.dask_table import DaskTable
from dfdiag.boundary.lazy_table import StreamTable
from dfdiag.boundary.pandas_table import PandasTable
from dfdiag.errors import InputError, some
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.estimates import estimates
from dfdiag.inference.hypothesis.interaction import LEVEL
from dfdiag.inference.subgroups import Analysis, p_interaction, stacked
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.statistics import WholeCurve
from dfdiag.schema.columns.subgroups import ALL, check_few
from dfdiag.schema.columns.table import COMPUTED
from dfdiag.schema.ratings.averaged import Averaged
from dfdiag.schema.ratings.ratings import Ratings
from dfdiag.schema.ratings.reading import default_keys


def by_subgroups(
    ask: Request,
    analyse: Callable[[Request], Analysis],
    test: Callable[[Analysis, str, Settings], Array] = p_interaction,
) -> pl.DataFrame:
    """Answer a request that has the columns' names among its options."""
    options = dict(ask.options)
    names, ask = options.pop("subgroups"), replace(ask, options=options)
    if ask.holds_counts:
        raise InputError("subgroups= needs the cases, and the frame holds finished 2x2 tables. Use by=, or pool().")
    if any(isinstance(measure.statistic, WholeCurve) for measure in ask.measures()[0]):
        raise InputError("A whole curve has no estimate for subgroups to share. Pass metric='auc', or use by=.")
    if isinstance(ask.table, StreamTable) and ask.table.is_read_once:
        ask = replace(ask, table=ask.table.load(ask.table.names))
    table = ask.table
    titles = {table.require(name, "subgroups"): "" for name in some("subgroups", names)}
    for name in titles:
        title = name.removesuffix(COMPUTED)
        titles[name] = name if title in titles else title
        if title == ALL:
            raise InputError(f"The row of all cases is named {ALL!r}, and so is a column in subgroups=. Rename that.")
        check_few(table.merge([name]).column(name), title, in_pandas=isinstance(table, PandasTable | DaskTable))
    overall, splits = analyse(ask), {}
    for name, title in titles.items():
        if name in overall.data.groups.names:
            raise InputError(f"Column {name!r} is a key already, so it cannot be in subgroups= too. Leave out one.")
        request = _split_by(ask, overall, name)
        split = tested = analyse(request)
        if ask.settings.level != LEVEL and not np.isnan(split.frame["ci_low"].cast(pl.Float64).to_numpy()).all():
            tested = analyse(replace(request, settings=replace(ask.settings, level=LEVEL)))
        splits[title] = name, split.frame, test(tested, name, ask.settings)
    return stacked(overall, splits)


def estimates_by_subgroups(
    ask: Request, interval: str | None, goal: object, counts: bool = False, joint: bool = False
) -> pl.DataFrame:
    def analyse(request: Request) -> Analysis:
        data, measures = request.study(with_intervals=interval is not None)
        frame = estimates(data, measures, interval, request.settings, goal, counts, joint=joint)
        return Analysis(frame, data, measures)

    ask.check_interval(interval)
    return by_subgroups(ask, analyse)


def _split_by(ask: Request, overall: Analysis, name: str) -> Request:
    """Add a key. The columns keep the roles that all the cases showed, which one subgroup's rows may not show."""
    table, roles = ask.table, ask.roles
    study = overall.data.inner if isinstance(overall.data, Averaged) else overall.data
    if isinstance(study, Ratings) and study.ids is not None:
        roles = replace(roles, case=study.ids.name, unit=study.unit)
    if overall.modality in table.names and not (roles.is_stack and roles.scores_as == "modality"):
        roles = replace(roles, modality=overall.modality)
    if table.grouped_by is not None:
        table = copy.copy(table)
        table.grouped_by = [*(table.grouped_by or []), name]
        return replace(ask, table=table, roles=roles)
    keys = roles.by or []
    if isinstance(study, Ratings) and overall.modality is None:
        keys = default_keys(table, ask.roles)
    return replace(ask, roles=replace(roles, by=[*keys, name]))
