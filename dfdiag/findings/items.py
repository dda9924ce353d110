"""The positives and negatives of each free-response analysis."""

import numpy as np

from dfdiag.kernels.arrays import Array, any_at, code_type
from dfdiag.kernels.tally import Items, Tally, Trace
from dfdiag.schema.findings import UNMARKED, Findings


def _items(findings: Findings, owners: list[Array], ranks: list[Array], weight: Array | None = None) -> Items:
    """Join parts of which the first holds the positives."""
    owner = np.concatenate(owners)
    positive = np.arange(len(owner)) < len(owners[0])
    if weight is not None:
        weight = np.concatenate([weight, np.ones(len(owner) - len(weight))])
    count = findings.groups.count
    group = findings.case_index.group.astype(code_type(count)).take(owner)
    # Narrow ranks sort twice as fast, and none exceeds the number of rows.
    rank = np.concatenate(ranks, dtype=np.int32 if len(findings.row_owner) < 1 << 31 else np.int64)
    return Items(count, group, positive, rank, weight, owner=owner)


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
    cases, owner, rank = np.flatnonzero(counted), findings.false_owner, findings.false_rank
    if not all_cases or least_ranks is not None:
        listed = counted[owner] & (least_ranks is None or rank >= least_ranks[findings.case_index.group[owner]])
        owner, rank = owner[listed], rank[listed]
    ranks = [findings.lesion_rank, rank, np.full(len(cases), UNMARKED)]
    return _items(findings, [findings.lesion_owner, owner, cases], ranks)


def froc_trace(tally: Tally) -> Trace:
    """Trace the FROC curves of a tally of `froc_items`."""
    marked = tally.score != UNMARKED
    return tally.where(marked).trace(tally.where(~marked).n_negative, tally.n_positive)
