"""Imputing, clipping and standardising in one pass."""

import numpy as np

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.kernels.jit import kernel


@kernel
def _cleaned(value: float, fill: float, low: float, high: float) -> float:
    return fill if np.isnan(value) else min(max(value, low), high)


@kernel
def moments(
    values: Singles, kept: Indices, fill: Floats, low: Floats, high: Floats
) -> tuple[Floats, Floats]:
    """The mean and standard deviation of each kept feature, once filled and clipped."""
    n = values.shape[1]
    mean, sd = np.empty(len(kept)), np.empty(len(kept))
    for j in range(len(kept)):
        row, gap, floor, ceiling = values[kept[j]], fill[j], low[j], high[j]
        total = squares = 0.0
        for i in range(n):
            offset = _cleaned(row[i], gap, floor, ceiling) - gap
            total += offset
            squares += offset * offset
        mean[j], sd[j] = gap + total / n, np.sqrt(max(squares / n - (total / n) ** 2, 0.0))
    return mean, sd


@kernel
def standardise(
    values: Singles,
    patients: Indices,
    present: Mask,
    kept: Indices,
    fill: Floats,
    low: Floats,
    high: Floats,
    mean: Floats,
    sd: Floats,
) -> Singles:
    scaled = np.empty((len(kept), len(patients)), np.float32)
    for j in range(len(kept)):
        row, gap, floor, ceiling = values[kept[j]], fill[j], low[j], high[j]
        centre, scale = mean[j], 1.0 / sd[j]
        for i in range(len(patients)):
            patient = np.uint64(patients[i])
            value = (_cleaned(row[patient], gap, floor, ceiling) - centre) * scale
            scaled[j, i] = min(max(value, -1e12), 1e12) if present[patient] else 0.0
    return scaled
