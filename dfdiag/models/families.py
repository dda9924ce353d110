"""The four models: each one's operating point at a cut, its area, and where to start looking for its parameters.

`theta` holds the parameters in the form that the optimiser moves: a row for each, and a column for each fit.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from dfdiag.kernels.arrays import Array
from dfdiag.models.jets import Jet, constants, exp, normal_cdf, normal_density, poisson_any, reciprocal

# At this separation no normal case is confused with a visible lesion, so a larger one changes nothing.
LARGEST_MU = 15.0
LARGEST_LAMBDA = 1000.0
# A ratio of 20,000 between the two standard deviations.
LARGEST_C = 0.9999
# Cuts are sought between plus and minus the sinh of this, which is past the tails of any curve within the bounds.
CUT_RANGE = 15.0


class Lesions(NamedTuple):
    """The share of diseased cases with each number of lesions: a row for each number, and a column for each fit."""

    numbers: Array
    shares: Array

    @classmethod
    def one_each(cls, n_fits: int) -> "Lesions":
        return cls(np.ones(1, dtype=np.int64), np.ones((1, n_fits)))

    def take(self, fits: Array) -> "Lesions":
        return Lesions(self.numbers, self.shares[:, fits])

    def none_hit(self, hit: Jet) -> Jet:
        """Return the chance that all of a case's lesions are missed, given the chance of finding each one."""
        missed = 1 - hit

        def derivative(order: int) -> Array:
            terms = (
                share * np.prod(number - np.arange(order)) * missed.value ** max(number - order, 0)
                for number, share in zip(self.numbers, self.shares, strict=True)
            )
            return sum(terms, np.zeros(()))

        return missed.through(derivative(0), lambda: (derivative(1), derivative(2)))


class Family(ABC):
    name: ClassVar[str]
    # The published parameters, with the least and the most that each can be.
    parameters: ClassVar[dict[str, tuple[float, float]]]
    # The bounds of `theta`.
    lower: ClassVar[tuple[float, ...]]
    upper: ClassVar[tuple[float, ...]]
    # For a model that cannot go below the chance line, the `theta` that gives that line; NaN where any value does.
    chance: ClassVar[tuple[float, ...] | None] = None
    counts_lesions: ClassVar[bool] = False

    @abstractmethod
    def rates(self, theta: Sequence[Jet], cut: Jet, lesions: Lesions) -> tuple[Jet, Jet]:
        """Return the false and the true positive rate, which both fall as the cut rises."""

    @abstractmethod
    def area(self, theta: Array, lesions: Lesions) -> Array: ...

    @abstractmethod
    def starts(self, auc: Array) -> list[tuple[Array | float, ...]]:
        """List values of `theta` that are spread over the model's shapes, and have roughly this area.

        Those on a plateau of the likelihood come first, so that a peak there is reported at the bound itself.
        """

    def reaching(self, theta: Array, called: Array) -> Array:
        """Change a start so that some cut calls this share of the normal cases positive."""
        return theta

    def published(self, theta: Array) -> Array:
        return theta

    def internal(self, published: Array) -> Array:
        return published

    def points(self, theta: Array, cuts: Array, lesions: Lesions) -> tuple[Array, Array]:
        fpr, tpr = self.rates(constants(theta), Jet(cuts), lesions)
        return fpr.value, tpr.value


def _separation(auc: Array) -> Array:
    """Return the distance between two unit normals that have this area."""
    from scipy.special import ndtri

    return np.sqrt(2) * ndtri(np.clip(auc, 0.001, 0.999))


class Binormal(Family):
    """`theta` is c = (b - 1) / (b + 1) and the gap a (1 - c), which treat the two classes alike."""

    name = "binormal"
    parameters: ClassVar = {"a": (-np.inf, np.inf), "b": (0.0, np.inf)}
    lower, upper = (-LARGEST_C, -np.inf), (LARGEST_C, np.inf)

    def rates(self, theta: Sequence[Jet], cut: Jet, lesions: Lesions) -> tuple[Jet, Jet]:
        c, gap = theta
        shift = c * cut - gap * 0.5
        return normal_cdf(shift - cut), normal_cdf(-(shift + cut))

    def area(self, theta: Array, lesions: Lesions) -> Array:
        c, gap = theta
        return normal_cdf(Jet(gap / np.sqrt(2 + 2 * c * c))).value

    def starts(self, auc: Array) -> list[tuple[Array | float, ...]]:
        return [(c, _separation(auc)) for c in (0.0, -0.5, 0.5)]

    def published(self, theta: Array) -> Array:
        c, gap = theta
        return np.array([gap / (1 - c), (1 + c) / (1 - c)])

    def internal(self, published: Array) -> Array:
        a, b = published
        return np.array([(b - 1) / (b + 1), 2 * a / (b + 1)])


class Proper(Family):
    """The binormal pair, cut on its likelihood ratio (Metz and Pan 1999). `theta` is the binormal model's."""

    name = "proper"
    parameters: ClassVar = {"c": (-1.0, 1.0), "d_a": (0.0, np.inf)}
    lower, upper = (-LARGEST_C, 0.0), (LARGEST_C, np.inf)
    chance = (0.0, 0.0)

    def rates(self, theta: Sequence[Jet], cut: Jet, lesions: Lesions) -> tuple[Jet, Jet]:
        # The ratio is a parabola's exponential, so each cut has a mirror image in the other tail. Past the vertex
        # these rates leave [0, 1], which the likelihood refuses.
        c, gap = theta
        inverse, tilt = reciprocal(c), c * cut
        mirror, side = gap * inverse * 0.5 - cut, -np.sign(inverse.value)
        fpr, tpr = Binormal().rates(theta, cut, lesions)
        return fpr + normal_cdf((mirror + tilt) * side) * side, tpr + normal_cdf((mirror - tilt) * side) * side

    def area(self, theta: Array, lesions: Lesions) -> Array:
        from scipy.special import owens_t

        c, d_a = self.published(theta)
        return 1 - 2 * owens_t(d_a / np.sqrt(2), (1 - c * c) * np.abs(reciprocal(Jet(c)).value) / 2)

    def starts(self, auc: Array) -> list[tuple[Array | float, ...]]:
        gap = np.maximum(_separation(auc), 0.3)
        # The likelihood often has a second peak at a gap of 0, where the spreads alone separate the classes.
        c = np.clip(np.tan(np.pi / 2 * (auc - 0.5)), 0.1, 0.95)
        return [(-c, 0.0), (c, 0.0), (0.0, gap), (-c / 2, gap), (c / 2, gap), (-c, gap / 4), (c, gap / 4)]

    def published(self, theta: Array) -> Array:
        c, gap = theta
        return np.array([c, gap / np.sqrt(1 + c * c)])

    def internal(self, published: Array) -> Array:
        c, d_a = published
        return np.array([c, d_a * np.sqrt(1 + c * c)])


def _visible_share(auc: Array, mu: float) -> Array:
    """Return the share of lesions that must stand out by `mu` to give this area."""
    return np.clip((auc - 0.5) / (normal_cdf(Jet(mu / np.sqrt(2))).value - 0.5), 0.05, 0.98)


class Contaminated(Family):
    """A share alpha of the diseased cases stands out by mu, and the rest look normal."""

    name = "cbm"
    parameters: ClassVar = {"mu": (0.0, np.inf), "alpha": (0.0, 1.0)}
    lower, upper = (0.0, 0.0), (LARGEST_MU, 1.0)
    chance = (0.0, 0.0)

    def rates(self, theta: Sequence[Jet], cut: Jet, lesions: Lesions) -> tuple[Jet, Jet]:
        mu, alpha = theta
        fpr = normal_cdf(-cut)
        return fpr, (1 - alpha) * fpr + alpha * normal_cdf(mu - cut)

    def area(self, theta: Array, lesions: Lesions) -> Array:
        mu, alpha = theta
        return (1 - alpha) / 2 + alpha * normal_cdf(Jet(mu / np.sqrt(2))).value

    def starts(self, auc: Array) -> list[tuple[Array | float, ...]]:
        some_visible = [(mu, _visible_share(auc, mu)) for mu in (LARGEST_MU, 4.0, 2.0)]
        # The last finds a peak just above the chance line, which the others can slide past.
        return [*some_visible, (np.maximum(_separation(auc), 0.2), 0.95), (0.0, 1.0)]


class Search(Family):
    """The radiological search model (Chakraborty 2006). `theta` is mu, the logarithm of lambda, and nu."""

    name = "rsm"
    parameters: ClassVar = {"mu": (0.0, np.inf), "lambda": (0.0, np.inf), "nu": (0.0, 1.0)}
    lower, upper = (0.0, -np.inf, 0.0), (LARGEST_MU, float(np.log(LARGEST_LAMBDA)), 1.0)
    chance = (0.0, np.nan, 0.0)
    counts_lesions = True

    def marks(self, theta: Sequence[Jet], cut: Jet) -> tuple[Jet, Jet]:
        """Return the false marks per case, and the share of lesions that are marked."""
        mu, log_lambda, nu = theta
        return exp(log_lambda) * normal_cdf(-cut), nu * normal_cdf(mu - cut)

    def rates(self, theta: Sequence[Jet], cut: Jet, lesions: Lesions) -> tuple[Jet, Jet]:
        false_marks, hit = self.marks(theta, cut)
        fpr = poisson_any(false_marks)
        return fpr, 1 - (1 - fpr) * lesions.none_hit(hit)

    def area(self, theta: Array, lesions: Lesions) -> Array:
        # Integrate what lies above the curve. The integrand is smooth and dies away, so equal steps are exact.
        cuts, step = np.linspace(-8.0, 9.0, 137, retstep=True)
        false_marks, hit = self.marks(constants(theta), Jet(np.append(cuts, -np.inf)[:, None]))
        both_lower = np.exp(-2 * false_marks.value) * lesions.none_hit(hit).value
        above_curve = step * np.exp(theta[1]) * (normal_density(cuts)[:, None] * both_lower[:-1]).sum(axis=0)
        return 1 - above_curve - both_lower[-1] / 2

    def starts(self, auc: Array) -> list[tuple[Array | float, ...]]:
        # `reaching` raises the first lambda to the least that the data allows. The highest of lambda false marks
        # is near `noise`.
        spread = [
            (mu + noise, log_lambda, _visible_share(auc, mu))
            for log_lambda, noise in ((-np.inf, 0.0), (1.0, 0.7), (4.0, 2.0))
            for mu in (1.0, 3.0)
        ]
        return [(LARGEST_MU, -np.inf, _visible_share(auc, LARGEST_MU)), *spread, (0.0, -np.inf, 0.5)]

    def reaching(self, theta: Array, called: Array) -> Array:
        return np.array([theta[0], np.maximum(theta[1], np.log(-1.02 * np.log1p(-called))), theta[2]])

    def published(self, theta: Array) -> Array:
        return np.array([theta[0], np.exp(theta[1]), theta[2]])

    def internal(self, published: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.array([published[0], np.log(published[1]), published[2]])


FAMILIES: dict[str, Family] = {family.name: family for family in (Binormal(), Proper(), Contaminated(), Search())}


def cuts_where(falling: Callable[[Array], Array], targets: Array, halvings: int = 40) -> Array:
    """Find by bisection the cuts at which a falling function meets its targets."""
    place, width = np.zeros(targets.shape), CUT_RANGE
    for _ in range(halvings):
        width /= 2
        place += np.where(falling(np.sinh(place)) > targets, width, -width)
    return np.sinh(place)
