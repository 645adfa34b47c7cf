"""Whether a locked model holds in other cohorts, and its recalibration."""
