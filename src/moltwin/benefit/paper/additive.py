"""Additive scores with penalised thin-plate splines (Wood, J R Stat Soc B, 2003)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import null_space

from moltwin.arrays import Floats
from moltwin.benefit.lasso import FAMILIES, Linear, Loss
from moltwin.benefit.paper.sample import Sample
from moltwin.kernels.lasso import evaluate
from moltwin.kernels.smoothing import smooth
from moltwin.storage.objects import require, storable

_BASES = 10
_KNOTS = 40
_RIDGE = 0.1  # in patients; keeps a rare marker's coefficient finite
_STRIDES = (1.5, 0.5, 0.25)  # the penalties are then held, so that the fit settles
_MOST_STEPS = 25
_SETTLED = 1e-6


def _cubes(values: Floats, knots: Floats) -> Floats:
    distances = np.abs(values - knots[:, None]) / (knots[-1] - knots[0])
    cubes: Floats = distances * distances * distances
    return cubes


@storable("additive_curve")
@dataclass(frozen=True, eq=False)
class Curve:
    """The bends in one covariate's effect. Beyond the knots they carry on in a straight line."""

    column: int
    knots: Floats
    coef: Floats


@storable("additive_score")
@dataclass(frozen=True, eq=False)
class Additive:
    linear: Linear
    curves: list[Curve]

    def predict(self, x: Floats) -> Floats:
        total = self.linear.predict(x)
        for curve in self.curves:
            total += curve.coef @ _cubes(x[:, curve.column], curve.knots)
        return total

    def check(self) -> None:
        for curve in self.curves:
            require(0 <= curve.column < len(self.linear.coef), "curve's covariate")
            require(curve.knots.shape == curve.coef.shape == (curve.knots.size,), "curve")
            require(curve.knots.size and curve.knots[0] < curve.knots[-1], "knots")


@dataclass(frozen=True, eq=False)
class Term:
    """One covariate's centred basis: a line, then any bends, scaled to be equally rough."""

    basis: Floats  # functions x patients
    centre: Floats
    spread: float
    knots: Floats
    bends: Floats  # bends x knots

    @classmethod
    def of(cls, values: Floats) -> Self:
        distinct = np.unique(values)
        spread = float(np.std(values) if len(distinct) > 2 else np.ptp(values)) or 1.0
        basis, knots, bends = values[None] / spread, np.empty(0), np.empty((0, 0))
        size = min(_BASES, len(distinct) - 1)
        if size > 2:
            knots = distinct
            if len(distinct) > _KNOTS:
                knots = np.quantile(distinct, (np.arange(_KNOTS) + 0.1) / (_KNOTS - 0.8))
            energy = _cubes(knots, knots)
            leading, vectors = np.linalg.eigh(energy)
            vectors = vectors[:, np.argsort(-np.abs(leading))[:size]]
            vectors = vectors @ null_space(np.vander((knots - knots[0]) / spread, 2).T @ vectors)
            roughness, turn = np.linalg.eigh(vectors.T @ energy @ vectors)
            real = roughness > 1e-13 * roughness[-1]
            bends = (vectors @ turn[:, real] / np.sqrt(roughness[real])).T
            curved = bends @ _cubes(values, knots)
            # A log penalty of zero then leaves about three bends, whatever the covariate.
            strengths = np.linalg.eigvalsh(np.atleast_2d(np.cov(curved)))[::-1] * len(values)
            unit = np.sqrt(max(strengths[min(3, len(strengths) - 1)], 1e-10 * strengths[0]))
            basis, bends = np.vstack([basis, curved / unit]), bends / unit
        centre = basis.mean(axis=1)
        return cls(basis - centre[:, None], centre, spread, knots, bends)


def fit_additive(terms: list[Term], sample: Sample, loss: Loss) -> tuple[Additive, Floats]:
    """The score, and its values for the patients, by reweighted penalised least squares.

    As in mgcv, Poisson and logistic losses of a yes-or-no outcome take UBRE, and all else GCV.
    """
    y, w = sample.response(loss), sample.weights
    design = np.concatenate([np.ones((1, len(y))), *(term.basis for term in terms)]) * sample.sign
    curved = [j for j, term in enumerate(terms) if len(term.bends)]
    starts = np.cumsum([1] + [len(term.basis) for term in terms])
    owner = np.full(len(design), -1)
    for k, j in enumerate(curved):
        owner[starts[j] + 1 : starts[j + 1]] = k
    ridge, known_scale = _RIDGE * float(w.mean()), sample.binary and loss != "squared"
    log_penalties = np.zeros(len(curved))
    link, mean = np.zeros(len(y)), np.empty(len(y))
    before = evaluate(FAMILIES[loss], link, y, y, w, mean)
    for attempt in range(_MOST_STEPS):
        variance: Floats | float = 1.0
        if loss != "squared":
            variance = (mean if loss == "poisson" else mean * (1 - mean)) + 1e-9
        root = np.sqrt(w * variance)
        rooted, response = design * root, root * (link + (y - mean) / variance)
        stride = _STRIDES[attempt] if attempt < len(_STRIDES) else 0.0
        coef = smooth(
            rooted @ rooted.T,
            rooted @ response,
            float(response @ response),
            len(y),
            known_scale,
            owner,
            ridge,
            log_penalties,
            stride,
        )
        link = coef @ design
        if loss == "squared":
            break
        after = evaluate(FAMILIES[loss], link, y, y, w, mean)
        if abs(before - after) < _SETTLED * abs(after):
            break
        before = after

    parts = [coef[starts[j] : starts[j + 1]] for j in range(len(terms))]
    intercept = coef[0] - sum(part @ term.centre for part, term in zip(parts, terms, strict=True))
    slopes = coef[starts[:-1]] / np.array([term.spread for term in terms])
    curves = [Curve(j, terms[j].knots, parts[j][1:] @ terms[j].bends) for j in curved]
    return Additive(Linear(float(intercept), slopes), curves), link * sample.sign
