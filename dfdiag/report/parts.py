"""The parts that each design of study calls for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from dfdiag.errors import as_list
from dfdiag.metrics.registry import folded, joining_classes, option_names
from dfdiag.report.calls import Made
from dfdiag.report.document import Omission
from dfdiag.report.draft import Part
from dfdiag.report.outline import Outline
from dfdiag.report.sentences import Telling, interactions

MAIN = "Main result"
RATES = ["sensitivity", "specificity"]
PREDICTIVE = ["ppv", "npv", "lr_positive", "lr_negative"]
OF_MARKS = ["lesion_sensitivity", "fp_per_case"]
OF_PROBABILITIES = ["brier", "observed_expected", "calibration_slope"]
# More curves than this cannot be told apart, unless they are averaged.
MOST_CURVES = 24
Parts = Iterator[Part | Omission]


def plotted(result: Made) -> Made:
    return result.call("plot")


def plotted_if_several(made: Made) -> Made | None:
    """A forest of one line for each metric would only repeat the table."""
    return plotted(made) if made.result.height > made.result.texts("metric").n_unique() else None


def with_adjustment(test: Made) -> Made:
    """Adjust the p values of a metric that has several comparisons."""
    result = test.result
    if result.kind != "test" or result.texts("modality").drop_nulls().n_unique() < 3:
        return test
    return test.call("adjust", by=[*result.keys, *result.columns[: result.columns.index("kind")]])


@dataclass(frozen=True)
class Plan:
    df: Made
    study: Outline

    def parts(self) -> Parts:
        study = self.study
        mean = "the folds" if study.folds else "the readers" if study.has_panel else ""
        yield Part(
            MAIN,
            lambda: with_adjustment(self._analysed(self.metrics, **study.given("margin"))),
            lambda made: Telling(made.result, mean).paragraphs(),
            plotted_if_several,
            is_needed=True,
        )
        if study.has_panel:
            each = partial(self._estimated, self.metrics, average=self.average)
            note = "Each interval is for that one reader, and allows only for the sampling of cases."
            yield Part("Each reader", each, note, plotted, whose="each reader's")
        yield from self._curves()
        if study.classes:
            yield from self._classes()
        yield from self._at_the_threshold()
        if study.is_probability and "adjust_for" not in study.arguments:
            yield from self._probabilities()
        if "subgroups" in study.arguments:
            yield from self._subgroups()

    @property
    def metrics(self) -> list[Any]:
        """The metrics of the main result."""
        study = self.study
        has_threshold = "threshold" in study.arguments
        if "metric" in study.arguments:
            metric = study.arguments["metric"]
            return list(metric) if isinstance(metric, list | tuple) else as_list(metric)
        if study.is_findings and study.classes:
            return ["coco_ap" if study.is_coco else "average_precision"]
        if study.is_findings:
            areas = [] if study.data.case_index.diseased.all() else ["afroc"]
            return (areas if areas and study.has_panel else [*areas, "cpm"]) + OF_MARKS * has_threshold
        if study.is_counts or study.is_decision:
            return ["sensitivity", "ppv", "f1"] if study.classes else RATES
        return ["auc", *RATES * has_threshold]

    @property
    def average(self) -> object:
        return self.study.arguments.get("average", "macro" if self.study.classes else None)

    @property
    def _has_calls(self) -> bool:
        return "threshold" in self.study.arguments or self.study.is_decision or self.study.is_counts

    def _options(self, metrics: list[Any]) -> dict[str, Any]:
        """Give metrics their options. The main ones also get any that no part uses, for the verb to refuse."""
        study, taken = self.study, option_names(metrics)
        used = ["threshold", *["prevalence"] * (self._has_calls and not study.is_findings)]
        used += ["prevalence", "bins", "binning"] * study.is_probability
        if "prevalence" in used and all(folded(metric) in ("auc", *RATES) for metric in metrics):
            taken = [name for name in taken if name != "prevalence"]
        is_main = metrics == self.metrics
        return {name: one for name, one in study.options.items() if name in taken or (is_main and name not in used)}

    def _asking(self, metrics: list[Any]) -> dict[str, Any]:
        return {"metric": metrics[0] if len(metrics) == 1 else metrics, **self._options(metrics), **self.study.settings}

    def _estimated(self, metrics: list[Any], **more: object) -> Made:
        """Estimate metrics in each reading."""
        study = self.study
        counts = not study.folds and any(folded(metric) in (*RATES, *PREDICTIVE, *OF_MARKS) for metric in metrics)
        arguments = study.each | self._asking(metrics) | study.given("folds") | {"counts": counts or None}
        return self.df.call("metrics", **arguments | more)

    def _analysed(self, metrics: list[Any], **more: object) -> Made:
        """Estimate metrics by the verb that suits the design, with the differences between any modalities."""
        study, more = self.study, {"average": self.average, **more}
        if not (study.has_panel or study.compares):
            return self._estimated(metrics, **more)
        arguments = study.roles | self._asking(metrics) | study.given("reference", "folds")
        if not (study.has_panel or study.folds) and any(folded(metric) in RATES for metric in metrics):
            arguments["counts"] = True
        return self.df.call("mrmc" if study.has_panel else "compare", **arguments | more)

    def _curves(self) -> Parts:
        study = self.study
        if study.is_counts:
            return
        if study.is_decision:
            yield Omission("ROC curve", "The scores are decisions, so they give one point and no curve.")
        elif not study.is_findings:
            yield self._curve("ROC curve", "roc", study.each)
        elif study.classes:
            yield self._curve("Precision-recall curve", "pr", study.each)
        else:
            keys = study.given("by", "lesion_by")
            yield self._curve("FROC curve", "froc", keys)
            if not study.data.case_index.diseased.all():
                is_weighted = "wafroc" in map(folded, self.metrics)
                yield self._curve("w" * is_weighted + "AFROC curve", "afroc", keys | {"weighted": is_weighted or None})

    def _curve(self, title: str, verb: str, arguments: dict[str, Any]) -> Part | Omission:
        study = self.study
        over = [str(study.reader)] if study.has_panel else study.folds
        if study.folds:
            arguments = arguments | {"by": [*(arguments.get("by") or study.columns), *study.folds]}
        count = study.data.groups.without(over)[1].count
        if count > MOST_CURVES:
            return Omission(title, f"{count:,} curves are too many for one figure. Draw some of them with {verb}().")
        make = partial(self.df.call, verb, **arguments)
        if not over:
            return Part(title, make, draw=lambda curve: curve.call("plot", **study.given("level")), is_printed=False)
        whose = "readers" if study.has_panel else "folds"
        return Part(
            title,
            make,
            f"The faint curves are those of the {whose}, and the bold ones their averages.",
            lambda curves: curves.call("average", over=over).call("plot", individual=curves),
            is_printed=False,
            method=f"The curves of the {whose} were averaged vertically {{Chen and Samuelson 2014}}.",
        )

    def _classes(self) -> Parts:
        study = self.study
        if study.is_findings:
            if "label" in study.classes:
                keys = {"by": [*as_list(study.arguments.get("by", [])), "label"], "average": "macro"}
                each = partial(self._analysed if study.has_panel else self._estimated, self.metrics)
                yield Part("Each class", partial(each, **keys if "iou" in study.classes else {"average": None}))
            return
        metrics = ["auc"] if joining_classes(self.metrics) else self.metrics
        each = partial(self._analysed if study.has_panel else self._estimated, metrics, average=None)
        yield Part("Each class", each, "Each class is set against all the others.", plotted)
        if not isinstance(study.arguments.get("truth"), list | tuple) and not study.folds:
            roles = {name: one for name, one in study.each.items() if name not in ("score", "labels")}
            crossed = partial(self.df.call, "crosstab", predicted=study.arguments.get("score", "score"), **roles)
            largest = "" if study.is_decision else "The predicted class is the one with the highest score."
            yield Part("Confusion matrix", crossed, largest, plotted, is_printed=False)

    def _at_the_threshold(self) -> Parts:
        study = self.study
        if not self._has_calls:
            if not (study.classes or study.is_findings or "adjust_for" in study.arguments):
                reason = "No threshold= was given. One chosen on these same cases would flatter the test."
                yield Omission("Results at a threshold", reason)
            return
        shown = [folded(metric) for metric in self.metrics]
        rates = [name for name in (OF_MARKS if study.is_findings else RATES) if name not in shown]
        analysed = self._analysed if study.has_panel else partial(self._estimated, average=self.average)
        if rates and not (study.classes and study.is_decision):
            yield Part("Rates at the threshold", partial(analysed, rates), is_needed="threshold" in study.arguments)
        if study.is_findings or study.classes:
            return
        is_restated = "prevalence" in study.arguments
        if (wanted := [name for name in PREDICTIVE if name not in shown]) and (is_restated or not study.has_panel):
            note = (
                "The predictive values are restated for the prevalence that was given."
                if is_restated
                else "The predictive values hold only where the condition is as common as in this study. For another "
                "population, or if cases and controls were sampled apart, pass prevalence=."
            )
            title = "Predictive values and likelihood ratios"
            yield Part(title, partial(analysed, wanted), note, is_needed=is_restated)
        if not study.folds:
            counted = partial(self.df.call, "confusion", **study.each, **study.given("threshold"))
            yield Part("2x2 table", counted, "The predictive values in this table are for the study's own prevalence.")

    def _probabilities(self) -> Parts:
        study = self.study
        note = "Every score is between 0 and 1, so they are also judged as probabilities. If they are not, ignore this."
        average = study.given("average")
        yield Part("Accuracy of the probabilities", partial(self._estimated, OF_PROBABILITIES, **average), note)
        if study.folds:
            yield Omission("Calibration and decision curves", "They would pool the folds, whose models differ.")
            return
        if study.data.groups.count > MOST_CURVES:
            yield Omission("Calibration and decision curves", "There are too many groups for one figure.")
            return
        yield Part(
            "Calibration curve",
            partial(self.df.call, "calibration", **study.each, **study.given("bins", "binning", "level")),
            "Points on the diagonal are probabilities that match how often the outcome was seen.",
            plotted,
            is_printed=False,
        )
        if not study.classes:
            yield Part(
                "Decision curve",
                partial(self.df.call, "decision_curve", **study.each, **study.given("prevalence")),
                "In this sample, using the model helps at the risks where its curve is above treating all and none.",
                plotted,
                is_printed=False,
                method="Net benefit was drawn as a decision curve {Vickers and Elkin 2006}, without intervals.",
            )

    def _subgroups(self) -> Parts:
        study, columns = self.study, self.study.arguments["subgroups"]
        if not study.has_panel:
            split = partial(self._analysed, self.metrics, subgroups=columns)
            yield Part("Subgroups", split, lambda made: [interactions(made.result)], plotted, is_needed=True)
            return
        for place, column in enumerate(columns if isinstance(columns, list | tuple) else [columns], 1):
            yield Part(
                f"Subgroups by {column}" if isinstance(column, str) else f"Subgroups {place}",
                partial(self._analysed, self.metrics, by=[*study.keys, column]),
                lambda made: [interactions(made.result)],
                plotted,
                is_needed=True,
            )
        yield Omission("Test of interaction", "mrmc() has none. regress() tests whether an area depends on a column.")
