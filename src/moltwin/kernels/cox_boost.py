"""Steps of likelihood-based Cox boosting. Patients are the `rows`, in order of rising time."""

import numpy as np

from moltwin.arrays import Floats, Indices, Singles
from moltwin.kernels.cox import EXPECTED, information_times, partial_likelihood
from moltwin.kernels.jit import kernel
from moltwin.kernels.linear import add, dot

_ROUNDING = 1e-12


@kernel
def boost(
    values: Singles,
    columns: Indices,
    rows: Indices,
    time: Floats,
    event: Floats,
    penalty: float,
    n_steps: int,
    residuals: Floats,
    most: Floats,
    lengths: Floats,
    coef: Floats,
    scores: Floats,
) -> None:
    """Move the feature with the best U^2 / (I + `penalty`) by U / (I + `penalty`), `n_steps` times.

    As I is never negative, only a feature whose U^2 / `penalty` could win need be read. `most`
    bounds each |U| at the last `residuals`, and grows by the feature's length times that of their
    change. It starts infinite, or at zero for a feature that may not be chosen.
    """
    n, p = len(rows), len(columns)
    terms, bent, candidate = np.empty((4, n)), np.empty(n), np.empty(n)
    for _ in range(n_steps):
        partial_likelihood(scores, time, event, terms)
        moved = 0.0
        for i in range(n):
            change = event[i] - terms[EXPECTED, i] - residuals[rows[i]]
            residuals[rows[i]] += change
            moved += change * change
        add(most, np.sqrt(moved), lengths)
        first = 0
        for j in range(p):
            first = j if most[j] > most[first] else first
        best, winner, change = _ROUNDING, 0, 0.0
        for turn in range(-1, p):
            j = turn if turn >= 0 else first  # which sets a high bar
            if most[j] * most[j] <= best * penalty:
                continue
            column, slope, squares = columns[j], 0.0, np.float32(0.0)
            for i in range(len(residuals)):
                slope += residuals[i] * values[column, i]
                squares += values[column, i] * values[column, i]
            most[j], lengths[j] = abs(slope), np.sqrt(squares)
            if slope * slope > best * penalty:
                for i in range(n):
                    candidate[i] = values[column, np.uintp(rows[i])]
                information_times(terms, candidate, bent)
                move = slope / (dot(candidate, bent) + penalty)
                if move * slope > best or (move * slope == best and j < winner):
                    best, winner, change = move * slope, j, move
        coef[winner] += change
        for i in range(n):
            scores[i] += change * values[columns[winner], np.uintp(rows[i])]
