"""The verb that regresses an area on covariates."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from dfdiag.accessor import reading
from dfdiag.accessor.base import Direction, Effect, Frame, Missing, Name, Names, Ties, Verbs
from dfdiag.boundary.formula import ParsedFormula
from dfdiag.inference.regression import Model, regress
from dfdiag.inference.settings import Settings
from dfdiag.schema.errors import as_list
from dfdiag.schema.table import Roles


class RegressionVerbs(Verbs[Frame]):
    def regress(
        self,
        formula: str,
        *,
        truth: Name = "truth",
        score: Names = "score",
        metric: str | Sequence[str] | None = None,
        link: Literal["identity", "logit", "probit"] = "identity",
        ties: Ties | None = None,
        readers: Effect = "random",
        reference: Mapping[Any, Any] | None = None,
        within: Names | None = None,
        located: Name | None = None,
        by: Names | None = None,
        case: Name | None = None,
        reader: Name | None = None,
        modality: Name | None = None,
        unit: Name | None = None,
        positive: object = None,
        direction: Direction = "higher",
        weight: Name | None = None,
        missing: Missing = "raise",
        level: float = 0.95,
    ) -> Frame:
        """Regress the AUC or an AFROC area on covariates of the modality, reader, case or lesion.

        A lazy or Dask frame's columns in use are collected.

        Parameters
        ----------
        formula : str
            A right-hand side, such as `"modality * density"`. **It is Python code, and is run**: never pass text that
            you do not trust.
        metric : str, optional
            An area; by default `auc` for ratings and `afroc` for findings.
        link : {"identity", "logit", "probit"}
            The scale on which the effects add up.
        ties : {"half", "zero"}, default "half"
            What a tie between a diseased and a normal score counts.
        readers : {"random", "fixed"}
            Whether the conclusion is to hold for other readers. If so, the variance has Bell and McCaffrey's
            correction, and a term that rests on few readers has few degrees of freedom.
        reference : dict, optional
            The baseline level of categorical columns, such as `{"modality": "DM"}`. By default it is the first.
        within : str or list of str, optional
            Case columns on which a pair must agree; by default the formula's categorical case columns.

        Returns
        -------
        DataFrame
            The keys, then `metric, term, estimate, se, df, statistic, p_value, ci_low, ci_high`.

        Examples
        --------
        >>> dfdiag.simulate.ratings().diag.regress("modality", reference={"modality": "B"})["term"].to_list()
        ['Intercept', 'modality[T.A]']
        """
        arguments, table = dict(locals()), self._table()
        factors = [name for name in reading.reading_columns(table, Roles.among(arguments)) if name]
        parsed = ParsedFormula(formula, table, factors, reference)
        agree_on = None if within is None else [table.require(name, "within") for name in as_list(within)]
        extra = [name for name in [*parsed.columns, *(agree_on or [])] if name not in factors]
        design, measures = reading.design_and_measures(table, arguments, extra=extra)
        model = Model(parsed, link, readers, agree_on)
        return table.restore(regress(design, measures, model, Settings.among(arguments)))
