"""The verb that measures agreement among readers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from dfdiag.accessor.base import Frame, Verbs
from dfdiag.accessor.shared import Column, Columns, Missing, Sense
from dfdiag.errors import InputError
from dfdiag.inference.agreement.agreement import agreement
from dfdiag.schema.findings import is_findings

Weights = Literal["none", "linear", "quadratic", "nominal", "ordinal", "interval"]


class AgreementVerbs(Verbs[Frame]):
    def agreement(
        self,
        score: Columns = "score",
        *,
        metric: str | Sequence[str] | None = None,
        weights: Weights | Sequence[Weights] | None = None,
        threshold: object = None,
        pairs: bool = False,
        categories: Sequence[object] | None = None,
        by: Columns | None = None,
        case: Column | None = None,
        reader: Column | None = None,
        modality: Column | None = None,
        unit: Column | None = None,
        weight: Column | None = None,
        direction: Sense | None = None,
        scores_as: Literal["modality", "reader"] = "reader",
        missing: Missing = "drop",
        interval: Literal["auto", "score", "t", "mls", "mcgraw_wong", "mover"] | None = "auto",
        level: float = 0.95,
    ) -> Frame:
        """Measure how well the readers of each modality agree. No truth is needed, and readings may be missing.

        Parameters
        ----------
        score : column or list of columns
            The ratings: numbers or text. A list has a column for each reader.
        metric : str or list of str, optional
            `percent_agreement`, `fleiss_kappa` (the default), `conger_kappa`, `gwet_ac1`, `gwet_ac2`,
            `krippendorff_alpha`, or an ICC: `icc_1_1` (each case may have its own readers), `icc_2_1` (absolute
            agreement), `icc_3_1` (consistency), or `icc_1_k`, `icc_2_k` and `icc_3_k` for the readers' mean. For two
            readers also `cohen_kappa` (the default for pairs), and Bland and Altman's `bias`, `limit_low` and
            `limit_high`, which are meant for measurements.
        weights : str or list of str, optional
            Credit for a near miss: `"none"`, `"linear"` or `"quadratic"`. For alpha, `"nominal"`, `"ordinal"` or
            `"interval"`.
        threshold : score, list, dict or frame, optional
            Measure the agreement on the calls at this threshold.
        pairs : bool
            Give a row for every two readers, under the keys `reader, versus`.
        categories : list, optional
            The whole scale, in order. By default it is the column's own categories, or those that occur in the group.
        by : column or list of columns, optional
            The keys; by default `modality`, if there is such a column.
        case : column, optional
            The case's id; by default `case`, if there is such a column. Several rows of one case are a cluster.
        reader : column, optional
            Who read the case; by default `reader`, if there is such a column.
        modality : column, optional
            How the case was read; by default `modality`, if there is such a column.
        unit : column, optional
            Tells apart several rows of one case in one reading, such as eyes or regions.
        weight : column, optional
            A row of weight 3 is three independent cases. Fractions give no interval.
        direction : {"higher", "lower"}
            Whether `threshold` calls the scores at or above it positive, or those at or below.
        scores_as : {"modality", "reader"}
            What a list of score columns has a column for, and so the name of that key.
        missing : {"drop", "raise"}
            Whether rows with no score are left out or refused.
        interval : str or None
            By default kappas, alphas, AC1, AC2 and the percent agreement get `"score"` limits, `icc_2_1` and `icc_2_k`
            `"mls"`, the other ICCs `"mcgraw_wong"`, the bias `"t"`, and the limits of agreement `"mover"`. An ICC gets
            `"score"` on clusters, for perfect agreement, or where one value holds half of the ratings. The classical
            limits are `"t"` and, for an ICC, `"mcgraw_wong"`. None gives the estimates alone.
        level : float
            The confidence level. Tests are two-sided at `1 - level`, or one-sided at half of that.

        Returns
        -------
        DataFrame
            The keys, then `metric, estimate, se, ci_low, ci_high, n_readers, n_cases, ci_level, interval`.

        References
        ----------
        - Cohen 1960. Educational and Psychological Measurement 20:37.
        - Gwet 2008. British Journal of Mathematical and Statistical Psychology 61:29.
        - Shrout and Fleiss 1979. Psychological Bulletin 86:420.
        - Bland and Altman 1999. Statistical Methods in Medical Research 8:135.

        Examples
        --------
        >>> calls = pl.DataFrame({"ann": list("aabbb"), "ben": list("aabba")})
        >>> calls.diag.agreement(["ann", "ben"], metric="cohen_kappa")["estimate"].round(3).item()
        0.615
        """
        roles = {"by": by, "case": case, "reader": reader, "modality": modality, "unit": unit, "weight": weight}
        options = {"weights": weights, "threshold": threshold, "direction": direction, "level": level}
        default = "cohen_kappa" if pairs else "fleiss_kappa"
        ask = self._ask("truth", score, roles | options, metric=default if metric is None else metric, missing=missing)
        if is_findings(ask.table, or_a_part=False):
            raise InputError("Agreement is on ratings, and the frame holds findings. Call highest_rating() first.")
        roles_read = replace(ask.roles, scores_as=scores_as) if ask.roles.is_stack else ask.roles
        design, measures = replace(ask, roles=roles_read, kind="agreement").design()
        return ask.answer(agreement(design, measures, pairs, categories, interval, ask.settings))
