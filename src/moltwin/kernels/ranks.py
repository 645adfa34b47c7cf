"""Ranks, robust fences and Spearman pruning, for many features at once."""

import numpy as np
from numpy.typing import NDArray

from moltwin.arrays import Codes, Floats, Indices, Mask, Singles
from moltwin.kernels.jit import kernel
from moltwin.kernels.simd import count_bits
from moltwin.kernels.trees import MAX_CODES


@kernel
def rank_codes(values: Singles, order: Indices, codes: Codes, top_code: Codes) -> None:
    """Number each feature's distinct values in order. Past 256 of them, neighbours share a code."""
    n = order.shape[1]
    for j in range(len(order)):
        distinct = 1
        for i in range(1, n):
            distinct += values[j, order[j, i]] != values[j, order[j, i - 1]]
        rank = code = 0
        for i in range(n):
            if i > 0 and values[j, order[j, i]] != values[j, order[j, i - 1]]:
                rank += 1
                code = rank if distinct <= MAX_CODES else rank * MAX_CODES // distinct
            codes[j, order[j, i]] = code
        top_code[j] = code


@kernel
def unit_ranks(values: Singles, order: Indices) -> Singles:
    """Centred mid-ranks of unit length, whose dot products are Spearman correlations."""
    n = order.shape[1]
    ranks = np.empty(order.shape, np.float32)
    for j in range(len(order)):
        start, norm = 0, 0.0
        for end in range(1, n + 1):
            if end == n or values[j, order[j, end]] != values[j, order[j, start]]:
                rank = 0.5 * (start + end - n)
                for i in range(start, end):
                    ranks[j, order[j, i]] = rank
                norm += rank * rank * (end - start)
                start = end
        scale = np.float32(1.0 / np.sqrt(norm) if norm > 0 else 0.0)
        for i in range(n):
            ranks[j, i] *= scale
    return ranks


@kernel
def first_of_correlated(
    ranks: Singles,
    rows: Indices,
    shadows: Singles,
    sketch: NDArray[np.uint64],
    limit: float,
    max_bits: int,
    max_gap: float,
) -> Mask:
    """Keep each of `rows` unless its correlation with an earlier kept one exceeds +/- `limit`.

    `shadows` are their 128 random projections, and `sketch` the signs of those. Two are compared
    in full only if their signs differ, or agree, in at most `max_bits` places, and the squared
    distance between their shadows is at most `max_gap`.
    """
    keep = np.empty(len(rows), np.bool_)
    kept = np.empty(len(rows), np.intp)
    low, high = np.empty(len(rows), np.uint64), np.empty(len(rows), np.uint64)
    n_kept = 0
    for j in range(len(rows)):
        a, b = sketch[j, 0], sketch[j, 1]
        repeated = False
        for start in range(0, n_kept, 64):
            lows, highs = low[start : min(start + 64, n_kept)], high[start:]
            near = 0
            for k in range(len(lows)):
                bits = count_bits(lows[k] ^ a) + count_bits(highs[k] ^ b)
                near += abs(bits - 64) >= 64 - max_bits
            for k in range(len(lows) if near else 0):
                bits = count_bits(lows[k] ^ a) + count_bits(highs[k] ^ b)
                if abs(bits - 64) < 64 - max_bits:
                    continue
                other, sign = kept[start + k], np.float32(1 if bits < 64 else -1)
                gap = correlation = np.float32(0.0)
                for i in range(shadows.shape[1]):
                    apart = shadows[j, i] - sign * shadows[other, i]
                    gap += apart * apart
                own, earlier = rows[j], rows[other]
                for i in range(ranks.shape[1] if gap <= max_gap else 0):
                    correlation += ranks[own, i] * ranks[earlier, i]
                if abs(correlation) > limit:
                    repeated = True
            if repeated:
                break
        keep[j] = not repeated
        if not repeated:
            kept[n_kept], low[n_kept], high[n_kept] = j, a, b
            n_kept += 1
    return keep


@kernel
def summarise_sorted(ordered: Singles) -> Floats:
    """Five rows for features sorted with NaN last.

    They are the count, median, variance, the number of values that differ from the median, and
    the median of those differences, which unlike the MAD is not zero for sparse features.
    """
    summary = np.zeros((5, len(ordered)))
    for j in range(len(ordered)):
        row = ordered[j]
        n = len(row)
        while n > 0 and np.isnan(row[n - 1]):
            n -= 1
        if n == 0:
            continue
        median = 0.5 * (np.float64(row[(n - 1) // 2]) + row[n // 2])
        total = squares = 0.0
        n_below = n_above = 0
        for i in range(n):
            total += row[i] - median
            squares += (row[i] - median) ** 2
            n_below += row[i] < median
            n_above += row[i] > median
        # Deviations grow outwards on both sides, so merging the sides visits them in order.
        below, above, typical = n_below - 1, n - n_above, 0.0
        for _ in range((n_below + n_above + 1) // 2):
            under = median - row[below] if below >= 0 else np.inf
            over = row[above] - median if above < n else np.inf
            typical = min(under, over)
            below -= under <= over
            above += under > over
        summary[0, j], summary[1, j], summary[2, j] = n, median, squares / n - (total / n) ** 2
        summary[3, j], summary[4, j] = n_below + n_above, typical
    return summary
