"""The definitions, written out slowly and plainly. Nothing here shares code with the library."""

import math
from collections import defaultdict
from itertools import pairwise
from statistics import fmean

import numpy as np

UNMARKED = -math.inf


def outcome(x, y, tie=0.5):
    return 1.0 if x > y else tie if x == y else 0.0


def area(positives, negatives, tie=0.5):
    """Positives are (case, score, weight) and negatives (case, score)."""
    pairs = sum(weight for _, _, weight in positives) * len(negatives)
    wins = sum(weight * outcome(x, y, tie) for _, x, weight in positives for _, y in negatives)
    return wins / pairs if pairs else None


def rating_items(rows):
    """Split rows, dicts with truth, score and maybe case, into positives and negatives."""
    named = [(row.get("case", number), row) for number, row in enumerate(rows)]
    return (
        [(case, row["score"], 1.0) for case, row in named if row["truth"]],
        [(case, row["score"]) for case, row in named if not row["truth"]],
    )


def finding_items(marks, truth, metric):
    """Do the same for one reading's marks, as the metric defines them."""
    cases = sorted({row["case"] for row in truth})
    lesions = [row for row in truth if row["lesion"] is not None]
    diseased = {row["case"] for row in lesions}

    def highest(case, *allowed):
        own = [mark["score"] for mark in marks if mark["case"] == case and (not allowed or mark["lesion"] in allowed)]
        return max(own, default=UNMARKED)

    def weight(row):
        whole = sum(other["weight"] for other in lesions if other["case"] == row["case"])
        return row["weight"] / whole if metric.startswith("w") else 1.0

    negatives = [(case, highest(case, None)) for case in cases if metric.endswith("1") or case not in diseased]
    if metric == "highest_rating_auc":
        return [(case, highest(case), 1.0) for case in sorted(diseased)], negatives
    return [(row["case"], highest(row["case"], row["lesion"]), weight(row)) for row in lesions], negatives


def delong_covariance(first, second, tie=0.5):
    """Each argument is a pair: positives and negatives, on the same cases."""

    def terms(positives, negatives):
        mean, mass = area(positives, negatives, tie), sum(weight for _, _, weight in positives)
        a, b = defaultdict(float), defaultdict(float)
        for case, x, weight in positives:
            a[case] += weight * (area([(case, x, 1)], negatives, tie) - mean) / mass
        for case, y in negatives:
            b[case] += (area(positives, [(case, y)], tie) - mean) / len(negatives)
        return dict(a), dict(b)

    def products(left, right, count):
        return count / (count - 1) * sum(value * right.get(case, 0) for case, value in left.items())

    (a, b), (c, d) = terms(*first), terms(*second)
    either = len(a.keys() | b.keys())
    return products(a, c, len(a)) + products(b, d, len(b)) + products(a, d, either) + products(b, c, either)


def jackknife_covariance(estimate, cases):
    """`estimate(case)` gives every reading's value without that case."""
    dropped = np.array([estimate(case) for case in cases], dtype=float)
    deviations = dropped - dropped.mean(axis=0)
    return (len(cases) - 1) / len(cases) * deviations.T @ deviations


def mean_covariances(covariance, readings):
    """Average a matrix into var, cov1, cov2 and cov3. `readings` are (modality, reader)."""
    kinds = defaultdict(list)
    for i, one in enumerate(readings):
        for j, other in enumerate(readings):
            kinds[(one[0] != other[0]) + 2 * (one[1] != other[1])].append(covariance[i, j])
    return [fmean(kinds[kind]) for kind in range(4)]


def roc_points(rows):
    diseased, normal = ([row["score"] for row in rows if bool(row["truth"]) == side] for side in (True, False))
    thresholds = sorted(set(diseased + normal), reverse=True)
    return [(None, 0, 0), *((t, sum(x >= t for x in diseased), sum(y >= t for y in normal)) for t in thresholds)]


def height(points, x):
    """Read the top of a polyline, flat past its end."""
    for (x0, y0), (x1, y1) in pairwise(points):
        if x0 <= x + 1e-12 < x1:
            return y0 + (y1 - y0) * (x - x0) / (x1 - x0)
    return points[-1][1]


def overlap(one, other):
    """Intersection over union of two boxes, each its lower corner and then its upper."""
    axes = len(one) // 2
    shared = math.prod(max(min(one[axes + i], other[axes + i]) - max(one[i], other[i]), 0) for i in range(axes))
    sizes = [math.prod(box[axes + i] - box[i] for i in range(axes)) for box in (one, other)]
    return shared / (sum(sizes) - shared)


def _by_case(rows):
    found = defaultdict(list)
    for row in rows:
        found[row["case"]].append(row)
    return found


def _capped(marks, max_marks):
    if max_marks is None or len(marks) <= max_marks:
        return marks, []
    limit = sorted((mark["score"] for mark in marks), reverse=True)[max_marks]
    return [mark for mark in marks if mark["score"] > limit], [mark for mark in marks if mark["score"] <= limit]


def match_by_point(marks, lesions, regions, axes, max_marks=None):
    """Return rows of (case, outcome, lesion if it is a hit or a miss, score)."""
    rows, marks, lesions, regions = [], _by_case(marks), _by_case(lesions), _by_case(regions)

    def inside(mark, region):
        return math.dist([mark[axis] for axis in axes], [region[axis] for axis in axes]) < region["radius"]

    for case in marks.keys() | lesions.keys():
        own, over = _capped(marks[case], max_marks)
        rows += [(case, "ignored", None, mark["score"]) for mark in over]
        best = []
        for lesion in lesions[case]:
            centre = [lesion[axis] for axis in axes]
            on_it = [mark for mark in own if inside(mark, lesion)]
            top = min(
                on_it,
                key=lambda m: (-m["score"], math.dist([m[a] for a in axes], centre), *map(m.get, axes)),
                default=None,
            )
            rows.append((case, "hit" if top else "miss", lesion["lesion"], top and top["score"]))
            best.append(top)
        for mark in own:
            if any(mark is top for top in best):
                continue
            if any(inside(mark, lesion) for lesion in lesions[case]):
                rows.append((case, "duplicate", None, mark["score"]))
            else:
                ignored = any(inside(mark, region) for region in regions[case])
                rows.append((case, "ignored" if ignored else "false_mark", None, mark["score"]))
    return rows


def match_by_box(marks, lesions, corners, iou, max_marks=None):
    rows, marks, lesions = [], _by_case(marks), _by_case(lesions)
    for case in marks.keys() | lesions.keys():
        own, over = _capped(marks[case], max_marks)
        rows += [(case, "ignored", None, mark["score"]) for mark in over]
        touching = []
        for number, mark in enumerate(own):
            box = [mark[name] for name in corners]
            for lesion in lesions[case]:
                share = overlap(box, [lesion[name] for name in corners])
                if share >= iou:
                    touching.append((-mark["score"], -share, box, number, lesion["lesion"]))
        claimed = {}
        for *_, number, lesion in sorted(touching):
            if lesion not in claimed and number not in claimed.values():
                claimed[lesion] = number
        for lesion in lesions[case]:
            number = claimed.get(lesion["lesion"])
            score = None if number is None else own[number]["score"]
            rows.append((case, "miss" if number is None else "hit", lesion["lesion"], score))
        on_lesions = {pair[3] for pair in touching}
        for number, mark in enumerate(own):
            if number not in claimed.values():
                rows.append((case, "duplicate" if number in on_lesions else "false_mark", None, mark["score"]))
    return rows


def regression(pairs, link, random_readers):
    """Solve over every pair: dicts of z, weight, outcome, modality, reader, and the positive and negative case.

    Return the coefficients, their standard errors and their degrees of freedom.
    """
    from scipy.special import expit
    from scipy.stats import norm

    z = np.array([pair["z"] for pair in pairs], dtype=float)
    w, psi, modality, reader, positive, negative = (
        np.array([pair[name] for pair in pairs])
        for name in ("weight", "outcome", "modality", "reader", "positive", "negative")
    )
    beta = np.zeros(z.shape[1])
    for _ in range(60):
        eta = z @ beta
        mu = {"identity": eta, "logit": expit(eta), "probit": norm.cdf(eta)}[link]
        slope = {"identity": np.ones(len(eta)), "logit": mu * (1 - mu), "probit": norm.pdf(eta)}[link]
        gain = w * slope / (1 if link == "identity" else mu * (1 - mu))
        inverse = np.linalg.inv(z.T @ (z * (gain * slope)[:, None]))
        beta = beta + inverse @ z.T @ (gain * (psi - mu))

    def by_case(terms, rows):
        a, b = ({c: terms[rows & (side == c)].sum(axis=0) for c in set(side[rows])} for side in (positive, negative))
        either = len(a.keys() | b.keys())
        middle = sum(len(side) / (len(side) - 1) * np.outer(u, u) for side in (a, b) for u in side.values())
        for case in a.keys() & b.keys():
            middle = middle + either / (either - 1) * (np.outer(a[case], b[case]) + np.outer(b[case], a[case]))
        return middle

    def variance(middle):
        return np.diag(inverse @ middle @ inverse)

    terms = z * (gain * (psi - mu))[:, None]
    of_cases = variance(by_case(terms, np.ones(len(z), dtype=bool)))
    if not random_readers:
        return beta, np.sqrt(of_cases), np.full(len(beta), np.inf)
    centred = psi - mu
    for reading in set(zip(modality, reader, strict=True)):
        rows = (modality == reading[0]) & (reader == reading[1])
        centred[rows] -= np.average(centred[rows], weights=w[rows])
    readers = sorted(set(reader))
    own = variance(sum(by_case(z * (gain * centred)[:, None], reader == j) for j in readers))
    # Bell and McCaffrey's definition, on the hat matrix of all the pairs, as in weighted least squares.
    x, residual = z * np.sqrt(gain * slope)[:, None], (psi - mu) * np.sqrt(gain / slope)
    pull, leaves = x @ inverse, np.eye(len(z)) - x @ inverse @ x.T
    adjusted = np.zeros((len(beta), len(readers), len(z)))
    for at, j in enumerate(readers):
        rows = reader == j
        sizes, axes = np.linalg.eigh(leaves[rows][:, rows])
        adjusted[:, at, rows] = pull[rows].T @ (axes / np.sqrt(sizes)) @ axes.T
    of_readers = ((adjusted @ residual) ** 2).sum(axis=1)
    df = np.array([np.trace(g) ** 2 / (g**2).sum() for g in (each @ leaves @ each.T for each in adjusted)])
    overlap = variance(sum(b @ inverse @ b for b in (x[reader == j].T @ x[reader == j] for j in readers)))
    shared = np.maximum(of_cases - own, 0) / (1 - overlap / np.diag(inverse))
    return beta, np.sqrt(of_readers + shared), df * (1 + shared / of_readers) ** 2
