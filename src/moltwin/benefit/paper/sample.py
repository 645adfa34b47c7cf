"""The patients as the weighting scorers see them: matched or weighted, with a scaled outcome."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from scipy.special import expit

from moltwin.arrays import Floats, Indices, Mask
from moltwin.benefit.lasso import Loss
from moltwin.benefit.matching import match_by_nomination
from moltwin.benefit.propensity import fit_propensity, inverse_weights
from moltwin.benefit.trial import Trial
from moltwin.cohort.resampling import stratified_folds
from moltwin.errors import InputError
from moltwin.stats.censoring import horizon_weights

Adjustment = Literal["matching", "weighting"]

_FEWEST = 10  # in each arm


@dataclass(frozen=True, eq=False)
class Sample:
    """`sign` is 1 in arm 1 and -1 in arm 0. `y` is lower when better, and 1 of it is one `unit`.

    Unless it is `binary`, `y` is centred and lies within a half of zero. With a `time` it marks
    events instead, for the Cox loss. Matched patients share a `pair`.
    """

    x: Floats
    sign: Floats
    y: Floats
    weights: Floats
    pair: Indices
    unit: float
    binary: bool
    time: Floats | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def nbytes(self) -> int:
        return self.x.nbytes

    @property
    def widest(self) -> float:
        """The outcome's range, which no benefit can exceed."""
        return abs(self.unit) if self.binary or self.time is not None else self.unit / 2

    def response(self, loss: Loss) -> Floats:
        """`y`, with any centre moved to what a score of zero predicts, which adds least noise."""
        return self.y if self.binary else self.y + {"logistic": 0.5, "poisson": 1.0}.get(loss, 0.0)

    def take(self, rows: Indices | Mask) -> Self:
        return replace(
            self,
            x=self.x[rows],
            sign=self.sign[rows],
            y=self.y[rows],
            weights=self.weights[rows],
            pair=self.pair[rows],
            time=None if self.time is None else self.time[rows],
        )

    def folds(self, count: int, seed: int) -> Indices:
        """Each patient's fold. Pairs stay together, and the arms are spread evenly."""
        _, pair = np.unique(self.pair, return_inverse=True)
        strata = np.bincount(pair, self.sign).astype(float)
        return stratified_folds(strata, count, np.random.default_rng(seed))[pair]

    def strongest(self) -> Indices:
        """The covariates that vary, in falling order of their lone interaction with the arm."""
        varying = np.flatnonzero(np.ptp(self.x, axis=0) > 0)
        x = self.x[:, varying]
        effect = self.weights * self.sign * (self.y - np.average(self.y, weights=self.weights))
        return varying[np.argsort(-np.abs((effect - effect.mean()) @ x) / x.std(axis=0))]

    def effects(self, advised: Mask) -> Floats:
        """Among those advised arm 0, and arm 1: followers' weighted mean `y` less the others'.

        Each is multiplied by the group's share of the weight, so that a tiny group counts for
        little, and is NaN if the group lacks an arm. `advised` may hold a row for each rule.
        """
        cells = np.array([~advised @ self._by_arm, advised @ self._by_arm])
        means = cells[..., 2:] / np.where(cells[..., :2] > 0, cells[..., :2], np.nan)
        effects: Floats = ((means[..., 0] - means[..., 1]) * cells[..., :2].sum(axis=-1)).T * [
            1,
            -1,
        ]
        return effects

    @cached_property
    def _by_arm(self) -> Floats:
        """Patients x 4: their share of the weight if in arm 0 and in arm 1, and each times `y`."""
        shares = np.column_stack([self.sign < 0, self.sign > 0]) * self.weights[:, None]
        shares /= shares.sum()
        return np.hstack([shares, shares * self.y[:, None]])


def sample_of(trial: Trial, adjustment: Adjustment, *, cox: bool = False) -> Sample:
    """A randomised trial is neither matched nor modelled: each arm's chance is its share."""
    rows = pair = np.arange(len(trial))
    _require_both_arms(trial.arm, "in")
    propensity = np.full(len(trial), trial.arm.mean())
    if not trial.randomised:
        logit = fit_propensity(trial.x, trial.arm).predict(trial.x)
        propensity = expit(logit)
        if adjustment == "matching":
            rows = match_by_nomination(logit, trial.arm).ravel()
            trial, pair = trial.take(rows), np.arange(len(rows)) // 2
            propensity = np.full(len(rows), 0.5)
            _require_both_arms(trial.arm, "matched in")
    weights, sign = inverse_weights(propensity, trial.arm), 2.0 * trial.arm - 1
    y = trial.y.astype(float)
    if trial.kind == "binary":
        return Sample(
            trial.x, sign, 1 - y if trial.higher_is_better else y, weights, pair, 1.0, True
        )
    width = float(np.ptp(y)) or 1.0
    if trial.event is not None and trial.horizon is not None:
        if cox:
            unit = float(trial.horizon if trial.higher_is_better else -trial.horizon)
            return Sample(trial.x, sign, trial.event.astype(float), weights, pair, unit, False, y)
        for own in (trial.arm, ~trial.arm):
            # An arm's follow-up may end before the horizon, and its curve is then carried on flat.
            reach = min(trial.horizon, y[own].max())
            weights[own] *= horizon_weights(y[own], trial.event[own], reach, weights[own])
        y, width = np.where(trial.event, np.minimum(y, trial.horizon), trial.horizon), trial.horizon
    harm = (
        (y - np.average(y, weights=weights)) / (2 * width) * (-1 if trial.higher_is_better else 1)
    )
    sample = Sample(trial.x, sign, harm, weights, pair, 2.0 * width, False)
    _require_both_arms(trial.arm[weights > 0], "followed to an event or the horizon in")
    return sample.take(weights > 0)


def _require_both_arms(arm: Mask, how: str) -> None:
    fewest = min(arm.sum(), (~arm).sum())
    if fewest < _FEWEST:
        raise InputError(
            f"The paper's method needs {_FEWEST} patients {how} each arm, and one has {fewest}. "
            "Use the default method, or a larger cohort whose arms are more alike."
        )
