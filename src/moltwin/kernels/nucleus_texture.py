"""Stain intensity and texture of each labelled nucleus. Images are flat, with a margin."""

import numpy as np
from numpy.typing import NDArray

from moltwin.arrays import Floats, Indices, Singles
from moltwin.kernels.jit import kernel

STAIN_COLUMNS, PAIR_COLUMNS = 17, 11


@kernel
def _entropy(shares: Floats) -> float:
    total = 0.0
    for share in shares:
        if share > 0:
            total -= share * np.log(share)
    return total


@kernel
def _quantile(ordered: Singles, share: float) -> float:
    place = share * (len(ordered) - 1)
    below, above = ordered[int(place)], ordered[int(np.ceil(place))]
    return float(below + (place - int(place)) * (above - below))


@kernel
def measure_stain(
    values: Singles,
    ordered: Singles,
    smooth: Singles,
    codes: NDArray[np.int32],
    levels: int,
    width: int,
    grouped: Indices,
    starts: Indices,
    places: NDArray[np.complex128],
    radii: Floats,
) -> Floats:
    """How much stain there is, and where. `ordered` is `values` sorted within each nucleus."""
    table = np.empty((len(starts) - 1, STAIN_COLUMNS))
    for k in range(len(table)):
        start, end = starts[k], starts[k + 1]
        n, total, own = end - start, 0.0, ordered[start:end]
        for value in own:
            total += value
        second = third = fourth = 0.0
        for value in own:
            gap = value - total / n
            second, third, fourth = second + gap**2, third + gap**3, fourth + gap**4
        varies = own[-1] > own[0]

        shares, moment = np.zeros(levels), 0j
        mass = mass_radius = radius = core = core_weight = rim = rim_weight = 0.0
        slope = slope_squares = curvature = 0.0
        for i in range(start, end):
            p, value = grouped[i], values[i]
            shares[codes[p] % levels] += 1 / n
            weight = max(value, 1e-6)
            mass += weight
            moment += places[i] * weight
            mass_radius += weight * radii[i]
            radius += radii[i]
            inner, outer = 1 / (1 + 2 * radii[i]) ** 4, radii[i] ** 2 + 1e-9
            core, core_weight = core + inner * value, core_weight + inner
            rim, rim_weight = rim + outer * value, rim_weight + outer
            west, east, north, south = (
                smooth[p - 1],
                smooth[p + 1],
                smooth[p - width],
                smooth[p + width],
            )
            squared = ((east - west) ** 2 + (south - north) ** 2) / 4
            slope += np.sqrt(squared)
            slope_squares += squared
            curvature += (np.float64(west) + east + north + south - 4.0 * smooth[p]) ** 2

        row = table[k]
        row[0], row[1], row[2], row[3] = total / n, np.sqrt(second / n), own[0], own[-1]
        row[4], row[5] = _quantile(own, 0.5), _quantile(own, 0.75) - _quantile(own, 0.25)
        row[6] = third / n / row[1] ** 3 if varies else 0.0
        row[7] = fourth / n / row[1] ** 4 - 3 if varies else 0.0
        row[8], row[9] = total, _entropy(shares)
        row[10], row[11], row[12] = core / core_weight, rim / rim_weight, abs(moment) / mass
        row[13] = mass_radius / mass / (radius / n) if radius > 0 else 1.0
        row[14], row[15] = slope / n, np.sqrt(max(slope_squares / n - (slope / n) ** 2, 0.0))
        row[16] = np.sqrt(curvature / n)
    return table


@kernel
def _haralick(counts: Floats, row: Floats) -> None:
    """Statistics of a co-occurrence matrix, whose transpose is added here."""
    size, total = len(counts), 2 * counts.sum()
    margin, sums, differences = np.zeros(size), np.zeros(2 * size), np.zeros(size)
    squares = entropy = 0.0
    for a in range(size):
        for b in range(a + 1):
            share, cells = (counts[a, b] + counts[b, a]) / total, 1 if a == b else 2
            if share > 0:
                margin[a] += cells * share / 2
                margin[b] += cells * share / 2
                sums[a + b] += cells * share
                differences[a - b] += cells * share
                squares += cells * share**2
                entropy -= cells * share * np.log(share)
    contrast = dissimilarity = homogeneity = mean = 0.0
    for gap in range(size):
        contrast += differences[gap] * gap**2
        dissimilarity += differences[gap] * gap
        homogeneity += differences[gap] / (1 + gap**2)
        mean += margin[gap] * gap
    variance = shade = prominence = 0.0
    for both in range(2 * size):
        variance += sums[both] * (both - 2 * mean) ** 2
        shade += sums[both] * (both - 2 * mean) ** 3
        prominence += sums[both] * (both - 2 * mean) ** 4
    row[0], row[1], row[2], row[3] = contrast, dissimilarity, homogeneity, np.sqrt(squares)
    row[4] = (variance - contrast) / (variance + contrast) if variance + contrast > 1e-12 else 1.0
    row[5], row[6], row[7] = entropy, _entropy(sums), _entropy(differences)
    row[8], row[9] = np.cbrt(shade), prominence**0.25
    row[10] = np.sqrt(max(contrast - dissimilarity**2, 0.0))


@kernel
def measure_pairs(
    codes: NDArray[np.int32],
    grouped: Indices,
    starts: Indices,
    offsets: Indices,
    weights: Floats,
) -> Floats:
    """Haralick's statistics of the pixel pairs at these offsets, both inside the nucleus."""
    table = np.empty((len(starts) - 1, PAIR_COLUMNS))
    for k in range(len(table)):
        pixels = grouped[starts[k] : starts[k + 1]]
        low = high = codes[pixels[0]]
        for p in pixels:
            low, high = min(low, codes[p]), max(high, codes[p])
        size = high - low + 1
        counts = np.zeros((size, size + 1))  # the last column takes pairs that leave the nucleus
        for p in pixels:
            line = counts[codes[p] - low]
            for j in range(len(offsets)):
                other = np.uint64(codes[np.uint64(p + offsets[j])] - low)
                line[min(other, np.uint64(size))] += weights[j]
        counts = counts[:, :size].copy()
        if counts.sum() == 0:  # too small to hold a pair, so it counts as flat
            counts[0, 0] = 1
        _haralick(counts, table[k])
    return table
