"""Telling tumour from stroma."""
