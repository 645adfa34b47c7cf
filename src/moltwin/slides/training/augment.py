"""Random crops, and the ways in which laboratories and scanners make one tissue look different.

Between the steps an image is H x W x 3 float32, from 0 to 255.
"""

import io
import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from moltwin.arrays import Codes, Floats, Singles
from moltwin.kernels.warping import warp_colours, warp_labels
from moltwin.slides.stains import HE
from moltwin.slides.training.examples import Example

_TO_STAINS = np.linalg.inv(HE)
_SPARE_DETAIL = 1.25  # interpolating a crop blurs it a little


def spread(rng: np.random.Generator, factor: float) -> float:
    """A log-uniform number from 1 / `factor` to `factor`."""
    return float(factor ** rng.uniform(-1, 1))


def _turn(rng: np.random.Generator) -> Floats:
    angle = rng.uniform(0, 2 * math.pi)
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


class Cropper:
    """Crops of one example near `mpp`, at any place, angle and handedness."""

    def __init__(self, example: Example, mpp: float) -> None:
        self.mask = example.mask
        self.step = mpp / example.mpp
        shrink = max(self.step / _SPARE_DETAIL, 1)
        height, width = (max(round(side / shrink), 1) for side in self.mask.shape)
        self.rgb = np.array(
            Image.fromarray(example.rgb).resize((width, height), Image.Resampling.LANCZOS)
        )

    def crop(
        self, size: int, rng: np.random.Generator, *, zoom: float = 1.0, detail: int = 1
    ) -> tuple[Singles, NDArray[np.int32]]:
        """An image of `size` squared, and its mask with `detail` times as many pixels a side."""
        stretch = spread(rng, 1.25)
        squeeze = np.diag([stretch, (-1) ** int(rng.integers(2)) / stretch])
        linear = _turn(rng) @ squeeze @ _turn(rng) * self.step / zoom
        shape = np.array(self.mask.shape)
        margin = np.minimum(0.35 * size * self.step / zoom, shape / 2)
        centre = margin + rng.random(2) * (shape - 2 * margin)
        matrix = np.column_stack([linear, centre - linear.sum(axis=1) * size / 2])
        return (
            warp_colours(self.rgb, matrix * (self.rgb.shape[:2] / shape)[:, None], size),
            warp_labels(self.mask, matrix / [detail, detail, 1], size * detail),
        )


def restain(image: Singles, rng: np.random.Generator, strength: float = 1.0) -> Singles:
    """With other amounts and hues of the two stains, and another tone curve."""
    amounts = np.diag([spread(rng, 1.4**strength), spread(rng, 1.7**strength), rng.uniform(0, 1.1)])
    # Haematoxylin also tints cytoplasm, most of all in frozen sections, and eosin tints nuclei.
    amounts[1, 0] = strength * rng.uniform(-0.1, 0.4) * rng.random()
    amounts[0, 1] = strength * rng.uniform(-0.2, 0.4) * rng.random()
    mixing = _TO_STAINS @ amounts @ (HE + rng.normal(0, 0.05 * strength, (3, 3)))
    densities = -np.log(np.maximum(image, 2).reshape(-1, 3) / 255) @ mixing.astype(np.float32)
    densities = np.maximum(densities, 1e-3) ** spread(rng, 1.3**strength)
    light = 255 * (rng.uniform(1 - 0.15 * strength, 1.05) + rng.normal(0, 0.015 * strength, 3))
    return np.asarray(np.exp(-densities) * light.astype(np.float32)).reshape(image.shape)


def degrade(image: Singles, rng: np.random.Generator) -> Codes:
    """Perhaps out of focus or sharpened, noisy and compressed."""
    focus = rng.random()
    if focus < 0.6:
        blurred = ndimage.gaussian_filter(image, rng.uniform(0.4, 1.2), truncate=2.5, axes=(0, 1))
        image = blurred if focus < 0.2 else image + rng.uniform(0, 2) * (image - blurred)
    if rng.random() < 0.3:
        image = image + rng.uniform(0, 8) * rng.standard_normal((*image.shape[:2], 1), np.float32)
    rgb = (image + 0.5).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.3:
        packed = io.BytesIO()
        Image.fromarray(rgb).save(packed, "JPEG", quality=int(rng.integers(40, 95)))
        return np.asarray(Image.open(packed))
    return rgb
