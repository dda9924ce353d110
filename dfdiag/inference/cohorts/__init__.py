"""Cohorts: censored follow-up, partial verification and covariates."""
