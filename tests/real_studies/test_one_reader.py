import pytest

from tests.support import agrees, close, only, plain

MARKERS = {"truth": "outcome", "score": ["wfns", "s100b", "ndka"], "positive": "Poor"}
AT_CUTOFFS = MARKERS | {"score": ["s100b", "wfns"], "threshold": {"s100b": 0.22, "wfns": 3}}


@pytest.fixture
def asah(study, backend):
    return backend(study("asah/ratings"))


def test_areas_with_delongs_interval(asah, study):
    expected = study("asah/metrics").rename({"auc": "estimate"})
    agrees(asah.diag.auc(**MARKERS, interval="delong"), expected, ["modality"], ["estimate", "se", "ci_low", "ci_high"])


@pytest.mark.parametrize(
    ("column", "options"),
    [
        ("partial_auc_fpr_0_02", {"metric": "partial_auc", "fpr": (0, 0.2)}),
        ("standardized_fpr_0_02", {"metric": "standardized_partial_auc", "fpr": (0, 0.2)}),
        ("partial_auc_tpr_09_1", {"metric": "partial_auc", "tpr": (0.9, 1)}),
        ("sensitivity_at_specificity_09", {"metric": "sensitivity_at_specificity", "specificity": 0.9}),
    ],
)
def test_metrics_of_part_of_the_curve(column, options, asah, study):
    expected = study("asah/metrics").rename({column: "estimate"})
    agrees(asah.diag.metrics(**MARKERS, **options, interval=None), expected, ["modality"], ["estimate"])


@pytest.mark.parametrize("method", ["youden", "closest"])
def test_cutoffs(method, asah, study):
    expected = study("asah/metrics").rename(lambda name: name.removeprefix(f"{method}_"))
    columns = ["threshold", "sensitivity", "specificity"] if method == "youden" else ["threshold"]
    agrees(asah.diag.roc(**MARKERS).diag.cutoff(method), expected, ["modality"], columns)


@pytest.mark.parametrize("interval", ["wilson", "log", "exact"])
def test_intervals_at_a_threshold(interval, asah, study):
    expected = study("asah/intervals").filter(interval=interval)
    found = asah.diag.metrics(
        "outcome", "s100b", positive="Poor", metric=expected["metric"], threshold=0.22, interval=interval
    )
    agrees(found, expected, ["metric", "interval"], ["estimate", "ci_low", "ci_high"])


def test_delongs_paired_test(asah, study):
    columns = ["estimate", "statistic", "p_value", "ci_low", "ci_high"]
    agrees(asah.diag.compare(**MARKERS, interval="delong"), study("asah/compare"), ["modality", "versus"], columns)


@pytest.mark.parametrize("unit", ["region", None])
def test_clustered_variance(unit, study, backend):
    found = backend(study("roi/ratings")).diag.auc(score="rating", unit=unit)
    agrees(found, study("roi/metrics"), ["modality", "reader"], ["estimate", "se"])


def test_the_bootstrap_comes_close_to_delong(asah, study):
    found = only(asah.diag.auc("outcome", "s100b", positive="Poor", interval="bootstrap"))
    close(found["se"], only(study("asah/metrics"), modality="s100b")["se"], 0.003)


def numbers_of(row, *names):
    return [row[name] for name in (*names, "ci_low", "ci_high")]


def test_logit_limits_of_an_area_and_of_a_difference(asah):
    options = MARKERS | {"interval": "logit"}
    close(numbers_of(only(asah.diag.auc(**options), modality="s100b")), [0.61921694, 0.82008575], 1e-8)
    row = only(asah.diag.compare(**options, reference="wfns", margin=0.2), kind="difference", modality="s100b")
    close(numbers_of(row, "p_value", "p_noninferior"), [0.02144907, 0.0101997, -0.18181529, -0.01370472], 1e-8)


def test_a_clustered_rate_and_its_paired_test(study, backend):
    regions = backend(study("roi/ratings"))
    options = {"score": "rating", "unit": "region", "metric": "sensitivity", "threshold": 1}
    row = only(regions.diag.metrics(**options), modality=1, reader=1)
    close(numbers_of(row, "estimate", "se"), [75 / 99, 0.04868362, 0.64737668, 0.84175448], 1e-8)
    row = only(regions.diag.compare(**options, by="reader"), kind="difference", reader=1)
    close(numbers_of(row, "se", "statistic"), [0.0382534, -2.18282063, -0.18543743, -0.01382692], 1e-8)


@pytest.mark.parametrize(
    ("metric", "interval", "expected"),
    [
        ("ppv", "kosinski", [0.00714286, 0.04907366, 0.88433259]),
        ("npv", "kosinski", [-0.00829635, 0.03406477, 0.80773127]),
        ("lr_positive", "log", [1.03174603, 0.21483446, 0.88433769, 0.67718196, 1.57195545]),
        ("lr_negative", "log", [1.05295567, 0.21207193, 0.80775829, 0.69485491, 1.5956074]),
    ],
)
def test_paired_predictive_values_and_likelihood_ratios(metric, interval, expected, asah):
    found = asah.diag.compare(**AT_CUTOFFS, metric=metric, interval=interval)
    close(numbers_of(only(found, versus="wfns"), "estimate", "se", "p_value")[: len(expected)], expected, 1e-8)


def test_mover_limits_of_paired_predictive_values(asah):
    found = plain(asah.diag.compare(**AT_CUTOFFS, metric=["ppv", "npv"])).filter(versus="wfns")
    close([*found["ci_low"], *found["ci_high"]], [-0.08916141, -0.07979753, 0.10149092, 0.06370179], 1e-8)


def test_paired_accuracy(asah):
    row = only(asah.diag.compare(**AT_CUTOFFS, metric="accuracy"), versus="wfns")
    close(numbers_of(row, "estimate", "p_value"), [0, 1, -0.07472018, 0.07472018], 1e-8)
