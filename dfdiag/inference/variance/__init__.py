"""Variances and covariances over whole cases."""
