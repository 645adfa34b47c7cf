"""Nuclei and tumour that another tool marked, as an image or as outlines."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from skimage.measure import label

from moltwin.arrays import Mask
from moltwin.errors import InputError
from moltwin.slides.annotations import read_detections, read_tumour_outlines
from moltwin.slides.images import Box, reading
from moltwin.slides.shapes import Drawing

RASTER_SUFFIXES = (".png", ".tif", ".tiff", ".npy")


@dataclass(frozen=True, eq=False)
class Raster:
    """An image that covers a slide of `size` pixels, at any resolution."""

    values: NDArray[Any]
    size: tuple[int, int]

    def _window(self, box: Box, scale: float) -> NDArray[Any]:
        rows, columns = (
            ((np.arange(start, end) + 0.5) * scale * own / full).astype(int).clip(0, own - 1)
            for start, end, own, full in zip(
                (box.top, box.left), (box.bottom, box.right), self.values.shape, self.size[::-1],
                strict=True,
            )
        )  # fmt: skip
        return np.asarray(self.values[np.ix_(rows, columns)])

    def mask(self, box: Box, scale: float) -> Mask:
        return np.asarray(self._window(box, scale) > 0)

    def labels(self, box: Box, scale: float) -> NDArray[np.int32]:
        """Each connected patch of one value is a nucleus, so a binary mask serves too."""
        values = self._window(box, scale).astype(np.int64).clip(0)
        return np.asarray(label(values, connectivity=2), dtype=np.int32)


def is_raster(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() in RASTER_SUFFIXES


def read_nuclei(path: Path, size: tuple[int, int]) -> Raster | Drawing:
    if not is_raster(path):
        return read_detections(path)
    values = _values(path)
    if values.shape != size[::-1]:
        raise _misfit(path, values, size, "Export it at the slide's full resolution.")
    return Raster(values, size)


def read_tumour(path: Path, size: tuple[int, int]) -> Raster | Drawing:
    if not is_raster(path):
        return read_tumour_outlines(path)
    values = _values(path)
    height, width = values.shape
    if not math.isclose(height, width * size[1] / size[0], rel_tol=0.01, abs_tol=2):
        raise _misfit(path, values, size, "Export a mask that covers the whole slide.")
    return Raster(values, size)


def _misfit(path: Path, values: NDArray[Any], size: tuple[int, int], remedy: str) -> InputError:
    return InputError(
        f"{path.name} is {values.shape[1]} x {values.shape[0]} pixels, and its slide is "
        f"{size[0]} x {size[1]}. {remedy}"
    )


def _values(path: Path) -> NDArray[Any]:
    values: NDArray[Any]
    with reading(path):
        if path.suffix.lower() == ".npy":
            values = np.load(path, mmap_mode="r", allow_pickle=False)
        else:
            with Image.open(path) as image:
                values = np.asarray(image.convert("RGB") if len(image.getbands()) > 1 else image)
            if values.ndim == 3 and (values == values[..., :1]).all():
                values = values[..., 0]
    if values.ndim != 2 or not values.size or values.dtype.kind not in "biuf":
        raise InputError(f"{path.name} is no mask. Save one channel, with 0 for the background.")
    if values.dtype.kind == "f" and (values[:: max(len(values) // 500, 1)] % 1 != 0).any():
        raise InputError(f"{path.name} holds fractions or gaps. Threshold it to whole numbers.")
    return values
