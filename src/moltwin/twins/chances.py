"""One patient's chances, and how well they are known.

Four variances add on the scale of the log hazard or log odds: of the baseline, of the slope that
calibrated the scores, of the model's form, and of what missing results would have shown.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, gammaincinv, ndtri

from moltwin.arrays import Floats, Singles
from moltwin.models.rules import doubt_of
from moltwin.models.survival.curves import Curves
from moltwin.models.survival.fusion import FusionRule
from moltwin.prognosis.model import Model
from moltwin.stats.intervals import Z_95
from moltwin.twins.reading import Block, Reader, stacked

_QUANTILES = ndtri((np.arange(50) + 0.5) / 50)
_SHAPES = (0.05, 50.0)
# Hazards are never quite proportional, nor risks quite linear in a score. Without this share of the
# spread of risks, the intervals of strong models are too narrow in simulated cohorts.
_MISFIT = 0.15


def usual_risk(model: Model) -> tuple[float, float]:
    """The mean and SD of the training patients' held-out risks."""
    record = model.training
    return (record.risk_mean, max(record.risk_sd, 1e-6)) if record else (0.0, 1.0)


def _calibrated_on(model: Model) -> tuple[int, int]:
    last = [model.details, *model.details.get("recalibrations", [])][-1]
    return last["patients"], max(last["events"], 1)


def unknown_variance(reader: Reader, blocks: Mapping[str, Block]) -> float:
    """Of the risk, over the results that are missing.

    Late fusion knows how its analytes go together. Otherwise each has its share of the variance.
    """
    model, rule = reader.model, reader.model.rule
    given = np.concatenate([np.empty(0, bool), *(block.given for block in blocks.values())])
    if not (isinstance(rule, FusionRule) and isinstance(model.calibration, Curves)):
        return float(usual_risk(model)[1] ** 2 * reader.weights[~given].sum())
    has = np.repeat([b.present for b in blocks.values()], [len(b.given) for b in blocks.values()])
    whole = replace(rule, usual_doubt=0.0).doubt(has[:, None].astype(np.float32))[0]
    gaps = np.trace(rule.covariance) * reader.weights[has & ~given].sum()
    return float(model.calibration.scale.slope**2 * (whole + gaps))


@lru_cache(32)
def _risk_sets(model: Model) -> tuple[Floats, Floats, float]:
    """The training patients followed at each time of the baseline: their summed hazard ratios, and
    their mean risk weighted by those. Then the information that they gave on the slope.

    A model keeps nobody's follow-up. So censoring is taken to be Weibull, such that the number of
    events is as in training and one patient is left at the end.
    """
    curves, (patients, events), (mean, sd) = (
        _curves(model),
        _calibrated_on(model),
        usual_risk(model),
    )
    ratios = np.exp(mean + sd * _QUANTILES)
    alive = np.exp(-np.outer(curves.hazard, ratios))
    thinning = np.log(max(patients * alive[-1].mean(), 1.5))

    def followed(shape: float) -> Floats:
        return np.asarray(np.exp(-thinning * (curves.times / max(curves.times[-1], 1)) ** shape))

    def excess(shape: float) -> float:
        return float(-patients * np.diff(alive.mean(axis=1)) @ _between(followed(shape)) - events)

    least, most = _SHAPES
    shape = least if excess(least) > 0 else most if excess(most) < 0 else brentq(excess, *_SHAPES)
    weights = np.maximum(alive * ratios, 1e-300)
    sets = np.maximum(patients * followed(shape) * weights.mean(axis=1), 1e-9)
    centres, squares = (weights @ np.log(ratios) ** k / weights.sum(axis=1) for k in (1, 2))
    information = np.diff(curves.hazard) @ _between(sets * (squares - centres**2))
    return sets, centres, max(float(information), sd**2)


def _between(values: Floats) -> Floats:
    return (values[:-1] + values[1:]) / 2


def _curves(model: Model) -> Curves:
    assert isinstance(model.calibration, Curves)
    return model.calibration


@dataclass(frozen=True, eq=False)
class Outlook:
    """A patient with these `values`, known to be free of the event at month `since`."""

    model: Model
    values: Singles
    unknown: float
    since: float
    informed: bool = True

    @classmethod
    def of(cls, reader: Reader, blocks: Mapping[str, Block], since: float) -> "Outlook":
        known = not blocks or any(block.present for block in blocks.values())
        return cls(reader.model, stacked(blocks), unknown_variance(reader, blocks), since, known)

    @cached_property
    def _scores(self) -> Floats:
        if self.informed:
            return self.model.rule.score(self.values, np.arange(1))
        # With nothing known, the average risk, which a forest need not give to average values.
        zero, one = self.model.calibration.apply(np.array([0.0, 1.0]))
        return np.array([(usual_risk(self.model)[0] - zero) / (one - zero)])

    @property
    def risk(self) -> float:
        """The log hazard against an average training patient's, or the log odds."""
        return float(self.model.calibration.apply(self._scores)[0])

    @property
    def _irreducible(self) -> float:
        """The variance that a larger training cohort would not remove."""
        mean, sd = usual_risk(self.model)
        return self.unknown + _MISFIT**2 * (sd**2 + (self.risk - mean) ** 2)

    def chance(self) -> tuple[float, float, float]:
        """Of a yes-or-no outcome, with 95% limits."""
        patients = _calibrated_on(self.model)[0]
        # The variance of a logistic fit to the training risks, at this one.
        mean, sd = usual_risk(self.model)
        chances, terms = expit(mean + sd * _QUANTILES), np.vander(_QUANTILES, 2)
        information = patients * (terms.T * chances * (1 - chances)) @ terms / len(terms)
        own = np.array([(self.risk - mean) / sd, 1.0])
        reach = Z_95 * np.sqrt(
            own @ np.linalg.solve(information + np.eye(2), own) + self._irreducible
        )
        estimate, low, high = expit(self.risk + np.array([0, -reach, reach])).tolist()
        return estimate, low, high

    def survival(self, times: Floats) -> Floats:
        """The estimate and its 95% limits, as rows; NaN beyond the follow-up."""
        curves, rule = _curves(self.model), self.model.rule
        at = np.append(self.since, times)
        alive = curves.survival(self._scores, at, doubt_of(rule, self.values))[0]
        sets, centres, information = _risk_sets(self.model)

        def integral(over: Floats | float) -> Floats:
            """Against the baseline hazard, from `since` to each time."""
            total = np.append(0.0, np.cumsum(np.diff(curves.hazard) * over))
            found = np.interp(at, curves.times, total, right=np.nan)
            return np.asarray(found[1:] - found[0])

        added = integral(1.0)
        with np.errstate(all="ignore"):
            own = np.log(alive[0]) - np.log(alive[1:])
            own = np.where(np.isfinite(own), np.maximum(own, 0), added * np.exp(self.risk))
            ratio = np.where(added > 0, own / added, np.exp(self.risk))
            # Breslow's variance of the baseline, as the number of events that it is worth.
            size = added / integral(1 / _between(sets))
            size = np.where(size > 0, size, np.interp(times, curves.times, sets))
            events = added * size + 0.5  # Jeffreys's half, so that no events is not certainty
            tails = np.log(gammaincinv(events, np.array([[0.975], [0.025]])) / events)
            centre = integral(_between(centres)) / added
            centre = np.where(added > 0, centre, np.interp(times, curves.times, centres))
            others = (self.risk - centre) ** 2 / information + self._irreducible
            reach = np.sign(tails) * np.sqrt(tails**2 + Z_95**2 * others)
            most, least = ratio * events / size * np.exp(reach)
        hazards = np.array([own, np.maximum(most, own), np.minimum(least, own)])
        return np.where(times <= self.since, 1.0, np.exp(-hazards))

    def at(self, month: float | None) -> tuple[float, float, float]:
        """Survival to that month or, with none, the chance of a yes-or-no outcome."""
        if month is None:
            return self.chance()
        estimate, low, high = self.survival(np.array([month]))[:, 0].tolist()
        return estimate, low, high

    def could_become(self, month: float | None, variance: float) -> tuple[float, float]:
        """The range of `at` over 95% of the results that would move the risk with this variance."""
        reach = Z_95 * np.sqrt(variance) * np.array([-1, 1])
        if month is None:
            low, high = expit(self.risk + reach).tolist()
        else:
            high, low = (self.at(month)[0] ** np.exp(reach)).tolist()
        return low, high
