"""Meta-analysis of the 2x2 tables of a systematic review."""
