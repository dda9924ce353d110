"""The marginal regression, against solving over every pair."""

import numpy as np
import polars as pl
import pytest

import dfdiag
from dfdiag import InputError
from dfdiag.errors import DroppedRowsWarning, WithheldWarning
from tests import oracles
from tests.support import agrees, close, only, plain, same, shuffled

MARKS, TRUTH = dfdiag.simulate.marks(4, 10, 12, levels=5, seed=1)
TRUTH = TRUTH.with_columns(
    dense=pl.col("case") % 2 == 0,
    age=40 + pl.col("case") * 7 % 23,
    size=pl.col("lesion") + pl.col("case") % 5,
    weight=pl.col("lesion").cast(float),
)
YEARS = pl.col("reader").replace_strict({1: 2, 2: 9, 3: 4, 4: 20}).alias("years")
FINDINGS = MARKS.diag.match(TRUTH).with_columns(YEARS)
RATINGS = dfdiag.simulate.ratings(4, 12, 12, auc=(0.7, 0.8), levels=6).with_columns(
    YEARS, dense=pl.col("case") % 2 == 0
)

# Each formula's terms, the same row worked by hand, and the column that pairs must agree on.
MODELS = {
    "modality + years": (["modality[T.B]", "years"], lambda row: [row["modality"] == "B", row["years"]], None),
    "modality * dense": (
        ["modality[T.B]", "dense[T.True]", "modality[T.B]:dense[T.True]"],
        lambda row: [row["modality"] == "B", row["dense"], row["modality"] == "B" and row["dense"]],
        "dense",
    ),
    "np.log(size) + age": (["np.log(size)", "age"], lambda row: [np.log(row["size"]), row["age"]], None),
}


def every_pair(readings, row_of, within):
    """`readings` yields each reading's positives, as rows, and its negatives, as (case, score)."""
    return [
        {
            "z": [1, *row_of(row)],
            "weight": row["w"],
            "outcome": oracles.outcome(row["score"], score),
            "modality": row["modality"],
            "reader": row["reader"],
            "positive": row["case"],
            "negative": case,
        }
        for positives, negatives in readings
        for row in positives
        for case, score in negatives
        if within is None or row[within] == (case % 2 == 0)
    ]


def check(found, terms, expected):
    assert list(found["term"]) == ["Intercept", *terms]
    for name, values in zip(("estimate", "se", "df"), expected, strict=True):
        close(found[name], values, 1e-8)


@pytest.mark.parametrize("readers", ["random", "fixed"])
@pytest.mark.parametrize(
    ("link", "metric"), [("identity", "afroc"), ("logit", "wafroc1"), ("probit", "wafroc"), ("identity", "afroc1")]
)
@pytest.mark.parametrize("formula", MODELS)
def test_findings_agree_with_solving_over_every_pair(formula, link, metric, readers):
    terms, row_of, within = MODELS[formula]
    lesions = TRUTH.drop_nulls("lesion").to_dicts()

    def readings():
        for marks in MARKS.with_columns(YEARS).partition_by("modality", "reader"):
            positives, negatives = oracles.finding_items(marks.to_dicts(), TRUTH.to_dicts(), metric)
            about = marks.select("modality", "reader", "years").row(0, named=True)
            yield (
                [row | about | {"score": x, "w": w} for row, (_, x, w) in zip(lesions, positives, strict=True)],
                negatives,
            )

    found = FINDINGS.diag.regress(
        formula, metric=metric, link=link, readers=readers, within=[] if "age" in formula else None
    )
    check(found, terms, oracles.regression(every_pair(readings(), row_of, within), link, readers == "random"))


@pytest.mark.parametrize("link", ["identity", "logit", "probit"])
@pytest.mark.parametrize("formula", list(MODELS)[:2])
def test_ratings_agree_with_solving_over_every_pair(formula, link, backend):
    terms, row_of, within = MODELS[formula]
    readings = [
        (part.filter(truth=1).with_columns(w=1).to_dicts(), part.filter(truth=0).select("case", "score").rows())
        for part in RATINGS.partition_by("modality", "reader")
    ]
    found = backend(shuffled(RATINGS)).diag.regress(formula, link=link)
    check(found, terms, oracles.regression(every_pair(readings, row_of, within), link, True))


def test_a_shift_of_one_sites_scores_is_no_effect():
    shifted = RATINGS.with_columns(pl.col("score") + 3 * pl.col("dense"))
    same(shifted.diag.regress("dense"), RATINGS.diag.regress("dense"))
    assert only(shifted.diag.regress("dense", within=[]), term="dense[T.True]")["estimate"] > 0.3
    coded = shifted.with_columns(pl.col("dense").cast(int))
    close(coded.diag.regress("C(dense)")["estimate"], RATINGS.diag.regress("dense")["estimate"])
    with pytest.raises(InputError, match=r"'dense' is continuous.*within=\[\]"):
        coded.diag.regress("dense")


def test_readers_are_categorical_and_the_reference_comes_first(backend):
    found = plain(backend(RATINGS).diag.regress("reader", readers="fixed", reference={"reader": 3}))
    assert found["term"].to_list() == ["Intercept", "reader[T.1]", "reader[T.2]", "reader[T.4]"]
    means = RATINGS.diag.auc(interval=None).group_by("reader", maintain_order=True).agg(pl.mean("estimate"))["estimate"]
    close(found["estimate"], [means[2], *(means.gather([0, 1, 3]) - means[2])])


def test_weights_groups_and_stacked_scores():
    twice = pl.concat([RATINGS, RATINGS.filter("dense").with_columns(-pl.col("case"))])
    weighted = RATINGS.with_columns(w=1 + pl.col("dense"))
    same(
        weighted.diag.regress("modality", weight="w", link="logit"), twice.diag.regress("modality", link="logit"), 1e-9
    )
    apart = RATINGS.diag.regress("modality", by="dense")
    same(apart.filter("dense").drop("dense"), RATINGS.filter("dense").diag.regress("modality"))
    wide = RATINGS.pivot("modality", index=["reader", "case", "truth"], values="score")
    same(wide.diag.regress("modality", score=["A", "B"]), RATINGS.diag.regress("modality"))


def test_a_covariate_on_a_large_scale_fits_as_well():
    found = RATINGS.with_columns(pl.col("years") * 1e6 + 1e9).diag.regress("years", link="probit")
    close(found["p_value"][1], RATINGS.diag.regress("years", link="probit")["p_value"][1], 1e-8)


@pytest.mark.parametrize(
    ("frame", "formula", "options", "message"),
    [
        (RATINGS, "modality + reader", {}, "readers='fixed'"),
        (RATINGS.filter(reader=1), "modality", {}, "readers='fixed'"),
        (RATINGS, "I(years > 10)", {}, "single out one reader"),
        (RATINGS.with_columns(b="modality"), "modality + b", {}, r"identified.*'modality\[T.B\]', 'b\[T.B\]'"),
        (RATINGS.filter(modality="A"), "modality", {}, "'modality' has only one level"),
        (
            RATINGS.with_columns(score=pl.when(modality="B").then("truth").otherwise("score")),
            "modality",
            {"link": "logit"},
            r"does not converge: 'modality\[T.B\]'",
        ),
        (RATINGS.with_columns(score="truth"), "1", {"link": "probit"}, "does not converge: 'Intercept'"),
        (RATINGS, "score ~ modality", {}, "right-hand side"),
        (RATINGS, "modality +* (", {}, "cannot be read"),
        (RATINGS, "densty", {}, "no column 'densty'"),
        (RATINGS, "modality", {"reference": {"modality": "Z"}}, "reference='Z'"),
        (RATINGS, "modality", {"reference": "A"}, "must name its column"),
        (RATINGS, "modality", {"metric": "average_precision"}, "models an area"),
        (RATINGS.with_columns(x=pl.when(pl.col("case") < 24).then("case")), "x", {}, "'x' is missing for 8 readings"),
        (FINDINGS, "size", {"metric": "highest_rating_auc"}, "describes lesions"),
    ],
)
def test_a_model_that_cannot_be_fitted_is_refused(frame, formula, options, message, backend):
    with pytest.raises(InputError, match=message):
        backend(frame).diag.regress(formula, **options)


@pytest.mark.parametrize("name", ["center", "exp", "site.id", "two words"])
@pytest.mark.parametrize("term", ["`{}`", "C(`{}`)", "Q('{}')"])
def test_a_covariate_may_have_any_name(name, term, backend):
    found = backend(RATINGS.rename({"dense": name})).diag.regress(f"modality + {term.format(name)}")
    close(found["se"], RATINGS.diag.regress("modality + dense")["se"])


def test_a_covariate_named_like_a_builtin_is_found_in_any_letter_case():
    close(RATINGS.rename({"dense": "Type"}).diag.regress("C(type)")["se"], RATINGS.diag.regress("dense")["se"])


@pytest.mark.parametrize("term", ["center(size)", "scale(size)", "poly(size, 1)", "np.abs(size)", "{abs(size) / 2}"])
def test_transforms_find_their_columns(term, backend):
    found = backend(FINDINGS).diag.regress(f"modality + {term}")
    close(found["statistic"][1:], FINDINGS.diag.regress("modality + size")["statistic"][1:], 1e-9)


def test_a_group_with_one_class_is_null_and_a_group_that_cannot_be_fitted_is_named(backend):
    with pytest.warns(DroppedRowsWarning, match="no partner"):
        found = plain(backend(RATINGS.with_columns(g=pl.col("case") > 4)).diag.regress("modality", by="g"))
    assert found.filter(g=False).select("term", "estimate").rows() == [("Intercept", None), ("modality[T.B]", None)]
    same(found.filter(g=True).drop("g"), RATINGS.filter(pl.col("case") > 4).diag.regress("modality"))
    with pytest.raises(InputError, match=r"In \(g=False\).*only one level"):
        backend(RATINGS.with_columns(g="dense")).diag.regress("dense", by="g")


def test_fixed_readers_who_lack_a_modality_need_their_own_terms(backend):
    lacking = backend(RATINGS.remove(reader=1, modality="A"))
    with pytest.raises(InputError, match=r"1 lacks 'A'.*Add C\(reader\)"):
        lacking.diag.regress("modality", readers="fixed")
    adjusted = only(lacking.diag.regress("modality + C(reader)", readers="fixed"), term="modality[T.B]")
    close(adjusted["estimate"], RATINGS.remove(reader=1).diag.regress("modality")["estimate"][1], 1e-9)


@pytest.mark.parametrize("link", ["identity", "logit"])
@pytest.mark.parametrize("design", ["crossed", "partly_crossed"])
@pytest.mark.filterwarnings("ignore:.*lacks 162 readings")
def test_van_dykes_juniors(design, link, study, backend):
    ratings = study("vandyke/ratings").with_columns(junior=(pl.col("reader") <= 2).cast(int))
    if design == "partly_crossed":
        ratings = ratings.filter((pl.col("reader") + pl.col("case")) % 7 != 0)
    expected = study("vandyke/regress").filter(design=design, link=link).drop("design", "link")
    found = backend(ratings).diag.regress("modality + junior", score="rating", link=link)
    agrees(found, expected, ["term"], expected.columns[1:])


def test_groups_of_readers_on_their_own_cases_get_welchs_standard_error():
    ratings = dfdiag.simulate.ratings(9, 15, 15, auc=0.8).with_columns(
        case=pl.format("{}-{}", "reader", "case"), junior=pl.col("reader") <= 3
    )
    areas = ratings.diag.auc(interval=None)["estimate"]
    found = only(ratings.diag.regress("junior"), term="junior[T.True]")
    readers_alone = areas[:3].var() / 3 + areas[3:].var() / 6
    close(found["se"] ** 2, readers_alone, 1e-9)


def test_a_term_that_rests_on_one_random_reader_gets_no_test(backend):
    extra = RATINGS.filter(reader=1, modality="A").with_columns(modality=pl.lit("C"))
    with pytest.warns(WithheldWarning) as caught:
        found = plain(backend(pl.concat([RATINGS, extra])).diag.regress("modality"))
    assert any("a level has one random reader" in str(warning.message) for warning in caught)
    same(found.head(2), RATINGS.diag.regress("modality"), 1e-9)
    assert found.select("se", "df", "p_value").row(2) == (None, None, None)


@pytest.mark.parametrize(("n_readers", "most"), [(2, 1), (3, 3)])
def test_two_or_three_random_readers_have_the_capped_degrees_of_freedom_of_mrmc(n_readers, most, backend):
    few = backend(dfdiag.simulate.ratings(n_readers, 30, 30))
    default, classical = (only(few.diag.regress("modality", limits=x), term="modality[T.B]") for x in ("auto", "t"))
    expected = only(few.diag.mrmc(reference="A", covariance="delong"), kind="difference")
    close([default["df"], default["se"], default["p_value"]], [most, classical["se"], expected["p_value"]], 1e-9)
    assert classical["df"] > most


def test_data_with_no_readers_has_only_its_cases_to_vary(backend):
    one = RATINGS.filter(reader=1)
    expected = one.diag.regress("modality", readers="fixed")
    same(backend(one.drop("reader")).diag.regress("modality"), expected)
    wide = one.pivot("modality", index=["case", "truth"], values="score")
    same(backend(wide).diag.regress("modality", score=["A", "B"]), expected)
    with pytest.raises(InputError, match="repeats cases"):
        backend(RATINGS.drop("reader", "years")).diag.regress("modality")
