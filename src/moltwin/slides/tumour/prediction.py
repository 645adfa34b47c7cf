"""The tumour mask of a slide or plain image, a block at a time."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from moltwin.arrays import Floats, Mask, Singles
from moltwin.slides.images import Box, open_slide
from moltwin.slides.tissue import Ground, survey
from moltwin.slides.tumour.inference import BLOCK, MARGIN, THRESHOLD, TumourNetwork
from moltwin.tasks import Progress, Silent, stop_if_cancelled

MOST_MASK_PIXELS = 50_000_000


@dataclass(frozen=True, eq=False)
class TumourMask:
    mask: Mask
    """It covers the whole image, and is of its size unless that is past `MOST_MASK_PIXELS`."""
    mpp: float
    tumour_mm2: float
    tissue_mm2: float


def predict(
    image: str | Path,
    network: TumourNetwork,
    *,
    mpp: float | None = None,
    progress: Progress | None = None,
) -> TumourMask:
    """Tumour within the image's tissue. Glass and pen marks are never tumour."""
    slide, mpp = open_slide(Path(image), "tumour", mpp)
    coarser = max(math.sqrt(math.prod(slide.size) / MOST_MASK_PIXELS), 1)
    whole, scale = slide.whole(coarser), network.mpp / mpp
    zoom = coarser / scale  # the network's pixels across one of the mask's
    parts = whole.split(max(int((BLOCK - 2 * MARGIN - 2) / zoom), 1))
    mask, tissue_pixels = np.zeros(whole.shape, bool), 0
    with (progress or Silent()).stage("Finding tumour", len(parts)) as advance:
        for part in parts:
            stop_if_cancelled()
            edges = np.array(part) * zoom
            seen = Box(*edges.astype(int).tolist()).grown(MARGIN, slide.whole(scale))
            rgb = slide.read(seen, scale)
            tissue = survey(rgb, network.mpp, focus=False) == Ground.TISSUE
            if tissue.any():
                window = np.minimum(edges, seen[2:] * 2) - seen[:2] * 2
                inside = _above_half(tissue.astype(np.float32), window, part)
                chance = network.probability(rgb, network.mpp)
                mask[part.within(whole)] = inside & _above_half(chance, window, part)
                tissue_pixels += int(inside.sum())
            advance(1)
    pixel_mm2 = (mpp * coarser / 1000) ** 2
    return TumourMask(mask, mpp * coarser, int(mask.sum()) * pixel_mm2, tissue_pixels * pixel_mm2)


def _above_half(plane: Singles, window: Floats, part: Box) -> Mask:
    """A window of `plane`, at the size of `part`."""
    edges = tuple(window.tolist())
    resized = Image.fromarray(plane).resize(part.shape[::-1], Image.Resampling.BILINEAR, edges)
    return np.asarray(resized) > THRESHOLD
