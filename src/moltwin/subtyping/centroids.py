"""Each subtype's average patient in one analyte, and how near a new patient is to it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from moltwin.arrays import Floats, Indices
from moltwin.storage.objects import require, storable
from moltwin.subtyping.partitions import means_of

# Another platform shifts every feature, so a steady one must not be trusted much more than others.
_ADDED_VARIANCE = 5.0
_ENOUGH_FEATURES = 20
_FOLDS = 10


@storable("subtype_centroids")
@dataclass(frozen=True, eq=False)
class Centroids:
    """Subtypes x features `centres`, and `weights` that give the analyte a variance of one."""

    centres: Floats
    weights: Floats
    scatter: float  # a training patient's usual distance from their own centre

    def check(self) -> None:
        require(self.centres.ndim == 2 and self.weights.shape == self.centres.shape[1:], "centres")
        require((self.weights >= 0).all() and self.scatter > 0, "weights")

    @classmethod
    def of(cls, departures: Floats, labels: Indices, k: int) -> Self:
        """Differences between subtypes are shrunk by the share of them that chance would give."""
        points = np.nan_to_num(departures.T)
        means, middle = means_of(points, labels, k), points.mean(axis=0)
        total, within = points.var(axis=0), np.square(points - means[labels]).mean(axis=0)
        chance = within * (k - 1) / max(len(points) - k, 1)
        real = (1 - chance / np.maximum(total - within, 1e-30)).clip(0)
        weights = 1 / (
            within + _ADDED_VARIANCE * max(np.median(within), 1e-3 * total.mean(), 1e-30)
        )
        weights /= weights @ total or 1
        return cls(middle + real * (means - middle), weights, max(float(weights @ within), 1e-3))

    def nearness(self, departures: Floats) -> Floats:
        """Patients x subtypes, highest for the nearest; NaN with too few features.

        A gap adds nothing. A patient who is far from every centre is less surely near any.
        """
        weights = np.where(departures == departures, self.weights[:, None], 0).T
        points = np.nan_to_num(departures.T)
        distances = (
            (weights * points**2).sum(axis=1, keepdims=True)
            - 2 * (weights * points) @ self.centres.T
            + weights @ np.square(self.centres).T
        )
        least = distances.min(axis=1, keepdims=True)
        share = np.maximum(weights.sum(axis=1, keepdims=True) / self.weights.sum(), 1e-30)
        nearness = (least - distances) / np.maximum(least / share / self.scatter, 1)
        known = (departures == departures).sum(axis=0)
        nearness[known < min(_ENOUGH_FEATURES, len(departures) / 2)] = np.nan
        return np.asarray(nearness)


def held_out_nearness(departures: Floats, labels: Indices, k: int) -> Floats:
    """Each training patient's nearness to centres made without them."""
    folds = np.argsort(np.argsort(labels, kind="stable")) % _FOLDS
    nearness = np.empty((len(labels), k))
    for fold in np.unique(folds):
        out = folds == fold
        centroids = Centroids.of(departures[:, ~out], labels[~out], k)
        nearness[out] = centroids.nearness(departures[:, out])
    return np.nan_to_num(nearness)
