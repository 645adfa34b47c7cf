"""From an H&E image to a label for each nucleus."""

import itertools
import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from moltwin.arrays import Codes, Floats, Singles
from moltwin.kernels.stars import RAYS, render, suppress
from moltwin.slides.pixels import checked_mpp, require_rgb
from moltwin.slides.runtime import OnnxNetwork

SHIPPED = Path(__file__).with_name("nuclei.onnx")
GRID = 2  # pixels between the network's predictions

_STRIDE = 8
# The margin exceeds what the network sees, so tiles give what the whole image would.
_TILE, _MARGIN = 640, 64
_MOST_OVERLAP = 0.3
_SHORTEST_RAY = 0.5
# Where the score and each ray are, in the maps of an image mirrored in its rising diagonal.
_MIRRORED = np.append(0, 1 + (3 * RAYS // 4 - np.arange(RAYS)) % RAYS)


@dataclass(frozen=True)
class NucleusNetwork:
    onnx: OnnxNetwork
    mpp: float
    """The scale at which it works."""
    threshold: float
    """The least score of a nucleus's centre."""

    @classmethod
    def load(cls, path: str | Path = SHIPPED) -> Self:
        onnx = OnnxNetwork(path, "nuclei")
        return cls(onnx, onnx.record["mpp"], onnx.record["threshold"])

    def maps(self, rgb: Codes) -> Singles:
        """The score and the rays on the grid, averaged over the image and its mirror image."""
        mirrored = self.onnx(rgb[::-1, ::-1].swapaxes(0, 1))
        return (self.onnx(rgb) + mirrored[_MIRRORED, ::-1, ::-1].swapaxes(1, 2)) / 2


@cache
def shipped_network() -> NucleusNetwork:
    return NucleusNetwork.load()


def segment(rgb: Codes, mpp: float, *, network: NucleusNetwork | None = None) -> NDArray[np.int32]:
    """Number the nuclei of an H x W x 3 image of `mpp` microns a pixel from 1; 0 is background."""
    require_rgb(rgb)
    checked_mpp(mpp, "The image")
    network = network or shipped_network()
    height, width = rgb.shape[:2]
    rows, columns = (max(round(side * mpp / network.mpp), 1) for side in (height, width))
    working = np.asarray(Image.fromarray(rgb).resize((columns, rows), Image.Resampling.BICUBIC))
    centres, rays = suppress(*_candidates(working, network), rows, columns, _MOST_OVERLAP)
    labels = render(centres, rays, (height / rows, width / columns), height, width)
    present = np.bincount(labels[labels > 0], minlength=1) > 0  # a sliver may cover no pixel
    return labels if present[1:].all() else np.cumsum(present, dtype=np.int32)[labels]


def _candidates(rgb: Codes, network: NucleusNetwork) -> tuple[Floats, Singles, Singles]:
    """The centres, rays and scores of the polygons above the threshold, best first."""
    height, width = rgb.shape[:2]
    rgb = np.pad(rgb, ((0, -height % _STRIDE), (0, -width % _STRIDE), (0, 0)), mode="symmetric")
    places, values = [], []
    for top, left in itertools.product(range(0, height, _TILE), range(0, width, _TILE)):
        above, before = min(top, _MARGIN), min(left, _MARGIN)
        far = _TILE + _MARGIN
        maps = network.maps(rgb[top - above : top + far, left - before : left + far])
        maps = maps[:, above // GRID :, before // GRID :]
        rows, columns = (
            math.ceil(min(rest, _TILE) / GRID) for rest in (height - top, width - left)
        )
        found = np.nonzero(maps[0, :rows, :columns] > network.threshold)
        places.append((np.column_stack(found) + 0.5) * GRID + (top, left))
        values.append(maps[:, found[0], found[1]].T)
    predicted = np.concatenate(values)
    order = np.argsort(-predicted[:, 0], kind="stable")
    rays = np.maximum(predicted[order, 1:], _SHORTEST_RAY)
    return np.concatenate(places)[order], rays, predicted[order, 0]
