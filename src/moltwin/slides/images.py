"""Reading parts of a whole slide or a plain image, at any scale, and saving pictures."""

import math
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import openslide
from PIL import Image
from scipy import ndimage

from moltwin.arrays import Codes
from moltwin.errors import InputError
from moltwin.files import replacing
from moltwin.slides.pixels import FINEST, checked_mpp

PLAIN_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff")
SUFFIXES = (*PLAIN_SUFFIXES, ".svs", ".ndpi", ".scn", ".mrxs", ".bif", ".svslide", ".czi")
MOST_PIXELS = 170_000_000  # of an image that is held whole

_PRINTED = 20.0  # microns across a dot at 1,270 to the inch
_MOST_READ = 3000  # pixels across one read
_BLACK_ACROSS = 33  # pixels; no nucleus is pure black over such a square
_DARK = 64  # of 255: the most that 14-bit values reach in a 16-bit file
_PROBE = 512  # pixels across
_WHITE = (255, 255, 255)

# Pillow warns at half the size that it refuses. Tiles are read in threads, so this cannot be local.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")  # a damaged file is named anyway


class Box(NamedTuple):
    """Pixels from (left, top) up to (right, bottom)."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    def grown(self, margin: int, limit: Self) -> Self:
        low, high = np.subtract(self[:2], margin), np.add(self[2:], margin)
        return type(self)(
            *np.maximum(low, limit[:2]).tolist(), *np.minimum(high, limit[2:]).tolist()
        )

    def within(self, outer: Self) -> tuple[slice, slice]:
        """Its rows and columns in an array that holds `outer`."""
        rows = slice(self.top - outer.top, self.bottom - outer.top)
        return rows, slice(self.left - outer.left, self.right - outer.left)

    def split(self, side: int) -> list[Self]:
        return [
            type(self)(x, y, min(x + side, self.right), min(y + side, self.bottom))
            for y in range(self.top, self.bottom, side)
            for x in range(self.left, self.right, side)
        ]


def no_pixel_size(names: str) -> InputError:
    return InputError(
        f"The pixel size of {names} is not in the file. Give it in microns with --mpp: about 0.25 "
        "for a scan at 40x, and 0.5 at 20x."
    )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn an image library's complaints into one that names the file."""
    try:
        yield
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise too_large(path) from error
    except (openslide.OpenSlideError, OSError, ValueError, SyntaxError, EOFError) as error:
        if not path.is_file():
            raise InputError(f"{path}: there is no such file. Check the path.") from error
        raise InputError(
            f"{path.name} is damaged, or is no image ({error}). Copy or export it again."
        ) from error


def too_large(path: Path) -> InputError:
    return InputError(
        f"{path.name} is past the limit of {MOST_PIXELS:,} pixels for an image that is read whole. "
        "`slides features` reads tiled slides of any size, with masks as .npy or GeoJSON."
    )


def lit(image: Image.Image, path: Path) -> Image.Image:
    """The image, unless it is too dark to show nuclei. Pure black is what was not scanned."""
    levels = np.reshape(image.histogram(), (-1, 256))[:3].any(axis=0)
    if 0 < np.flatnonzero(levels).max() <= _DARK:
        raise InputError(
            f"{path.name} is nearly black, as 10- to 14-bit values are in a 16-bit file. "
            "Export it as 8-bit RGB, with the glass white."
        )
    return image


class Slide:
    """`mpp` is None unless the file states it. As in QuPath, (0, 0) is the corner of the scan."""

    def __init__(self, path: Path) -> None:
        self.path, self.mpp, self._origin = path, None, (0, 0)
        self._pyramid, self._decoding = None, threading.Lock()
        self._image: Image.Image | None = None
        with reading(path):
            if path.suffix.lower() in PLAIN_SUFFIXES and not openslide.OpenSlide.detect_format(
                path
            ):
                with Image.open(path) as image:
                    self.size, mode = image.size, image.mode
                if Image.getmodebase(mode) == "L":
                    raise InputError(f"{path.name} has no colour. Give an RGB image of H&E.")
                return
            self._pyramid = openslide.OpenSlide(path)
            stated = self._pyramid.properties
            width, height = self._pyramid.dimensions
            defaults = {"x": 0, "y": 0, "width": width, "height": height}
            x, y, width, height = (
                int(stated.get(f"openslide.bounds-{name}", value))
                for name, value in defaults.items()
            )
            self._origin, self.size = (x, y), (width, height)
            with suppress(KeyError, ValueError):
                self.mpp = _square(*(float(stated[f"openslide.mpp-{axis}"]) for axis in "xy"))
            if stated.get("openslide.vendor") == "generic-tiff":  # scanners' own files are 8-bit
                lit(_middle(self._pyramid), path)

    def whole(self, scale: float = 1.0) -> Box:
        """The slide on a grid whose pixels are `scale` of its own across."""
        return Box(0, 0, *(max(int(length / scale), 1) for length in self.size))

    def read(self, box: Box, scale: float = 1.0) -> Codes:
        """A box of that grid as RGB, in which what was not scanned is white."""
        pyramid = self._pyramid
        level = pyramid.get_best_level_for_downsample(scale * 1.01) if pyramid else 0
        shrunk = pyramid.level_downsamples[level] if pyramid else 1.0
        rgb = np.empty((*box.shape, 3), np.uint8)
        for part in box.split(max(int(_MOST_READ * shrunk / scale), 1)):
            edges = np.array(part) * (scale / shrunk)
            x, y = np.floor(edges[:2]).astype(int).tolist()
            size = math.ceil(edges[2]) - x, math.ceil(edges[3]) - y
            with reading(self.path):
                source = self._source(level, round(x * shrunk), round(y * shrunk), size)
            flat = Image.new("RGB", size, _WHITE)
            flat.paste(source, mask=source)
            exact = tuple((edges - [x, y, x, y]).tolist())
            resized = flat.resize(part.shape[::-1], Image.Resampling.BICUBIC, exact, 3)
            rgb[part.within(box)] = _without_black(resized)
        return rgb

    def _source(self, level: int, x: int, y: int, size: tuple[int, int]) -> Image.Image:
        if self._pyramid:
            corner = x + self._origin[0], y + self._origin[1]
            region: Image.Image = self._pyramid.read_region(corner, level, size)
            return region
        with self._decoding:
            if self._image is None:
                with Image.open(self.path) as image:
                    self._image = lit(image.convert("RGBA"), self.path)
        return self._image.crop((x, y, x + size[0], y + size[1]))


def open_slide(
    path: Path, subject: str, mpp: float | None, fallback: float | None = None
) -> tuple[Slide, float]:
    """With a pixel size that can show `subject`: `mpp`, or the file's own, or else `fallback`."""
    slide = Slide(path)
    if (size := slide.mpp or fallback if mpp is None else mpp) is None:
        raise no_pixel_size(path.name)
    return slide, checked_mpp(size, path.name, subject)


def save_picture(picture: np.ndarray, path: Path) -> None:
    with replacing(path) as temporary:
        Image.fromarray(picture).save(temporary)


def _middle(pyramid: openslide.OpenSlide) -> Image.Image:
    """A patch of the coarsest level."""
    reach = _PROBE * pyramid.level_downsamples[-1]
    x, y = (max(int(length - reach) // 2, 0) for length in pyramid.dimensions)
    patch: Image.Image = pyramid.read_region((x, y), pyramid.level_count - 1, (_PROBE, _PROBE))
    return patch


def _square(across: float, down: float) -> float | None:
    """A print resolution, such as 72 dots per inch, is no pixel size."""
    believable = FINEST <= across <= _PRINTED and math.isclose(across, down, rel_tol=0.03)
    return (across + down) / 2 if believable else None


def _without_black(image: Image.Image) -> Codes:
    """Unscanned areas are black in a file that has lost its transparency."""
    rgb, black = np.array(image), np.asarray(image.convert("L")) <= 2
    if black.sum() >= _BLACK_ACROSS**2:
        cores = ndimage.minimum_filter(black, _BLACK_ACROSS)
        rgb[ndimage.maximum_filter(cores, _BLACK_ACROSS + 4)] = _WHITE
    return rgb
