"""Who gains from which of two treatments."""
