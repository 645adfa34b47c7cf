"""What a cohort holds before any clustering: real axes of variation, and outlying patients."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh
from scipy.stats import median_abs_deviation

from moltwin.arrays import Floats, Mask, Singles
from moltwin.tasks import stop_if_cancelled

MOST_AXES = 12

_PERMUTATIONS, _MARGIN = 8, 3.5  # an axis must top their mean by this many SDs
_TRACY_WIDOM = 2.02  # that law's 99th percentile
_FAR = 5.0  # robust SDs
_ROUNDS = 3


def components(values: Singles, count: int) -> Floats:
    """Patients' scores on the leading principal components of centred features x patients."""
    tall = values.shape[0] >= values.shape[1]
    gram = (values.T @ values if tall else values @ values.T).astype(float)
    top = (max(len(gram) - count, 0), len(gram) - 1)
    squares, vectors = eigh(gram, subset_by_index=top, check_finite=False)
    scores = vectors * np.sqrt(squares.clip(0)) if tall else values.T @ vectors
    return np.asarray(scores[:, ::-1])


def real_axes(values: Singles, rng: np.random.Generator) -> Floats:
    """Scores on the components that are stronger than any of permuted data.

    Each is tested against permutations of what the earlier ones leave, so that a strong axis does
    not hide a weak one. A noisy patient, such as a shallow library, stays as noisy in them.
    """
    left = values - values.mean(axis=1, keepdims=True)
    (p, n), scores = left.shape, components(left, MOST_AXES)
    for found, axis in enumerate(scores.T):
        stop_if_cancelled()
        strength = axis @ axis
        if found >= min(p, n - 1) - 1 or strength <= 1e-6 * (scores[:, 0] @ scores[:, 0]):
            return scores[:, :found]
        rest = left - np.outer(left @ axis / strength, axis).astype(np.float32)
        noise = np.linalg.norm(rest, axis=0)
        noise /= np.sqrt(np.square(noise).mean()) or 1
        copies = (rng.permuted(left, axis=1) * noise for _ in range(_PERMUTATIONS))
        chance = np.array(list(map(_strongest, copies)))
        # What is left has lost a dimension for each axis, and permuting spreads it over them all.
        lost = (p / (p - found)) * ((n - 1) / (n - 1 - found))
        if strength <= lost * (chance.mean() + _MARGIN * chance.std(ddof=1)):
            return scores[:, :found]
        left = rest
    return scores


def clear_axes(values: Singles) -> Floats:
    """As `real_axes`, for features of equal variance, whose null is known (Johnstone, 2001)."""
    roots, scores = np.sqrt(values.shape), components(values, MOST_AXES)
    chance = roots.sum() ** 2 + _TRACY_WIDOM * roots.sum() * np.cbrt((1 / roots).sum())
    return np.asarray(scores[:, np.square(scores).sum(axis=0) > chance * values.var()])


def shares_on(axes: Floats, values: Singles) -> Singles:
    """The share of each feature's variance that lies on the axes."""
    unit = (axes / np.linalg.norm(axes, axis=0)).astype(np.float32)
    return np.asarray(np.square(values @ unit).sum(1) / np.square(values).sum(1).clip(1e-30))


def _strongest(values: Singles) -> float:
    return float(np.square(components(values, 1)).sum())


def _excess(values: Singles) -> Singles:
    """How many times too far from the centre each patient is, or 1."""
    lengths = np.linalg.norm(values, axis=0).astype(float)
    fence = np.median(lengths) + 3 * median_abs_deviation(lengths, scale="normal")
    return np.asarray(np.maximum(lengths / (fence or np.inf), 1), np.float32)


def _few_apart(axes: Floats, least: int) -> Mask:
    """Patients who carry most of an axis, but are too few to be a subtype."""
    outliers = np.zeros(len(axes), dtype=bool)
    for axis in axes.T:
        off = np.abs(axis - np.median(axis))
        far = off > _FAR * median_abs_deviation(axis, scale="normal")
        if far.sum() < least and np.square(off[far]).sum() > np.square(off).sum() / 2:
            outliers |= far
    return outliers


@dataclass(frozen=True, eq=False)
class Structure:
    """The `outliers`, who are not clustered, and the other patients' scores on the real `axes`.

    Distant patients are drawn in by their `excess`, so that none has an axis of their own.
    """

    outliers: Mask
    excess: Singles
    axes: Floats

    @classmethod
    def of(cls, values: Singles, least: int, seed: int) -> Self:
        rng, outliers = np.random.default_rng(seed), np.zeros(values.shape[1], dtype=bool)
        for rounds_left in range(_ROUNDS, -1, -1):
            kept = _recentred(values, ~outliers)
            axes = real_axes(kept / (excess := _excess(kept)), rng)
            apart = _few_apart(axes, least)
            if not (rounds_left and apart.any()) or (~apart).sum() < 2 * least:
                break
            outliers[~outliers] = apart
        return cls(outliers, excess, axes)

    def tempered(self, values: Singles) -> Singles:
        return _recentred(values, ~self.outliers) / self.excess


def _recentred(values: Singles, patients: Mask) -> Singles:
    kept = values.compress(patients, axis=1)
    return np.asarray(kept - kept.mean(axis=1, keepdims=True))
