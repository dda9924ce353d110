"""Charts of curves, and of the operating points that go on them."""
