"""Gene sets of good and poor prognosis."""
