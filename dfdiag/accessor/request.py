"""A verb's arguments, checked once and sorted into records, and the data that they describe."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import polars as pl

from dfdiag.boundary.arguments import read_columns
from dfdiag.boundary.formula import ParsedFormula
from dfdiag.boundary.thresholds import as_thresholds, check_marker
from dfdiag.errors import InputError, InterpretationWarning, listing, warn
from dfdiag.inference.cohorts.covariates.limits import check_measure
from dfdiag.inference.core.design import Design
from dfdiag.inference.core.settings import Settings
from dfdiag.metrics.measures import Measure, choose_measures
from dfdiag.metrics.options import Options
from dfdiag.metrics.registry import AT_A_THRESHOLD, joining_classes, suited
from dfdiag.metrics.statistics import Data, Study, WholeCurve
from dfdiag.schema.columns.cases import equally_many
from dfdiag.schema.columns.lookalikes import SHARES_OUT, Repeats, adopt, is_named_like, lookalikes
from dfdiag.schema.columns.table import COMPUTED, SAMPLING, Roles, Table
from dfdiag.schema.columns.thresholds import DirectionOfThresholds, ThresholdTable
from dfdiag.schema.findings import Findings, is_findings
from dfdiag.schema.findings_reading import findings_keys, read_findings
from dfdiag.schema.ratings.averaged import Averaged
from dfdiag.schema.ratings.cohorts import Verified
from dfdiag.schema.ratings.counts import is_counts, read_counts
from dfdiag.schema.ratings.covariates import with_covariates
from dfdiag.schema.ratings.ratings import Ratings
from dfdiag.schema.ratings.reading import CasesFor, TruthAs, default_keys, read_ratings


@dataclass(frozen=True)
class Request:
    table: Table
    roles: Roles
    settings: Settings
    metric: object
    options: Options
    # The kind of metric, if it does not follow from the frame.
    kind: str | None = None

    @classmethod
    def of(cls, frame: object, arguments: Mapping[str, Any]) -> Self:
        table, names = read_columns(frame, arguments)
        given: dict[str, Any] = {name: value for name, value in arguments.items() if name != "by"} | names
        if isinstance(classes := arguments.get("score"), dict):
            given["score"] = dict(zip(classes, given["score"], strict=True))
        roles, settings = ({f.name: given.pop(f.name) for f in fields(r) if f.name in given} for r in (Roles, Settings))
        if roles.get("direction") is None:
            roles.pop("direction", None)
        metric, options = given.pop("metric", None), {name: value for name, value in given.items() if value is not None}
        if "threshold" in options:
            options["threshold"] = thresholds = as_thresholds(options["threshold"], table)
            if isinstance(thresholds, ThresholdTable):
                check_marker(thresholds, table, Roles(**roles), arguments.get("score", "score"))
                if thresholds.direction:
                    roles["direction"] = DirectionOfThresholds(thresholds, roles.get("direction"))
        request = cls(table, Roles(**roles), Settings(**settings), metric, options)
        if request.roles.cohort and (request.holds_findings or request.holds_counts):
            what = "findings" if request.holds_findings else "finished 2x2 tables"
            request.roles.refuse_cohort(what, "Pass ratings, with a row for each case or a weight= that counts them.")
        return request

    def with_usual_metrics(self) -> Self:
        """Give ratings the usual metrics, if there is a threshold and no metric."""
        is_usual = self.metric is None and "threshold" in self.options and not self.holds_findings
        return replace(self, metric=list(AT_A_THRESHOLD)) if is_usual else self

    def check_interval(self, interval: str | None) -> None:
        if interval not in ("auto", None):
            self.roles.refuse_cohort(f"interval={interval!r}", "It has limits of its own, so leave out interval=.")

    def answer(self, result: pl.DataFrame) -> Any:
        return self.table.restore(result)

    @property
    def holds_counts(self) -> bool:
        return is_counts(self.table, self.roles)

    @property
    def holds_findings(self) -> bool:
        """Ratings may have columns named like some of those of findings, so a truth column speaks for ratings."""
        could_be_ratings = self.kind == "agreement" or any(map(self.table.find, self.roles.truths))
        return is_findings(self.table, or_a_part=not could_be_ratings)

    @property
    def is_averaged(self) -> bool:
        """Whether the labels are joined: by `average`, or by a metric of all the classes."""
        if (joining := joining_classes(self.metric)) and not isinstance(self.roles.score, dict):
            raise InputError(
                f"The metric {joining[0]!r} needs a dict of probability columns by class as score=. For one column, "
                f"pass metric={joining[0].lower().removeprefix('multiclass_')!r}."
            )
        return bool(joining) or "average" in self.options

    def ratings(
        self, extra: Sequence[str] = (), *, cases_for: CasesFor = "nothing", truth_as: TruthAs = "binary"
    ) -> Ratings:
        if self.holds_findings:
            raise InputError(
                "This verb takes ratings, and the frame holds findings. Use afroc(), or highest_rating() first."
            )
        return self._read(self.roles, None, extra, cases_for=cases_for, truth_as=truth_as, averaged=self.is_averaged)

    def _read(self, roles: Roles, keys: list[str] | None, extra: Sequence[str], **how: Any) -> Ratings:
        """Read ratings, with their covariates if there are any."""
        if roles.adjust_for is None:
            ratings = read_ratings(self.table, roles, keys, extra=extra, **how)
            if isinstance(cohort := ratings.cohort, Verified) and cohort.lost.any():
                return replace(ratings, verified_by=", ".join(n.removesuffix(COMPUTED) for n in cohort.strata.names))
            return ratings
        if self.is_averaged:
            roles.refuse_cohort("average=", "Leave out one of them.")
        formula = ParsedFormula(roles.adjust_for, self.table, roles.readings(self.table), None, "adjust_for")
        ratings = read_ratings(self.table, roles, keys, extra=[*extra, *formula.columns], **how)
        adjusted = with_covariates(ratings, formula, roles.missing)
        return replace(adjusted, adjusted_for=roles.adjust_for) if adjusted.covariates.adjusts.any() else adjusted

    def findings(self, extra: Sequence[str] = ()) -> Findings:
        return read_findings(self.table, self.roles, extra=extra)

    def counts(self, *, with_intervals: bool = False) -> tuple[Ratings, Options]:
        """Read 2x2 tables. The options gain the prevalences that a result of `confusion` was restated for."""
        if "threshold" in self.options:
            raise InputError("The frame holds finished 2x2 tables, so leave out threshold=.")
        ratings, restated_for = read_counts(self.table, self.roles, with_intervals=with_intervals)
        return ratings, self.options if restated_for is None else {"prevalence": restated_for, **self.options}

    def measures(self) -> tuple[list[Measure], list[str]]:
        """Choose the measures, and list the further columns that they read."""
        measures = choose_measures(
            self.kind or ("findings" if self.holds_findings else "ratings"), self.metric, self.options
        )
        if self.roles.adjust_for is not None:
            for measure in measures:
                check_measure(measure)
        if any(isinstance(measure.statistic, WholeCurve) for measure in measures):
            self.roles.refuse_cohort("metric='roc'", "Compare the areas instead, with metric='auc'.")
        locates = any(measure.takes("located") for measure in measures)
        return measures, [self.table.require(self.options.get("located", "located"), "located")] if locates else []

    def study(self, *, with_intervals: bool = True) -> tuple[Data, list[Measure]]:
        """Read ratings, findings or counts, each group on its own."""
        if self.holds_counts:
            ratings, options = self.counts(with_intervals=with_intervals)
            of_tables = [metric.name for metric in suited("ratings", lambda statistic: statistic.needs == "table")]
            if "average" in options and with_intervals:
                raise InputError(
                    "Finished tables do not show which cases their labels share. Pass interval=None, or the ratings."
                )
            measures = choose_measures("ratings", of_tables if self.metric is None else self.metric, options)
            if unfit := [measure.name for measure in measures if measure.metric.needs != "table"]:
                known = listing(of_tables, most=20)
                raise InputError(f"A 2x2 table has no {unfit[0]!r}. Pass ratings, or one of {known}.")
            return self._averaged(ratings), measures
        measures, extra = self.measures()
        if self.holds_findings:
            return self._averaged(self.findings()), measures
        cases_for: CasesFor = "merged clusters" if with_intervals else "nothing"
        return self._averaged(self.ratings(extra, cases_for=cases_for, truth_as=_truth_as(measures))), measures

    def _averaged(self, study: Study) -> Data:
        return Averaged(study) if self.is_averaged else study

    def refuse_sampling(self, what: str = "This verb") -> None:
        if self.roles.weight_type == SAMPLING:
            raise InputError(
                f"{what} cannot honour weight_type='sampling'. metrics(), compare(), confusion() and the curves can."
            )

    def with_lookalikes(self, needed: Collection[str] = ()) -> Self:
        """Find the columns of a reader study that the caller left unnamed."""
        table, roles = self.table, self.roles
        keys = table.grouped_by or list(filter(None, map(table.find, roles.by or [])))
        if not roles.is_stack:
            return replace(self, roles=adopt(table, roles, keys, ["case", "reader", "modality"], {"case", *needed}))
        # The columns of a stack are paired by row, unless its rows are several readings too.
        other = "reader" if roles.scores_as == "modality" else "modality"
        roles = adopt(table, roles, keys, [other], needed)
        return replace(
            self, roles=adopt(table, roles, keys, ["case"], ["case"]) if roles.column(table, other) else roles
        )

    def with_key_as_modality(self) -> Self:
        """Take the only key for what is compared, if nothing else is."""
        table, keys = self.table, self.table.grouped_by or self.roles.by or []
        if len(keys) != 1 or keys[0] in table.computed_keys or not table.find(keys[0]) or self.reading_columns()[0]:
            return self
        return replace(self, roles=replace(self.roles, modality=keys[0]))

    def reading_columns(self) -> tuple[str | None, str | None]:
        """Name the modality and reader columns. One column cannot be both."""
        roles = self.with_lookalikes().roles
        modality, reader = (
            role if roles.is_stack and roles.scores_as == role else roles.column(self.table, role)
            for role in ("modality", "reader")
        )
        if modality == reader:
            return (None, reader) if roles.modality is None else (modality, None)
        return modality, reader

    def design(
        self,
        *,
        compares: bool = False,
        has_panel: bool = True,
        one_will_do: bool = False,
        one_reader: bool = False,
        extra: Sequence[str] = (),
        cases_for: CasesFor = "pairs",
    ) -> tuple[Design, list[Measure]]:
        """Read a study whose groups are its readings.

        A verb that `compares` needs a modality. One that `has_panel` needs a reader, unless `one_will_do`.
        With `one_reader`, the reader is a key only if asked for.
        """
        if not one_reader:
            self.refuse_sampling()
        named = self.with_lookalikes(["modality"] * compares + ["reader"] * has_panel)
        named = named.with_key_as_modality() if one_reader else named
        table, roles = self.table, named.roles
        (measures, located), (modality, reader) = self.measures(), named.reading_columns()
        if one_reader and modality is None:
            likely = lookalikes(table.grouped_by or roles.by or [], "modality")
            raise InputError(
                f"There is nothing to compare. Name the column with modality={listing(likely[:1]) if likely else ''}, "
                "or pass a list of score columns."
            )
        if self.holds_findings:
            keys, chosen = findings_keys(table, roles), table.chosen_keys(roles.by) or []
        else:
            keys = chosen = default_keys(table, roles if table.grouped_by else replace(roles, by=roles.by or []))
        if one_reader and (reader in chosen or reader not in keys):
            reader = None
        folds = roles.fold_columns(table)
        if folds and reader:
            raise InputError(f"folds= compares one reader's modalities. Pass by={reader!r}, or drop that column.")
        across = [name for name in (modality, reader) if name]
        keys = [key for key in keys if key not in across] + across
        data: Study
        if self.holds_findings:
            data = read_findings(table, roles, keys, extra=extra)
        else:
            data = self._read(roles, keys, [*located, *extra], cases_for=cases_for, truth_as=_truth_as(measures))
        instead = (
            "Use mrmc(), or pass by= that column." if one_reader else "Name it as modality= or reader=, or in by=."
        )
        if has_panel and reader is None and roles.is_stack and not one_will_do:
            raise InputError(
                "The score columns are taken as modalities, with one reader. If each is a reader, pass "
                "scores_as='reader'. Otherwise use compare(), or name the readers with reader=."
            )
        design = Design(self._averaged(data), modality, reader, instead, folds)
        if (
            isinstance(data, Ratings)
            and data.ids is None
            and not folds
            and design.data.groups.count > design.studies.count * (len(data.scores) if roles.is_stack else 1)
        ):
            if not one_reader or roles.modality is None:
                raise InputError("Readings are paired by case, but there is no column 'case'. Name it with case=.")
            _check_unpaired(data, design, Repeats(table, roles, keys).named_like("case"))
        return design, measures


def _check_unpaired(ratings: Ratings, design: Design, possible_cases: Sequence[str]) -> None:
    """Let modalities with no case ids count as independent samples, unless they could well be of the same cases."""
    name = str(design.modality_name)
    if possible_cases:
        raise InputError(f"The columns {listing(possible_cases)} could each be the case. Name one with case=.")
    study, modality = design.study[ratings.group], pl.Series(design.modality[ratings.group])
    alike = equally_many(study, design.studies.count, [pl.Series(ratings.positive)], modality, ratings.frequency)
    if alike.any() and not is_named_like(name, SHARES_OUT):
        raise InputError(
            f"In {design.studies.describe(alike)}, each value of {name!r} has the same number of each class, as if the "
            "same cases were read again, but no column is the case. Name it with case=. If all the cases differ, "
            "number the rows, as in case=np.arange(len(frame))."
        )
    warn(
        f"There is no case column, so the values of {name!r} count as independent. To pair them, pass case=.",
        InterpretationWarning,
    )


def _truth_as(measures: Sequence[Measure]) -> TruthAs:
    return "absent" if all(measure.metric.needs == "no truth" for measure in measures) else "binary"
