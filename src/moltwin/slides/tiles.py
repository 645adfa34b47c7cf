"""Measuring one tile, and joining a slide's tiles so that each nucleus counts once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from moltwin.arrays import Codes, Floats, Mask
from moltwin.slides.features import FEATURES, nucleus_features
from moltwin.slides.images import Box
from moltwin.slides.nuclei.segment import NucleusNetwork
from moltwin.slides.planning import Stains, matched
from moltwin.slides.settings import Settings
from moltwin.slides.sources import MARGIN, Source
from moltwin.slides.stains import concentrations
from moltwin.slides.tissue import Ground, survey
from moltwin.slides.tumour.inference import THRESHOLD, TumourNetwork

RAYS = 32
DIRECTIONS = np.exp(2j * np.pi * np.arange(RAYS) / RAYS)
MAP_CELL = 16  # pixels across a cell of a tile's map

_SLACK = 2.0  # microns by which two tiles may disagree on a nucleus's centre
_CONTEXT = 64.0  # microns around a tile that the tumour network sees
_SMALLEST = 3.0  # square microns
_PLACE = [("x", "f4"), ("y", "f4"), ("kept", "?"), ("owned", "?"), ("reach", "u1", RAYS)]
OUTLINE = np.dtype(_PLACE)
NUCLEUS = np.dtype([*_PLACE, ("features", "f4", len(FEATURES))])

Records = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Tile:
    """`nuclei` includes those just outside; `pixels` counts each kind of `Ground`."""

    nuclei: Records
    pixels: NDArray[np.int64]
    ground: Codes


@lru_cache(maxsize=1)
def _tumour_network(path: Path, _state: str) -> TumourNetwork:
    return TumourNetwork.load(path)


@lru_cache(maxsize=1)
def _nuclei_network(path: Path, _state: str) -> NucleusNetwork:
    return NucleusNetwork.load(path)


@dataclass(frozen=True, eq=False)
class Method:
    """What all slides share. `state` changes with the settings and the networks' files."""

    settings: Settings
    target: Stains | None
    state: str

    # What a worker process would hold. At this size the runner uses threads, which share it.
    nbytes = 300 << 20

    def networks(self) -> tuple[NucleusNetwork | None, TumourNetwork | None]:
        nuclei, tumour = self.settings.nuclei_network, self.settings.tumour_network
        return (
            _nuclei_network(nuclei, self.state) if nuclei else None,
            _tumour_network(tumour, self.state) if tumour else None,
        )


def measure_tile(source: Source, core: Box, stains: Stains | None, method: Method) -> Tile:
    mpp, (for_nuclei, for_tumour) = source.mpp, method.networks()
    window = core.grown(round(MARGIN / mpp), source.whole)
    context = core.grown(round(_CONTEXT / mpp), source.whole) if for_tumour else window
    around = source.read(context)
    rgb = np.ascontiguousarray(around[window.within(context)])
    ground = survey(rgb, mpp) * source.in_regions(window)
    own, nuclei = ground[core.within(window)], np.zeros(0, NUCLEUS)
    if (own == Ground.TISSUE).any():
        wanted = Ground.TUMOUR if method.settings.finds_tumour else Ground.TISSUE
        if source.tumour:
            ground[(ground == Ground.TISSUE) & source.tumour.mask(window, source.scale)] = wanted
        elif for_tumour:
            chances = for_tumour.probability(around, mpp)[window.within(context)]
            ground[(ground == Ground.TISSUE) & (chances > THRESHOLD)] = wanted
        labels = source.labels(window, rgb, for_nuclei)
        nuclei, labels = _placed(labels, ground, wanted, core, window, mpp)
        if nuclei["kept"].any():
            haematoxylin = concentrations(matched(rgb, stains, method.target))[..., 0]
            table = nucleus_features(labels, np.ascontiguousarray(haematoxylin), mpp)
            nuclei["features"][table.index.to_numpy() - 1] = table[list(FEATURES)].to_numpy()
    pixels = np.bincount(own.ravel(), minlength=len(Ground))
    return Tile(nuclei, pixels, own[::MAP_CELL, ::MAP_CELL].copy())


def _placed(
    labels: NDArray[np.int32], ground: Codes, wanted: Ground, core: Box, window: Box, mpp: float
) -> tuple[Records, NDArray[np.int32]]:
    """The whole nuclei on usable tissue, and an image that numbers those kept by their place."""
    rows, columns = np.nonzero(labels)
    found = labels[rows, columns]
    areas = np.bincount(found, minlength=1)
    x, y = (np.bincount(found, at, 1) / np.maximum(areas, 1) + 0.5 for at in (columns, rows))
    under = ground[y.astype(int), x.astype(int)]
    centres = np.column_stack([x, y]) + window[:2]
    usable = inside(centres, core, _SLACK / mpp) & (under >= Ground.TISSUE)
    usable &= areas * mpp**2 >= _SMALLEST
    usable[np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])] = False
    chosen = np.flatnonzero(usable)
    nuclei = np.zeros(len(chosen), NUCLEUS)
    nuclei["x"], nuclei["y"] = centres[chosen].T
    nuclei["kept"], nuclei["owned"] = under[chosen] == wanted, inside(centres[chosen], core, 0)
    nuclei["reach"] = _reach(labels, chosen, x[chosen] + 1j * y[chosen], round(MARGIN / mpp))
    numbers = np.zeros(len(areas), np.int32)
    numbers[chosen] = np.arange(1, len(chosen) + 1) * nuclei["kept"]
    return nuclei, numbers[labels]


def inside(points: Floats, box: Box, slack: float) -> Mask:
    return np.asarray(((points + slack >= box[:2]) & (points - slack < box[2:])).all(axis=1))


def _reach(labels: NDArray[np.int32], chosen: Records, centres: Records, furthest: int) -> Codes:
    """How many pixels each nucleus extends from its centre along each ray."""
    steps = np.arange(1, min(furthest, 255) + 1, dtype=np.uint8)
    reach = np.ones((len(chosen), RAYS), np.uint8)
    for ray, direction in enumerate(DIRECTIONS):
        points = centres[:, None] + (steps - 0.5) * direction
        places = points.imag.astype(int), points.real.astype(int)
        met = labels.take(np.ravel_multi_index(places, labels.shape, mode="clip"))
        reach[:, ray] = ((met == chosen[:, None]) * steps).max(axis=1, initial=1)
    return reach


def counted_once(tiles: Sequence[Records]) -> list[Mask]:
    """Which of each tile's nuclei count.

    Two tiles may put the centre of one nucleus on different sides of their border, so that both
    would own it, or neither. Where both saw it, the first keeps it.
    """
    sizes = [len(nuclei) for nuclei in tiles]
    points = np.concatenate([np.column_stack([n["x"], n["y"]]) for n in tiles])
    radii = np.concatenate([nuclei["reach"].min(axis=1) for nuclei in tiles]).clip(2)
    counts = np.concatenate([nuclei["owned"] for nuclei in tiles])
    if len(points):
        owner = np.repeat(np.arange(len(tiles)), sizes)
        near = KDTree(points).query_pairs(np.median(radii) * 2, output_type="ndarray")
        first, second = near[owner[near[:, 0]] != owner[near[:, 1]]].T
        apart = np.linalg.norm(points[first] - points[second], axis=1)
        same = apart < np.maximum(radii[first], radii[second])
        counts[first[same]] = True
        counts[second[same]] = False
    return np.split(counts, np.cumsum(sizes)[:-1])
