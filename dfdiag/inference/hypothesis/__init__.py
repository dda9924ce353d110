"""Tests of a difference between modalities, for one reader."""
