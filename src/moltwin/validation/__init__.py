"""A locked model, judged in other cohorts."""
