"""The shape of the patients' cloud on the real axes, however strong each axis is."""

import numpy as np
from scipy.special import entr

from moltwin.arrays import Floats

_MOST_PATIENTS, _MOST_STARTS, _ROUNDS = 500, 200, 8
_PATIENTS_PER_AXIS = 8  # with fewer, some direction has a gap by chance
_OWN_DIRECTION = 0.3  # a smaller singular value is one gap found twice
_SIMULATIONS, _LOPSIDED = 20, 3.5


def _whitened(axes: Floats) -> Floats:
    return np.asarray(np.linalg.qr(axes - axes.mean(axis=0))[0])


def across_gaps(axes: Floats, least: int, wide: float) -> Floats:
    """Scores on the directions in which `least` patients or more stand `wide` SDs from the rest.

    From each patient's own direction, it takes turns to cut the line and to refit it to the cut.
    """
    (n, count), white = axes.shape, _whitened(axes)
    if n < _PATIENTS_PER_AXIS * count:
        return axes[:, :0]
    lines, below = white[:: n // _MOST_STARTS + 1].T, np.arange(least - 1, n - least)
    share, each = (below[:, None] + 1) / n, np.arange(lines.shape[1])
    for _ in range(_ROUNDS):
        along = white @ (lines / np.linalg.norm(lines, axis=0).clip(1e-30))
        ordered = np.sort(along, axis=0)
        between = np.square(ordered.cumsum(axis=0)[below]) / (n * share * (1 - share))
        within = (1 - between).clip(1e-9)
        # The likeliest cut, since least squares would halve the patients and miss a small group.
        best = np.argmin(np.log(within) / 2 + entr(share) + entr(1 - share), axis=0)
        lines = white.T @ (along > ordered[below[best], each])
    reached = (between / within / (share * (1 - share)))[best, each]
    lines = np.unique(lines[:, reached >= wide**2], axis=1)
    directions, strengths, _ = np.linalg.svd(lines / np.linalg.norm(lines, axis=0), False)
    return np.asarray(white @ directions[:, strengths > _OWN_DIRECTION])


def _skewness(points: Floats) -> float:
    white = _whitened(points)
    return float(np.sum((white @ white.T) ** 3))


def lopsided(axes: Floats, rng: np.random.Generator) -> bool:
    """Whether the cloud is more skewed than a bell (Mardia, Biometrika 1970)."""
    points = rng.permutation(axes)[:_MOST_PATIENTS]
    chance = [_skewness(rng.normal(size=points.shape)) for _ in range(_SIMULATIONS)]
    return bool(_skewness(points) > np.mean(chance) + _LOPSIDED * np.std(chance, ddof=1))
