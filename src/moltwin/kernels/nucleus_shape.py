"""Size and shape of each labelled nucleus, in pixels.

Work follows a nucleus's own pixels, never its bounding box, so a scattered label costs no more.
"""

import numpy as np
from numpy.typing import NDArray

from moltwin.arrays import Floats, Indices
from moltwin.kernels.jit import kernel

SHAPE_COLUMNS = 24


@kernel
def group_pixels(pixels: Indices, owners: Indices, n_owners: int) -> tuple[Indices, Indices]:
    """The pixels by owner, each owner's in their first order, and where each owner's begin."""
    starts = np.zeros(n_owners + 1, np.intp)
    for owner in owners:
        starts[owner + 1] += 1
    for owner in range(n_owners):
        starts[owner + 1] += starts[owner]
    grouped, filled = np.empty_like(pixels), starts.copy()
    for i in range(len(pixels)):
        grouped[filled[owners[i]]] = pixels[i]
        filled[owners[i]] += 1
    return grouped, starts


@kernel
def _envelope(profile: Floats, chain: Indices) -> int:
    """Lower `profile` to its convex envelope, and count the corners, which go in `chain`."""
    n = 0
    for y in range(len(profile)):
        if np.isinf(profile[y]):
            continue
        while n > 1:
            a, b = chain[n - 2], chain[n - 1]
            if (profile[b] - profile[a]) * (y - a) < (profile[y] - profile[a]) * (b - a):
                break
            n -= 1
        chain[n] = y
        n += 1
    for k in range(n - 1):
        a, b = chain[k], chain[k + 1]
        for y in range(a + 1, b):
            profile[y] = profile[a] + (profile[b] - profile[a]) * (y - a) / (b - a)
    return n


@kernel
def _hull(pixels: Indices, width: int) -> tuple[float, float, float]:
    """Pixels inside the convex hull of the pixels' side midpoints, and its two Feret diameters."""
    top = pixels[0] // width
    half_rows = 2 * (pixels[-1] // width - top) + 3
    left, right = np.full(half_rows, np.inf), np.full(half_rows, np.inf)  # right is mirrored
    for i in range(len(pixels)):
        if 0 < i < len(pixels) - 1 and pixels[i + 1] - pixels[i - 1] == 2:
            continue
        y, x = 2 * (pixels[i] // width - top), pixels[i] % width
        for k in range(3):
            reach = 0.5 if k == 1 else 0.0
            left[y + k], right[y + k] = min(left[y + k], x - reach), min(right[y + k], -x - reach)
    down, up = np.empty(half_rows, np.intp), np.empty(half_rows, np.intp)
    n_left, n_right = _envelope(left, down), _envelope(right, up)
    area = 0.0
    for y in range(1, half_rows, 2):
        area += np.floor(1e-9 - right[y]) - np.ceil(left[y] - 1e-9) + 1
    n = n_left + n_right
    ys, xs = np.empty(n), np.empty(n)
    for k in range(n_left):
        ys[k], xs[k] = down[k] / 2, left[down[k]]
    for k in range(n_right):
        ys[n - 1 - k], xs[n - 1 - k] = up[k] / 2, -right[up[k]]
    longest, narrowest = 0.0, np.inf
    for a in range(n):
        side_y, side_x, height = ys[a] - ys[a - 1], xs[a] - xs[a - 1], 0.0
        for b in range(n):
            longest = max(longest, (ys[b] - ys[a]) ** 2 + (xs[b] - xs[a]) ** 2)
            height = max(height, abs((ys[b] - ys[a]) * side_x - (xs[b] - xs[a]) * side_y))
        if height > 0:
            narrowest = min(narrowest, height / np.hypot(side_y, side_x))
    return area, np.sqrt(longest), narrowest


@kernel
def _outline(
    codes: NDArray[np.int32],
    levels: int,
    width: int,
    pixels: Indices,
    places: NDArray[np.complex128],
) -> tuple[float, float, float, float, float]:
    """Crofton's perimeter; the outline's mean, least and greatest radius; and the radii's SD."""
    first = codes[pixels[0]] // levels * levels
    length = total = squares = greatest = 0.0
    least = np.inf
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            weight = np.pi / 8 * (np.sqrt(0.5) if dy and dx else 1.0)
            for i in range(len(pixels)):
                if not first <= codes[pixels[i] + dy * width + dx] < first + levels:
                    radius = np.sqrt(
                        (places[i].real + dx / 2) ** 2 + (places[i].imag + dy / 2) ** 2
                    )
                    length += weight
                    total += weight * radius
                    squares += weight * radius**2
                    least, greatest = min(least, radius), max(greatest, radius)
    mean = total / length
    return length, mean, least, greatest, np.sqrt(max(squares / length - mean**2, 0.0))


@kernel
def measure_shapes(
    codes: NDArray[np.int32], levels: int, width: int, grouped: Indices, starts: Indices
) -> tuple[Floats, NDArray[np.complex128], Floats]:
    """The size and shape columns; each pixel's place about its centroid; and its squared radius.

    `codes` is a flat image with a blank margin, of nucleus number x `levels` + grey level.
    The squared radius is in units of the fitted ellipse, so it is 1 on that ellipse.
    """
    table = np.empty((len(starts) - 1, SHAPE_COLUMNS))
    all_places, all_radii = np.empty(len(grouped), np.complex128), np.empty(len(grouped))
    for k in range(len(table)):
        pixels = grouped[starts[k] : starts[k + 1]]
        places, radii = all_places[starts[k] :], all_radii[starts[k] :]
        n, centre = len(pixels), 0j
        for i in range(n):
            places[i] = complex(pixels[i] % width, pixels[i] // width)
            centre += places[i]
        centre /= n
        spread, second, third = 0.0, 0j, 0j
        for i in range(n):
            places[i] -= centre
            z = places[i]
            spread += (z.real**2 + z.imag**2) / n
            second += z * z * (1 / n)
            third += z * z * z * (1 / n)
        along, across = (spread + abs(second)) / 2, max(spread - abs(second), 0.0) / 2

        # Stretch the fitted ellipse to the unit circle: what is left is the irregularity.
        turn = np.exp(-0.5j * np.arctan2(second.imag, second.real))
        x_scale, y_scale = 0.5 / np.sqrt(along + 1e-6), 0.5 / np.sqrt(across + 1e-6)
        fourth, lobes = 0.0, np.zeros(3, np.complex128)
        for i in range(n):
            z = places[i] * turn
            z = complex(z.real * x_scale, z.imag * y_scale)
            radii[i] = z.real**2 + z.imag**2
            fourth += radii[i] ** 2
            power = z * z
            for order in range(3):
                power *= z
                lobes[order] += power

        convex_area, feret_max, feret_min = _hull(pixels, width)
        perimeter, radius, least, greatest, radius_sd = _outline(
            codes, levels, width, pixels, places
        )
        row = table[k]
        row[0], row[1], row[2], row[3] = n, convex_area, perimeter, np.sqrt(4 * n / np.pi)
        row[4], row[5], row[6], row[7] = (
            4 * np.sqrt(along),
            4 * np.sqrt(across),
            feret_max,
            feret_min,
        )
        row[8], row[9], row[10] = radius, least, greatest
        row[11] = np.sqrt(1 - across / along) if along > 0 else 0.0
        row[12], row[13] = feret_min / feret_max, 4 * np.pi * n / perimeter**2
        row[14], row[15] = n / convex_area, 4 * n / (np.pi * feret_max**2)
        row[16], row[17] = radius_sd / radius, 3 * fourth / n - 1
        row[18], row[19] = spread / n, (abs(second) / n) ** 2
        row[20] = abs(third) ** 2 / float(n) ** 3
        for order in range(3):
            row[21 + order] = abs(lobes[order]) / n
    return table, all_places, all_radii
