"""The random-forest grower.

A split maximises the fall in the squared error of the residuals: a patient's target, less the
node's rate times their exposure. With a 0/1 target and exposures of one this is the Gini
criterion; with events and cumulative hazards it is a test on log-rank scores. Features arrive as
rank codes, so no node sorts: its patients are dropped into a histogram over the codes, and sixteen
candidate features are scanned at once.
"""

import numpy as np
from numpy.typing import NDArray

from moltwin.arrays import Codes, Floats, Indices, Mask, Singles
from moltwin.kernels.jit import kernel
from moltwin.kernels.simd import LINE, WIDTH, highs, if_greater, lows, splat, store

Int32s = NDArray[np.int32]

MAX_CODES = 256
LEAF = -1
_GROUP = 4  # candidates whose bins are filled in one pass

# A node's tallies over the patients drawn.
COUNT, TARGET, EXPOSURE = range(3)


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
def _draw(draws: Singles, cumulative_weight: Floats, seed: int, counter: int) -> int:
    """Count each patient's draws in a bootstrap sample, and return the advanced `counter`."""
    n = len(draws)
    draws[:] = 0.0
    for _ in range(n):
        counter += 1
        share = _random_bits(seed, counter) * 2.0**-32
        point = share * cumulative_weight[n - 1]
        i = int(share * n)  # already right when weights are equal
        while i < n - 1 and cumulative_weight[np.uint64(i)] <= point:
            i += 1
        while i > 0 and cumulative_weight[np.uint64(i - 1)] > point:
            i -= 1
        draws[np.uint64(i)] += 1.0
    return counter


@kernel
def grow_forest(
    values: Singles,
    codes: Codes,
    top_code: Codes,
    columns: Indices,
    edges: Indices,
    present: Mask,
    rows: Indices,
    target: Floats,
    exposure: Floats,
    cumulative_weight: Floats,
    n_trees: int,
    least_leaf: int,
    repeats: bool,
    seed: int,
) -> tuple[Int32s, Int32s, Singles, Int32s, Floats, Singles, Mask]:
    """Grow trees on bootstrap samples of `rows`, drawn in proportion to weight.

    `edges` cut `columns` into blocks, and `present` is blocks x patients. A split tries the square
    root of the features in each of a random set of blocks, on the patients who have that block;
    the others take a side at random. Without `repeats`, a patient drawn twice counts once.

    Returns each tree's root; for each node its feature (a position in `columns`, or `LEAF`), its
    threshold or leaf mean, and its left child, which the right child follows; importances; nodes
    x tallies; and trees x rows of who was drawn.
    """
    n, p, stride, n_blocks = len(rows), len(columns), codes.shape[1], len(edges) - 1
    flat_codes = codes.reshape(codes.size)
    most_nodes = 2 * (n // least_leaf + 1) * n_trees
    roots = np.empty(n_trees, np.int32)
    feature = np.empty(most_nodes, np.int32)
    number = np.empty(most_nodes, np.float32)
    left = np.empty(most_nodes, np.int32)
    tallies = np.empty((most_nodes, 3), np.float32)
    in_bag = np.empty((n_trees, n), np.bool_)
    importance = np.zeros(p)

    pool = np.empty(p, np.uint32)
    for position in range(p):
        pool[position] = position
    blocks = np.empty(n_blocks, np.intp)
    quota = np.empty(n_blocks, np.intp)
    complete = np.ones(n_blocks, np.bool_)
    for block in range(n_blocks):
        blocks[block], quota[block] = block, int(np.sqrt(edges[block + 1] - edges[block]))
        for i in range(n):
            complete[block] &= present[block, rows[i]]
    draws = np.empty(n, np.float32)
    drawn = np.zeros(stride, np.float32)
    row_target = np.zeros(stride, np.float32)
    row_exposure = np.zeros(stride, np.float32)
    for i in range(n):
        row_target[rows[i]], row_exposure[rows[i]] = target[i], exposure[i]
    members = np.empty(n, np.uint32)
    spill = np.empty(n, np.uint32)
    words = np.empty(n, np.int64)
    histogram = np.zeros((MAX_CODES + 1) * WIDTH, np.int64)
    histogram = histogram[-np.intp(histogram.ctypes.data) % LINE // 8 :]
    starts = np.zeros(WIDTH, np.uint64)
    found = np.empty(2 * WIDTH, np.float32)
    first = np.empty(2 * n, np.intp)
    last = np.empty(2 * n, np.intp)
    gains = np.empty(2 * n)
    zero, one, no_split = splat(0.0), splat(1.0), splat(-1.0)
    least, most_draws = np.float32(least_leaf), np.float32(n if repeats else 1)
    half, hidden = np.float32(0.5), np.empty(2, np.float32)
    hidden[0], hidden[1] = 0.0, np.inf  # picks a side without a branch
    counter = 0
    n_nodes = 0

    for tree in range(n_trees):
        counter = _draw(draws, cumulative_weight, seed, counter)
        size = 0
        for i in range(n):
            row, chosen = np.uint32(rows[i]), draws[i] > 0
            members[np.uint64(size)], drawn[row] = row, min(draws[i], most_draws)
            in_bag[tree, i] = chosen
            size += chosen

        root = roots[tree] = n_nodes
        first[0], last[0] = 0, size
        n_nodes += 1
        node = root - 1
        tree_gain = np.float32(0.0)
        while node + 1 < n_nodes:
            node += 1
            begin, end = first[node - root], last[node - root]
            node_count = node_total = node_exposed = np.float32(0.0)
            for i in range(begin, end):
                row = members[np.uint64(i)]
                node_count += drawn[row]
                node_total += drawn[row] * row_target[row]
                node_exposed += drawn[row] * row_exposure[row]
            feature[node], number[node], left[node] = LEAF, node_total / node_count, 0
            tallies[node, COUNT], tallies[node, TARGET] = node_count, node_total
            tallies[node, EXPOSURE] = node_exposed
            if (node_total == 0) | (node_count < least + least):
                continue

            split_gain, split_block, split_position, split_code = np.float32(-1.0), 0, -1, 0
            for turn in range(n_blocks):
                if n_blocks > 1:
                    counter += 2
                    later = turn + _random_below(n_blocks - turn, seed, counter)
                    blocks[turn], blocks[later] = blocks[later], blocks[turn]
                    if split_position >= 0 and _random_below(2, seed, counter - 1):
                        continue
                block = blocks[turn]
                count, total, exposed = node_count, node_total, node_exposed
                whole = complete[block]
                if not whole:
                    count = total = exposed = np.float32(0.0)
                    for i in range(begin, end):
                        row = members[np.uint64(i)]
                        if present[block, row]:
                            count += drawn[row]
                            total += drawn[row] * row_target[row]
                            exposed += drawn[row] * row_exposure[row]
                    if count < least + least or total == 0:
                        continue
                # Counts and residuals share a word, so that one addition puts a patient in a bin.
                rate, error, unit = total / exposed, np.float32(0.0), np.float32(2.0**30) / total
                for i in range(begin, end):
                    row = members[np.uint64(i)]
                    weight = drawn[row] if whole or present[block, row] else np.float32(0.0)
                    residual = row_target[row] - rate * row_exposure[row]
                    whole_part = np.int64(np.int32(weight * residual * unit))
                    words[np.uint64(i)] = (whole_part << 32) + np.int64(weight)
                    error += weight * residual * residual
                if error < 1e-9:
                    continue

                best_gain, best_position, best_code = np.float32(-1.0), -1, 0
                perfect = np.float32(0.99999) * error / count * unit * unit
                everyone, too_uneven = splat(count), splat(least * (count - least) - half)
                tried, enough, stop = edges[block], edges[block] + quota[block], edges[block + 1]
                # Past the quota, go on only until some feature can split the node.
                stop_at = stop if split_position < 0 else enough
                while tried < stop_at and best_gain < perfect and (tried < enough or best_gain < 0):
                    used = min(WIDTH, (enough if tried < enough else stop) - tried)
                    grouped, bottom, top = used - used % _GROUP, MAX_CODES, 0
                    for lane in range(used):
                        counter += 1
                        here = np.uint64(tried + lane)
                        other = here + np.uint64(_random_below(stop - tried - lane, seed, counter))
                        pool[here], pool[other] = pool[other], pool[here]
                        column = np.uint64(columns[pool[here]])
                        starts[lane] = column * np.uint64(stride)
                        if lane < grouped:
                            bottom, top = 0, max(top, int(top_code[column]))

                    for group in range(0, grouped, _GROUP):
                        offsets = (
                            starts[group],
                            starts[group + 1],
                            starts[group + 2],
                            starts[group + 3],
                        )
                        for i in range(begin, end):
                            row, word = members[np.uint64(i)], words[np.uint64(i)]
                            for lane in range(_GROUP):
                                code = np.intp(flat_codes[offsets[lane] + row])
                                histogram[np.uint64(code * WIDTH + group + lane)] += word
                    for lane in range(grouped, used):  # with few features, a node spans few codes
                        offset = starts[lane]
                        for i in range(begin, end):
                            code = np.intp(flat_codes[offset + members[np.uint64(i)]])
                            histogram[np.uint64(code * WIDTH + lane)] += words[np.uint64(i)]
                            bottom, top = min(bottom, int(code)), max(top, int(code))

                    below = residuals = lane_code = zero
                    lane_gain, level = no_split, splat(bottom)
                    for at in range(bottom * WIDTH, (top + 1) * WIDTH, WIDTH):
                        below = below + lows(histogram, at)
                        residuals = residuals + highs(histogram, at)
                        for lane in range(WIDTH):
                            histogram[np.uint64(at + lane)] = 0
                        sides = below * (everyone - below)
                        gain = residuals * residuals / sides
                        gain = if_greater(sides, too_uneven, gain, no_split)
                        lane_code = if_greater(gain, lane_gain, level, lane_code)
                        lane_gain = if_greater(gain, lane_gain, gain, lane_gain)
                        level = level + one
                    store(found, 0, lane_gain)
                    store(found, WIDTH, lane_code)
                    for lane in range(used):
                        if found[lane] > best_gain:
                            best_gain, best_code = found[lane], int(found[WIDTH + lane])
                            best_position = int(pool[tried + lane])
                            if tried >= enough:
                                break
                    tried += used
                best_gain *= count / (unit * unit)
                if best_position >= 0 and best_gain > split_gain:
                    split_gain, split_block = best_gain, block
                    split_position, split_code = best_position, best_code
            if split_position < 0:
                continue

            column = np.uint64(columns[split_position])
            n_known = n_left = 0
            if not complete[split_block]:
                for i in range(begin, end):
                    row = members[np.uint64(i)]
                    n_known += present[split_block, row]
                    n_left += present[split_block, row] & (codes[column, row] <= split_code)
            middle, n_spilt = begin, 0
            left_most, right_least = -hidden[1], hidden[1]
            for i in range(begin, end):
                row = members[np.uint64(i)]
                if n_known and not present[split_block, row]:
                    counter += 1
                    goes_left = _random_below(n_known, seed, counter) < n_left
                else:
                    value = values[column, row]
                    goes_left = codes[column, row] <= split_code
                    left_most = max(left_most, value - hidden[1 - goes_left])
                    right_least = min(right_least, value + hidden[int(goes_left)])
                members[np.uint64(middle)] = spill[np.uint64(n_spilt)] = row
                middle += goes_left
                n_spilt += 1 - goes_left
            for i in range(n_spilt):
                members[np.uint64(middle + i)] = spill[i]
            threshold = np.float32(0.5 * left_most + 0.5 * right_least)
            feature[node], left[node] = split_position, n_nodes
            number[node] = threshold if threshold < right_least else left_most
            gains[node - root] = split_gain
            tree_gain += split_gain
            first[n_nodes - root], last[n_nodes - root] = begin, middle
            first[n_nodes - root + 1], last[n_nodes - root + 1] = middle, end
            n_nodes += 2

        for node in range(root, n_nodes):
            if feature[node] != LEAF and tree_gain > 0:
                importance[feature[node]] += gains[node - root] / (tree_gain * n_trees)
    feature, number, left = feature[:n_nodes], number[:n_nodes], left[:n_nodes]
    return roots, feature, number, left, importance, tallies[:n_nodes], in_bag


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
    means, reached = np.zeros(len(rows)), np.empty(len(roots), np.intp)
    waiting = np.empty(len(roots), np.intp)
    for i in range(len(rows)):
        for tree in range(len(roots)):
            reached[tree], waiting[tree] = roots[tree], tree
        # All trees take a step together, so that no branch depends on the patient.
        row, left_to_do = np.uintp(rows[i]), len(roots)
        while left_to_do:
            going = 0
            for k in range(left_to_do):
                tree = waiting[k]
                waiting[going] = tree
                going += feature[np.uintp(reached[np.uintp(tree)])] != LEAF
            for k in range(going):
                node = np.uintp(reached[np.uintp(waiting[k])])
                value = values[np.uintp(columns[np.uintp(feature[node])]), row]
                reached[np.uintp(waiting[k])] = left[node] + (value > number[node])
            left_to_do = going
        for leaf in reached:
            means[i] += number[leaf]
    for i in range(len(rows)):
        means[i] /= len(roots)
    return means


@kernel
def sum_reached_leaves(
    values: Singles,
    columns: Indices,
    block_of: Indices,
    present: Mask,
    rows: Indices,
    skipped: Mask,
    roots: Int32s,
    feature: Int32s,
    number: Singles,
    left: Int32s,
    tallies: Singles,
) -> Floats:
    """Rows x tallies: the sum over trees of the tallies of the leaf reached.

    At a split on a block that a patient lacks, they go down both sides, in the shares that the
    training patients did, and reach a leaf of average size and rates. `skipped` is trees x rows.
    """
    sums = np.zeros((len(rows), 3))
    waiting, shares = np.empty(len(feature), np.intp), np.empty(len(feature))
    for tree in range(len(roots)):
        for i in range(len(rows)):
            row = rows[i]
            waiting[0], shares[0], depth = roots[tree], 1.0, 0 if skipped[tree, i] else 1
            count = target = exposure = 0.0
            while depth:
                depth -= 1
                node, share = waiting[depth], shares[depth]
                while feature[node] != LEAF:
                    position, child = feature[node], left[node]
                    if present[block_of[position], row]:
                        node = child + (values[columns[position], row] > number[node])
                    else:
                        leftwards = share * tallies[child, COUNT] / tallies[node, COUNT]
                        waiting[depth], shares[depth] = child + 1, share - leftwards
                        node, share, depth = child, leftwards, depth + 1
                count += share * tallies[node, COUNT]
                target += share * tallies[node, TARGET] / tallies[node, COUNT]
                exposure += share * tallies[node, EXPOSURE] / tallies[node, COUNT]
            sums[i, COUNT] += count
            sums[i, TARGET] += count * target
            sums[i, EXPOSURE] += count * exposure
    return sums
