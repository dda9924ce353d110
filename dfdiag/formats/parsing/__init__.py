"""What every format shares: from a text file or a workbook to checked cells, headers, ids and numbers."""
