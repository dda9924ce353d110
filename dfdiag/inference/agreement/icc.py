"""Shrout and Fleiss's intraclass correlations."""

import numpy as np

from dfdiag.inference.agreement.leverage import of_values
from dfdiag.inference.agreement.panels import Panels
from dfdiag.inference.intervals.agreement.summaries import Coefficient, Icc, MeanSquares
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, ratio, sum_by
from dfdiag.metrics.without_truth import Intraclass


def icc(panels: Panels, scores: Array, form: Intraclass) -> Icc:
    """Estimate each panel's intraclass correlation. Unless it is one-way, all its readers rated every subject."""
    centred = scores - panels.mean_of_ratings(scores)[panels.of_rating]
    squares, compared = (_one_way if form.one_way else _two_way)(panels, centred, form)
    rho = squares.of_one_reader()
    coefficient = _as_a_kappa(panels, compared, rho, squares.n_readers)
    is_coarse = (2 * _commonest(panels, scores) >= panels.total(panels.n_ratings)) | (rho > 1 - 1e-15)
    return Icc(squares.in_form(rho), np.full(panels.count, np.nan), *panels.sizes, squares, coefficient, is_coarse)


def _one_way(panels: Panels, centred: Array, form: Intraclass) -> tuple[MeanSquares, Array]:
    """Give the mean squares between and within subjects, and the ratings as they are.

    Where the subjects' numbers of ratings r differ, J is the usual (Σr − Σr²/Σr)/(n − 1), a little under their mean.
    """
    n, r = panels.n_subjects, panels.n_ratings
    total, of_subject = panels.total(r), panels.by_subject(centred) / r
    j, between = ratio(total - ratio(panels.total(r * r), total), n - 1), ratio(panels.total(r * of_subject**2), n - 1)
    within = ratio(panels.total(panels.by_subject((centred - of_subject[panels.subject]) ** 2)), total - n)
    return MeanSquares(form, n, j, between, readers=within, residual=within, residual_df=total - n), centred


def _two_way(panels: Panels, centred: Array, form: Intraclass) -> tuple[MeanSquares, Array]:
    """Give the mean squares of subjects by readers, and the ratings: for consistency, less each reader's mean."""
    n, j, (rater, panel) = panels.n_subjects, panels.n_readers, panels.raters
    of_subject = panels.by_subject(centred) / panels.n_ratings
    of_reader = sum_by(rater, centred * panels.frequency[panels.subject], len(panel)) / n[panel]
    residual = panels.by_subject((centred - of_subject[panels.subject] - of_reader[rater]) ** 2)
    squares = MeanSquares(
        form,
        n,
        j,
        subjects=ratio(j * panels.total(of_subject**2), n - 1),
        readers=ratio(n * sum_by(panel, of_reader**2, panels.count), j - 1),
        residual=ratio(panels.total(residual), (n - 1) * (j - 1)),
        residual_df=(n - 1) * (j - 1),
    )
    return squares, centred if form.absolute else centred - of_reader[rater]


def _as_a_kappa(panels: Panels, centred: Array, rho: Array, n_ratings: Array) -> Coefficient:
    """Give ρ the standard error of 1 − (the variance within subjects)/(that of all ratings), which it nearly equals."""
    leverage, total = of_values(panels, centred), panels.by_subject(centred**2) / panels.n_ratings
    within, variance = leverage.observed / 2, panels.mean(total)
    se = ratio(panels.se_of_mean(within - ratio(panels.mean(within), variance)[panels.panel] * total), variance)
    least = np.fmin(ratio(-1, n_ratings - 1), rho)
    return Coefficient(rho, se, *panels.sizes, least, leverage.dissent, leverage.consensus)


def _commonest(panels: Panels, scores: Array) -> Array:
    """Count the ratings that have each panel's commonest value."""
    code, values = codes.densify(scores)
    cell, panel, _ = codes.combine(panels.of_rating, code, len(values))
    sizes = sum_by(cell, panels.frequency[panels.subject], len(panel))
    return segments.reduce(np.maximum, sizes, segments.from_owners(panel, panels.count))
