"""Stages of pancreatic cancer, and deriving a staging system."""
