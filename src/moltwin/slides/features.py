"""63 rotation-invariant features of each nucleus, and their 819 order statistics for a patient.

The list is moltwin's own: Osipov et al. (2024) give the counts, but their list is not available.
"""

from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import ndimage

from moltwin.arrays import Floats, Indices
from moltwin.errors import InputError
from moltwin.kernels.nucleus_shape import group_pixels, measure_shapes
from moltwin.kernels.nucleus_texture import measure_pairs, measure_stain
from moltwin.slides.pixels import checked_mpp

LEVELS, DENSEST = 64, 2.0  # grey levels, which span optical densities from zero to this
BLUR_MICRONS = 0.4  # texture is read at this sharpness, whatever the scanner's
PAIR_MICRONS = (1, 2)

# In the kernels' order, each with the power of length in its unit.
_SHAPE = {
    "area": 2, "convex_area": 2, "perimeter": 1, "equivalent_diameter": 1, "major_axis": 1,
    "minor_axis": 1, "feret_longest": 1, "feret_shortest": 1, "radius": 1, "radius_shortest": 1,
    "radius_longest": 1, "eccentricity": 0, "feret_ratio": 0, "circularity": 0, "solidity": 0,
    "roundness": 0, "radius_variation": 0, "ellipse_misfit": 0, "hu1": 0, "hu2": 0, "hu3": 0,
    "lobes3": 0, "lobes4": 0, "lobes5": 0,
}  # fmt: skip
_STAIN = {
    "density": 0, "deviation": 0, "palest": 0, "darkest": 0, "median": 0, "iqr": 0, "skewness": 0,
    "kurtosis": 0, "total": 2, "entropy": 0, "core": 0, "rim": 0, "displacement": 1,
    "margination": 0, "gradient": -1, "gradient_deviation": -1, "granularity": -2,
}  # fmt: skip
_PAIRS = (
    "contrast", "dissimilarity", "homogeneity", "energy", "correlation", "entropy", "sum_entropy",
    "difference_entropy", "shade", "prominence", "difference_deviation",
)  # fmt: skip
_LENGTH_POWERS = (
    _SHAPE
    | {f"stain_{name}": power for name, power in _STAIN.items()}
    | {f"texture_{name}_{microns}um": 0 for microns in PAIR_MICRONS for name in _PAIRS}
)
_PERCENTILES = (1, 5, 10, 25, 50, 75, 90, 95, 99)

FEATURES = tuple(_LENGTH_POWERS)
STATISTICS = ("max", "min", "mean", "sd", *(f"p{percent:02d}" for percent in _PERCENTILES))
SUMMARY_FEATURES = tuple(f"{name}_{statistic}" for name in FEATURES for statistic in STATISTICS)


def nucleus_features(labels: ArrayLike, haematoxylin: ArrayLike, mpp: float) -> pd.DataFrame:
    """A row of `FEATURES` for each label but 0, in microns. Every value is finite.

    `haematoxylin` is base-10 optical density, as from `stains.concentrations`.
    """
    labels, stain = np.asarray(labels), np.asarray(haematoxylin, dtype=np.float32)
    _check(labels, stain, mpp)
    margin = int(max(PAIR_MICRONS) / mpp) + 2  # so that no neighbour lies outside the image
    padded = np.pad(labels, margin)
    width, pixels = padded.shape[1], np.flatnonzero(padded != 0)
    owners, numbers = pd.factorize(padded.take(pixels), sort=True)
    index = pd.Index(numbers.astype(np.int64), name="nucleus")
    if index.empty:
        return pd.DataFrame(index=index, columns=list(FEATURES), dtype=float)

    stain = np.pad(stain, margin, mode="symmetric")
    smooth = ndimage.gaussian_filter(stain, blur_pixels(mpp), truncate=3).ravel()
    grey = (smooth[pixels] * (LEVELS / DENSEST)).clip(0, LEVELS - 1).astype(np.intp)
    codes = np.zeros(padded.size, np.int32)
    codes[pixels] = (owners + 1) * LEVELS + grey
    grouped, starts = group_pixels(pixels, owners, len(index))
    values = stain.take(grouped)
    ordered = values.copy()
    for start, end in pairwise(starts.tolist()):
        ordered[start:end].sort()

    shapes, places, radii = measure_shapes(codes, LEVELS, width, grouped, starts)
    parts = [
        shapes,
        measure_stain(
            values, ordered, smooth, codes, LEVELS, width, grouped, starts, places, radii
        ),
    ]
    for microns in PAIR_MICRONS:
        down, right, weights = ring(microns / mpp)
        parts.append(measure_pairs(codes, grouped, starts, down * width + right, weights))
    units = float(mpp) ** np.array(list(_LENGTH_POWERS.values()))
    return pd.DataFrame(np.hstack(parts) * units, index, list(FEATURES))


def summarise(table: pd.DataFrame) -> pd.Series:
    """The 13 `STATISTICS` of each feature over a patient's nuclei; empty values without any."""
    shares, summary = np.divide(_PERCENTILES, 100), []
    for name in FEATURES:  # one at a time, as there may be millions of nuclei
        values = table[name].astype(float)
        summary += [values.max(), values.min(), values.mean(), values.std()]
        summary += values.quantile(shares).tolist()
    return pd.Series(summary, list(SUMMARY_FEATURES), float)


def blur_pixels(mpp: float) -> float:
    """The Gaussian that makes up `BLUR_MICRONS` with the blur of a square pixel itself."""
    return float(np.sqrt(max((BLUR_MICRONS / mpp) ** 2 - 1 / 12, 0)))


def ring(radius: float) -> tuple[Indices, Indices, Floats]:
    """Offsets down and right in every direction of a half turn, weighted by nearness to `radius`.

    The usual four directions would favour the pixel grid, and differ in length.
    """
    reach = int(radius) + 1
    down, right = np.mgrid[: reach + 1, -reach : reach + 1]
    weights = 1 - np.abs(np.hypot(down, right) - radius)
    keep = (weights > 0) & ((down > 0) | (right > 0))
    return down[keep], right[keep], weights[keep]


def _check(labels: np.ndarray, stain: np.ndarray, mpp: float) -> None:
    checked_mpp(mpp, "The image")
    if labels.ndim != 2 or labels.shape != stain.shape:
        raise InputError(
            f"The labels have shape {labels.shape} and the haematoxylin has {stain.shape}. "
            "Give two single-channel images of one size."
        )
    if labels.dtype.kind not in "iu" or labels.min(initial=0) < 0:
        raise InputError("Number the nuclei with positive whole numbers, and the background 0.")
    if not np.isfinite(stain).all():
        raise InputError("The haematoxylin has missing or infinite values. Give optical densities.")
