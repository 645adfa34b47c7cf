"""Numba loops on plain arrays. Matrices hold features in rows and patients in columns."""
