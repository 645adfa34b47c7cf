"""The nuclei of one image, as an image of labels."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from moltwin.errors import InputError
from moltwin.slides.images import (
    MOST_PIXELS,
    open_slide,
    save_picture,
    too_large,
)
from moltwin.slides.nuclei.segment import NucleusNetwork, segment

MASK_SUFFIXES = (".png", ".tif", ".tiff")


def segment_image(
    image: str | Path, *, mpp: float | None = None, network: str | Path | None = None
) -> NDArray[np.int32]:
    """Labels at the image's size. `mpp` is needed unless the file states it, and overrides it."""
    slide, size = open_slide(Path(image), "nuclei", mpp)
    if math.prod(slide.size) > MOST_PIXELS:
        raise too_large(slide.path)
    own = NucleusNetwork.load(network) if network else None
    return segment(slide.read(slide.whole()), size, network=own)


def write_labels(labels: NDArray[np.int32], path: Path) -> None:
    if labels.max() > np.iinfo(np.uint16).max:
        raise InputError(
            f"{labels.max():,} nuclei are too many for 16 bits. Crop the image, or get outlines "
            "from `slides features --tiles all --qupath`."
        )
    save_picture(labels.astype(np.uint16), path)
