"""A-STEP as published: five weighting scorers, forward selection and fusion."""
