"""The likelihood ratio and the post-test probability of each band of a score."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from dfdiag.errors import InputError, UndefinedWarning, some
from dfdiag.inference import choosing
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.independence import groups_with_intervals
from dfdiag.inference.core.sample import Sample
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.estimates import method_names
from dfdiag.inference.intervals.interval import Target
from dfdiag.inference.subject import Subject
from dfdiag.kernels import counting, segments
from dfdiag.kernels.arrays import Array, any_at
from dfdiag.kernels.tally import Items
from dfdiag.metrics.bands import LIKELIHOOD_RATIO, POST_TEST_PROBABILITY
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.options import shares
from dfdiag.metrics.registry import REGISTRY
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import as_column, as_counts
from dfdiag.schema.columns.scores import Scores
from dfdiag.schema.ratings.ratings import Ratings

MOST_UNCUT = 20


def strata(ratings: Ratings, cuts: object, prevalence: object, settings: Settings) -> pl.DataFrame:
    """Take each band for a positive call. Its ratio is then that call's `lr_positive`, and its probability the PPV."""
    stated = [{}] if prevalence is None else [{"prevalence": share} for share in shares("prevalence", prevalence)]
    measures = [
        Measure(replace(LIKELIHOOD_RATIO, statistic=REGISTRY["lr_positive"].statistic), {}),
        *(Measure(replace(POST_TEST_PROBABILITY, statistic=REGISTRY["ppv"].statistic), each) for each in stated),
    ]
    groups, (band, names) = ratings.groups, _bands(ratings, cuts)
    choices = choosing.choose("interval", "auto", [Subject(measure, ratings, groups.count) for measure in measures])
    allowed = groups_with_intervals(ratings)
    by_case = allowed.any() and (ratings.clustered or ratings.sampled)
    exists, empty, parts = np.not_equal(names, ""), np.zeros(names.shape, dtype=bool), []
    for place in range(names.shape[1]):
        sample = Sample(ratings, ratings.items(band == place), by_case=by_case)
        inside = sample.unweighted.where(sample.unweighted.score)
        empty[:, place] = inside.n_positive + inside.n_negative == 0
        for measure, choice in zip(measures, choices, strict=True):
            evaluation = Evaluation(sample, measure, settings, if_undefined=None)
            wanted = allowed & ~np.isnan(evaluation.estimate)
            limits = choosing.limits(choice, Target(evaluation, wanted))
            columns = {
                "band": names[:, place],
                "metric": measure.name,
                **({} if prevalence is None else {"prevalence": measure.options.get("prevalence")}),
                "estimate": evaluation.estimate,
                "se": np.where(np.minimum(inside.n_positive, inside.n_negative) > 0, limits.se, np.nan),
                "ci_low": limits.low,
                "ci_high": limits.high,
                "interval": method_names(choice, wanted),
                "n_positive": as_counts(1.0 * inside.n_positive, ratings.whole),
                "n_negative": as_counts(1.0 * inside.n_negative, ratings.whole),
                "ci_level": settings.level,
            }
            parts.append(pl.DataFrame([as_column(name, values, groups.count) for name, values in columns.items()]))
    has_empty = any_at(np.nonzero(empty & exists)[0], groups.count)
    groups.warn(has_empty, "a band holds no case, so its results are null.", UndefinedWarning)
    diseased, normal = (any_at(ratings.group[rows], groups.count) for rows in (ratings.positive, ~ratings.positive))
    groups.warn(~(diseased & normal), "likelihood_ratio is undefined, because a class is absent.", UndefinedWarning)
    group, part = np.nonzero(exists.repeat(len(measures), axis=1))
    return groups.frame(group, pl.concat(parts, how="vertical_relaxed")[part * groups.count + group].to_dict())


def _bands(ratings: Ratings, cuts: object) -> tuple[Array, Array]:
    """Number each row's band from the lowest. Also name the bands: groups by bands, and blank past a group's last."""
    band, count = np.zeros(len(ratings.group), dtype=np.int32), ratings.groups.count
    named, start = [], 0
    for column, (scores, given) in enumerate(zip(ratings.scores, ratings.per_column("cuts", cuts), strict=True)):
        rows, own = slice(start, start := start + len(scores.values)), np.flatnonzero(ratings.source == column)
        if given is None:
            band[rows], *places = _distinct(scores, ratings.group[rows], count)
            named.append(places)
            continue
        edges = _rising(scores, some("cuts", given))
        for edge in edges:
            band[rows] += scores.meet(edge) != scores.lower
        texts = _between([labels.spell(edge) for edge in edges], lower=scores.lower)
        named.append([own.repeat(len(texts)), np.tile(np.arange(len(texts)), len(own)), np.tile(texts, len(own))])
    group, place, text = map(np.concatenate, zip(*named, strict=True))
    names = np.full((count, place.max(initial=0) + 1), "", dtype=object)
    names[group, place] = text
    return band, names


def _rising(scores: Scores, cuts: list[object]) -> list[object]:
    """Check the cuts. Those of ordered categories are labels, and rise in the categories' order."""
    try:
        least = [scores.cut(cut) for cut in cuts]
    except InputError as error:
        raise InputError(str(error).replace("threshold=", "cuts=")) from None
    of_categories = scores.values.dtype == pl.Enum
    places = np.array(least if of_categories else cuts, dtype=np.float64)
    if (np.diff(-places if of_categories and scores.lower else places) <= 0).any() or any(map(math.isinf, places)):
        raise InputError(f"cuts={cuts!r} must be finite and rise, with none twice. The outer bands need no ends.")
    return cuts


def _between(edges: list[str], *, lower: bool) -> list[str]:
    first, inner, last = ("<= {}", "({}, {}]", "> {}") if lower else ("< {}", "[{}, {})", ">= {}")
    return [first.format(edges[0]), *(inner.format(*pair) for pair in pairwise(edges)), last.format(edges[-1])]


def _distinct(scores: Scores, group: Array, count: int) -> tuple[Array, Array, Array, Array]:
    """Make a band of each score that a group has. Give each row's, then each band's group, number and name."""
    tally, slot = counting.tally_and_slots(Items(count, group, np.ones(len(group), dtype=bool), scores.oriented))
    if (most := np.diff(tally.offsets).max(initial=0)) > MOST_UNCUT:
        raise InputError(
            f"Column {scores.values.name!r} has {most:,} distinct scores, and past {MOST_UNCUT} each is too rare to "
            "be a band. Say where the bands meet, as in cuts=[0.1, 0.5]."
        )
    owner, row = segments.owners(tally.offsets), np.arange(len(tally.score))
    # A tally runs from the most suspicious score down.
    place = row - tally.offsets[owner] if scores.lower else tally.offsets[owner + 1] - 1 - row
    shown = scores.shown(tally.score.astype(scores.oriented.dtype))
    text = shown.cast(pl.String).str.strip_suffix(".0" if shown.dtype.is_float() else "")
    return place[slot], owner, place, text.to_numpy()
