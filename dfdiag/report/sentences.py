"""A result in sentences, which claim no more than its numbers do."""

import math
from itertools import groupby

from dfdiag.paper import stated, words
from dfdiag.paper.words import joined
from dfdiag.schema.results.kinds import Result

# Past these, the table says it better.
MOST_SENTENCES, MOST_DIFFERENCES = 6, 3
NOT_EQUAL = "An interval that includes 0 does not show that the two are equivalent."


def amount(count: float, noun: str = "") -> str:
    figure = words.number(count, 0 if float(count).is_integer() else 1)
    return f"{figure} {noun}{'s' * (count != 1)}" if noun else figure


def _p(value: float, name: str = "p") -> str:
    return f"{name} < 0.001" if value < 0.001 else f"{name} = {words.p_value(value)}"


class Telling:
    """Tells estimates or a test table. `mean` says what each estimate is a mean over, if anything."""

    def __init__(self, result: Result, mean: str = "") -> None:
        self.result, self.mean = result, mean
        self.estimate, self.low, self.high = map(result.numbers, ("estimate", "ci_low", "ci_high"))
        self.level = stated.levels(result, None)
        self.kind = result.texts("kind").fill_null("modality").to_list()
        self.labels = [words.mid_sentence(metric.label) for metric in stated.metrics(result)]
        options = result.columns[1 : result.columns.index("kind" if result.kind == "test" else "estimate")]
        self.keys = {name: self._worded(name) for name in result.keys}
        self.options = {name: self._worded(name, "") for name in options if name != "metric_label"}

    def _worded(self, name: str, null: str = "missing") -> list[str]:
        return stated.worded(self.result, self.result.table.column(name), null)

    def paragraphs(self) -> list[str]:
        rows = range(self.result.height)
        if self.result.kind == "test":
            runs = [list(run) for _, run in groupby(rows, lambda row: (self._where(row), self._what(row)))]
            told = [self._compared(run) for run in runs[:MOST_SENTENCES]]
        else:
            runs = [list(run) for _, run in groupby(rows, self._where)]
            told = [self._estimated(run) for run in runs[:MOST_SENTENCES]]
        if len(runs) > MOST_SENTENCES or (self.result.kind != "test" and len(runs[0]) > MOST_SENTENCES + 1):
            metrics = joined(list(dict.fromkeys(self.labels)))
            return [f"The table gives the {metrics}. There are too many estimates for one to be the main result."]
        return [*told, *self._cautions()]

    def _named(self, column: str) -> list[str]:
        """Name each row's modality. A bare number would read as a result."""
        noun = words.key_words(stated.heading(self.result, "modality"))
        return [
            f"{noun} {name}" if name[:1].isdigit() and name[-1].isdigit() else name for name in self._worded(column, "")
        ]

    def groups(self) -> list[str]:
        """Name each row's group, with any modality."""
        modalities = self._named("modality") if self.result.kind == "test" else [""] * self.result.height
        return [joined([*filter(None, [self._where(row), name])]) for row, name in enumerate(modalities)]

    def _where(self, row: int) -> str:
        return joined([f"{words.key_words(name)} = {values[row]}" for name, values in self.keys.items()])

    def _what(self, row: int) -> str:
        given = {name: values[row] for name, values in self.options.items() if values[row]}
        average = f"{given.pop('average')}-averaged " if "average" in given else ""
        at = joined([f"{words.key_words(name)} {value}" for name, value in given.items()])
        number = "number of " * self.labels[row].startswith("false marks")
        return f"{average}{number}{self.labels[row]}{f' at {at}' if at else ''}"

    def _sentence(self, row: int, text: str) -> str:
        start = [f"for {self._where(row)}"] * bool(self.keys) + [f"averaged over {self.mean}"] * bool(self.mean)
        text = ", ".join([*start, text])
        return f"{text[0].upper()}{text[1:]}."

    def _value(self, row: int, *more: str) -> str:
        if math.isnan(self.estimate[row]):
            return "undefined"
        limits = f"{words.confidence(self.level[row])} {words.span(self.low[row], self.high[row])}"
        if math.isnan(self.low[row]) and math.isnan(self.high[row]):
            limits = "no confidence interval: see the warnings"
        return f"{words.figure(self.estimate[row])} ({'; '.join([limits, *more])})"

    def _estimated(self, rows: list[int]) -> str:
        summary = "summary " * self.result.is_pooled
        return self._sentence(rows[0], joined([f"the {summary}{self._what(r)} was {self._value(r)}" for r in rows]))

    def _compared(self, rows: list[int]) -> str:
        names, others = self._named("modality"), self._named("versus")
        sides = [row for row in rows if self.kind[row] == "modality"]
        pairs = [row for row in rows if self.kind[row] in ("difference", "ratio")]
        what = f"the {'summary ' * self.result.is_pooled}{self._what(rows[0])}"
        if self.result.texts("metric")[rows[0]] == "roc":
            tests = [(row, self._tested(row, "p_value", "p_adjusted", "p")) for row in pairs]
            told = joined([f"{p[0] if p else 'no p value'} for {names[row]} against {others[row]}" for row, p in tests])
            return self._sentence(rows[0], f"the test that the ROC curves are the same gave {told}")
        values = joined([self._value(row) + f" for {names[row]}" * bool(names[row]) for row in sides])
        text = f"{what} was {values}" if 0 < len(sides) <= MOST_SENTENCES else f"the table gives {what} of each"
        if len(pairs) > MOST_DIFFERENCES:
            return f"{self._sentence(rows[0], text)} The table gives the {len(pairs):,} comparisons."
        contrasts = [
            f"the {self.kind[row]} {names[row]} {'/' if self.kind[row] == 'ratio' else '−'} {others[row]} was "
            + self._value(row, *self._tested(row, "p_value", "p_adjusted", "p"))
            for row in pairs
        ]
        verdicts = [self._verdict(row, names[row], others[row]) for row in pairs]
        sentence = self._sentence(rows[0], "; ".join(filter(None, [text, joined(contrasts)])))
        return " ".join(filter(None, [sentence, *verdicts]))

    def _tested(self, row: int, plain: str, adjusted: str, name: str) -> list[str]:
        column, name = (adjusted, f"adjusted {name}") if self.result.has(adjusted) else (plain, name)
        value = self.result.numbers(column)[row]
        return [] if math.isnan(value) else [_p(value, name)]

    def _verdict(self, row: int, name: str, other: str) -> str:
        if math.isnan(margin := self.result.numbers("margin")[row]):
            return ""
        claim = f"Non-inferiority of {name} to {other}, at a margin of {margin:g},"
        if not (test := self._tested(row, "p_noninferior", "p_noninferior_adjusted", "one-sided p")):
            return f"{claim} could not be tested."
        verdict = "shown" if self.result.flags("noninferior")[row] else "not shown"
        return f"{claim} was {verdict} ({test[0]}, against a level of {(1 - self.level[row]) / 2:.6g})."

    def _cautions(self) -> list[str]:
        pairs = [row for row, kind in enumerate(self.kind) if kind == "difference"]
        text = []
        if any(self.low[row] <= 0 <= self.high[row] for row in pairs) and not self.result.has("margin"):
            text.append(NOT_EQUAL)
        if self.result.has("p_adjusted"):
            text.append("The p values are adjusted for the comparisons of each metric, and the intervals are not.")
        if len({(self._where(row), self._what(row)) for row in pairs}) > 1:
            text.append("No allowance is made for testing several metrics or groups.")
        return [" ".join(text)] if text else []


def interactions(result: Result) -> str:
    """Say how subgroups are to be read."""
    tested = not result.texts("p_interaction").is_null().all()
    how = "Judge a difference between subgroups by the p for interaction, and not by each one's own interval. "
    return f"{how * tested}No allowance is made for the number of subgroups, and small ones can hide a real difference."
