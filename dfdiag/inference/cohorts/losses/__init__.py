"""Limits and tests where the weights are estimated: under censoring, and under partial verification."""
