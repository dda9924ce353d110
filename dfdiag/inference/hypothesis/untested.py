"""A difference for which no limits hold their level."""

from dfdiag.errors import WithheldWarning, warn
from dfdiag.inference.hypothesis.comparison import Comparison, ContrastResults, Contrasts, Tester


def untested_errors(comparison: Comparison) -> Tester:
    """Give each difference of calibration errors alone. Noise raises the two by different, unknown amounts."""
    warn(
        f"A difference in {comparison.table.measure.name} has no limits or p value, as noise raises each side by an "
        "unknown amount. Compare brier, calibration_intercept or calibration_slope.",
        WithheldWarning,
    )

    def test(contrasts: Contrasts) -> ContrastResults:
        estimate = comparison.evaluation.estimate[contrasts.readings]
        return ContrastResults({"estimate": estimate[:, contrasts.first] - estimate[:, contrasts.second]}, {})

    return test
