"""What a result is, and what its columns say about it."""
