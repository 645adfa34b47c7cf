"""A slide opened together with its regions and masks, on the grid where it is measured."""

import hashlib
import io
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from moltwin.arrays import Codes, Mask
from moltwin.errors import InputError
from moltwin.slides.annotations import read_regions
from moltwin.slides.images import Box, Slide
from moltwin.slides.listing import Entry
from moltwin.slides.masks import Raster, is_raster, read_nuclei, read_tumour
from moltwin.slides.nuclei.segment import NucleusNetwork, segment
from moltwin.slides.shapes import Drawing

MPP = 0.25
TILE, MARGIN = 256.0, 20.0  # microns

_NEAR_ENOUGH = 0.06  # scanners' 40x differ by this much, and resampling would only blur them
_SAMPLED_BYTES = 4 << 20


@dataclass(frozen=True, eq=False)
class Source:
    entry: Entry
    classes: tuple[str, ...]

    @cached_property
    def slide(self) -> Slide:
        return Slide(self.entry.path)

    @cached_property
    def regions(self) -> Drawing | None:
        if self.entry.regions is None:
            return None
        regions = read_regions(self.entry.regions, self.classes)
        if not regions.shapes:
            raise InputError(
                f"{self.entry.regions.name} outlines no region. Draw one, or remove it."
            )
        return regions

    @property
    def is_outlined(self) -> bool:
        return bool(self.regions and not all(shape.excluded for shape in self.regions.shapes))

    @cached_property
    def nuclei(self) -> Raster | Drawing | None:
        return read_nuclei(self.entry.nuclei, self.slide.size) if self.entry.nuclei else None

    @cached_property
    def tumour(self) -> Raster | Drawing | None:
        return read_tumour(self.entry.tumour, self.slide.size) if self.entry.tumour else None

    @property
    def scale(self) -> float:
        """The slide's pixels across one of the grid's. A label image is never resampled."""
        scale = MPP / (self.entry.mpp or MPP)
        return 1.0 if is_raster(self.entry.nuclei) or abs(scale - 1) < _NEAR_ENOUGH else scale

    @property
    def mpp(self) -> float:
        return (self.entry.mpp or MPP) * self.scale

    @property
    def tile_side(self) -> int:
        """In the grid's pixels: the same for all scanners of one magnification."""
        return int(TILE / MPP / 2.0 ** round(np.log2(self.mpp / MPP)))

    @property
    def whole(self) -> Box:
        return self.slide.whole(self.scale)

    def read(self, box: Box) -> Codes:
        return self.slide.read(box, self.scale)

    def labels(self, box: Box, rgb: Codes, network: NucleusNetwork | None) -> NDArray[np.int32]:
        """The nuclei of a box whose pixels are `rgb`: another tool's, or else the network's."""
        if self.nuclei:
            return self.nuclei.labels(box, self.scale)
        return segment(rgb, self.mpp, network=network)

    def in_regions(self, box: Box) -> Mask:
        return self.regions.mask(box, self.scale) if self.regions else np.ones(box.shape, bool)


@lru_cache(maxsize=2)
def opened(entry: Entry, classes: tuple[str, ...], _state: str) -> Source:
    """Kept from one tile to the next, for as long as the files are in the same state."""
    return Source(entry, classes)


def file_digest(path: Path) -> str:
    """Of the size, start and end, since a cohort's slides may take hours to read whole."""
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(_SAMPLED_BYTES)
        file.seek(max(size - _SAMPLED_BYTES, 0))
        return hashlib.sha256(b"%d" % size + start + file.read()).hexdigest()


def as_jpeg(rgb: Codes | Image.Image) -> bytes:
    buffer = io.BytesIO()
    image = rgb if isinstance(rgb, Image.Image) else Image.fromarray(rgb)
    image.save(buffer, "JPEG", quality=85, subsampling=0)
    return buffer.getvalue()
