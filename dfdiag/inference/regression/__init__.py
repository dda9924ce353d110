"""Regression of an area on covariates."""
