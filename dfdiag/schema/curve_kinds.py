"""The kinds of curve. An entry in `KINDS` is all that reading, measuring and drawing know of one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from dfdiag.errors import InputError, listing
from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array, any_at
from dfdiag.kernels.polylines import Polylines


@dataclass(frozen=True)
class Axis:
    column: str
    title: str
    # "whole" is a rate that every curve takes to 1, and "rate" one that may stop short.
    span: Literal["whole", "rate", "any"] = "rate"


@dataclass(frozen=True)
class Kind:
    x: Axis
    y: Axis
    # A "rising" curve climbs from the origin by straight lines, and only it can be integrated or averaged.
    # A "stretch" climbs too, but is known only over a part of the axis.
    shape: Literal["rising", "steps", "stretch", "free"] = "free"
    # The metric that is its area.
    area: str = "area"
    # The figure beside each drawn curve: its label, and its values.
    summary: tuple[str, Callable[[Polylines], Array]] | None = None
    # The chart's chance line: the diagonal, or a height for each curve.
    chance: Literal["diagonal"] | Callable[[Polylines], Array] | None = None
    # Columns to draw where the frame has them: limits of y to shade, a rival's line, and tooltips.
    band: tuple[str, str] = ("tpr_low", "tpr_high")
    beside: str | None = None
    # The columns that give a histogram along x: each point's cases, and their least and greatest x.
    spread: tuple[str, ...] = ()
    details: tuple[str, ...] = ("threshold", "tp", "fp", "fn", "n_curves", "weight_type")

    @property
    def columns(self) -> tuple[str, str]:
        return self.x.column, self.y.column

    def ending(self, offsets: Array) -> dict[str, Array]:
        """Give the column `last` to curves that may end anywhere, so that later verbs can notice a cut."""
        is_open = self.shape == "rising" and self.x.span == "any"
        return {"last": any_at(offsets[1:] - 1, offsets[-1])} if is_open else {}


def _area_of_steps(lines: Polylines) -> Array:
    widths = np.diff(lines.x, prepend=0.0)
    widths[lines.offsets[:-1]] = lines.x[lines.offsets[:-1]]
    return segments.total(widths * lines.y, lines.offsets)


FPR = Axis("fpr", "False positive rate (1 − specificity)", "whole")
FPF, FPF_ALL = (
    Axis("fpr", "False positive fraction", "whole"),
    Axis("fpr", "False positive fraction, all cases", "whole"),
)
TPR = Axis("tpr", "True positive rate (sensitivity)", "whole")
LESIONS = Axis("tpr", "Lesion localization fraction", "whole")
WEIGHTED = Axis("tpr", "Weighted lesion localization fraction", "whole")
AREA = ("area", Polylines.area)
KINDS = {
    # Guessing reaches the diagonal only where no location is asked for.
    "roc": Kind(FPR, TPR, "rising", "auc", ("AUC", Polylines.area), chance="diagonal"),
    "afroc": Kind(FPF, LESIONS, "rising", "afroc", AREA),
    "wafroc": Kind(FPF, WEIGHTED, "rising", "wafroc", AREA),
    "afroc1": Kind(FPF_ALL, LESIONS, "rising", "afroc1", AREA),
    "wafroc1": Kind(FPF_ALL, WEIGHTED, "rising", "wafroc1", AREA),
    "lroc": Kind(FPR, Axis("tpr", "Probability of correct localization"), "rising", "lroc_area", AREA),
    # FROC curves end in different places, so their areas do not compare.
    "froc": Kind(Axis("fp_per_case", "False marks per case", "any"), Axis("tpr", LESIONS.title), "rising", "froc_area"),
    "sroc": Kind(replace(FPR, span="rate"), replace(TPR, span="rate"), "stretch", chance="diagonal"),
    "pr": Kind(
        Axis("recall", "Recall (sensitivity)", "whole"),
        Axis("precision", "Precision (PPV)"),
        "steps",
        "average_precision",
        summary=("AP", _area_of_steps),
        chance=lambda lines: segments.last(lines.y, lines.offsets),
    ),
    "calibration": Kind(
        Axis("predicted", "Predicted probability"),
        Axis("observed", "Observed rate"),
        chance="diagonal",
        band=("ci_low", "ci_high"),
        spread=("n", "predicted_min", "predicted_max"),
        details=("n", "weight_type"),
    ),
    "decision": Kind(
        Axis("threshold", "Risk threshold", "any"),
        Axis("net_benefit", "Net benefit", "any"),
        beside="treat_all",
        details=("tp", "fp", "weight_type"),
    ),
}


def shared_kind(names: Sequence[str], columns: Sequence[str] | None = None) -> Kind:
    """Give what the named kinds have in common, and check a frame's columns. With no rows, the columns decide."""
    if unknown := [name for name in names if name not in KINDS]:
        raise InputError(f"Column 'curve' holds {listing(unknown)}. Use only {listing(KINDS, most=20)}.")
    fitting = (kind for kind in KINDS.values() if columns is None or {*kind.columns} <= {*columns})
    first, *others = [KINDS[name] for name in names] or [next(fitting, KINDS["roc"])]
    if any((kind.columns, kind.shape) != (first.columns, first.shape) for kind in others):
        raise InputError(f"Column 'curve' mixes {listing(sorted(names))}, whose axes differ. Pass one kind at a time.")
    if columns is not None and not {*first.columns} <= {*columns}:
        raise InputError(f"The curve needs the columns {listing(first.columns)}. Keep them as the verb gave them.")
    x = first.x if all(kind.x == first.x for kind in others) else FPF
    y = first.y if all(kind.y == first.y for kind in others) else Axis(first.y.column, "True positive fraction")
    return replace(first, x=x, y=y, summary=AREA, chance=None) if others else first
