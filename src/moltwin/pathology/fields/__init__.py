"""The rules for each field. Every pattern is bounded, so time is linear in the text's length."""
