"""Reading pathology reports."""
