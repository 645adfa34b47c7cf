"""Molecular subtypes: finding them, and assigning new patients to them."""
