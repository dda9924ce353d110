"""The positives and negatives of each free-response analysis."""

import numpy as np

from dfdiag.kernels.arrays import Array, any_at
from dfdiag.kernels.tally import Items, Tally, Trace
from dfdiag.schema.findings import UNMARKED, Findings


def _items(findings: Findings, owners: list[Array], ranks: list[Array], weight: Array | None = None) -> Items:
    """Join parts of which the first holds the positives."""
    owner = np.concatenate(owners)
    positive = np.arange(len(owner)) < len(owners[0])
    if weight is not None:
        weight = np.concatenate([weight, np.ones(len(owner) - len(weight))])
    group = findings.case_index.group[owner]
    return Items(findings.groups.count, group, positive, np.concatenate(ranks), weight, owner=owner)


def afroc_items(findings: Findings, *, weighted: bool, all_cases: bool) -> Items:
    """Every lesion, in order, against the highest false mark of each normal case, or of every case."""
    cases = np.flatnonzero(~findings.case_index.diseased | all_cases)
    ranks = [findings.beside_no_mark(side) for side in (findings.lesion_rank, findings.highest_false[cases])]
    return _items(findings, [findings.lesion_owner, cases], ranks, findings.lesion_weight if weighted else None)


def highest_ranks(findings: Findings) -> Array:
    """Rank each case's highest mark, on a lesion or not."""
    highest = findings.highest_false.copy()
    np.maximum.at(highest, findings.lesion_owner, findings.lesion_highest())
    return findings.beside_no_mark(highest)


def highest_rating_items(findings: Findings) -> Items:
    """Each case with a lesion against each normal case, by its highest mark."""
    diseased = np.flatnonzero(any_at(findings.lesion_owner, len(findings.case_index.group)))
    normal, highest = np.flatnonzero(~findings.case_index.diseased), highest_ranks(findings)
    return _items(findings, [diseased, normal], [highest[diseased], highest[normal]])


def froc_items(findings: Findings, *, least_ranks: Array | None = None, all_cases: bool = True) -> Items:
    """List a FROC curve's items: every lesion is a positive, and the false marks are negatives.

    Only false marks from each group's least rank up are listed. Each case also adds one unmarked negative.
    """
    counted = ~findings.case_index.diseased | all_cases
    cases, false = np.flatnonzero(counted), counted[findings.false_owner]
    if least_ranks is not None:
        false &= findings.false_rank >= least_ranks[findings.case_index.group[findings.false_owner]]
    owners = [findings.lesion_owner, findings.false_owner[false], cases]
    return _items(findings, owners, [findings.lesion_rank, findings.false_rank[false], np.full(len(cases), UNMARKED)])


def froc_trace(tally: Tally) -> Trace:
    """Trace the FROC curves of a tally of `froc_items`."""
    marked = tally.score != UNMARKED
    return tally.where(marked).trace(tally.where(~marked).n_negative, tally.n_positive)
