"""The report of a systematic review, from its studies' 2x2 tables."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from dfdiag.errors import InputError
from dfdiag.report.calls import Made
from dfdiag.report.document import Omission, Section
from dfdiag.report.draft import Draft, Part
from dfdiag.report.parts import MAIN, RATES, plotted, with_adjustment
from dfdiag.report.sentences import Telling, amount

KEYS = ("study", "modality", "by")
OF_POOL = (*KEYS, "metric", "prevalence", "reference", "level")
OF_ASYMMETRY = (*KEYS, "resamples", "seed", "progress")
FEWEST_FOR_A_FUNNEL = 10
SPREAD = (
    "The confidence intervals are for a typical study. The prediction intervals in the table say where a new "
    "study's own value may lie."
)


def review(draft: Draft, df: Made, arguments: Mapping[str, Any], by: list[object]) -> Section:
    """Add a review's parts, and return the section that comes first. `by` names its studies, unless it is empty."""
    if idle := [name for name in arguments if name not in (*OF_POOL, *OF_ASYMMETRY)]:
        raise InputError(f"The frame holds a review's 2x2 tables, and pool() takes no {idle[0]}=. Leave it out.")

    def given(*names: str) -> dict[str, Any]:
        return {name: arguments[name] for name in names if name in arguments}

    def over_studies(result: Made) -> Made:
        return result.call("plot", individual=df)

    pooled = df.call("pool", **given(*OF_POOL))
    each = partial(df.call, "metrics", by=by, metric=RATES, counts=True, **given("level"))
    result = pooled.result
    parts: list[Part | Omission] = [
        Part(
            MAIN,
            partial(with_adjustment, pooled),
            lambda made: [*Telling(made.result).paragraphs(), SPREAD],
            over_studies,
            is_needed=True,
            method="The summary ROC curve is that of the same model {Rutter and Gatsonis 2001}.",
        ),
        Part("Each study", each, draw=plotted, whose="each study's")
        if by
        else Omission("Each study", "No column names the studies. Name one with study=."),
    ]
    studies = result.numbers("n_studies")
    if (studies >= FEWEST_FOR_A_FUNNEL).any():
        asymmetry = partial(df.call, "asymmetry", **given(*OF_ASYMMETRY))
        caution = "Asymmetry has other causes than publication bias, and a large p does not rule that bias out."
        parts.append(Part("Funnel plot asymmetry", asymmetry, caution, over_studies))
    else:
        reason = f"With under {FEWEST_FOR_A_FUNNEL} studies, the test seldom finds an asymmetry."
        parts.append(Omission("Funnel plot asymmetry", reason))
    draft.add(parts)
    counts = zip(
        Telling(result).groups(), studies, result.numbers("n_positive"), result.numbers("n_negative"), strict=True
    )
    text = dict.fromkeys(
        f"{f'For {group}, the' if group else 'The'} analysis included {amount(count)} "
        f"{'study' if count == 1 else 'studies'}, with {amount(positive)} positive and {amount(negative)} negative "
        "cases by the reference standard."
        for group, count, positive, negative in counts
        if positive >= 0
    )
    return Section("Studies analysed", (*text, " ".join(draft.dropped) or "No study in the data was left out."))
