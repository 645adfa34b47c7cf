"""Choosing features by Cox regression: one at a time, then stepwise."""

import numpy as np

from moltwin.arrays import Floats, Mask
from moltwin.stats.univariate_cox import univariate_p_values

ENTER, REMOVE = 0.05, 0.10
_EVENTS_PER_FEATURE = 5


def stepwise(values: Floats, time: Floats, event: Mask, candidates: Mask, kept: Mask) -> list[int]:
    """The rows of features x patients that remain, starting from those that are always `kept`."""
    chosen, visited = np.flatnonzero(kept).tolist(), set[frozenset[int]]()

    def p_values(rows: list[int], beside: list[int]) -> Floats:
        return univariate_p_values(values[rows], time, event, values[beside])

    while frozenset(chosen) not in visited and len(chosen) < event.sum() // _EVENTS_PER_FEATURE:
        visited.add(frozenset(chosen))
        waiting = [int(row) for row in np.flatnonzero(candidates) if row not in chosen]
        if not waiting or (entry := p_values(waiting, chosen)).min() >= ENTER:
            break
        chosen.append(waiting[entry.argmin()])
        while removable := [row for row in chosen[:-1] if not kept[row]]:
            stay = [p_values([row], [r for r in chosen if r != row])[0] for row in removable]
            if max(stay) <= REMOVE:
                break
            chosen.remove(removable[np.argmax(stay)])
    return sorted(chosen)
