"""Confidence limits of one estimate, and bands round a curve."""
