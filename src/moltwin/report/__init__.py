"""Words, pages and files from result objects. No statistics are computed here."""
