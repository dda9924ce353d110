"""A frame's columns: their roles, labels, scores and groups."""
