"""The likelihood, its derivatives and its peak, against each model's definition."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

from dfdiag import InterpretationWarning, UndefinedWarning
from dfdiag.models.families import FAMILIES, Lesions
from dfdiag.models.likelihood import Problems, evaluate, profile
from tests.models import definitions
from tests.models.definitions import PARAMETERS, TYPICAL, counted_ratings
from tests.support import allowing, close, only

NORMAL, DISEASED = [60, 21, 12, 5, 2], [9, 7, 11, 19, 34]
LESIONS = {1: 0.5, 2: 0.3, 5: 0.2}
CUTS = np.array([1.1, 0.6, 0.2, -0.1])
SHAPES = [*TYPICAL.items(), ("binormal", (0.4, 1.9)), ("proper", (0.3, 1.6)), ("rsm", (0.5, 4.0, 0.3))]


def lesions_of(shares):
    return Lesions(np.array(list(shares)), np.array(list(shares.values()))[:, None])


def point_at(model, values):
    """Evaluate the optimiser's parameters, followed by the cuts."""
    problems = Problems(FAMILIES[model], np.array([NORMAL, DISEASED], float)[:, ::-1, None], lesions_of(LESIONS))
    return evaluate(problems, values[: -len(CUTS), None], values[-len(CUTS) :, None])


def differences(function, at, step):
    return np.array([function(at + by) - function(at - by) for by in step * np.eye(len(at))]) / (2 * step)


@pytest.mark.parametrize(("model", "parameters"), SHAPES)
def test_the_log_likelihood_and_its_derivatives_follow_from_the_definition(model, parameters):
    family, size = FAMILIES[model], len(parameters)
    values = np.concatenate([family.internal(np.array(parameters)), CUTS])

    def defined(at):
        fpr = family.points(at[:size], at[size:], lesions_of(LESIONS))[0][::-1]
        return definitions.log_likelihood(model, family.published(at[:size]), fpr, NORMAL, DISEASED, LESIONS)

    point = point_at(model, values).take(0)
    neighbours = np.diag(point.neighbour_information, 1)
    of_cuts = np.diag(point.cut_information) + neighbours + neighbours.T
    information = np.block([[point.theta_information, point.cross_information], [point.cross_information.T, of_cuts]])
    close(point.log_likelihood, defined(values), 1e-10)
    close([*point.theta_slope, *point.cut_slope], differences(defined, values, 1e-5), 1e-6)
    curvature = differences(lambda at: differences(defined, at, 1e-4), values, 1e-4)
    np.testing.assert_allclose(information, -curvature, rtol=1e-4, atol=1e-3)

    reduced = point.theta_information - point.cross_information @ np.linalg.solve(of_cuts, point.cross_information.T)
    np.testing.assert_allclose(profile(point_at(model, values)).information[..., 0], reduced, rtol=1e-9)


@pytest.mark.parametrize("model", PARAMETERS)
def test_cuts_out_of_order_are_impossible(model):
    values = np.concatenate([FAMILIES[model].internal(np.array(TYPICAL[model])), CUTS[[0, 2, 1, 3]]])
    with np.errstate(invalid="ignore"):
        assert point_at(model, values).log_likelihood == -np.inf


@pytest.mark.parametrize(("model", "parameters"), [*SHAPES, ("proper", (-0.7, 0.0)), ("rsm", (4.0, 12.0, 1.0))])
def test_the_area_is_the_integral_of_the_curve(model, parameters):
    family = FAMILIES[model]
    found = family.area(family.internal(np.array(parameters))[:, None], lesions_of(LESIONS))
    close(found, [definitions.area(model, parameters, LESIONS)], 1e-7)


@pytest.mark.parametrize("model", PARAMETERS)
def test_the_fit_is_the_peak_and_its_error_is_the_observed_information(model):
    with allowing(InterpretationWarning, UndefinedWarning):
        fit = only(counted_ratings(NORMAL, DISEASED).diag.fit(model=model))
    parameters, size = [fit[name] for name in PARAMETERS[model]], len(PARAMETERS[model])
    height, fpr = definitions.best_cuts(model, parameters, NORMAL, DISEASED)
    close(fit["log_likelihood"], height, 1e-9)
    close(fit["estimate"], definitions.area(model, parameters), 1e-7)

    def defined(at):
        return definitions.log_likelihood(model, at[:size], at[size:], NORMAL, DISEASED)

    values = np.concatenate([parameters, fpr])
    slope = differences(defined, values, 1e-6)
    covariance = np.linalg.inv(-differences(lambda at: differences(defined, at, 1e-4), values, 1e-4))
    assert np.linalg.eigvalsh(covariance).min() > 0
    assert slope @ covariance @ slope < 1e-8
    gradient = differences(lambda at: definitions.area(model, at), np.array(parameters), 1e-4)
    assert fit["se"] == pytest.approx(np.sqrt(gradient @ covariance[:size, :size] @ gradient), rel=1e-3)


def test_with_alpha_on_its_bound_the_contaminated_fit_is_the_equal_variance_one():
    normal, diseased = [40, 25, 20, 10, 5], [1, 5, 20, 40, 34]
    fit = only(counted_ratings(normal, diseased).diag.fit(model="cbm"))
    best = optimize.minimize_scalar(lambda a: -definitions.best_cuts("binormal", (a, 1), normal, diseased)[0], (1, 2))
    assert fit["converged"] and fit["alpha"] == 1
    close([fit["mu"], fit["log_likelihood"]], [best.x, -best.fun], 1e-5)


def test_with_mu_unbounded_the_contaminated_fit_is_a_binomial_share():
    """Below the top category the classes are alike, so alpha is the share of diseased cases that are in it."""
    fit = only(counted_ratings([50, 30, 20, 0], [10, 6, 4, 80]).diag.fit(model="cbm"))
    assert fit["converged"] and fit["mu"] > 6
    close([fit["alpha"], fit["estimate"]], [0.8, 0.9], 1e-6)
    close(fit["se"], np.sqrt(0.8 * 0.2 / 100) / 2, 2e-3)


COUNTS = st.lists(st.integers(1, 60), min_size=5, max_size=5)


@settings(max_examples=15)
@given(COUNTS, COUNTS)
def test_any_full_table_has_a_fit_at_least_as_likely_as_the_simpler_curves_within_its_model(normal, diseased):
    ratings, counts = counted_ratings(normal, diseased), np.array([normal, diseased])
    pooled = counts.sum(axis=0)
    chance = pooled @ np.log(pooled / pooled.sum())
    saturated = (counts * np.log(counts / counts.sum(axis=1, keepdims=True))).sum()
    with allowing(InterpretationWarning, UndefinedWarning):
        heights = {model: only(ratings.diag.fit(model=model))["log_likelihood"] for model in PARAMETERS}
    if heights["rsm"] is None:  # it alone has level ridges
        del heights["rsm"]
    for height in heights.values():
        assert chance - 1e-6 <= height <= saturated + 1e-6
    equal_spreads = definitions.best_cuts("binormal", (0.3, 1), normal, diseased)[0]
    assert min(heights["binormal"], heights["proper"], heights["cbm"]) >= equal_spreads - 1e-6
