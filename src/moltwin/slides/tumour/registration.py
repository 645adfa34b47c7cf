"""Laying an IHC image over its H&E: any turn and shift, then affine, then a smooth bend.

Places are (row, column) along the first axis, with pixel centres at halves.
"""

import itertools
import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from PIL import Image
from scipy import fft, ndimage

from moltwin.arrays import Codes, Floats, Singles
from moltwin.kernels.warping import interpolate
from moltwin.slides.stains import H_DAB, HE, concentrations, density

_SEARCH_SIDE, _ANGLES, _CANDIDATES = 112, 60, 3
_REACH, _CELL = 3, 8  # pixels of a level: the longest step, and the side of a matched block
_SUPPORT, _STIFFNESS = 1.5, 1.5  # cells over which evidence is pooled, and steps are smoothed
_FAINT = 0.01  # contrast that may be noise


def pixel_centres(shape: tuple[int, ...]) -> Floats:
    return np.asarray(np.indices(shape[:2]) + 0.5)


def sample(planes: np.ndarray, places: Floats) -> Singles:
    """Each plane at these places; past its edge, the nearest value."""
    rows, columns = (np.ravel(axis).astype(float, copy=False) for axis in places)
    values = interpolate(np.ascontiguousarray(planes, np.float32), rows, columns)
    return values.reshape(len(planes), *places.shape[1:])


def covered(places: Floats, shape: tuple[int, ...]) -> np.ndarray:
    rows, columns = places
    return np.asarray((rows >= 0) & (rows <= shape[0]) & (columns >= 0) & (columns <= shape[1]))


@dataclass(frozen=True, eq=False)
class Warp:
    """From places in the H&E to places in the IHC: add the bend, then apply the matrix."""

    matrix: Floats = field(default_factory=lambda: np.eye(3))
    bend: Singles = field(default_factory=lambda: np.zeros((2, 1, 1), np.float32))
    cell: float = 1.0
    """Pixels between the values of `bend`."""

    def __call__(self, places: Floats) -> Floats:
        rows, columns = places + sample(self.bend, places / self.cell)
        return np.array([a * rows + b * columns + c for a, b, c in self.matrix[:2]])


@dataclass(frozen=True, eq=False)
class _Level:
    """Both images shrunk by `factor`: the H&E as patterns, and the unmoved IHC as stains."""

    fixed: Singles
    moving: Singles
    factor: int

    @classmethod
    def of(cls, he: Singles, ihc: Singles, factor: int) -> Self:
        fixed, moving = (
            np.array([Image.fromarray(plane).reduce(factor) for plane in planes])
            for planes in (he, ihc)
        )
        return cls(_patterns(fixed), moving, factor)

    def moved(self, warp: Warp, shape: tuple[int, ...] | None = None) -> Singles:
        places = warp(pixel_centres(shape or self.fixed.shape[1:]) * self.factor) / self.factor
        return np.asarray(
            _patterns(sample(self.moving, places)) * covered(places, self.moving.shape[1:])
        )

    def steps(self, warp: Warp) -> tuple[Floats, Floats, Floats]:
        """Each block's centre, the step that would match it best, and the weight of evidence."""
        rows, columns = self.fixed.shape[1:]
        moved = np.pad(self.moved(warp), ((0, 0), (_REACH, _REACH), (_REACH, _REACH)))
        span = 2 * _REACH + 1
        products = (
            np.einsum("kij,kij->ij", self.fixed, moved[:, y : y + rows, x : x + columns])
            for y, x in itertools.product(range(span), repeat=2)
        )
        blocks = np.array([Image.fromarray(product).reduce(_CELL) for product in products])
        match = ndimage.gaussian_filter(blocks, _SUPPORT, mode="constant", axes=(1, 2))
        match = match.reshape(span, span, *blocks.shape[1:])
        inner = match[1:-1, 1:-1].reshape(-1, *blocks.shape[1:])
        y, x = np.add(np.divmod(inner.argmax(axis=0), span - 2), 1)
        i, j = np.indices(y.shape)
        peak = match[y, x, i, j]
        down = y + _vertex(match[y - 1, x, i, j], peak, match[y + 1, x, i, j])
        right = x + _vertex(match[y, x - 1, i, j], peak, match[y, x + 1, i, j])
        steps = (np.array([down, right]) - _REACH) * self.factor
        weights = (peak - match.mean(axis=(0, 1))).clip(0).astype(float) ** 2
        return pixel_centres(y.shape) * _CELL * self.factor, steps, weights


def register(he: Codes, ihc: Codes) -> Warp:
    """The warp between two images of one tissue at about one scale, of a megapixel or so each."""
    stains = _stains(he, HE), _stains(ihc, H_DAB)
    coarsest = math.ceil(max(*he.shape, *ihc.shape) / _SEARCH_SIDE)
    factors = [coarsest, *(2**k for k in reversed(range(int(math.log2(coarsest / 1.3)) + 1)))]
    levels = [_Level.of(*stains, factor) for factor in factors]
    starts = [_fit_affine(levels[:2], warp) for warp in _turns(levels[0])]
    judge = levels[:2][-1]
    best = max(starts, key=lambda warp: (judge.fixed * judge.moved(warp)).sum())
    return _fit_bend(levels[1:] or levels, _fit_affine(levels[2:4], best))


def refine(he: Codes, ihc: Codes, factors: tuple[int, ...]) -> tuple[Warp, Floats]:
    """The bend between two images of one size that nearly match, and how alike it leaves them.

    The second is three images, whose sums over any part give the `agreement` there.
    """
    stains = _stains(he, HE), _stains(ihc, H_DAB)
    levels = [_Level.of(*stains, factor) for factor in factors]
    warp = _fit_bend(levels[1:], _fit_affine(levels[:1], Warp()))
    fixed, moved = levels[-1].fixed, levels[-1].moved(warp)
    return warp, np.array([fixed * moved, fixed**2, moved**2], dtype=float).sum(axis=1)


def agreement(products: Floats) -> float:
    """The correlation of the two images' patterns: near 0 for unrelated tissue."""
    both, first, second = products.sum(axis=(1, 2))
    return float(both / math.sqrt(first * second + 1e-9))


def _stains(rgb: Codes, stains: Floats) -> Singles:
    """What both images show: tissue of any colour, and haematoxylin."""
    amounts = [density(rgb) @ np.full(3, 1 / 3, np.float32), concentrations(rgb, stains)[..., 0]]
    return np.asarray(np.sqrt(np.maximum(amounts, 0) + 0.02))  # so that DAB does not drown the rest


def _patterns(stains: Singles) -> Singles:
    """Local contrast of each stain, and the direction of edges, whichever side is the darker."""
    smooth = ndimage.gaussian_filter(stains, 0.7, truncate=3, axes=(1, 2))
    detail = smooth - ndimage.uniform_filter(smooth, 9, axes=(1, 2))
    contrast = detail / np.sqrt(ndimage.uniform_filter(detail**2, 13, axes=(1, 2)) + _FAINT**2)
    down, right = (ndimage.correlate1d(smooth[0], [-0.5, 0, 0.5], axis) for axis in (0, 1))
    steep = down**2 + right**2
    edges = np.array([down**2 - right**2, 2 * down * right])
    edges /= steep + ndimage.uniform_filter(steep, 13) / 2 + _FAINT**2 / 4
    return np.concatenate([contrast, 1.5 * edges], dtype=np.float32)


def _vertex(before: Singles, peak: Singles, after: Singles) -> Singles:
    """Where a parabola through three neighbouring values is highest."""
    return np.asarray(
        ((after - before) / 2 / np.maximum(2 * peak - before - after, 1e-6)).clip(-1, 1)
    )


def _turns(level: _Level) -> list[Warp]:
    """The most promising rotations, each with its best shift."""
    side = math.ceil(math.hypot(*level.moving.shape[1:]))
    size = [fft.next_fast_len(side + length, real=True) for length in level.fixed.shape[1:]]
    spectrum = fft.rfft2(level.fixed, size).conj()
    middle = np.array(level.moving.shape[1:]) / 2 * level.factor
    warps, scores = [], []
    for angle in np.arange(_ANGLES) * 2 * math.pi / _ANGLES:
        matrix = np.eye(3)
        matrix[:2, :2] = [[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]]
        matrix[:2, 2] = middle - matrix[:2, :2].sum(axis=1) * side / 2 * level.factor
        turned = fft.rfft2(level.moved(Warp(matrix), (side, side)), size)
        match = fft.irfft2((spectrum * turned).sum(axis=0), size)
        shift = np.array(np.unravel_index(match.argmax(), size))
        matrix[:2, 2] += matrix[:2, :2] @ np.where(shift < side, shift, shift - size) * level.factor
        warps.append(Warp(matrix))
        scores.append(match.max())
    peaks = np.where(ndimage.maximum_filter(scores, 3, mode="wrap") == scores, scores, -np.inf)
    return [warps[k] for k in np.argsort(-peaks, kind="stable")[:_CANDIDATES]]


def _fit_affine(levels: list[_Level], warp: Warp) -> Warp:
    for level in levels:
        for _ in range(3):
            parts = level.steps(warp)
            centres, steps, weights = (part.reshape(-1, parts[2].size).T for part in parts)
            design, trust = np.column_stack([centres, np.ones(len(centres))]), weights
            for _ in range(5):  # blocks that disagree with the rest lose their say
                root = np.sqrt(trust)
                change = np.linalg.lstsq(design * root, steps * root, rcond=1e-6)[0]
                misses = ((design @ change - steps) ** 2).sum(axis=1, keepdims=True)
                trust = weights / (1 + misses / level.factor**2)
            warp = Warp(warp.matrix @ (np.eye(3) + np.vstack([change.T, np.zeros(3)])))
    return warp


def _fit_bend(levels: list[_Level], warp: Warp) -> Warp:
    for level in levels:
        for _ in range(2):
            centres, steps, weights = level.steps(warp)
            pooled = ndimage.gaussian_filter(
                np.array([*(steps * weights), weights]), _STIFFNESS, axes=(1, 2)
            )
            change = pooled[:2] / (pooled[2] + 0.1 * weights.mean() + 1e-12)  # glass stays put
            bend = change + sample(warp.bend, (centres + change) / warp.cell)
            warp = replace(warp, bend=bend.astype(np.float32), cell=_CELL * level.factor)
    return warp
