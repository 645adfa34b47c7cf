"""Pairwise comparisons of scores, the basis of the AUC."""

import numpy as np

from moltwin.arrays import Floats
from moltwin.kernels.jit import kernel


@kernel
def share_outscored(scores: Floats, others: Floats, other_weights: Floats) -> tuple[Floats, Floats]:
    """For each row and score, the weight of the others that it beats, and that it meets.

    A tie is half a win. A NaN score takes part in no comparison.
    """
    won, met = np.zeros(scores.shape), np.zeros(scores.shape)
    for row in range(scores.shape[0]):
        present = 0.0
        for j in range(others.shape[1]):
            present += 0.0 if np.isnan(others[row, j]) else other_weights[j]
        for i in range(scores.shape[1]):
            score, doubled = scores[row, i], 0.0
            if np.isnan(score):
                continue
            for j in range(others.shape[1]):
                other, weight = others[row, j], other_weights[j]
                doubled += (weight if score > other else 0.0) + (weight if score >= other else 0.0)
            won[row, i], met[row, i] = 0.5 * doubled, present
    return won, met
