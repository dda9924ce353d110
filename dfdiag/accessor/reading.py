"""From a verb's arguments to checked data. `arguments` is always the verb's own `locals()`."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from dfdiag.boundary.thresholds import as_thresholds
from dfdiag.inference.design import Design
from dfdiag.metrics.measures import Measure, choose_measures
from dfdiag.metrics.registry import REGISTRY, Study
from dfdiag.schema.counts import is_counts, read_counts
from dfdiag.schema.errors import InputError, as_list, listing, warn
from dfdiag.schema.findings import findings_keys, is_findings, read_findings
from dfdiag.schema.lookalikes import adopt
from dfdiag.schema.ratings import Ratings
from dfdiag.schema.read_ratings import STACK_KEY, default_keys, is_stack, read_ratings
from dfdiag.schema.table import Roles, Table


def ratings_only(table: Table, arguments: dict[str, Any], extra: Sequence[str] = (), counted: bool = False) -> Ratings:
    if is_findings(table):
        raise InputError(
            "This verb takes ratings, and the frame holds findings. Use afroc(), or highest_rating() first."
        )
    return read_ratings(table, Roles.among(arguments), cases_for="counts" if counted else "nothing", extra=extra)


def counts_and_prevalence(table: Table, arguments: dict[str, Any]) -> tuple[Ratings, Any]:
    if arguments.get("threshold") is not None:
        raise InputError("The frame holds finished 2x2 tables, so leave out threshold=.")
    ratings, restated_for = read_counts(table, Roles.among(arguments), arguments.get("interval", "auto") is not None)
    return ratings, restated_for if arguments.get("prevalence") is None else arguments["prevalence"]


def study_and_measures(table: Table, arguments: dict[str, Any]) -> tuple[Study, list[Measure]]:
    """Read ratings, findings or counts, each group on its own."""
    roles = Roles.among(arguments)
    if is_counts(table, roles):
        ratings, prevalence = counts_and_prevalence(table, arguments)
        of_tables = [name for name, entry in REGISTRY.items() if entry.kind == "ratings" and entry.of_cells]
        metric = of_tables if arguments.get("metric", "auc") is None else arguments.get("metric")
        measures = choose_measures("ratings", metric, arguments | {"prevalence": prevalence})
        if unfit := [measure.metric.name for measure in measures if measure.metric.name not in of_tables]:
            raise InputError(f"A 2x2 table has no {unfit[0]!r}. Pass ratings, or one of {listing(of_tables, most=20)}.")
        return ratings, measures
    measures, extra = _measures(table, arguments)
    if is_findings(table):
        return read_findings(table, roles, with_intervals=arguments["interval"] is not None), measures
    return read_ratings(
        table, roles, cases_for="nothing" if arguments["interval"] is None else "clusters", extra=extra
    ), measures


def _measures(table: Table, arguments: dict[str, Any]) -> tuple[list[Measure], list[str]]:
    """Choose the measures, and list the further columns that they read."""
    arguments = arguments | {"threshold": as_thresholds(arguments.get("threshold"), table)}
    measures = choose_measures("findings" if is_findings(table) else "ratings", arguments.get("metric"), arguments)
    locating = [measure for measure in measures if "located" in measure.metric.takes]
    return measures, [table.require(measure.options.get("located", "located"), "located") for measure in locating[:1]]


def _with_lookalikes(table: Table, roles: Roles, needed: Collection[str] = ()) -> Roles:
    """Find the columns of a reader study that the caller left unnamed."""
    keys = [name for name in table.grouped_by or as_list(roles.by) if name is not None]
    keys = keys if table.grouped_by else list(filter(None, map(table.find, keys)))
    if not is_stack(roles):
        return adopt(table, roles, keys, ["case", "reader", "modality"], {"case", *needed})
    # The columns of a stack are paired by row, unless there are readers too.
    roles = adopt(table, roles, keys, ["reader"], needed)
    return adopt(table, roles, keys, ["case"], ["case"]) if roles.column(table, "reader") else roles


def reading_columns(table: Table, roles: Roles) -> tuple[str | None, str | None]:
    """Name the modality and reader columns. One column cannot be both."""
    roles = _with_lookalikes(table, roles)
    modality = STACK_KEY if is_stack(roles) else roles.column(table, "modality")
    reader = roles.column(table, "reader")
    if modality == reader:
        return (None, reader) if roles.modality is None else (modality, None)
    return modality, reader


def design_and_measures(
    table: Table, arguments: dict[str, Any], *, one_reader: bool = False, extra: Sequence[str] = ()
) -> tuple[Design, list[Measure]]:
    """Read a study whose groups are its readings. With `one_reader`, the reader is a key only if asked for."""
    compares = one_reader or "effect" in arguments or ("margin" in arguments and arguments.get("reference") is not None)
    has_panel = not one_reader and (arguments.get("readers") != "fixed" or "algorithm" in arguments)
    needed = {"modality": compares, "reader": has_panel}
    roles = _with_lookalikes(table, Roles.among(arguments), [role for role in needed if needed[role]])
    measures, located = _measures(table, arguments)
    modality, reader = reading_columns(table, roles)
    if one_reader and modality is None:
        raise InputError(
            "There is nothing to compare. Name the column with modality=, or pass a list of score columns."
        )
    if is_findings(table):
        keys, chosen = findings_keys(table, roles), table.chosen_keys(roles.by) or []
    else:
        keys = chosen = default_keys(
            table, roles if table.grouped_by or roles.by is not None else replace(roles, by=[])
        )
    if one_reader and (reader in chosen or reader not in keys):
        reader = None
    across = [name for name in (modality, reader) if name]
    keys = [key for key in keys if key not in across] + across

    data: Study
    if is_findings(table):
        data = read_findings(table, roles, keys, extra=extra, with_intervals=True)
    else:
        data = read_ratings(table, roles, keys, cases_for="pairs", extra=[*located, *extra])
    instead = "Use mrmc(), or pass by= that column." if one_reader else "Name it as modality= or reader=, or in by=."
    design = Design(data, modality, reader, instead)
    if isinstance(data, Ratings) and data.ids is None and data.groups.count > design.studies.count * len(data.scores):
        if not one_reader or roles.modality is None:
            raise InputError("Readings are paired by case, but there is no column 'case'. Name it with case=.")
        warn(f"There is no case column, so the values of {modality!r} count as independent. To pair them, pass case=.")
    return design, measures
