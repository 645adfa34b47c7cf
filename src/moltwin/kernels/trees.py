"""The random-forest grower.

A split maximises the fall in the squared error of a real target, which for a 0/1 target is the
Gini criterion. Features arrive as rank codes, so no node sorts: its patients are dropped into a
histogram over the codes, and eight candidate features are scanned at once.
"""

import numpy as np
from numpy.typing import NDArray

from moltwin.arrays import Codes, Floats, Indices, Singles
from moltwin.kernels.jit import kernel
from moltwin.kernels.simd import (
    PAIR_OF_LANE,
    WIDTH,
    add_pair,
    firsts,
    if_greater,
    load,
    seconds,
    splat,
    store,
)

Int32s = NDArray[np.int32]

MAX_CODES = 256
LEAF = -1
_BIN = 2 * WIDTH  # one (count, residual) pair for each candidate


@kernel
def _random_bits(seed: int, counter: int) -> np.uint64:
    """32 random bits for each counter value (the SplitMix64 mixing function)."""
    bits = np.uint64(seed) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits >> np.uint64(32)


@kernel
def _random_below(limit: int, seed: int, counter: int) -> int:
    return np.intp((_random_bits(seed, counter) * np.uint64(limit)) >> np.uint64(32))  # type: ignore[return-value]


@kernel
def grow_forest(
    values: Singles,
    codes: Codes,
    top_code: Codes,
    columns: Indices,
    rows: Indices,
    target: Floats,
    cumulative_weight: Floats,
    n_trees: int,
    n_candidates: int,
    seed: int,
) -> tuple[Int32s, Int32s, Singles, Int32s, Floats]:
    """Grow full-depth trees on bootstrap samples of `rows`, drawn in proportion to weight.

    Returns each tree's root; for each node its feature (a position in `columns`, or `LEAF`), its
    threshold or leaf mean, and its left child, which the right child follows; and importances.
    """
    n, p, stride = len(rows), len(columns), codes.shape[1]
    flat_codes = codes.reshape(codes.size)
    roots = np.empty(n_trees, np.int32)
    feature = np.empty(2 * n * n_trees, np.int32)
    number = np.empty(2 * n * n_trees, np.float32)
    left = np.empty(2 * n * n_trees, np.int32)
    importance = np.zeros(p)

    pool = np.empty(p, np.uint32)
    for position in range(p):
        pool[position] = position
    drawn = np.zeros(stride, np.float32)
    row_target = np.zeros(stride, np.float32)
    for i in range(n):
        row_target[rows[i]] = target[i]
    members = np.empty(n, np.uint32)
    spill = np.empty(n, np.uint32)
    pairs = np.empty(2 * n, np.float32)
    histogram = np.zeros(MAX_CODES * _BIN, np.float32)
    starts = np.zeros(WIDTH, np.uint64)
    found = np.empty(2 * WIDTH, np.float32)
    first = np.empty(2 * n, np.intp)
    last = np.empty(2 * n, np.intp)
    gains = np.empty(2 * n)
    zero, one, no_split = splat(0.0), splat(1.0), splat(-1.0)
    counter = 0
    n_nodes = 0

    for tree in range(n_trees):
        for i in range(n):
            drawn[rows[i]] = 0.0
        for _ in range(n):
            counter += 1
            share = _random_bits(seed, counter) * 2.0**-32
            point = share * cumulative_weight[n - 1]
            i = int(share * n)  # already right when weights are equal
            while i < n - 1 and cumulative_weight[i] <= point:
                i += 1
            while i > 0 and cumulative_weight[i - 1] > point:
                i -= 1
            drawn[rows[i]] += 1.0
        size = 0
        for i in range(n):
            members[size] = rows[i]
            size += drawn[rows[i]] > 0

        root = roots[tree] = n_nodes
        first[0], last[0] = 0, size
        n_nodes += 1
        node = root - 1
        tree_gain = np.float32(0.0)
        while node + 1 < n_nodes:
            node += 1
            begin, end = first[node - root], last[node - root]
            count = total = np.float32(0.0)
            for i in range(begin, end):
                row = members[np.uint64(i)]
                count += drawn[row]
                total += drawn[row] * row_target[row]
            mean = total / count
            error = np.float32(0.0)
            for i in range(begin, end):
                row = members[np.uint64(i)]
                residual = row_target[row] - mean
                pairs[np.uint64(2 * i)] = drawn[row]
                pairs[np.uint64(2 * i + 1)] = drawn[row] * residual
                error += drawn[row] * residual * residual
            feature[node], number[node], left[node] = LEAF, mean, 0
            if error < 1e-9:
                continue

            best_gain, best_position, best_code = np.float32(-1.0), -1, 0
            perfect = np.float32(0.99999) * error / count
            tried = 0
            # Past the quota, go on only until some feature varies within the node.
            while tried < p and best_gain < perfect and (tried < n_candidates or best_gain < 0):
                used = min(WIDTH, (n_candidates if tried < n_candidates else p) - tried)
                top = 0
                for lane in range(used):
                    counter += 1
                    here = np.uint64(tried + lane)
                    other = here + np.uint64(_random_below(p - tried - lane, seed, counter))
                    pool[here], pool[other] = pool[other], pool[here]
                    column = np.uint64(columns[pool[here]])
                    starts[lane] = column * np.uint64(stride)
                    top = max(top, int(top_code[column]))
                for lane in range(used, WIDTH):
                    starts[lane] = starts[0]

                offsets = (
                    starts[0], starts[1], starts[2], starts[3],
                    starts[4], starts[5], starts[6], starts[7],
                )  # fmt: skip
                for i in range(begin, end):
                    row = members[np.uint64(i)]
                    for lane in range(WIDTH):
                        code = np.intp(flat_codes[offsets[lane] + row])
                        add_pair(histogram, code * _BIN + 2 * PAIR_OF_LANE[lane], pairs, 2 * i)

                below = residuals = level = lane_code = zero
                lane_gain = no_split
                everyone = splat(count)
                for at in range(0, (top + 1) * _BIN, _BIN):
                    low, high = load(histogram, at), load(histogram, at + WIDTH)
                    store(histogram, at, zero)
                    store(histogram, at + WIDTH, zero)
                    below = below + firsts(low, high)
                    residuals = residuals + seconds(low, high)
                    sides = below * (everyone - below)
                    gain = if_greater(sides, zero, residuals * residuals / sides, no_split)
                    lane_code = if_greater(gain, lane_gain, level, lane_code)
                    lane_gain = if_greater(gain, lane_gain, gain, lane_gain)
                    level = level + one
                store(found, 0, lane_gain)
                store(found, WIDTH, lane_code)
                for lane in range(used):
                    if found[lane] > best_gain:
                        best_gain = found[lane]
                        best_position, best_code = int(pool[tried + lane]), int(found[WIDTH + lane])
                        if tried >= n_candidates:
                            break
                tried += used
            if best_position < 0:
                continue

            column = np.uint64(columns[best_position])
            middle, n_spilt = begin, 0
            left_most, right_least = np.float32(-np.inf), np.float32(np.inf)
            for i in range(begin, end):
                row = members[np.uint64(i)]
                value = values[column, row]
                goes_left = codes[column, row] <= best_code
                members[np.uint64(middle)] = spill[np.uint64(n_spilt)] = row
                middle += goes_left
                n_spilt += 1 - goes_left
                left_most = value if goes_left & (value > left_most) else left_most
                right_least = value if (not goes_left) & (value < right_least) else right_least
            for i in range(n_spilt):
                members[np.uint64(middle + i)] = spill[i]
            threshold = np.float32(0.5 * left_most + 0.5 * right_least)
            feature[node], left[node] = best_position, n_nodes
            number[node] = threshold if threshold < right_least else left_most
            gains[node - root] = best_gain * count
            tree_gain += best_gain * count
            first[n_nodes - root], last[n_nodes - root] = begin, middle
            first[n_nodes - root + 1], last[n_nodes - root + 1] = middle, end
            n_nodes += 2

        for node in range(root, n_nodes):
            if feature[node] != LEAF and tree_gain > 0:
                importance[feature[node]] += gains[node - root] / (tree_gain * n_trees)
    return roots, feature[:n_nodes], number[:n_nodes], left[:n_nodes], importance


@kernel
def average_leaves(
    values: Singles,
    columns: Indices,
    rows: Indices,
    roots: Int32s,
    feature: Int32s,
    number: Singles,
    left: Int32s,
) -> Floats:
    """The mean over trees of the leaf that each of `rows` falls in."""
    means = np.zeros(len(rows))
    for root in roots:
        for i in range(len(rows)):
            node = root
            while feature[node] != LEAF:
                node = left[node] + (values[columns[feature[node]], rows[i]] > number[node])
            means[i] += number[node]
    for i in range(len(rows)):
        means[i] /= len(roots)
    return means
