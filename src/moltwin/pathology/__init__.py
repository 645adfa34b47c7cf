"""Free-text pathology reports, read into a checked table with the words behind each value."""
