"""What the learners have in common: a function of the covariates, and ways to combine them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import chdtrc

from moltwin.arrays import Floats, Indices
from moltwin.storage.objects import require, storable

MOST_COVARIATES = 180

_FIRST = 30  # columns, which are the clinical ones if there are any
_FEWEST, _MOST = 5, 50  # for each target
_FALSE_DISCOVERIES = 0.5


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


def columns_read(model: Predictor) -> Indices:
    """Of a screened model, or a blend of them."""
    if isinstance(model, Blend):
        return np.concatenate([columns_read(part) for part in model.parts])
    assert isinstance(model, Screened)
    return model.columns


def screen(x: Floats, rows: Indices, *targets: Floats) -> Indices:
    """All columns or, of too many, the first and those that follow a target in `rows`.

    A fixed number of the best would be mostly chance, which a learner then takes for signal.
    """
    if x.shape[1] <= MOST_COVARIATES:
        return np.arange(x.shape[1])
    # Zero weights leave out the other rows without copying the matrix.
    weights = np.zeros((1 + len(targets), len(x)))
    weights[:, rows] = [np.ones(len(rows)), *(target - target.mean() for target in targets)]
    sums = weights @ x
    squares = np.einsum("i,ij,ij->j", weights[0], x, x)
    spread = np.maximum(squares - sums[0] ** 2 / len(rows), 1e-12 * squares + 1e-300)
    noise = (weights[1:] ** 2).sum(axis=1, keepdims=True) / len(rows) + 1e-300
    kept, bars = [np.arange(_FIRST)], _FALSE_DISCOVERIES * np.arange(1, _MOST + 1) / x.shape[1]
    for strength in sums[1:] ** 2 / spread / noise:
        best = np.argsort(-strength, kind="stable")[:_MOST]
        passed = np.flatnonzero(chdtrc(1, strength[best]) <= bars)
        kept.append(best[: passed.max(initial=_FEWEST - 1) + 1])
    return np.unique(np.concatenate(kept))
