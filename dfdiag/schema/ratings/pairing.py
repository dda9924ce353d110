"""Which score column goes with which truth column, where both are lists."""

import os
import re
from collections.abc import Sequence

from dfdiag.errors import InputError, listing
from dfdiag.schema.columns.table import COMPUTED


def paired_scores(truths: Sequence[str], scores: Sequence[str]) -> list[str]:
    """Put the scores in the truths' order: by name if the names show the pairs, and otherwise as they are."""
    if len(truths) < 2 or len(truths) != len(scores) or len({*scores}) < len(scores):
        return list(scores)
    for parts in (_stems, _own_words):
        of_scores = parts(scores)
        best = [_most_alike(of_truth, of_scores) for of_truth in parts(truths)]
        if sorted(best) == [[place] for place in range(len(scores))]:
            return [scores[place] for (place,) in best]
    for place, alike in enumerate(best):
        if alike and place not in alike:
            raise InputError(
                f"By position {truths[place]!r} would go with {scores[place]!r}, but it is named like "
                f"{listing(scores[other] for other in alike)}. List the scores in the order of the truths, or name "
                "each pair alike, as in 'y_a' and 'p_a'."
            )
    return list(scores)


def _most_alike(words: set[str], others: Sequence[set[str]]) -> list[int]:
    shares = [len(words & other) / max(len(words | other), 1) for other in others]
    most = max(shares)
    return [place for place, share in enumerate(shares) if share == most > 0]


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.removesuffix(COMPUTED))
    return [word.lstrip("0") or "0" for word in re.findall(r"\d+|[^\W\d_]+", spaced.lower())]


def _stems(names: Sequence[str]) -> list[set[str]]:
    """Give each name without the start and the end that all of them have."""
    stems = ["".join(_words(name)) for name in names]
    for _ in ("start", "end"):
        shared = len(os.path.commonprefix(stems))  # noqa: RUF071  # these are no paths
        stems = [stem[shared:][::-1] for stem in stems]
    return [{stem} for stem in stems]


def _own_words(names: Sequence[str]) -> list[set[str]]:
    """Give each name's words, without those that all of them have."""
    words = [set(_words(name)) for name in names]
    shared = set.intersection(*words)
    return [own - shared for own in words]
