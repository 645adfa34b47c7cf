"""A first look at a slide: where its tissue is, which tiles to measure, and its stains."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from moltwin.arrays import Codes, Floats
from moltwin.errors import InputError
from moltwin.slides.images import Box
from moltwin.slides.nuclei.segment import NucleusNetwork
from moltwin.slides.settings import SAMPLED, Settings
from moltwin.slides.sources import Source, as_jpeg
from moltwin.slides.stains import HE, Macenko, Reinhard
from moltwin.slides.tissue import Ground, survey
from moltwin.tasks import derive_seed, stop_if_cancelled

Stains = Macenko | Reinhard

STANDARD = Macenko(HE, np.array([0.85, 0.45]))

_OVERVIEW, _COARSEST_OVERVIEW = 1000, 32.0  # pixels along its longer side, and their microns
_WELL_FILLED = 0.25
_STAIN_TILES, _WHOLE_TILES = 12, 4  # of more than the second, a quarter each is enough
_STAIN_PIXELS = (10_000, 40_000)  # within nuclei, and between them
_METHODS: dict[str, type[Macenko] | type[Reinhard]] = {"macenko": Macenko, "reinhard": Reinhard}


@dataclass(frozen=True, eq=False)
class Plan:
    """`stains` is None where they are not matched, or cannot be."""

    tiles: list[Box]
    available: int
    stains: Stains | None
    overview: bytes


def plan_slide(source: Source, settings: Settings, network: NucleusNetwork | None = None) -> Plan:
    whole = source.whole
    zoom = max(min(max(whole.shape) / _OVERVIEW, _COARSEST_OVERVIEW / source.mpp), 1)
    small = source.slide.whole(source.scale * zoom)
    overview = source.slide.read(small, source.scale * zoom)
    tissue = survey(overview, source.mpp * zoom, focus=False) == Ground.TISSUE
    if not tissue.any():
        raise InputError("No stained tissue was found on it.")
    if source.regions and not source.is_outlined:
        tissue &= source.regions.mask(small, source.scale * zoom)
    tiles = whole.split(source.tile_side)
    if source.is_outlined:
        tiles = [part for tile in tiles if (part := _outlined(source, tile))]
    shares = np.array([_share(tissue, tile, zoom) for tile in tiles])
    if not shares.any():
        raise InputError("Its regions hold no tissue. Check that they were drawn on this slide.")
    order = np.random.default_rng(derive_seed(settings.seed, "tiles")).permutation(len(tiles))
    order = order[np.argsort(shares[order] < _WELL_FILLED, kind="stable")]
    order = order[shares[order] > 0]
    wanted = settings.tiles or ("all" if source.is_outlined else SAMPLED)
    chosen = [tiles[at] for at in (order if wanted == "all" else order[:wanted])]
    sample = [tiles[at] for at in order[:_STAIN_TILES]]
    if len(sample) > _WHOLE_TILES:
        quarters = (tile.split(source.tile_side // 2) for tile in sample)
        sample = [max(own, key=lambda part: _filled(tissue, part, zoom)) for own in quarters]
    stains = _stains(source, sample, settings.stain_matching, network)
    return Plan(sorted(chosen), len(order), stains, as_jpeg(overview))


def _outlined(source: Source, tile: Box) -> Box | None:
    """The part of a tile that the regions reach."""
    assert source.regions
    if not len(source.regions.touching(tile, source.scale)[0]):
        return None
    inside = source.in_regions(tile)
    rows, columns = (np.flatnonzero(inside.any(axis=axis)).tolist() for axis in (1, 0))
    x, y = tile[:2]
    return Box(x + columns[0], y + rows[0], x + columns[-1] + 1, y + rows[-1] + 1) if rows else None


def _share(tissue: np.ndarray, tile: Box, zoom: float) -> float:
    edges: Floats = np.array(tile) / zoom
    (left, top), (right, bottom) = edges[:2].astype(int), np.ceil(edges[2:]).astype(int)
    part = tissue[top:bottom, left:right]
    return float(part.mean()) if part.size else 0.0


def _filled(tissue: np.ndarray, tile: Box, zoom: float) -> float:
    return _share(tissue, tile, zoom) * math.prod(tile.shape)


def _stains(
    source: Source, tiles: Sequence[Box], method: str, network: NucleusNetwork | None
) -> Stains | None:
    """From a fixed mix of nuclei and other tissue, or sparse nuclei would pass for a pale stain."""
    if method not in _METHODS:
        return None
    within: list[Codes] = []
    between: list[Codes] = []
    for tile in tiles:
        stop_if_cancelled()
        rgb = source.read(tile)
        usable = (survey(rgb, source.mpp) == Ground.TISSUE) & source.in_regions(tile)
        nuclear = source.labels(tile, rgb, network) > 0
        for pixels, chosen in ((within, usable & nuclear), (between, usable & ~nuclear)):
            pixels.append(rgb[::2, ::2][chosen[::2, ::2]])
    parts = [np.concatenate(pixels) for pixels in (within, between)]
    if not all(map(len, parts)):
        return None
    mix = [
        part[np.arange(count) * len(part) // count]
        for part, count in zip(parts, _STAIN_PIXELS, strict=True)
    ]
    try:
        return _METHODS[method].of(np.concatenate(mix))
    except InputError:
        return None


def matched(rgb: Codes, stains: Stains | None, target: Stains | None) -> Codes:
    if isinstance(stains, Macenko) and isinstance(target, Macenko):
        return stains.match(rgb, target)
    if isinstance(stains, Reinhard) and isinstance(target, Reinhard):
        return stains.match(rgb, target)
    return rgb
