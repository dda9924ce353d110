"""Hold a default to its terms."""

import math
import sys
from dataclasses import dataclass, field
from typing import ClassVar

import polars as pl

from tests.simulations.common import covers, rejects

HEADER = ["estimate", "default", "cells", "covers, %", "its worst cell", "rejects, %", "false verdict, %"]
HEADER += ["classical method", "covers, %", "width beside it", "power beside it"]
# Diseased and normal cases.
SIZES = [(10, 100), (15, 15), (20, 200), (25, 25), (50, 500), (100, 100)]


def judged(share, count, *, least=0.0, most=1.0):
    """Show a share of `count` studies, in bold if it misses its term by more than two of its standard errors."""
    term = least if share < least else most
    missed = not least <= share <= most and abs(share - term) > 2 * math.sqrt(term * (1 - term) / count)
    return f"**{100 * share:.1f}**" if missed else f"{100 * share:.1f}"


@dataclass
class Row:
    """Collects the cells of one default. The frames have a row for each simulated study."""

    verbose: ClassVar[bool] = False

    estimate: str
    default: str
    classical: str
    resampled: bool = False
    # False for limits that no goal or margin is ever judged by, such as a band.
    gives_verdicts: bool = True
    cells: int = 0
    # Each holds (figure, studies, more).
    covered: list = field(default_factory=list)
    classically_covered: list = field(default_factory=list)
    rejected: list = field(default_factory=list)
    false_verdicts: list = field(default_factory=list)
    widths: list = field(default_factory=list)
    powers: list = field(default_factory=list)

    def cell(self, label, results, truth, classical=None, *, null=False, lower_is_better=False, few=False):
        """Judge the limits against the `truth`. If `null`, a rejection is an error.

        A false verdict is a limit on the good side of the truth, which a goal or a margin there would be met by.
        `few` says that a class has under 25 cases.
        """
        count = len(results)
        too_good = results["ci_high"] < truth if lower_is_better else results["ci_low"] > truth
        self.cells += 1
        self.covered.append((covers(results, truth), count, label))
        self.false_verdicts.append((too_good.fill_null(False).mean(), count, 0.07 if self.resampled and few else 0.04))
        if null:
            self.rejected.append((rejects(results), count))
        if classical is not None:
            self.classically_covered.append(covers(classical, truth))
        if self.verbose:
            figures = [self.covered[-1][0], self.false_verdicts[-1][0], *([self.rejected[-1][0]] if null else [])]
            print(self.estimate, label, *(f"{100 * value:.1f}" for value in figures), sep=" | ", file=sys.stderr)

    def cost(self, results, classical, power=None):
        """Compare the two methods on the same studies, of 100 + 100 cases. `power` flags the studies that succeed."""
        width = (pl.col("ci_high") - pl.col("ci_low")).median()
        self.widths.append(results.select(width).item() / classical.select(width).item())
        if power is not None:
            ours, theirs = (frame.select(power.fill_null(False).mean()).item() for frame in (results, classical))
            self.powers.append(100 * (ours - theirs))

    def shown(self):
        share, count, label = min(self.covered)
        verdict, studies, allowed = max(self.false_verdicts, key=lambda cell: cell[0] - cell[2])
        width, power = max(self.widths, default=None), min(self.powers, default=None)
        too_wide = width is not None and round(width, 2) > (1.25 if self.resampled else 1.15)
        return [
            self.estimate,
            f"`{self.default}`",
            self.cells,
            judged(share, count, least=0.92),
            label,
            judged(*max(self.rejected), most=0.07) if self.rejected else "",
            judged(verdict, studies, most=allowed) if self.gives_verdicts else "",
            f"`{self.classical}`" if self.classical else "",
            f"{100 * min(self.classically_covered):.1f}" if self.classically_covered else "",
            "" if width is None else f"**{width:.2f}**" if too_wide else f"{width:.2f}",
            "" if power is None else f"**{power:+z.1f}**" if round(power, 1) < -5 else f"{power:+z.1f}",
        ]
