"""What the methods say of a study's design, and of the assumptions that come with it."""

from dfdiag.report.methods import Paragraph
from dfdiag.report.outline import Outline
from dfdiag.schema.ratings.cohorts import FollowUp
from dfdiag.schema.ratings.ratings import Ratings


def describe_design(study: Outline, methods: Paragraph) -> None:
    data = study.data
    methods.is_plain = isinstance(data, Ratings) and not (data.clustered or data.sampled)
    if not isinstance(data, Ratings):
        methods.describe("Variances treated the lesions and marks of one case as a cluster.")
        return
    if "threshold" in study.arguments:
        lower = study.arguments.get("direction", "higher")
        side = "at or beyond" if not isinstance(lower, str) else "at or below" if lower == "lower" else "at or above"
        methods.describe(f"A score {side} the threshold was called positive, and the threshold was treated as fixed.")
    if data.clustered and not study.folds:
        methods.describe("Observations from the same case were treated as a cluster {Obuchowski 1997}.")
    if data.sampled:
        methods.describe("Cases were weighted by the inverse of their chance of being sampled {Binder 1983}.")
    if isinstance(data.cohort, FollowUp):
        methods.describe("A case was positive if its event came by the horizon.")
        if (~data.cohort.event & ~data.cohort.censored).any():
            methods.describe("A case with a competing event was negative.")
        if data.has_losses.any():
            methods.describe(
                "Cases were weighted by the inverse of their chance of remaining uncensored {Blanche, Dartigues and "
                "Jacqmin-Gadda 2013}, which assumes that censoring is unrelated to the score and the outcome."
            )
    if data.verified_by:
        methods.describe(
            "Verified cases were weighted for the unverified {Begg and Greenes 1983}, which assumes that verification "
            "depended only on {}.",
            data.verified_by,
        )
    if data.adjusted_for:
        methods.describe("Curves and areas were adjusted for {} {Janes and Pepe 2009}.", data.adjusted_for)
