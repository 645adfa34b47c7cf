"""The tiny fits of late fusion: the learners' weights, and what stands in for absent analytes."""

import numpy as np

from moltwin.arrays import Floats, Indices, Mask
from moltwin.kernels.cox import EXPECTED, information_times, partial_likelihood
from moltwin.kernels.jit import kernel
from moltwin.kernels.linear import combine_rows, dot

_MAX_ROUNDS = 60
_TOLERANCE = 2e-3
_LONGEST_STEP = 0.5  # past this, the quadratic form of the likelihood is not to be trusted
_FAINTEST = 1e-300


@kernel
def fit_weights(
    scores: Floats, time: Floats, event: Floats, grid: Floats, priors: Floats
) -> tuple[Floats, float]:
    """The posterior mean weight of each learner's `scores` in a Cox model, and the log evidence.

    `priors` is learners x `grid` of weights. This is mean-field variational Bayes: each weight in
    turn is averaged over the grid with the others at their means, under a quadratic form of the
    likelihood that is renewed in each round.
    """
    k, n = scores.shape
    weights, slope, information = np.empty(k), np.zeros(k), np.empty((k, k))
    terms, bent, residuals, fit = np.empty((4, n)), np.empty(n), np.empty(n), np.empty(len(grid))
    for j in range(k):
        weights[j] = dot(priors[j], grid)
    evidence = 0.0
    for _ in range(_MAX_ROUNDS):
        evidence = partial_likelihood(combine_rows(scores, weights), time, event, terms)
        for i in range(n):
            residuals[i] = event[i] - terms[EXPECTED, i]
        for j in range(k):
            if weights[j] or priors[j, 0] < 1.0:  # otherwise it is held at zero
                information_times(terms, scores[j], bent)
                slope[j] = dot(scores[j], residuals)
                for other in range(j, k):
                    information[j, other] = dot(scores[other], bent)
        moved = 0.0
        for j in range(k):
            if not (weights[j] or priors[j, 0] < 1.0):
                continue
            top, total, mean = -np.inf, _FAINTEST, 0.0
            for g in range(len(grid)):
                offset = grid[g] - weights[j]
                fit[g] = offset * (slope[j] - 0.5 * information[j, j] * offset)
                top = max(top, fit[g])
            for g in range(len(grid)):
                share = priors[j, g] * np.exp(fit[g] - top)
                total, mean = total + share, mean + share * grid[g]
            evidence += top + np.log(total)
            step = min(max(mean / total - weights[j], -_LONGEST_STEP), _LONGEST_STEP)
            weights[j] += step
            for other in range(j + 1, k):
                slope[other] -= step * information[j, other]
            moved = max(moved, abs(step))
        if moved < _TOLERANCE:
            break
    return weights, evidence


@kernel
def complete_sums(
    parts: Floats, present: Mask, rows: Indices, covariance: Floats
) -> tuple[Floats, Floats]:
    """For each of `rows`, the mean and variance of the sum of all `parts`, given those present.

    The parts, analytes x patients, are taken to be jointly normal around zero.
    """
    p = len(parts)
    sums, doubts = np.zeros(len(rows)), np.zeros(len(rows))
    mean, left = np.empty(p), np.empty((p, p))
    for i in range(len(rows)):
        row, n_present = rows[i], 0
        for a in range(p):
            n_present += present[a, row]
        if n_present == p:
            for a in range(p):
                sums[i] += parts[a, row]
            continue
        for a in range(p):
            mean[a] = 0.0
            for b in range(p):
                left[a, b] = covariance[a, b]
        for a in range(p):
            if present[a, row]:
                surprise = parts[a, row] - mean[a]
                for b in range(p):
                    if b != a:
                        pull = left[b, a] / left[a, a]
                        mean[b] += pull * surprise
                        for c in range(p):
                            left[b, c] -= pull * left[a, c]
                mean[a] = parts[a, row]
                for b in range(p):
                    left[a, b] = 0.0
        doubt = 0.0
        for a in range(p):
            sums[i] += mean[a]
            for b in range(p):
                doubt += left[a, b]
        doubts[i] = max(doubt, 0.0)
    return sums, doubts
