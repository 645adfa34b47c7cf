"""Star-convex polygons: a centre, and the distance to the outline along equally spaced rays.

Places are (row, column) from the corner of the first pixel. Ray 0 points along a row, and the
next ones turn towards higher rows. After Schmidt, Weigert, Broaddus and Myers, MICCAI 2018.
"""

import math

import numpy as np
from numpy.typing import NDArray

from moltwin.arrays import Floats, Singles
from moltwin.kernels.jit import kernel, step

RAYS = 32

_TURN = 2 * math.pi / RAYS
_DOWN = np.sin(_TURN * np.arange(RAYS + 1))
_ACROSS = np.cos(_TURN * np.arange(RAYS + 1))


@kernel
def star_targets(labels: NDArray[np.int32], spacing: int) -> Singles:
    """At the middle of each square of `spacing` pixels: its depth in its object, then its rays.

    Depth is the shortest ray over the largest such in that object; background is all zero.
    """
    height, width = labels.shape
    targets = np.zeros((height // spacing, width // spacing, 1 + RAYS), np.float32)
    deepest = np.zeros(labels.max() + 1, np.float32)
    half = spacing // 2
    for i in range(targets.shape[0]):
        for j in range(targets.shape[1]):
            label = labels[i * spacing + half, j * spacing + half]
            if label == 0:
                continue
            shortest = height
            for k in range(RAYS):
                y = (i + 0.5) * spacing + 0.5 * _DOWN[k]
                x = (j + 0.5) * spacing + 0.5 * _ACROSS[k]
                length = 0
                while 0 <= y < height and 0 <= x < width and labels[int(y), int(x)] == label:
                    y, x, length = y + _DOWN[k], x + _ACROSS[k], length + 1
                targets[i, j, 1 + k] = length
                shortest = min(shortest, length)
            targets[i, j, 0] = shortest + 0.5
            deepest[label] = max(deepest[label], targets[i, j, 0])
    for i in range(targets.shape[0]):
        for j in range(targets.shape[1]):
            if targets[i, j, 0] > 0:
                targets[i, j, 0] /= deepest[labels[i * spacing + half, j * spacing + half]]
    return targets


@step
def _bearing(down: float, across: float) -> tuple[int, float]:
    """The ray before this direction, and the share of the way to the next."""
    turns = math.atan2(down, across) / _TURN + RAYS
    return int(turns) % RAYS, turns - int(turns)


@step
def _reach(down: float, across: float, rays: Singles) -> float:
    """How far out a place is: 0 at the centre, and 1 on the outline."""
    k, _ = _bearing(down, across)
    before = (across * _DOWN[k + 1] - down * _ACROSS[k + 1]) / rays[k]
    after = (down * _ACROSS[k] - across * _DOWN[k]) / rays[(k + 1) % RAYS]
    return float((before + after) / _DOWN[1])


@step
def _span(centre: float, rays: Singles, along: Floats, scale: float, size: int) -> tuple[int, int]:
    """The pixels on one axis that a polygon may cover, once magnified by `scale`."""
    low = high = centre
    for k in range(RAYS):
        low, high = min(low, centre + rays[k] * along[k]), max(high, centre + rays[k] * along[k])
    return max(int(low * scale), 0), min(int(high * scale) + 1, size)


@kernel
def suppress(
    centres: Floats, rays: Singles, scores: Singles, height: int, width: int, most_overlap: float
) -> tuple[Floats, Singles]:
    """One polygon for each object, from candidates in falling order of score.

    A candidate is dropped if kept ones cover its centre, or more than `most_overlap` of it. Those
    that surround each other's centres describe one object, and their outlines are averaged.
    """
    owners = np.full((height, width), -1, np.int32)
    kept = np.empty(len(scores), np.intp)
    sums, weights = np.zeros(rays.shape, np.float32), np.zeros(rays.shape, np.float32)
    count = 0
    for c in range(len(scores)):
        y, x, own = centres[c, 0], centres[c, 1], rays[c]
        owner = owners[min(int(y), height - 1), min(int(x), width - 1)]
        if owner < 0:
            top, bottom = _span(y, own, _DOWN, 1.0, height)
            left, right = _span(x, own, _ACROSS, 1.0, width)
            area = covered = 0
            for i in range(top, bottom):
                for j in range(left, right):
                    if _reach(i + 0.5 - y, j + 0.5 - x, own) <= 1:
                        area += 1
                        if owners[i, j] < 0:
                            owners[i, j] = count
                        else:
                            covered += 1
            if covered > most_overlap * area:
                for i in range(top, bottom):
                    for j in range(left, right):
                        if owners[i, j] == count:
                            owners[i, j] = -1
                continue
            owner, kept[count] = count, c
            count += 1
        down, across = y - centres[kept[owner], 0], x - centres[kept[owner], 1]
        if _reach(-down, -across, own) >= 1:
            continue
        for k in range(RAYS):
            corner_y, corner_x = down + own[k] * _DOWN[k], across + own[k] * _ACROSS[k]
            before, share = _bearing(corner_y, corner_x)
            length = math.sqrt(corner_y**2 + corner_x**2)
            for ray, weight in ((before, 1 - share), ((before + 1) % RAYS, share)):
                sums[owner, ray] += scores[c] * weight * length
                weights[owner, ray] += scores[c] * weight
    middles = np.empty((count, 2))
    for owner in range(count):
        middles[owner, 0], middles[owner, 1] = centres[kept[owner], 0], centres[kept[owner], 1]
        for k in range(RAYS):
            sums[owner, k] /= weights[owner, k]
    return middles, sums[:count]


@kernel
def render(
    centres: Floats, rays: Singles, scales: tuple[float, float], height: int, width: int
) -> NDArray[np.int32]:
    """Polygon n as label n + 1, magnified. A shared pixel goes to the one it lies deeper in."""
    labels = np.zeros((height, width), np.int32)
    for c in range(len(centres)):
        own = rays[c]
        top, bottom = _span(centres[c, 0], own, _DOWN, scales[0], height)
        left, right = _span(centres[c, 1], own, _ACROSS, scales[1], width)
        for i in range(top, bottom):
            for j in range(left, right):
                y, x = (i + 0.5) / scales[0], (j + 0.5) / scales[1]
                reach = _reach(y - centres[c, 0], x - centres[c, 1], own)
                rival = labels[i, j] - 1
                if reach <= 1 and (
                    rival < 0
                    or reach < _reach(y - centres[rival, 0], x - centres[rival, 1], rays[rival])
                ):
                    labels[i, j] = c + 1
    return labels
