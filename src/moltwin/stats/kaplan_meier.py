"""The Kaplan-Meier curve, with Greenwood's standard error and 95% limits."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from moltwin.arrays import Floats, Indices
from moltwin.errors import InputError, unknown_name
from moltwin.stats.follow_up import as_follow_up
from moltwin.stats.intervals import UNDEFINED, Z_95, Interval

Scale = Literal["log", "log-log", "plain"]

_ROUNDING = 1e-8


@dataclass(frozen=True, eq=False)
class KaplanMeier:
    """A survival curve. Each array has one entry for each distinct time, in rising order."""

    times: Floats
    at_risk: Indices
    events: Indices
    survival: Floats
    se: Floats
    low: Floats
    high: Floats

    @property
    def censored(self) -> Indices:
        return -np.diff(self.at_risk, append=0) - self.events

    @property
    def n_patients(self) -> int:
        return int(self.at_risk[0])

    @property
    def n_events(self) -> int:
        return int(self.events.sum())

    @property
    def cumulative_hazard(self) -> Floats:
        """The Nelson-Aalen estimate."""
        return np.cumsum(self.events / self.at_risk)

    @property
    def median(self) -> Interval:
        """When the curve and its limits reach one half; NaN for one that does not."""
        return Interval(*(self._halfway(curve) for curve in (self.survival, self.low, self.high)))

    def at(self, times: ArrayLike, *, extend: bool = False) -> pd.DataFrame:
        """A row for each of `times`.

        Past the follow-up the estimates are NaN, unless the curve has reached zero or `extend`
        carries its last value on.
        """
        wanted = np.atleast_1d(np.asarray(times, dtype=float))
        passed = np.searchsorted(self.times, wanted, side="right")
        known = wanted <= (np.inf if extend else self._reach)
        starts = {"survival": 1.0, "se": 0.0, "low": 1.0, "high": 1.0, "cumulative_hazard": 0.0}
        columns = {"at_risk": np.append(self.at_risk, 0)[np.searchsorted(self.times, wanted)]}
        estimates = {
            name: np.where(known, np.append(start, getattr(self, name))[passed], np.nan)
            for name, start in starts.items()
        }
        return pd.DataFrame({**columns, **estimates}, index=pd.Index(wanted, name="time"))

    def restricted_mean(self, horizon: float, *, extend: bool = False) -> Interval:
        """The mean time without the event up to `horizon`; NaN past the follow-up, as in `at`."""
        if not 0 <= horizon < np.inf:
            raise InputError(f"The horizon must be a time of zero or more, not {horizon}.")
        if horizon > self._reach and not extend:
            return UNDEFINED
        edges = np.minimum(np.append(self.times, horizon), horizon)
        later = np.cumsum((np.diff(edges) * self.survival)[::-1])[::-1]
        mean = float(edges[0] + later[0])
        reach = Z_95 * float(np.sqrt(later**2 @ _greenwood(self.at_risk, self.events)))
        return Interval(mean, mean - reach, mean + reach)

    @property
    def _reach(self) -> float:
        return np.inf if self.survival[-1] == 0 else float(self.times[-1])

    def _halfway(self, curve: Floats) -> float:
        """Where the curve rests on one half, the middle of that stretch."""
        reached, below = self.times[curve < 0.5 + _ROUNDING], self.times[curve < 0.5 - _ROUNDING]
        if len(reached) == 0:
            return np.nan
        return float((reached[0] + below[0]) / 2 if len(below) else reached[0])


def _greenwood(at_risk: Indices, events: Indices) -> Floats:
    """Each time's share of the variance of log survival, and zero where nobody is left."""
    left = at_risk - events
    return np.where(left > 0, events / at_risk / np.maximum(left, 1), 0.0)


def _limits(survival: Floats, log_se: Floats, scale: Scale) -> Floats:
    reach = np.outer([-Z_95, Z_95], log_se)
    with np.errstate(divide="ignore", invalid="ignore"):
        if scale == "log-log":
            limits = survival ** np.exp(reach / np.log(survival))
        else:
            limits = survival * (np.exp(reach) if scale == "log" else 1 + reach)
    return np.where(survival == 1, 1.0, np.clip(limits, 0, 1))


def kaplan_meier(time: ArrayLike, event: ArrayLike, *, interval: Scale = "log") -> KaplanMeier:
    """Estimate survival. `interval` is the scale on which the limits are symmetric.

    The standard error and limits are NaN once the curve has reached zero.
    """
    if interval not in get_args(Scale):
        raise unknown_name("interval", interval, get_args(Scale))
    time, event = as_follow_up(time, event)
    times, place = np.unique(time, return_inverse=True)
    at_risk = np.bincount(place)[::-1].cumsum()[::-1]
    events = np.bincount(place[event], minlength=len(times))
    survival = np.cumprod(1 - events / at_risk)
    log_se = np.where(survival > 0, np.sqrt(_greenwood(at_risk, events).cumsum()), np.nan)
    low, high = _limits(survival, log_se, interval)
    return KaplanMeier(times, at_risk, events, survival, survival * log_se, low, high)
