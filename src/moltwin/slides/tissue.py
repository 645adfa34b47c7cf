"""Telling tissue that can be measured from glass, pen marks and blur."""

from enum import IntEnum

import numpy as np
from PIL import Image
from scipy import ndimage

from moltwin.arrays import Codes, Mask
from moltwin.slides.stains import density

_CELL = 4.0  # microns across the cells whose colour is judged
_GAP = 12.0  # microns; narrower gaps in tissue are tissue
_THINNEST_STROKE, _HALO = 28.0, 12.0  # microns
_FOCUS_MPP, _FOCUS_BLOCK = 0.5, 64.0
_LEAST_SHARPNESS = 0.2  # reached at a blur of about one micron
_FLAT = 0.5  # a squared slope, in grey levels, that rounding alone gives


class Ground(IntEnum):
    """What lies at a pixel."""

    OUTSIDE = 0
    GLASS = 1
    PEN = 2
    BLUR = 3
    TISSUE = 4
    TUMOUR = 5


def resized(image: Codes, shape: tuple[int, ...], how: Image.Resampling) -> Codes:
    return np.array(Image.fromarray(image).resize((shape[1], shape[0]), how))


def _shrunk(image: Codes, factor: float) -> Codes:
    shape = tuple(max(round(length / max(factor, 1)), 1) for length in image.shape[:2])
    return resized(image, shape, Image.Resampling.BOX)


def _across(microns: float, mpp: float) -> int:
    return int(microns / mpp) // 2 * 2 + 1


def survey(rgb: Codes, mpp: float, *, focus: bool = True) -> Codes:
    """Each pixel's `Ground`: glass, pen, blur or tissue."""
    cell = max(_CELL, mpp)
    red, green, blue = np.moveaxis(density(_shrunk(rgb, cell / mpp)), 2, 0)
    least, most = np.minimum(np.minimum(red, green), blue), np.maximum(np.maximum(red, green), blue)
    # Both stains absorb green most. Glass, dust and shadows are grey.
    stained = (green > 0.07) & (green - least > 0.02)
    gap = _across(_GAP, cell)
    stained = ndimage.minimum_filter(ndimage.maximum_filter(stained, gap), gap)
    blue_or_green = red > 1.05 * green + 0.03
    black = (least > 0.55) & (least > 0.8 * most) | (least > 1.1)
    scarlet = (green > 0.4) & (blue > 0.8 * green) & (red < 0.3 * green)
    stroke = _across(_THINNEST_STROKE, cell)
    ink = ndimage.grey_opening(blue_or_green | black | scarlet, (stroke, stroke))
    # Only green cannot be a nucleus, so only its specks count.
    ink |= (red > 1.2 * green + 0.05) & (blue > 0.75 * green) & (green < 0.9) & (red > 0.2)
    ground = np.where(stained, Ground.TISSUE, Ground.GLASS).astype(np.uint8)
    ground[ndimage.maximum_filter(ink, _across(2 * _HALO, cell))] = Ground.PEN
    if focus:
        tissue = ground == Ground.TISSUE
        smooth = tissue & (sharpness(rgb, mpp, tissue) < _LEAST_SHARPNESS)
        # A smooth cell speaks for its block, since any sharp corner would have hidden the blur.
        ground[tissue & ndimage.maximum_filter(smooth, _across(_FOCUS_BLOCK, cell) - 4)] = (
            Ground.BLUR
        )
    return resized(ground, rgb.shape, Image.Resampling.NEAREST)


def sharpness(rgb: Codes, mpp: float, tissue: Mask) -> np.ndarray:
    """Curvature over slope around each cell of `tissue`, whatever the stain's strength."""
    grey = _shrunk(np.asarray(Image.fromarray(rgb).convert("L")), _FOCUS_MPP / mpp)
    smooth = ndimage.gaussian_filter(grey.astype(np.float32), 0.7)  # noise is not detail
    slope = sum(ndimage.correlate1d(smooth, [-0.5, 0, 0.5], axis) ** 2 for axis in (0, 1))
    energies = []
    for energy in (ndimage.laplace(smooth) ** 2, slope):
        cells = Image.fromarray(np.asarray(energy)).resize(tissue.shape[::-1], Image.Resampling.BOX)
        energies.append(
            ndimage.uniform_filter(np.asarray(cells) * tissue, _across(_FOCUS_BLOCK, _CELL))
        )
    return np.asarray(energies[0] / (energies[1] + _FLAT))
