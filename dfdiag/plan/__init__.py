"""Plan a study of one test, or of two paired tests, with no pilot."""

from dfdiag.plan._plans import power, sample_size

__all__ = ["power", "sample_size"]
