"""Reports: what one holds, and how it is saved."""
