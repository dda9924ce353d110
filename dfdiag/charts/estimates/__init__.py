"""Charts of estimates, tests and plans."""
