"""Turn marks and a reference standard into findings."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from dfdiag.errors import InferredColumnWarning, InputError, check_choice, check_whole, warn
from dfdiag.findings.by_class import split_by_class
from dfdiag.findings.geometry import Geometry, least_overlaps, reaching
from dfdiag.findings.inputs import Input
from dfdiag.findings.outcomes import Matcher
from dfdiag.findings.overlaps import read_overlaps
from dfdiag.findings.readings import plan_readings
from dfdiag.findings.reference import read_reference
from dfdiag.findings.rows import findings_frame
from dfdiag.findings.unused import check_classes, check_readings
from dfdiag.schema.columns.cases import name_cases
from dfdiag.schema.columns.lookalikes import Repeats, lookalikes
from dfdiag.schema.columns.scores import Scores, missing_rows
from dfdiag.schema.columns.table import Roles, Table
from dfdiag.schema.ratings.parts import report_missing
from dfdiag.schema.ratings.reading import default_keys


@dataclass(frozen=True)
class Rules:
    lesion: object
    lesion_weight: object
    geometry: Geometry | None
    max_marks: int | None
    duplicates: str
    iou: object = None
    label: object = None
    mark: object = "mark"


def match(table: Table, others: dict[str, Table], roles: Roles, rules: Rules) -> pl.DataFrame:
    """`others` holds the truth table and, where given, those of readings, cases, ignore regions and overlaps."""
    check_choice("duplicates", rules.duplicates, ["ignore", "false"])
    if roles.direction != "higher":
        raise InputError("direction= is for ratings. A mark's score must be higher when more suspicious: negate it.")
    if "ignore" in others and rules.geometry is None:
        raise InputError("ignore= needs marks with coordinates. Pass point= or box= too.")
    if "overlaps" in others and (rules.geometry or rules.iou is None):
        raise InputError("overlaps= needs iou=, the least overlap that counts, and neither point= nor box=.")
    ious = [0.0] if rules.iou is None else least_overlaps(rules.iou)
    max_marks = None if rules.max_marks is None else check_whole("max_marks", rules.max_marks, 1)

    label = None if rules.label is False else rules.label
    if roles.case is None and table.find("case") is None:
        roles = replace(roles, case=_shared_case(table, others["truth"]))

    marks = Input.open("marks", table, roles.case)
    inputs = {title: Input.open(title, other, roles.case) for title, other in others.items()}
    score_name, keys = marks.require(roles.score, "score"), default_keys(table, roles)
    by_id = rules.geometry is None and "overlaps" not in inputs
    lesion_name = marks.require(rules.lesion or "lesion", "lesion") if by_id else None
    reference = read_reference(
        inputs["truth"], inputs.get("cases"), keys, rules.lesion, rules.lesion_weight, rules.geometry, label
    )
    readings = plan_readings(marks, keys, reference, inputs.get("readings"))
    label_name = None if label is None else marks.require(label, "label")
    if label_name:
        reference, readings = split_by_class(reference, readings, marks.classes(label_name))
    overlaps = None
    if "overlaps" in inputs:
        overlaps = read_overlaps(inputs["overlaps"], marks, rules.mark, rules.lesion or "lesion", keys, reference)
    if (gap := missing_rows(marks[score_name])) is not None:
        report_missing(score_name, gap.sum(), len(gap), f" ({name_cases(marks.ids, gap)})", roles.missing)
        # The reading took place all the same.
        marks = marks.where(~gap)
        readings = replace(readings, of_mark=readings.of_mark[~gap])
        if overlaps is not None:
            overlaps = overlaps._replace(mark=np.cumsum(~gap)[overlaps.mark] - 1).take(~gap[overlaps.mark])

    scores = Scores(marks[score_name], ordered=marks.table.is_ordered(score_name))
    used = {
        marks.case_name,
        score_name,
        lesion_name,
        label_name,
        *(key for key in keys if key not in table.computed_keys),
    }
    cargo = [marks[name] for name in table.names if name not in used]
    telling = [marks[lesion_name], *cargo] if lesion_name else cargo
    matcher = Matcher(
        marks,
        scores.oriented,
        reference,
        readings,
        rules.geometry,
        lesion_name,
        inputs.get("ignore"),
        [*map(reaching, ious)],
        overlaps,
        label,
    )
    check_readings(Repeats(marks.table, roles, keys))
    if rules.label is None:
        check_classes(cargo, matcher.case, reference)
    outcomes = matcher.decide(telling, max_marks, rules.duplicates)
    key = pl.Series("iou", ious) if np.ndim(rules.iou) else None  # type: ignore[arg-type]
    return findings_frame(readings, reference, outcomes, key, scores.shown(scores.oriented), cargo)


def _shared_case(marks: Table, truth: Table) -> str | None:
    """Find the one column of both tables that is named like the case, as `PatientID` is."""
    # Each table may number its own rows in an `id`.
    names = [name for name in lookalikes(marks.names, "case") if name.lower() != "id" and truth.find(name)]
    if len(names) != 1:
        return None
    warn(f"Column {names[0]!r} is taken for the case. Pass case={names[0]!r} to say so.", InferredColumnWarning)
    return names[0]
