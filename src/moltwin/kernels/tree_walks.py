"""A forest's sums as one patient's features are swapped in, one after another."""

import numpy as np

from moltwin.arrays import Floats, Indices, Singles
from moltwin.kernels.jit import kernel
from moltwin.kernels.trees import COUNT, EXPOSURE, LEAF, TARGET, Int32s


@kernel
def walk_trees(
    turns: Indices,
    player: Indices,
    before: Floats,
    after: Floats,
    roots: Int32s,
    feature: Int32s,
    left: Int32s,
    tallies: Singles,
) -> Floats:
    """Orders x steps x tallies: what `sum_reached_leaves` would give at each step.

    `turns` is orders x players, from 1. At its `player`'s turn, the share that a node sends left
    changes from `before` to `after`. A tree is read again only when a node on its path changes.
    """
    steps = turns.shape[1] + 1
    sums = np.zeros((len(turns), steps + 1, 3))
    waiting, shares = np.empty(len(feature), np.intp), np.empty(len(feature))
    for order in range(len(turns)):
        changes = sums[order]
        for root in roots:
            step = 0
            while step < steps:
                waiting[0], shares[0], depth, until = root, 1.0, 1, steps
                count = target = exposure = 0.0
                while depth:
                    depth -= 1
                    node, share = waiting[depth], shares[depth]
                    while feature[node] != LEAF:
                        leftwards, child = after[node], left[node]
                        if leftwards != before[node] and turns[order, player[node]] > step:
                            leftwards, until = before[node], min(until, turns[order, player[node]])
                        if 0 < leftwards < 1:
                            waiting[depth], shares[depth] = child + 1, share * (1 - leftwards)
                            share, depth = share * leftwards, depth + 1
                        node = child + (leftwards == 0)
                    count += share * tallies[node, COUNT]
                    target += share * tallies[node, TARGET] / tallies[node, COUNT]
                    exposure += share * tallies[node, EXPOSURE] / tallies[node, COUNT]
                for at, weight in ((step, count), (until, -count)):
                    changes[at, COUNT] += weight
                    changes[at, TARGET] += weight * target
                    changes[at, EXPOSURE] += weight * exposure
                step = until
        for step in range(1, steps):
            for tally in range(3):
                changes[step, tally] += changes[step - 1, tally]
    return sums[:, :steps]
