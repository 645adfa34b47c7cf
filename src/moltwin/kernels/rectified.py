"""A dense layer's products when its inputs are rectified, so that over half of them are zero.

Skipping the zeros beats BLAS. The layer's outputs must come in whole runs of `RUN`.
"""

import numpy as np

from moltwin.arrays import Singles
from moltwin.kernels.jit import kernel
from moltwin.kernels.simd import LINE, RUN, add_scaled, load_run, run_dot, store_run, zero_run

_TILE = 8192  # weights, which stay in the nearest cache while every patient reads them


@kernel
def aligned_zeros(rows: int, columns: int) -> Singles:
    """Starting on a cache line, without which wide vectors load at half the speed."""
    memory = np.zeros(rows * columns + LINE // 4, np.float32)
    start = -np.intp(memory.ctypes.data) % LINE // 4
    return memory[start : start + rows * columns].reshape(rows, columns)


@kernel
def sparse_forward(inputs: Singles, weights: Singles) -> Singles:
    """`inputs @ weights`."""
    (n, p), width = inputs.shape, weights.shape[1]
    sums, tile = aligned_zeros(n, width), max(32, _TILE // width)
    active = np.empty(tile, np.uint32)
    for first in range(0, p, tile):
        for i in range(n):
            count = 0
            for k in range(first, min(first + tile, p)):
                active[np.uintp(count)] = k
                count += inputs[i, np.uintp(k)] != 0
            for at in range(0, width, RUN):
                total = load_run(sums, i * width + at)
                for turn in range(count):
                    own = active[turn]
                    total = add_scaled(total, inputs[i, own], load_run(weights, own * width + at))
                store_run(sums, i * width + at, total)
    return sums


@kernel
def sparse_backward(
    inputs: Singles, weights: Singles, slopes: Singles, gradient: Singles
) -> Singles:
    """Set `gradient = inputs.T @ slopes`. Return `slopes @ weights.T` where inputs are not zero."""
    (n, p), width = inputs.shape, weights.shape[1]
    earlier, tile = aligned_zeros(n, p), max(32, _TILE // width)
    tile = -(-n // -(-n // tile))  # all of one size
    active = np.empty(tile, np.uint32)
    for first in range(0, n, tile):
        for k in range(p):
            count = 0
            for i in range(first, min(first + tile, n)):
                active[np.uintp(count)] = i
                count += inputs[np.uintp(i), k] != 0
            for at in range(0, width, RUN):
                total = load_run(gradient, k * width + at) if first else zero_run()
                own = load_run(weights, k * width + at)
                for turn in range(count):
                    row = active[turn]
                    slope = load_run(slopes, row * width + at)
                    total = add_scaled(total, inputs[row, k], slope)
                    earlier[row, k] += run_dot(own, slope)
                store_run(gradient, k * width + at, total)
    return earlier
