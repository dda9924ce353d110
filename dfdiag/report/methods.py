"""The methods paragraph: what the results say of themselves, in the words of the table of methods."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from dfdiag.inference.core.settings import Settings
from dfdiag.inference.methods import INTERACTION, REVIEWS, Method
from dfdiag.metrics.measures import Measure
from dfdiag.paper import words
from dfdiag.paper.words import joined
from dfdiag.report.calls import Made
from dfdiag.report.references import reference
from dfdiag.schema.results.kinds import Result

# What each purpose of a method is called, before the names of its metrics.
PURPOSES = {
    "means": "Intervals and tests for {} readers' mean {} used",
    "folds": "Intervals and tests for {} mean {} over the folds used",
    "interval": "Intervals for {} {} used",
    "difference": "Differences in {} {} were tested with",
    "ratio": "Ratios of {} {} were tested with",
}
MOVER = "Zou and Donner 2008"
# Cited only for clusters and weights, which take its effective sample size.
KORN = "Korn and Graubard 1998"
MODIFIED = (
    "The modifications are specific to dfdiag and are unpublished; its manual defines them and reports how they "
    "performed in simulation."
)
READER_STUDY = (
    "Readers and cases were both treated as random, in the model of Obuchowski and Rockette {Obuchowski and Rockette "
    "1995} with Hillis's degrees of freedom {Hillis 2007} and covariances from a jackknife of cases."
)
DEEKS = (
    "Funnel plot asymmetry was tested by Deeks' regression {Deeks, Macaskill and Irwig 2005}, modified to take the p "
    "value from reviews simulated under the fitted model."
)


class Paragraph:
    """Collects sentences, in which each source stands in braces until it gets its number."""

    def __init__(self) -> None:
        self.design: list[str] = []
        self.metrics: dict[tuple[str, str, str], list[str]] = defaultdict(list)
        self.others: list[str] = []
        self.draws = self.modified = False
        # Whether the observations are independent and unweighted.
        self.is_plain = True

    def note(self, made: Made, chart: Made | None, sentence: str, whose: str) -> None:
        """Take down the methods of one part. `whose` goes before its metrics' names, as "each reader's" does."""
        result = made.result
        if result.has("metric"):
            # A method may be chosen for a step on the way, or give no limits. The result shows those that count.
            limited = ~(np.isnan(result.numbers("ci_low")) & np.isnan(result.numbers("ci_high")))
            limited |= ~np.isnan(result.numbers("p_value"))
            metrics, *columns = (result.texts(n).filter(limited) for n in ("metric", "interval", "method", "limits"))
            shown = {pair for names in columns for pair in zip(metrics, names, strict=True)}
            for purpose, measure, method in made.used:
                if (measure.name, method.name) in shown:
                    self._use(purpose, measure, method, whose)
            self._note_columns(result)
        elif result.has("predicted", "observed", "ci_low"):
            self.others.append("Calibration was drawn in bins, with Wilson's limits for each {Wilson 1927}.")
        # The legend of independent cases' curve holds an interval of its own.
        for purpose, measure, method in chart.used if chart and not result.flags("clustered").all() else []:
            self._use(purpose, measure, method, whose)
        self.others.append(sentence)

    def _use(self, purpose: str, measure: Measure, method: Method, whose: str) -> None:
        label = _safe(words.mid_sentence(measure.metric.label))
        label = f"averaged {label}" if "average" in measure.options else label
        cited = self._cited(method, purpose)
        self.metrics[purpose, whose if purpose == "interval" else "the", cited].append(label)
        self.draws |= method.name in ("phantom", "bootstrap")

    def _cited(self, method: Method, purpose: str = "") -> str:
        """Name a method with its sources. Of one that serves estimates and differences, name only the part that ran."""
        title, idle = method.title_of_interval, ["", *[KORN] * self.is_plain, *[MOVER] * (purpose == "interval")]
        if purpose != "interval" and title != method.title:
            title = f"MOVER on {title}"
        title = title.replace("MOVER on", "MOVER, from")
        title = title.replace("MOVER", "the method of variance estimates recovery (MOVER)")
        sources = "; ".join(source for source in method.citation.split("; ") if source not in idle)
        self.modified |= bool(method.modified)
        return title + f" {{{sources}}}" * bool(sources) + f", modified {method.modified}" * bool(method.modified)

    def _note_columns(self, result: Result) -> None:
        if (result.texts("method") == "or").any():
            self.design.append(READER_STUDY)
        if result.is_pooled:
            ran = [self._cited(method) for method in REVIEWS if (result.texts("interval") == method.name).any()]
            self.design.append(f"The studies were pooled with {joined(ran or [self._cited(REVIEWS[0])])}.")
            if result.kind == "test":
                self.design.append(
                    "Each test was fitted separately, and the comparison was modified to allow for their correlation "
                    "in the studies that assessed both."
                )
        if result.is_asymmetry:
            self.others.append(DEEKS)
            self.draws = self.modified = True
        if not result.texts("p_interaction").is_null().all():
            how = (
                "corrected t tests of each pair over the folds, with Bonferroni's adjustment"
                if result.has("n_folds")
                else ""
            )
            self.others.append(f"Subgroups were compared by {how or self._cited(INTERACTION)}.")
        if result.has("p_adjusted"):
            self.others.append("The p values of each metric's comparisons were adjusted by Holm's method {Holm 1979}.")
        if result.has("margin"):
            tail = (1 - result.numbers("ci_level")[0]) / 2
            self.others.append(f"Non-inferiority was tested at a one-sided significance level of {tail:.6g}.")

    def written(self, settings: Settings, version: str) -> tuple[str, tuple[str, ...]]:
        """Give the paragraph and its references."""
        ran = [
            f"{start.format(whose, joined(_once(labels)))} {method}."
            for wanted, start in PURPOSES.items()
            for (purpose, whose, method), labels in self.metrics.items()
            if purpose == wanted
        ]
        draws = [f"Resampling used {settings.resamples:,} draws (random seed {settings.seed})."] * self.draws
        level = f"Confidence intervals are two-sided, at {100 * settings.level:.6g}%."
        sentences = [f"The analysis used dfdiag {version}.", level, *self.design, *ran, *self.others, *draws]
        sentences += [MODIFIED] * self.modified
        sources: list[str] = []

        def numbered(braced: re.Match[str]) -> str:
            cited = braced[1].split("; ")
            sources.extend(source for source in cited if source not in sources)
            return f"[{', '.join(map(str, sorted(sources.index(source) + 1 for source in cited)))}]"

        text = re.sub(r"\{(.*?)\}", numbered, " ".join(filter(None, _once(sentences))))
        return text, tuple(map(reference, sources))

    def describe(self, sentence: str, words_of_the_caller: str = "") -> None:
        """Say something of the design, ahead of the methods. The caller's words go in its empty braces."""
        self.design.append(sentence.replace("{}", _safe(words_of_the_caller)))


def _once(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))


def _safe(text: str) -> str:
    """Keep a caller's label from being taken for a source."""
    return text.replace("{", "(").replace("}", ")")
