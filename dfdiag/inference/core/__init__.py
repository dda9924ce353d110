"""Samples, their estimates, study designs and the rows of a test."""
