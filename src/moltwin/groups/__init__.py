"""How groups of patients differ."""
