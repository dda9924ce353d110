"""Limits for measures of agreement. Each function takes a record of `summaries.py`, and the chance in each tail."""
