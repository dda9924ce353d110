"""Ratings and counts, read past every guard."""
