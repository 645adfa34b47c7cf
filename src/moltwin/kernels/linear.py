"""Products with chosen rows of a feature matrix, without copying those rows out."""

import numpy as np

from moltwin.arrays import Floats, Indices, Singles
from moltwin.kernels.jit import kernel


@kernel
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def add(total: Floats, weight: float, term: Floats) -> None:
    for i in range(len(total)):
        total[i] += weight * term[i]


@kernel
def combine_rows(matrix: Floats, weights: Floats) -> Floats:
    """`weights @ matrix`, which takes Numba several times as long to compile."""
    sums = np.zeros(matrix.shape[1])
    for j in range(len(matrix)):
        for i in range(len(sums)):
            sums[i] += weights[j] * matrix[j, i]
    return sums


@kernel
def combine_features(values: Singles, columns: Indices, coef: Floats) -> Floats:
    """One weighted sum per patient, added in the same order whoever else is present."""
    sums = np.zeros(values.shape[1])
    for j in range(len(columns)):
        row, weight = values[columns[j]], coef[j]
        for i in range(len(sums)):
            sums[i] += weight * row[i]
    return sums


@kernel
def combine_patients(values: Singles, columns: Indices, coef: Floats) -> Floats:
    """One weighted sum per feature, over the first `len(coef)` patients."""
    sums = np.empty(len(columns))
    for j in range(len(columns)):
        column, total = columns[j], 0.0
        for i in range(len(coef)):
            total += coef[i] * values[column, i]
        sums[j] = total
    return sums


@kernel
def gather(values: Singles, columns: Indices) -> Floats:
    """Rows of `values` in double precision."""
    picked = np.empty((len(columns), values.shape[1]))
    for j in range(len(columns)):
        column = columns[j]
        for i in range(values.shape[1]):
            picked[j, i] = values[column, i]
    return picked


@kernel
def submatrix(square: Floats, rows: Indices, columns: Indices) -> Floats:
    picked = np.empty((len(rows), len(columns)))
    for i in range(len(rows)):
        row = square[rows[i]]
        for j in range(len(columns)):
            picked[i, j] = row[np.uintp(columns[j])]
    return picked
