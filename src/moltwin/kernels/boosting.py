"""Least-squares boosted trees on binned features.

A tree is complete and held as a heap: node k's children are 2k and 2k + 1, from a root at 1. A
node that does not split has the cut `UNSPLIT`, which sends everyone left. A patient's weighted
residual and weight are rounded into the halves of one integer, so a histogram costs one addition
for each patient and feature, and a child's histogram is exactly its parent's less its sibling's.
"""

import numpy as np
from numpy.typing import NDArray

from moltwin.arrays import Codes, Floats, Indices
from moltwin.kernels.jit import kernel, step

Sums = NDArray[np.int64]

UNSPLIT = 255
DEEPEST = 7  # a leaf's number fits in a byte
_FULL = float(1 << 30)  # what all the weights, or all the residuals' sizes, add up to
_LOW = (1 << 32) - 1
_FEWEST = 1e-9  # a smaller share of the loss is no improvement


@step
def _draw(key: int, counter: int) -> np.uint32:
    bits = np.uint32(np.uint32(counter) * np.uint32(0x9E3779B9) + np.uint32(key))
    bits = np.uint32((bits ^ (bits >> np.uint32(16))) * np.uint32(0x21F0AAAD))
    bits = np.uint32((bits ^ (bits >> np.uint32(15))) * np.uint32(0x735A2D97))
    return np.uint32(bits ^ (bits >> np.uint32(15)))


@step
def _best_cut(
    sums: Sums, at: int, bins: int, total: int, least: float, l2: float
) -> tuple[float, int, int]:
    """The best score in one feature's histogram, with its cut and the sum on the left."""
    best, cut, kept, left = 0.0, 0, 0, 0
    for code in range(bins - 1):
        left += sums[np.uintp(at + code)]
        right = total - left
        a, b = float(left & _LOW), float(right & _LOW)
        if b < least:
            break
        g, h = float(left >> 32), float(right >> 32)
        above, below = g * g * (b + l2) + h * h * (a + l2), (a + l2) * (b + l2)
        if a >= least and above > best * below:
            best, cut, kept = above / below, code, left
    return best, cut, kept


@kernel
def boost(
    codes: Codes,
    bins: Indices,
    target: Floats,
    weights: Floats,
    checks: Floats,
    depth: int,
    rate: float,
    row_fraction: float,
    n_columns: int,
    min_leaf: float,
    l2: float,
    rounds: int,
    patience: int,
    seed: int,
) -> tuple[Indices, Codes, Floats, Floats]:
    """Boost one fit for each row of `weights`, in step, and return the rounds up to the best.

    The best round has the least squared error over all fits, weighted by `checks`; with no
    `patience`, it is the last. Gives features, cuts and leaves as rounds x fits x 2^depth, and
    the residuals as fits x patients.
    """
    (p, n), fits, width = codes.shape, len(weights), 1 << depth
    feature, cut = (
        np.empty((rounds, fits, width), np.intp),
        np.empty((rounds, fits, width), np.uint8),
    )
    leaves, residuals, kept = (
        np.empty((rounds, fits, width)),
        np.empty((fits, n)),
        np.empty((fits, n)),
    )
    rounded, units = np.empty((fits, n), np.int32), np.empty(fits)
    order, starts, span = np.empty(p, np.intp), np.empty(p, np.intp), 0
    for j in range(p):
        order[j], starts[j] = j, span
        span += bins[j]
    lowest = 0.0
    for fit in range(fits):
        mass = 0.0
        for i in range(n):
            kept[fit, i] = residuals[fit, i] = target[i]
            mass += weights[fit, i]
            lowest += checks[fit, i] * target[i] * target[i]
        units[fit] = _FULL / mass
        for i in range(n):
            rounded[fit, i] = np.int32(weights[fit, i] * units[fit] + 0.5)
    sums, totals = np.empty(width * span, np.int64), np.empty(2 * width, np.int64)
    packed, node = np.empty(n, np.int64), np.empty(n, np.uint8)
    rows, bag = np.empty(n + 1, np.uint32), np.empty(n + 1, np.uint32)
    counted = np.empty(2 * width, np.uint8)
    limit, best = np.uint32(row_fraction * _LOW), 0

    for turn in range(rounds):
        loss = 0.0
        for fit in range(fits):
            key = int(_draw(seed, turn * fits + fit)) & _LOW
            for k in range(n_columns):
                other = k + np.intp(_draw(~key, k)) % (p - k)
                order[k], order[other] = order[other], order[k]
            residual, weight, whole, size = residuals[fit], weights[fit], rounded[fit], 1e-290
            for i in range(n):
                size += weight[i] * abs(residual[i])
            scale, total = _FULL / size, 0
            for i in range(n):
                term = (np.int64(np.int32(weight[i] * residual[i] * scale)) << 32) + whole[i]
                packed[i] = term if _draw(key, i) <= limit else 0
                node[i] = 1
                total += packed[i]
            totals[1], counted[1] = total, 1
            least, ridge = max(min_leaf * units[fit] * 0.9999, 1.0), l2 * units[fit]

            drawn = 0
            for i in range(n):
                bag[np.uintp(drawn)] = i
                drawn += packed[i] != 0

            for level in range(depth):
                first, m = 1 << level, 0
                for r in range(drawn):
                    rows[np.uintp(m)] = bag[r]
                    m += counted[node[bag[r]]]
                for at in range(first * span, 2 * first * span):
                    sums[np.uintp(at)] = 0
                # Three features at once, so that additions to one bin need not wait for each other.
                for k in range(0, n_columns, 3):
                    a, b, c = (
                        order[k],
                        order[min(k + 1, n_columns - 1)],
                        order[min(k + 2, n_columns - 1)],
                    )
                    one, two, three = starts[a], starts[b], starts[c]
                    for r in range(m):
                        row = rows[r]
                        term, place = packed[row], node[row] * span
                        sums[np.uintp(place + one + codes[np.uintp(a), row])] += term
                        if k + 1 < n_columns:
                            sums[np.uintp(place + two + codes[np.uintp(b), row])] += term
                        if k + 2 < n_columns:
                            sums[np.uintp(place + three + codes[np.uintp(c), row])] += term
                for at in range(first, 2 * first):
                    total = totals[at]
                    bar = (1 + _FEWEST) * float(total >> 32) ** 2 / ((total & _LOW) + ridge + 1e-9)
                    winner, where, left = 0, UNSPLIT, total
                    for k in range(n_columns if (total & _LOW) >= 2 * least else 0):
                        j = order[k]
                        own = at * span + starts[j]
                        if not counted[at]:
                            parent = (at >> 1) * span + starts[j]
                            sibling = (at ^ 1) * span + starts[j]
                            for code in range(bins[j]):
                                sums[np.uintp(own + code)] = (
                                    sums[np.uintp(parent + code)] - sums[np.uintp(sibling + code)]
                                )
                        score, code, part = _best_cut(sums, own, bins[j], total, least, ridge)
                        if score > bar:
                            bar, winner, where, left = score, j, code, part
                    feature[turn, fit, at], cut[turn, fit, at] = winner, where
                    totals[2 * at], totals[2 * at + 1] = left, total - left
                    smaller = (left & _LOW) < ((total - left) & _LOW)
                    counted[2 * at], counted[2 * at + 1] = smaller, not smaller
                    column, here, edge = codes[winner], np.uint8(at), np.uint8(where)
                    for i in range(n):
                        child = np.uint8(here + here + np.uint8(column[i] > edge))
                        node[i] = child if node[i] == here else node[i]

            leaf = leaves[turn, fit]
            feature[turn, fit, 0] = cut[turn, fit, 0] = 0
            for k in range(width):
                total = totals[width + k]
                mass = max((total & _LOW) + ridge, 1.0) / units[fit]
                leaf[k] = rate * (total >> 32) / scale / mass
            for i in range(n):
                residual[i] -= leaf[np.uintp(node[i] - width)]
            for i in range(n if patience else 0):
                loss += checks[fit, i] * residual[i] * residual[i]
        if loss < lowest * (1 - _FEWEST) or not patience:
            lowest, best = loss, turn + 1
            for fit in range(fits):
                for i in range(n):
                    kept[fit, i] = residuals[fit, i]
        elif turn + 1 - best >= patience:
            break
    return feature[:best], cut[:best], leaves[:best], kept


@kernel
def sum_trees(values: Floats, feature: Indices, threshold: Floats, leaves: Floats) -> Floats:
    """Each patient's sum of leaves. Values above a node's threshold go right."""
    n, width = values.shape[1], leaves.shape[1]
    total, node = np.zeros(n), np.empty(n, np.uintp)
    for tree in range(len(leaves)):
        features, thresholds, reach = feature[tree], threshold[tree], 1
        for i in range(n):
            node[i] = 1
        while reach < width:
            reach *= 2
            for i in range(n):
                at = node[i]
                node[i] = at + at + np.uintp(values[np.uintp(features[at]), i] > thresholds[at])
        for i in range(n):
            total[i] += leaves[tree, node[i] - np.uintp(width)]
    return total
