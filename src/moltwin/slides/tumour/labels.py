"""Tumour labels as the paper made them: from a cytokeratin restain of the H&E slide itself."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from moltwin.arrays import Codes, Floats, Mask, Singles
from moltwin.slides.images import Box, Slide
from moltwin.slides.stains import H_DAB, concentrations
from moltwin.slides.tumour.registration import (
    Warp,
    agreement,
    covered,
    pixel_centres,
    refine,
    register,
    sample,
)

DAB_THRESHOLD = 0.15

_OVERVIEW_SIDE = 1024
_MARGIN, _FACTORS = 48, (4, 4, 2, 1)  # around a tile, and the levels at which it is refined
_BLUR, _CLOSING, _OPENING = 1.0, 4.0, 2.0  # microns
_LARGEST_NUCLEUS, _SMALLEST_CELL = 200.0, 50.0  # square microns


def dab_mask(dab: Singles, mpp: float, threshold: float = DAB_THRESHOLD) -> Mask:
    """Stained cells, with their unstained nuclei filled in and specks removed. Lumens stay out."""
    mask = ndimage.gaussian_filter(dab, _BLUR / mpp) > threshold
    mask = ~_grown(~_grown(mask, _CLOSING / mpp), _CLOSING / mpp)
    mask = ~_without_specks(~mask, _LARGEST_NUCLEUS / mpp**2)
    mask = _grown(~_grown(~mask, _OPENING / mpp), _OPENING / mpp)
    return _without_specks(mask, _SMALLEST_CELL / mpp**2)


def _grown(mask: Mask, radius: float) -> Mask:
    return np.asarray(ndimage.distance_transform_edt(~mask) <= radius) if mask.any() else mask


def _without_specks(mask: Mask, area: float) -> Mask:
    pieces = ndimage.label(mask)[0]
    return np.asarray(mask & (np.bincount(pieces.ravel()) >= area)[pieces])


@dataclass(frozen=True, eq=False)
class Tile:
    he: Codes
    ihc: Codes
    """Registered to `he`."""
    mask: Mask
    agreement: float


@dataclass(frozen=True, eq=False)
class Restain:
    """Two scans of one section, matched on overviews. Only a tile of each is ever read in full."""

    he: Slide
    ihc: Slide
    he_mpp: float
    ihc_mpp: float
    overview: Codes
    overview_mpp: float
    warp: Warp

    @classmethod
    def of(cls, he: Slide, ihc: Slide, he_mpp: float, ihc_mpp: float, mpp: float) -> Self:
        scans = (he, he_mpp), (ihc, ihc_mpp)
        coarse = max(mpp, *(max(slide.size) * own / _OVERVIEW_SIDE for slide, own in scans))
        fixed, moving = (
            slide.read(slide.whole(coarse / own), coarse / own) for slide, own in scans
        )
        return cls(he, ihc, he_mpp, ihc_mpp, fixed, coarse, register(fixed, moving))

    def tile(self, box: Box, mpp: float, threshold: float) -> Tile | None:
        """A box of the H&E's grid at `mpp`; None unless the IHC scan covers it."""
        seen = box.grown(_MARGIN, self.he.whole(mpp / self.he_mpp))
        inner, zoom = box.within(seen), self.overview_mpp / mpp
        corner = np.array([seen.top, seen.left])[:, None, None]

        def in_ihc(places: Floats) -> Floats:
            return self.warp((places + corner) / zoom) * zoom

        centres = pixel_centres(seen.shape)
        rough, limit = in_ihc(centres), self.ihc.whole(mpp / self.ihc_mpp)
        if covered(rough, limit.shape)[inner].mean() < 0.99:
            return None
        (top, left), (bottom, right) = rough.min(axis=(1, 2)), rough.max(axis=(1, 2))
        source = Box(*map(math.floor, (left, top, right, bottom))).grown(_MARGIN, limit)
        planes = np.moveaxis(self.ihc.read(source, mpp / self.ihc_mpp), 2, 0)

        def ihc_at(places: Floats) -> Codes:
            moved = sample(planes, places - np.array([source.top, source.left])[:, None, None])
            return np.asarray(np.dstack(tuple(moved + 0.5)).astype(np.uint8))

        he = self.he.read(seen, mpp / self.he_mpp)
        warp, products = refine(he, ihc_at(rough), _FACTORS)
        ihc = ihc_at(in_ihc(warp(centres)))
        mask = dab_mask(concentrations(ihc, H_DAB)[..., 1], mpp, threshold)
        return Tile(he[inner], ihc[inner], mask[inner], agreement(products[:, *inner]))
