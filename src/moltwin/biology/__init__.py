"""The biology behind a model's features."""
