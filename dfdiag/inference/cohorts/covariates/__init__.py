"""Accuracy among cases that are alike in their covariates: `adjust_for`."""
