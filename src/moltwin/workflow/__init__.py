"""Declared analyses, run from raw files to reports."""
