"""The methods paragraph: what the results say of themselves, in the words of the table of methods."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from dfdiag.inference.core.settings import Settings
from dfdiag.inference.methods import INTERACTION, REVIEWS, Method
from dfdiag.metrics.measures import Measure
from dfdiag.paper import words
from dfdiag.report.calls import Made
from dfdiag.report.references import reference
from dfdiag.report.sentences import joined
from dfdiag.schema.results.kinds import Result

# What each purpose of a method is called, before the names of its metrics.
PURPOSES = {
    "means": "For {} readers' mean {}, intervals and tests used",
    "folds": "For {} mean {}, intervals and tests used",
    "interval": "For {} {}, intervals used",
    "difference": "Differences in {} {} were tested with",
    "ratio": "Ratios of {} {} were tested with",
}
MOVER = "Zou and Donner 2008"
READER_STUDY = (
    "Readers and cases were both treated as random, in the model of Obuchowski and Rockette {Obuchowski and Rockette "
    "1995} with Hillis's degrees of freedom {Hillis 2007} and covariances from a jackknife of cases."
)
DEEKS = (
    "Funnel plot asymmetry was tested by Deeks' regression {Deeks, Macaskill and Irwig 2005}, with a p value from "
    "reviews simulated under the fitted model (the simulation is dfdiag's own)."
)


class Paragraph:
    """Collects sentences, in which each source stands in braces until it gets its number."""

    def __init__(self) -> None:
        self.design: list[str] = []
        self.metrics: dict[tuple[str, str, str], list[str]] = defaultdict(list)
        self.others: list[str] = []
        self.draws = False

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
        self.metrics[purpose, whose if purpose == "interval" else "the", _cited(method, purpose)].append(label)
        self.draws |= method.name in ("phantom", "bootstrap")

    def _note_columns(self, result: Result) -> None:
        if (result.texts("method") == "or").any():
            self.design.append(READER_STUDY)
        if result.is_pooled:
            ran = [_cited(method) for method in REVIEWS if (result.texts("interval") == method.name).any()]
            self.design.append(f"The studies were pooled with {joined(ran or [_cited(REVIEWS[0])])}.")
            if result.kind == "test":
                self.design.append(
                    "The tests were fitted apart, and compared with the correlation in the studies that did both "
                    "(which is dfdiag's own method)."
                )
        if result.is_asymmetry:
            self.others.append(DEEKS)
            self.draws = True
        if not result.texts("p_interaction").is_null().all():
            how = (
                "corrected tests of each two, paired by fold, under Bonferroni's bound" if result.has("n_folds") else ""
            )
            self.others.append(f"Subgroups were compared by {how or _cited(INTERACTION)}.")
        if result.has("p_adjusted"):
            self.others.append("The p values of each metric's comparisons were adjusted by Holm's method {Holm 1979}.")
        if result.has("margin"):
            tail = (1 - result.numbers("ci_level")[0]) / 2
            self.others.append(f"Non-inferiority was tested on one side, at a level of {tail:.6g}.")

    def written(self, settings: Settings, version: str) -> tuple[str, tuple[str, ...]]:
        """Give the paragraph and its references."""
        ran = [
            f"{start.format(whose, joined(_once(labels)))} {method}."
            for wanted, start in PURPOSES.items()
            for (purpose, whose, method), labels in self.metrics.items()
            if purpose == wanted
        ]
        draws = [f"Resampling took {settings.resamples:,} draws, from the seed {settings.seed}."] * self.draws
        level = f"Confidence intervals are two-sided, at {100 * settings.level:.6g}%."
        sentences = [f"The analysis used dfdiag {version}.", level, *self.design, *ran, *self.others, *draws]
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


def _cited(method: Method, purpose: str = "") -> str:
    """Name a method with its sources. Of one that serves estimates and differences, name only the part that ran."""
    title, parts = method.title_of_interval, list(filter(None, method.citation.split("; ")))
    if purpose == "interval":
        parts = [part for part in parts if part != MOVER]
    elif title != method.title:
        title = f"the method of variance estimates recovery (MOVER), from {title}"
    own = [part.replace("this library's", "dfdiag's") for part in parts if part.endswith(" own")]
    sources = "; ".join(_once(part for part in parts if not part.endswith(" own")))
    return " ".join([title, *[f"{{{sources}}}"] * bool(sources), *(f"({part})" for part in own)])
