"""The methods paragraph: what the results say of themselves, in the words of the table of methods."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from dfdiag.inference.core.settings import Settings
from dfdiag.inference.methods import INTERACTION, REVIEWS, Method
from dfdiag.paper import words
from dfdiag.report.calls import Made
from dfdiag.report.references import reference
from dfdiag.report.sentences import joined
from dfdiag.schema.results.kinds import Result

# What each purpose of a method is called, before the names of its metrics.
PURPOSES = {
    "means": "For the readers' mean {}, intervals and tests used",
    "folds": "For the mean {} over folds, inference used",
    "interval": "For the {}, intervals used",
    "difference": "Differences in the {} were tested with",
    "ratio": "Ratios of the {} were tested with",
}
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
        self.metrics: dict[tuple[str, str], list[str]] = defaultdict(list)
        self.others: list[str] = []
        self.draws = False

    def note(self, made: Made, chart: Made | None, sentence: str) -> None:
        result = made.result
        if result.has("metric"):
            # A method may be chosen for a step on the way, or give no limits. The result shows those that count.
            limited = ~(np.isnan(result.numbers("ci_low")) & np.isnan(result.numbers("ci_high")))
            columns = (result.texts(name).filter(limited) for name in ("interval", "method", "limits"))
            shown = {pair for names in columns for pair in zip(result.texts("metric").filter(limited), names)}  # noqa: B905
            for purpose, measure, method in made.used:
                if (measure.name, method.name) in shown:
                    self._use(purpose, measure.metric.label, method)
            self._note_columns(result)
        elif result.has("predicted", "observed", "ci_low"):
            self.others.append("Calibration was drawn in bins, with Wilson's limits for each {Wilson 1927}.")
        # A legend may hold an interval of its own.
        for purpose, measure, method in chart.used if chart else []:
            self._use(purpose, measure.metric.label, method)
        self.others.append(sentence)

    def _use(self, purpose: str, label: str, method: Method) -> None:
        self.metrics[purpose, _cited(method)].append(_safe(words.mid_sentence(label)))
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
            how = "the corrected test of their differences within folds" if result.has("n_folds") else ""
            self.others.append(f"Subgroups were compared by {how or _cited(INTERACTION)}.")
        if result.has("p_adjusted"):
            self.others.append("The p values of each metric's comparisons were adjusted by Holm's method {Holm 1979}.")
        if result.has("margin"):
            self.others.append("Non-inferiority was tested on one side, at half of the two-sided level.")

    def written(self, settings: Settings, version: str) -> tuple[str, tuple[str, ...]]:
        """Give the paragraph and its references."""
        ran = [
            f"{start.format(joined(_once(labels)))} {method}."
            for wanted, start in PURPOSES.items()
            for (purpose, method), labels in self.metrics.items()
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

    def describe(self, sentence: str) -> None:
        """Say something of the design, ahead of the methods."""
        self.design.append(sentence)


def _once(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))


def _safe(text: str) -> str:
    """Keep a caller's label from being taken for a source."""
    return text.replace("{", "(").replace("}", ")")


def _cited(method: Method) -> str:
    parts = list(filter(None, method.citation.split("; ")))
    own = [part.replace("this library's", "dfdiag's") for part in parts if part.endswith(" own")]
    sources = "; ".join(_once(part for part in parts if not part.endswith(" own")))
    return " ".join([method.title, *[f"{{{sources}}}"] * bool(sources), *(f"({part})" for part in own)])
