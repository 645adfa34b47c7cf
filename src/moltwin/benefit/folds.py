"""Folds as weights, so that the fits of a cross-validation share one matrix."""

import numpy as np

from moltwin.arrays import Floats, Indices


def fold_weights(weights: Floats, folds: Indices | None) -> tuple[Floats, Floats]:
    """Fits x patients: the weights to train on, and to check on. Fold -1 always trains."""
    held = np.zeros((1, len(weights)))
    if folds is not None:
        held = (folds == np.arange(max(folds.max(), 0) + 1)[:, None]) * weights
    return weights - held, held
