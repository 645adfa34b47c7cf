"""From H&E slides to an analyte of nuclear morphology."""
