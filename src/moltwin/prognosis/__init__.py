"""Searching analyte combinations and models, and fitting, saving and applying the one chosen."""
