"""Results in words: what tables and charts write, and the table for a paper. Private."""
