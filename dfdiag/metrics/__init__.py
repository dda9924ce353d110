"""Metrics, and the registry of those with names. Importing a family's module registers its entries. Private."""

from dfdiag.metrics import at_threshold, concordance, free_response, over_thresholds, probabilities, without_truth  # noqa: F401
