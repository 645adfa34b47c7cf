"""Turning a model's scores into survival curves."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from moltwin.arrays import Floats, Mask
from moltwin.models.calibration import LEAST_SLOPE, SLOPE_PRIOR_VARIANCE, Calibration, standardiser
from moltwin.models.survival.small_cox import fit_small_cox
from moltwin.stats.follow_up import baseline_hazard
from moltwin.storage.objects import require, storable

_NODES, _NODE_WEIGHTS = hermegauss(15)
_FLATTENING = 0.6  # 6 / pi^2: one over the variance of the noise in a log survival time
_LONGEST_MONTHS = 1200
_WIDEST = 30.0  # a log hazard past which nothing changes but overflow


@storable("survival_curves")
@dataclass(frozen=True, eq=False)
class Curves:
    """Proportional hazards: `scale` makes a score the log hazard relative to `hazard`.

    `hazard` is cumulative, and linear between `times`, which run from zero to the last follow-up.
    """

    scale: Calibration
    times: Floats
    hazard: Floats

    def check(self) -> None:
        require(self.times.ndim == 1 and self.times.shape == self.hazard.shape, "baseline")
        require(len(self.times) and (np.diff([self.times, self.hazard]) >= 0).all(), "baseline")

    @classmethod
    def of(cls, scale: Calibration, scores: Floats, time: Floats, event: Mask) -> Self:
        """These patients' baseline, as steps. Efron's form stays right under heavy ties."""
        log_hazard = np.clip(scale.apply(scores), -_WIDEST, _WIDEST)
        times, hazard = baseline_hazard(time, event, log_hazard, ties="efron")
        knots = np.unique([0.0, *np.nextafter(times, 0), *times, time.max()])
        return cls(scale, knots, np.append(0.0, hazard)[np.searchsorted(times, knots, "right")])

    def apply(self, scores: Floats) -> Floats:
        """The log hazard relative to an average training patient's."""
        return self.scale.apply(scores)

    def survival(self, scores: Floats, times: Floats, doubt: Floats | None = None) -> Floats:
        """Patients x times, NaN beyond the follow-up.

        `doubt` is the variance of each score's unknown part, over which the curve is averaged.
        """
        hazard = np.interp(times, self.times, self.hazard, left=0.0, right=np.nan)

        def curves(log_hazard: Floats) -> Floats:
            ratios = np.exp(np.clip(log_hazard, -_WIDEST, _WIDEST))
            alive: Floats = np.exp(-np.outer(ratios, hazard))
            return alive

        if doubt is None:
            return curves(self.apply(scores))
        spread, shares = self.scale.slope * np.sqrt(doubt), _NODE_WEIGHTS / _NODE_WEIGHTS.sum()
        # Averaging flattens the effect of the known part, whose scale is already calibrated.
        centre = self.apply(scores) * np.sqrt(1 + _FLATTENING * spread**2)
        mixed = np.zeros((len(scores), len(times)))
        for node, share in zip(_NODES, shares, strict=True):
            mixed += share * curves(centre + spread * node)
        return mixed.clip(max=1.0)

    def monthly(self) -> Self:
        """Only at whole months, so that no patient's time of death is kept."""
        months = np.arange(min(np.floor(self.times[-1]), _LONGEST_MONTHS) + 1)
        return replace(self, times=months, hazard=np.interp(months, self.times, self.hazard))


def calibrate(held_out: Floats, time: Floats, event: Mask, repeats: float = 1.0) -> Curves:
    """Curves from scores, on any scale, that were not fitted to these patients.

    The slope is a penalised Cox coefficient, kept positive. Each patient is there `repeats` times.
    """
    own, order = standardiser(held_out), np.argsort(time, kind="stable")
    (slope,) = fit_small_cox(
        own.apply(held_out)[order][None],
        time[order],
        event[order].astype(float),
        np.zeros(len(time)),
        np.zeros(1),
        np.array([[repeats / SLOPE_PRIOR_VARIANCE]]),
        np.array([LEAST_SLOPE]),
    )
    return Curves.of(own.then(Calibration(float(slope), 0.0)), held_out, time, event)
