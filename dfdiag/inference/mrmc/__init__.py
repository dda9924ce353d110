"""Multi-reader multi-case analysis."""
