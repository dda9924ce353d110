"""How much better Youden's cutoff looks on the data that chose it, before and after validation."""

import numpy as np
from scipy.special import ndtr, ndtri

from tests.simulations.one_reader import Model, areas
from tests.tables import markdown

AREA = 0.8


def run():
    rows, half = [], ndtri(AREA) / np.sqrt(2)
    for n_each in (25, 50, 200):
        curves = Model(2 * n_each, areas(AREA), n_each).draw().diag.roc(by="study")
        best = curves.diag.cutoff(validate=True, resamples=400).unique("study", keep="first").drop_nulls("threshold")
        threshold = best["threshold"].to_numpy()
        real = {"sensitivity": ndtr(half - threshold), "specificity": ndtr(half + threshold)}
        excess = [[100 * (best[name + end] - real[name]).mean() for end in ("", "_corrected")] for name in real]
        rows.append([f"{n_each} + {n_each}", *("{:.1f} → {:.1f}".format(*pair) for pair in excess)])
    return markdown(["cases", "sensitivity, points too high", "specificity"], rows)
