"""From H&E slides to a table of nuclear morphology."""
