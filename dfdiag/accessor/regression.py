"""The verb that regresses an area on covariates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, Unpack

from dfdiag.accessor.base import Frame, Verbs
from dfdiag.accessor.shared import (
    Column,
    Effect,
    Name,
    Names,
    OfRatings,
    ScoreColumns,
    Ties,
    Truths,
)
from dfdiag.boundary.formula import ParsedFormula
from dfdiag.errors import as_list
from dfdiag.inference.regression.regression import Model, regress


class RegressionVerbs(Verbs[Frame]):
    def regress(
        self,
        formula: str,
        *,
        truth: Truths = "truth",
        score: ScoreColumns = "score",
        metric: str | Sequence[str] | None = None,
        link: Literal["identity", "logit", "probit"] = "identity",
        ties: Ties | None = None,
        readers: Effect = "random",
        reference: Mapping[str, object] | Mapping[Name, object] | None = None,
        within: Names | None = None,
        limits: Literal["auto", "t"] = "auto",
        located: Column | None = None,
        level: float = 0.95,
        **shared: Unpack[OfRatings],
    ) -> Frame:
        """Regress the AUC or an AFROC area on covariates of the modality, reader, case or lesion.

        A lazy or Dask frame's columns in use are collected.

        Parameters
        ----------
        formula : str
            A right-hand side, such as `"modality * density"`. **It is Python code, and is run**: never pass text that
            you do not trust.
        truth, score : column or list of columns
            The reference standard, and the rating or score.
        metric : str, optional
            An area; by default `auc` for ratings and `afroc` for findings.
        link : {"identity", "logit", "probit"}
            The scale on which the effects add up.
        ties : {"half", "zero"}, optional
            What a tie between a diseased and a normal score counts in an area. One half, the default, gives the
            trapezoids'.
        readers : {"random", "fixed"}
            Whether the conclusion is to hold for other readers. If so, the variance has Bell and McCaffrey's
            correction, and a term that rests on few readers has few degrees of freedom. Data with no reader column
            has only its cases to vary.
        reference : dict, optional
            The baseline level of categorical columns, such as `{"modality": "DM"}`. By default it is the first.
        within : str or list of str, optional
            Case columns on which a pair must agree; by default the formula's categorical case columns. A numeric case
            column in the formula needs it: `within=[]` pairs diseased cases with normal ones of any value.
        limits : {"auto", "t"}
            With two or three random readers in a modality, `"auto"` caps the degrees of freedom as `mrmc` does, and
            `"t"` does not.
        located : column, optional
            Whether a diseased case's mark was on the lesion; by default `located`. Normal cases may leave it null.
        level : float
            The confidence level. Tests are two-sided at `1 - level`, or one-sided at half of that.
        **shared
            Say which rows and columns to read (`by`, `case`, `reader`, `modality`, `positive`, `weight`, ...).
            `help(dfdiag.diag)` explains them all.

        Returns
        -------
        DataFrame
            The keys, then `metric, term, estimate, se, df, statistic, p_value, ci_low, ci_high`.

        References
        ----------
        - Song and Zhou 2005. Biostatistics 6:303.
        - Bell and McCaffrey 2002. Survey Methodology 28:169.

        Examples
        --------
        >>> dfdiag.simulate.ratings().diag.regress("modality", reference={"modality": "B"})["term"].to_list()
        ['Intercept', 'modality[T.A]']
        """
        ask = self._ask(truth, score, shared, metric=metric, ties=ties, located=located, level=level)
        factors = [name for name in ask.reading_columns() if name]
        parsed = ParsedFormula(formula, ask.table, factors, reference)
        agree_on = None if within is None else [ask.table.require(name, "within") for name in as_list(within)]
        extra = [name for name in [*parsed.columns, *(agree_on or [])] if name not in factors]
        of_modalities = ask.reading_columns()[0] in parsed.columns
        design, measures = ask.design(has_panel=readers != "fixed", one_will_do=of_modalities, extra=extra)
        return ask.answer(regress(design, measures, Model(parsed, link, readers, agree_on, limits), ask.settings))
