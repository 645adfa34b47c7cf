"""Good- and poor-prognosis gene sets: deriving them, and testing any signature elsewhere."""
