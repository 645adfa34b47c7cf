"""What the learners have in common: a function of the covariates, and ways to combine them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from moltwin.arrays import Floats, Indices
from moltwin.storage.objects import require, storable

MOST_COVARIATES = 180


class Predictor(Protocol):
    def predict(self, x: Floats) -> Floats: ...


@storable("benefit.blend")
@dataclass(frozen=True, eq=False)
class Blend:
    """A weighted sum."""

    parts: list[Predictor]
    weights: Floats

    def check(self) -> None:
        require(self.weights.shape == (len(self.parts),), "weights")

    def predict(self, x: Floats) -> Floats:
        used = np.flatnonzero(self.weights)
        return sum((self.weights[k] * self.parts[k].predict(x) for k in used), np.zeros(len(x)))


@storable("benefit.screened")
@dataclass(frozen=True, eq=False)
class Screened:
    """A model of some columns."""

    model: Predictor
    columns: Indices

    def check(self) -> None:
        require(self.columns.ndim == 1, "screened covariates")

    def predict(self, x: Floats) -> Floats:
        return self.model.predict(x[:, self.columns])


def screen(x: Floats, rows: Indices, *targets: Floats) -> Indices:
    """All columns, or if they are too many, those most correlated with each target in `rows`."""
    if x.shape[1] <= MOST_COVARIATES:
        return np.arange(x.shape[1])
    # Zero weights leave out the other rows without copying the matrix.
    weights = np.zeros((1 + len(targets), len(x)))
    weights[:, rows] = [np.ones(len(rows)), *(target - target.mean() for target in targets)]
    sums = weights @ x
    squares = np.einsum("i,ij,ij->j", weights[0], x, x)
    spread = np.maximum(squares - sums[0] ** 2 / len(rows), 1e-12 * squares + 1e-300)
    order = np.argsort(-(sums[1:] ** 2) / spread, axis=1, kind="stable")
    return np.unique(order[:, : MOST_COVARIATES // max(len(targets), 3)])
