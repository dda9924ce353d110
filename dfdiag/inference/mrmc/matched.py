"""An algorithm at each reader's own operating point, as a study of two modalities that the same readers read."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from dfdiag.errors import InputError
from dfdiag.inference.core.design import Design
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.variance.covariance import evaluate
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, ratio, sum_by, value_at
from dfdiag.kernels.tally import Cells, Tally
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.options import Options
from dfdiag.metrics.statistics import OfTally
from dfdiag.metrics.tables import Proportion
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import Groups
from dfdiag.schema.columns.scores import Scores
from dfdiag.schema.ratings.ratings import Ratings

# A reader's calls score 0 and 1. The algorithm's ranks start here, so that one tally holds both.
FIRST_RANK = 2
SIDE = " side"


class MatchedStudy:
    """The study behind `standalone(matched=True)`, as a `design` and a `measure` that `mrmc` can test.

    Each reader gets two readings. One holds the reader's calls, and its value is the reader's sensitivity. The other
    holds those calls and the algorithm's scores, and its value is the algorithm's sensitivity at the reader's
    specificity (or the reverse). So dropping or resampling a case moves the operating point too.
    """

    def __init__(self, design: Design, algorithm: int, measure: Measure) -> None:
        data, statistic = design.data, measure.statistic
        if not (isinstance(data, Ratings) and isinstance(statistic, Proportion) and statistic.stratum):
            raise InputError(
                "matched=True compares ratings by metric='sensitivity', at each reader's specificity, or by "
                f"metric='specificity'. It has no meaning for {measure.name!r}."
            )
        self._design, self._data, self._rate = design, data, statistic
        self._readers = np.flatnonzero(design.reader != algorithm)
        # Only the readers need thresholds.
        self.panel = replace(data, groups=data.groups.take(self._readers), source=data.source[self._readers])
        threshold = measure.options.get("threshold")
        if isinstance(threshold, dict) and data.is_by_column(threshold):
            threshold = {labels.spell(design.readers[algorithm]): 0} | threshold
        self.shown = replace(measure, options={} if threshold is None else {"threshold": threshold})
        self.measure = Measure(replace(measure.metric, statistic=OfTally(function=self._value)), {})
        self.design = Design(self._study(threshold), SIDE, design.reader_name, "")

    def steps(self, settings: Settings) -> Array:
        """Give, for each study, the mean height of the curve's steps at the readers' points.

        The algorithm is read at the better end of a step, which favours it by about one case of the other class. That
        matters where the readers err on only one or two of those.
        """
        design, count = self.design, self.design.studies.count
        worse = Measure(replace(self.measure.metric, statistic=OfTally(function=partial(self._value, best=False))), {})
        best, worst = (evaluate(design, measure, settings).estimate for measure in (self.measure, worse))
        # Half of the readings are the readers' own, which have no step.
        return 2 * ratio(sum_by(design.study, np.abs(best - worst), count), sum_by(design.study, None, count))

    def _calls(self, threshold: object, rows: Array, reader: Array) -> Array:
        """Say which of the readers' rows are positive calls: at the threshold or, without one, as 0/1 scores."""
        score = self._data.score[rows]
        if threshold is not None:
            least, reachable = self.panel.cuts([threshold])
            return (score >= least[reader]) & reachable[reader]
        if not np.isin(self._data.score_as_given[rows], [0, 1]).all():
            raise InputError("The readers' scores are not 0/1 calls. Pass threshold=, for all of them or for each.")
        return self._calls(0.5, rows, reader)

    def _study(self, threshold: object) -> Ratings:
        """Build the ratings of each reader's two readings."""
        data, design, count = self._data, self._design, len(self._readers)
        reader = value_at(self._readers, np.arange(count), data.groups.count, -1)[data.group]
        calls, scored = np.flatnonzero(reader >= 0), np.flatnonzero(reader < 0)
        case = design.case[data.owner].astype(np.int64)
        # The algorithm is judged on the cases that each reader read.
        _, of_reader, of_case = codes.combine(reader[calls], case[calls], len(design.frequency))
        scored = scored[codes.stable_order(case[scored], len(design.frequency))]
        offsets, chosen = segments.select(segments.from_owners(case[scored], len(design.frequency)), of_case)
        ranks = codes.densify(data.score[scored])[0].astype(np.int64)[chosen] + FIRST_RANK
        called = self._calls(threshold, calls, reader[calls])
        rows = np.concatenate([scored[chosen], calls, calls])
        group = np.concatenate([2 * segments.spread(of_reader, offsets), 2 * reader[calls], 2 * reader[calls] + 1])
        keys = self.panel.groups.take(np.repeat(np.arange(count), 2)).keys
        return Ratings(
            Groups((*(key for key in keys if key.name != design.modality_name), pl.Series(SIDE, [0, 1] * count))),
            group,
            data.positive[rows],
            data.truth,
            [Scores(pl.Series(np.concatenate([ranks, called, called])))],
            np.zeros(2 * count, dtype=np.int64),
            None if data.frequency is None else data.frequency[rows],
            data.column,
            ids=pl.Series(case[rows]),
            whole=data.whole,
            rows_are_units=True,
        )

    def _value(self, tally: Tally, options: Options, *, best: bool = True) -> Array:
        """Give each reading's rate: the algorithm's at the reader's point if it has scores, or else the reader's."""
        calls, scores = tally.where(tally.score < FIRST_RANK), tally.where(tally.score >= FIRST_RANK)
        tp, fp, tn, fn = cells = Cells.of(replace(calls, score=calls.score == 1))
        with np.errstate(invalid="ignore"):
            x, y, curves = fp / (fp + tn), tp / (tp + fn), scores.trace()
        if self._rate.stratum == "diseased":
            y = curves.height(x, top=best)
        else:
            x = curves.transposed().height(y, top=not best)
        matched = self._rate.formula(Cells(y, x, 1 - x, 1 - y), options) + 0 * (x + y)
        return np.where(np.diff(scores.offsets) > 0, matched, self._rate.formula(cells, options))
