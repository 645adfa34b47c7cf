"""Affine crops of an image that is mirrored at its edges, and its values at any places.

`matrix` is 2 x 3, from the crop's (row, column, 1) to the image's (row, column). Both count from
the corner of the first pixel.
"""

import math

import numpy as np
from numpy.typing import NDArray

from moltwin.arrays import Codes, Floats, Singles
from moltwin.kernels.jit import kernel, step


@step
def _mirrored(index: int, length: int) -> int:
    if 0 <= index < length:
        return index
    index %= 2 * length
    return min(index, 2 * length - 1 - index)


@kernel
def warp_colours(image: Codes, matrix: Floats, size: int) -> Singles:
    height, width, _ = image.shape
    crop = np.empty((size, size, 3), np.float32)
    for i in range(size):
        for j in range(size):
            y = matrix[0, 0] * (i + 0.5) + matrix[0, 1] * (j + 0.5) + matrix[0, 2] - 0.5
            x = matrix[1, 0] * (i + 0.5) + matrix[1, 1] * (j + 0.5) + matrix[1, 2] - 0.5
            row, column = math.floor(y), math.floor(x)
            down, across = y - row, x - column
            top, bottom = _mirrored(row, height), _mirrored(row + 1, height)
            left, right = _mirrored(column, width), _mirrored(column + 1, width)
            for c in range(3):
                above = (1 - across) * image[top, left, c] + across * image[top, right, c]
                below = (1 - across) * image[bottom, left, c] + across * image[bottom, right, c]
                crop[i, j, c] = (1 - down) * above + down * below
    return crop


@kernel
def warp_labels(labels: NDArray[np.int32], matrix: Floats, size: int) -> NDArray[np.int32]:
    height, width = labels.shape
    crop = np.empty((size, size), np.int32)
    for i in range(size):
        for j in range(size):
            y = matrix[0, 0] * (i + 0.5) + matrix[0, 1] * (j + 0.5) + matrix[0, 2]
            x = matrix[1, 0] * (i + 0.5) + matrix[1, 1] * (j + 0.5) + matrix[1, 2]
            crop[i, j] = labels[_mirrored(math.floor(y), height), _mirrored(math.floor(x), width)]
    return crop


@kernel
def interpolate(planes: Singles, rows: Floats, columns: Floats) -> Singles:
    """Planes x places, bilinearly. Past an edge it is the nearest value, and not a mirror's."""
    count, height, width = planes.shape
    values = np.empty((count, len(rows)), np.float32)
    for i in range(len(rows)):
        y = min(rows[i] - 0.5, height - 1.0) if rows[i] > 0.5 else 0.0
        x = min(columns[i] - 0.5, width - 1.0) if columns[i] > 0.5 else 0.0
        top, left = int(y), int(x)
        bottom, right = min(top + 1, height - 1), min(left + 1, width - 1)
        down, across = y - top, x - left
        for k in range(count):
            above = (1 - across) * planes[k, top, left] + across * planes[k, top, right]
            below = (1 - across) * planes[k, bottom, left] + across * planes[k, bottom, right]
            values[k, i] = (1 - down) * above + down * below
    return values
