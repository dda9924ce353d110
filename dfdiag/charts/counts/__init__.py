"""Charts of 2x2 tables, of classes against calls, and of findings."""
