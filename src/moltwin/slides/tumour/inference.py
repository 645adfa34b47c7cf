"""Finding tumour with a saved network, without PyTorch."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image
from scipy.special import expit

from moltwin.arrays import Codes, Singles
from moltwin.slides.images import Box
from moltwin.slides.pixels import checked_mpp, require_rgb
from moltwin.slides.runtime import OnnxNetwork
from moltwin.slides.tissue import resized

STRIDE, GRID = 16, 4  # pixels between the network's deepest features, and between its predictions
BLOCK, MARGIN = 1024, 128  # at the network's scale
THRESHOLD = 0.5


@dataclass(frozen=True)
class TumourNetwork:
    onnx: OnnxNetwork
    mpp: float
    """The scale at which it works."""

    @classmethod
    def load(cls, path: str | Path) -> Self:
        onnx = OnnxNetwork(path, "tumour")
        return cls(onnx, onnx.record["mpp"])

    def probability(self, rgb: Codes, mpp: float) -> Singles:
        """The chance of tumour at each pixel of an H x W x 3 image of `mpp` microns a pixel."""
        require_rgb(rgb)
        factor = checked_mpp(mpp, "The image", "tumour") / self.mpp
        rows, columns = (math.ceil(side * factor) for side in rgb.shape[:2])
        working = np.pad(
            resized(rgb, (rows, columns), Image.Resampling.LANCZOS),
            ((0, -rows % STRIDE), (0, -columns % STRIDE), (0, 0)),
            mode="symmetric",
        )
        grid = Box(0, 0, working.shape[1] // GRID, working.shape[0] // GRID)
        chances = np.empty(grid.shape, np.float32)
        for part in grid.split(BLOCK // GRID):
            seen = part.grown(MARGIN // GRID, grid)
            left, top, right, bottom = (edge * GRID for edge in seen)
            scores = self.onnx(working[top:bottom, left:right])[0]
            chances[part.within(grid)] = expit(scores[part.within(seen)])
        size, used = (rgb.shape[1], rgb.shape[0]), (0, 0, columns / GRID, rows / GRID)
        return np.array(Image.fromarray(chances).resize(size, Image.Resampling.BILINEAR, used))
