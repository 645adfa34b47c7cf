"""Ramps: features held between two limits, from which additive models are built."""

import numpy as np

from moltwin.arrays import Floats, Indices, Singles
from moltwin.kernels.jit import kernel


@kernel
def ramp_moments(x: Floats, columns: Indices, low: Floats, high: Floats) -> Floats:
    """(Means, standard deviations) x ramps."""
    n, moments = x.shape[1], np.empty((2, len(columns)))
    for j in range(len(columns)):
        values, least, most = x[columns[j]], low[j], high[j]
        # Sums about one of the values keep their digits, and are zero if nothing varies.
        origin, total, squares = min(max(values[0], least), most), 0.0, 0.0
        for i in range(n):
            held = min(max(values[i], least), most) - origin
            total += held
            squares += held * held
        moments[0, j] = origin + total / n
        moments[1, j] = np.sqrt(max(squares / n - (total / n) ** 2, 0.0))
    return moments


@kernel
def fill_ramps(
    x: Floats,
    columns: Indices,
    low: Floats,
    high: Floats,
    centres: Floats,
    scales: Floats,
    out: Singles,
) -> None:
    """Write the standardised ramps into the first rows of `out`."""
    for j in range(len(columns)):
        values, row = x[columns[j]], out[j]
        least, most, centre, factor = low[j], high[j], centres[j], 1 / scales[j]
        for i in range(len(values)):
            row[i] = (min(max(values[i], least), most) - centre) * factor
