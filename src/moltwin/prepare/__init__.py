"""From raw analytes to model inputs, with everything learned from training patients alone."""
