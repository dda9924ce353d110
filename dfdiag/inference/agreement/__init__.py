"""Agreement among readers."""
