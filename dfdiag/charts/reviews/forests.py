"""The paired forests of a review: a line for each study, with its counts, sensitivity and specificity."""

from itertools import product

import numpy as np

from dfdiag.charts.canvas import text
from dfdiag.charts.canvas.columns import ResultGroups, grouped, in_row_order
from dfdiag.charts.canvas.layout import MOST_SERIES, PlotOptions, arrange, partition, varying
from dfdiag.charts.canvas.style import printing
from dfdiag.charts.estimates.forest import Entry, Forest, Scale, forest_chart
from dfdiag.errors import InputError
from dfdiag.inference.intervals.wilson import Wilson
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.paper import words
from dfdiag.schema.ratings.studies import read_tables, study_columns, study_names, without_blank_rows
from dfdiag.schema.results.kinds import CELLS, Result

RATES, COUNTS = ("Sensitivity", "Specificity"), ("TP\tFN", "TN\tFP")


def holds_studies(result: Result, options: PlotOptions) -> bool:
    """Say whether 2x2 tables are those of a review: whole counts of several studies, each at one threshold."""
    arranged = any(given is not None for given in (options.color, options.facet, options.dash, options.labels))
    if result.kind != "counts" or arranged or not (naming := study_columns(result.table)):
        return False
    result = without_blank_rows(result)
    table, names = result.table, study_names(result.table, naming)
    counts = np.array([result.numbers(table.require(cell, cell)) for cell in CELLS])
    is_plain = not (result.sampled or result.flags("clustered").any() or (counts != np.rint(counts)).any())
    keys = [table.key(name) for name in result.keys if name not in naming]
    return is_plain and names.n_unique() > 1 and grouped(result, [*keys, names])[1].count == result.height


def paired_forests(result: Result, options: PlotOptions) -> Forest:
    """The limits are Wilson's, as `metrics` gives. A key that several studies share makes sections."""
    (result, cells), level = read_tables(result.table, "plot()"), options.level or 0.95
    if result.height > 2 * MOST_SERIES:
        raise InputError(f"A forest shows at most {2 * MOST_SERIES} studies. Filter the frame, or plot its pool().")
    naming = study_columns(result.table)
    names = text.spelled(study_names(result.table, naming))
    group, groups = grouped(result, [in_row_order(result.table.key(key)) for key in result.keys if key not in naming])
    sections, names = _sections(groups, group, names)
    first = {section: place for place, section in enumerate(dict.fromkeys(sections))}
    order = sorted(range(result.height), key=lambda row: first[sections[row]])
    correct, size = np.array([cells.tp, cells.tn]), np.array([cells.add("tp fn"), cells.add("tn fp")])
    rates = Wilson(ratio(correct, size), size)
    numbers = np.where(size > 0, [rates.estimate, *rates.limits((1 - level) / 2)], np.nan).T.tolist()
    layout = arrange(ResultGroups(tuple(key for key in groups.keys if key.n_unique() == 1), result), options)
    confidence = words.confidence(level)
    entries = []
    for side, row in product(range(2), order):
        right, total = correct[side, row], size[side, row]
        # One column of a journal has room for a fraction only.
        heading, counts = ("n/N", f"{right:.0f}/{total:.0f}")
        if not printing():
            heading, counts = COUNTS[side], f"{words.count(float(right))}\t{words.count(float(total - right))}"
        scale, (estimate, low, high) = (
            Scale(RATES[side], heading=RATES[side], cases=heading, coarse=True),
            numbers[row][side],
        )
        entries.append(Entry(0, scale, names[row], estimate, low, high, confidence, sections[row], counts))
    return forest_chart(layout, entries, layout.caption(), "Study")


def _sections(groups: ResultGroups, group: Array, names: list[str]) -> tuple[list[str], list[str]]:
    """Give each row's section and name. Keys with nearly a value for each study, such as a year, follow the name."""
    shared = [name for name in varying(groups) if 2 * groups[name].n_unique() <= len(group)]
    sections, own = partition(groups, shared), partition(groups, [n for n in varying(groups) if n not in shared])
    headers, labels = [", ".join(header) for header in sections.headers], own.labels
    return (
        [headers[place] for place in sections.of_group[group]],
        [
            ", ".join(filter(None, [name, labels[place]]))
            for name, place in zip(names, own.of_group[group], strict=True)
        ],
    )
