"""GSEA's running sum, for every gene set in one walk down a ranking."""

import numpy as np
from numpy.typing import NDArray

from moltwin.arrays import Floats, Indices
from moltwin.kernels.jit import kernel


@kernel
def walk(
    ranked: Floats,
    genes: Indices,
    starts: Indices,
    sets: NDArray[np.uint32],
    sizes: Indices,
    weighted: bool,
) -> Floats:
    """Each set's highest and lowest running sum, and the scores at which they are reached.

    `genes[i]` has the score `ranked[i]`, in falling order. Gene g is in the sets
    `sets[starts[g]:starts[g + 1]]`. Tied genes make one step together, so their order is idle.
    """
    n = len(ranked)
    totals = np.zeros(len(sizes))
    for i in range(n if weighted else 0):
        for s in sets[starts[genes[i]] : starts[genes[i] + 1]]:
            totals[s] += abs(ranked[i])
    # Members that all score zero count equally.
    per_score = np.where(totals > 0, 1.0 / totals, 0.0)
    per_miss = 1.0 / (n - sizes)
    per_hit = np.where(totals > 0, 0.0, 1.0 / sizes) + per_miss
    climbed = np.zeros(len(sizes))
    extremes = np.zeros((len(sizes), 4))
    first = end = 0
    for i in range(n):
        score = ranked[i]
        if i == end:
            first, end = i, i + 1
            while end < n and ranked[end] == score:
                end += 1
        for s in sets[starts[genes[i]] : starts[genes[i] + 1]]:
            # Every gene passed is charged as a miss, and a hit is paid that back.
            before = climbed[s] - first * per_miss[s]
            climbed[s] += abs(score) * per_score[s] + per_hit[s]
            after = climbed[s] - end * per_miss[s]
            if after > extremes[s, 0]:
                extremes[s, 0], extremes[s, 2] = after, score
            if before < extremes[s, 1]:
                extremes[s, 1], extremes[s, 3] = before, score
    return extremes
