"""The calibration slope of predicted log hazards."""

import numpy as np
from scipy.optimize import brentq

from moltwin.arrays import Floats
from moltwin.kernels.cox import AT_RISK, RISK, information_times, partial_likelihood
from moltwin.stats.intervals import UNDEFINED, Z_95, Interval, half_width
from moltwin.stats.metrics import HeldOut

_STEEPEST = 20.0  # per standard deviation; past this, the scores all but separate the outcomes
_FLAT = 1e-9  # a slope of the likelihood that is only rounding


def _score_residuals(slope: float, x: Floats, time: Floats, event: Floats) -> tuple[Floats, float]:
    """Each patient's part in the likelihood's derivative, and the information. Times rise."""
    terms, bent = np.empty((4, len(x))), np.empty(len(x))
    partial_likelihood(slope * x, time, event, terms)
    information_times(terms, x, bent)
    mean_at_risk = (terms[RISK] * x)[::-1].cumsum()[::-1] / terms[AT_RISK]
    return event * (x - mean_at_risk[np.searchsorted(time, time)]) - bent, float(x @ bent)


def calibration_slope(log_hazard: Floats, held_out: HeldOut) -> Interval:
    """Cox's coefficient of the held-out log hazard: 1 is ideal, and less is overconfident.

    Each fold has its own baseline hazard, and ties are Breslow's. It is not defined where there
    are no events, or the scores are constant or put every event in order.
    """
    scored = np.flatnonzero(~np.isnan(log_hazard))
    scored = scored[np.lexsort((held_out.follow_up[0][scored], held_out.folds[scored]))]
    x, entries = log_hazard[scored], held_out.take(scored)
    time, event = entries.follow_up
    if not event.any() or np.ptp(x) == 0:
        return UNDEFINED
    spread, starts = float(x.std()), np.flatnonzero(np.diff(entries.folds)) + 1
    columns = (x - x.mean()) / spread, time, event.astype(float)
    folds = list(zip(*(np.split(column, starts) for column in columns), strict=True))

    def residuals(slope: float) -> tuple[Floats, float]:
        parts, information = zip(*(_score_residuals(slope, *fold) for fold in folds), strict=True)
        return np.concatenate(parts), sum(information)

    def derivative(slope: float) -> float:
        return float(residuals(slope)[0].sum())

    if min(derivative(-_STEEPEST), -derivative(_STEEPEST)) < _FLAT:
        return UNDEFINED
    slope = float(brentq(derivative, -_STEEPEST, _STEEPEST))
    parts, information = residuals(slope)
    # The robust width alone is too narrow with few events. Repeats add no information.
    repeats = len(scored) / len(np.unique(entries.patients))
    robust = half_width(parts[None] / information, entries, pairwise=False)[0]
    reach = float(max(robust, Z_95 * np.sqrt(repeats / information)))
    return Interval(slope / spread, (slope - reach) / spread, (slope + reach) / spread)
