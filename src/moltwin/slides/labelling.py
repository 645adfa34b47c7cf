"""The nuclei of one image, as an image of labels."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from moltwin.errors import InputError
from moltwin.files import replacing
from moltwin.slides.images import MOST_PIXELS, Slide, no_pixel_size, too_large
from moltwin.slides.nuclei.segment import NucleusNetwork, segment
from moltwin.slides.pixels import checked_mpp

MASK_SUFFIXES = (".png", ".tif", ".tiff")


def segment_image(
    image: str | Path, *, mpp: float | None = None, model: str | Path | None = None
) -> NDArray[np.int32]:
    """Labels at the image's size. `mpp` is needed unless the file states it, and overrides it."""
    slide = Slide(Path(image))
    if (size := slide.mpp if mpp is None else mpp) is None:
        raise no_pixel_size(slide.path.name)
    checked_mpp(size, slide.path.name)
    if math.prod(slide.size) > MOST_PIXELS:
        raise too_large(slide.path)
    network = NucleusNetwork.load(Path(model)) if model else None
    return segment(slide.read(slide.whole()), size, network=network)


def write_labels(labels: NDArray[np.int32], path: Path) -> None:
    if labels.max() > np.iinfo(np.uint16).max:
        raise InputError(
            f"{labels.max():,} nuclei are too many for 16 bits. Crop the image, or get outlines "
            "from `slides features --tiles all --qupath`."
        )
    with replacing(path) as temporary:
        Image.fromarray(labels.astype(np.uint16)).save(temporary)
