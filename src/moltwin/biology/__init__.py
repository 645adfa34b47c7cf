"""The biology behind a model, and the links between two analytes."""
