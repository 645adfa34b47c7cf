"""The pixels, and the pixel sizes, in which nuclei and tumour can be seen."""

import numpy as np

from moltwin.arrays import Codes
from moltwin.errors import InputError

FINEST = 0.05
_COARSEST = {"nuclei": 1.1, "tumour": 8}  # microns per pixel


def checked_mpp(mpp: float, place: str, subject: str = "nuclei") -> float:
    if not FINEST <= mpp <= _COARSEST[subject]:
        raise InputError(
            f"{place}: a pixel size of {mpp:g} cannot show {subject}. Give microns per pixel, from "
            f"{FINEST} to {_COARSEST[subject]}: about 0.25 at 40x, and 0.5 at 20x."
        )
    return mpp


def require_rgb(rgb: Codes) -> None:
    if rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.dtype != np.uint8 or not rgb.size:
        raise InputError(
            f"The image is {rgb.dtype} of shape {rgb.shape}. Give height x width x 3 uint8 RGB."
        )
