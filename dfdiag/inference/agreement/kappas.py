"""Agreement beyond chance: the kappas of Cohen, Fleiss and Conger, and Gwet's AC1 and AC2."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dfdiag.inference.agreement.categories import Categories
from dfdiag.inference.agreement.leverage import Leverage, of_values
from dfdiag.inference.agreement.panels import Panels
from dfdiag.inference.intervals.agreement.summaries import Coefficient
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, ratio, sum_by, value_at


@dataclass(frozen=True)
class WeightedAgreement:
    """The panels' ratings, and the weight w_kl with which the categories k and l agree.

    For positions a distance d apart, w is 1 − d (`linear`), 1 − d² (`quadratic`), or 1 only if k = l (`none`). No table
    of w is formed, so nothing grows with the square of the categories.
    """

    panels: Panels
    categories: Categories
    weights: str

    def agreeing(self, segment: Array, category: Array, mass: Array) -> Array:
        """Give each row Σ w·mass over the rows of its segment, itself included."""
        cell, owner, of_cell = codes.combine(segment, category, len(self.categories.scale))
        mass, offsets = sum_by(cell, mass, len(owner)), segments.from_owners(owner, int(owner.max(initial=0)) + 1)
        if self.weights == "none" or len(self.categories.scale) < 3:
            return mass[cell]
        x = self.categories.position[of_cell]
        total, first = (segments.total(v, offsets)[owner] for v in (mass, mass * x))
        if self.weights == "quadratic":
            return (total - (total * x * x - 2 * x * first + segments.total(mass * x * x, offsets)[owner]))[cell]
        below, moment = (segments.running_total(v, offsets) for v in (mass, mass * x))
        return (total - (x * (2 * below - total) - (2 * moment - first)))[cell]

    def in_panel(self, mass: Array) -> Array:
        """Give each rating Σ w·mass over its panel's ratings, each as often as its subject's frequency."""
        panels = self.panels
        return self.agreeing(panels.of_rating, self.categories.code, mass * panels.frequency[panels.subject])

    @cached_property
    def observed(self) -> Array:
        """Each subject's agreement a_i: the mean weight over its pairs of ratings."""
        panels, r = self.panels, self.panels.n_ratings
        sums = panels.by_subject(self.agreeing(panels.subject, self.categories.code, np.ones(len(panels.row))))
        return (sums - r) / (r * (r - 1))

    @cached_property
    def leverage(self) -> Leverage:
        """The disagreements seen, and those of chance. Ordinal weights are quadratic in the midranks."""
        panels, (code, _, position) = self.panels, self.categories
        if self.weights == "ordinal":
            cell, panel, _ = codes.combine(panels.of_rating, code, len(position))
            sizes = sum_by(cell, panels.frequency[panels.subject], len(panel))
            ranks = segments.running_total(sizes, segments.from_owners(panel, panels.count)) - sizes / 2
            return of_values(panels, ranks[cell])
        if self.weights == "quadratic":
            return of_values(panels, position[code])
        of_rating = 1 - self.in_panel(ratio(1, panels.total(panels.n_ratings))[panels.of_rating])
        by_chance = panels.mean_of_ratings(of_rating)
        squared = by_chance if self.weights == "none" else of_values(panels, position[code]).by_chance
        return Leverage(panels, 1 - self.observed, by_chance, squared, panels.mean_of_ratings(of_rating**2))

    def as_kappa(self, estimate: Array, se: Array) -> Coefficient:
        """Describe a kappa or an alpha, whose chance term comes from the shares of the categories."""
        least, leverage = np.fmin(estimate, -1), self.leverage
        return Coefficient(estimate, se, *self.panels.sizes, least, leverage.dissent, leverage.consensus)


def kappa(ratings: WeightedAgreement, chance: str) -> Coefficient:
    """Estimate κ = (p_a − p_e) / (1 − p_e), with Gwet's linearised standard error; NaN where p_e is 1.

    p_a and p_e are the means of each subject's agreement a_i and its `CHANCE` term e_i. The readers are fixed, and
    se² = Σu_i² / (n(n − 1)), with u_i = (a_i − p_a − 2(1 − κ)(e_i − p_e)) / (1 − p_e).

    Gwet (2008), British Journal of Mathematical and Statistical Psychology 61:29.
    """
    panels, panel, by_chance = ratings.panels, ratings.panels.panel, CHANCE[chance](ratings)
    observed, expected = panels.mean(ratings.observed), panels.mean(by_chance)
    room = np.where(expected < 1 - 1e-12, 1 - expected, np.nan)
    estimate = (observed - expected) / room
    influence = ratings.observed - observed[panel] - 2 * (1 - estimate[panel]) * (by_chance - expected[panel])
    se = panels.se_of_mean(influence / room[panel])
    if chance in ("fleiss", "conger"):
        return ratings.as_kappa(estimate, se)
    # Neither of the other chance terms comes near 1 with a rare class. Weights can take AC2 below −1.
    least = 0 * room if chance == "none" else np.where(estimate < -1, 1 - 1 / room, -1)
    return Coefficient(estimate, se, *panels.sizes, least, ratings.leverage.at_random / room, np.ones(panels.count))


def fleiss(ratings: WeightedAgreement) -> Array:
    """Give Fleiss's chance term, e_i = Σ_kl w_kl π_l r_ik / r_i.

    Subject i has r_ik of its r_i ratings in category k, and π_k is the mean of r_ik / r_i.
    """
    panels = ratings.panels
    share = 1 / (panels.n_ratings * panels.n_subjects[panels.panel])[panels.subject]
    return panels.by_subject(ratings.in_panel(share)) / panels.n_ratings


def gwet(ratings: WeightedAgreement) -> Array:
    """Give the chance term of Gwet's AC1 and AC2, e_i = Σw / (q(q − 1)) · Σ_k (1 − π_k) r_ik / r_i.

    The scale has q categories, and Σw is over all their pairs. The rest is as in `fleiss`.
    """
    (code, scale, _), panels = ratings.categories, ratings.panels
    total = sum_by(scale, ratings.agreeing(scale, np.arange(len(scale)), np.ones(len(scale))), 0)
    q, of_subject = sum_by(scale, None, 0), value_at(panels.subject, scale[code], len(panels.panel))
    pairs = np.where(q > 1, q * (q - 1), np.nan)
    return ratio(total, pairs)[of_subject] * (1 - fleiss(replace(ratings, weights="none")))


def conger(ratings: WeightedAgreement) -> Array:
    """Give Conger's chance term, from each reader's own shares of the categories. For two readers it is Cohen's.

    Reader g rated n_g of the n subjects, a share p_gk of them k. Let o_gk = Σ_l w_kl · (the mean p_hl of the J − 1
    other readers h), and m_g = Σ_k p_gk o_gk. Then p_e is the mean of m_g, and e_i = p_e + Σ (n / n_g)(o_gk − m_g) / J,
    over the readers g who rated subject i, each at their own rating k.

    Cohen (1960), Educational and Psychological Measurement 20:37.
    """
    panels = ratings.panels
    (rater, panel), frequency, readers = panels.raters, panels.frequency[panels.subject], panels.n_readers
    share = 1 / sum_by(rater, frequency, len(panel))[rater]
    with_self = ratings.agreeing(rater, ratings.categories.code, share * frequency)
    with_others = (ratings.in_panel(share) - with_self) / (readers - 1)[panels.of_rating]
    of_rater = sum_by(rater, with_others * share * frequency, len(panel))
    shifts = panels.by_subject(share * (with_others - of_rater[rater]))
    expected = ratio(sum_by(panel, of_rater, panels.count), readers)
    return expected[panels.panel] + shifts * ratio(panels.n_subjects, readers)[panels.panel]


# Each subject's term of the agreement expected by chance.
CHANCE = {"none": lambda ratings: 0 * ratings.observed, "fleiss": fleiss, "conger": conger, "gwet": gwet}
