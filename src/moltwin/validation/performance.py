"""One cohort's discrimination and calibration."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple

import numpy as np
from scipy.special import expit, logit

from moltwin.arrays import Floats
from moltwin.cohort import Horizon, Survival
from moltwin.errors import InputError
from moltwin.models.survival.curves import Curves
from moltwin.prognosis.forecasts import USUAL_MONTHS
from moltwin.prognosis.problem import MIN_PER_CLASS
from moltwin.stats.horizons import even_horizon, require_supported, supported_times
from moltwin.stats.intervals import Z_95, Interval, metric_interval, paired_difference
from moltwin.stats.logistic import logistic
from moltwin.stats.metrics import HeldOut
from moltwin.stats.slope import calibration_slope
from moltwin.validation.endpoint import gives_chances
from moltwin.validation.sample import Sample, stacked

_LEAST_RISK = 1e-6  # before the first event of training, none is expected


def ranking_metric(sample: Sample) -> str:
    return "c_index" if isinstance(sample.outcome, Survival) else "auc"


def choose_horizon(samples: Sequence[Sample], asked: float | None) -> float | None:
    """One month for all cohorts, within the model's follow-up and most of theirs."""
    outcome = samples[0].outcome
    if not isinstance(outcome, Survival):
        if asked is not None:
            raise InputError("--horizon is for time to event, which this endpoint is not.")
        return outcome.months if isinstance(outcome, Horizon) else None
    time, event = stacked([sample.held_out for sample in samples]).follow_up
    scales = [sample.model.calibration for sample in samples]
    end = min((float(s.times[-1]) for s in scales if isinstance(s, Curves)), default=np.inf)
    if asked is not None:
        start = samples[0].study.question.get("landmark") or 0
        if not start < asked <= end:
            raise InputError(
                f"--horizon is {asked:g}. Give a month above {start:g}, up to {end:g}."
            )
        require_supported(time, event, asked)
        return float(asked)
    reaches = []
    for sample in samples:
        with suppress(InputError):
            reaches.append(supported_times(*sample.held_out.follow_up).grid[-1])
    if not reaches:
        return None
    last = min(end, float(np.quantile(reaches, 0.25)))
    return even_horizon(time, event, last) or min(float(np.median(time[event])), last) or None


def as_binary(sample: Sample, horizon: float | None) -> HeldOut | None:
    """Who had the event by `horizon`; None if too few are followed so far, or none had it."""
    if not isinstance(sample.outcome, Survival):
        return sample.held_out
    with suppress(InputError):
        if horizon is not None and ((binary := sample.held_out.at(horizon)).labels == 1).any():
            return binary
    return None


def observed_risk(binary: HeldOut) -> Interval:
    """The share with the event, which at a horizon is Kaplan-Meier's."""
    return metric_interval("ppv", np.ones(len(binary.patients)), binary)


def measures(sample: Sample, horizon: float | None) -> dict[str, Interval]:
    """Those that this sample supports."""
    risks, held_out, metric = sample.risks, sample.held_out, ranking_metric(sample)
    found = {metric: metric_interval(metric, risks, held_out)}
    binary, odds = as_binary(sample, horizon), sample.log_odds(horizon)
    if isinstance(sample.outcome, Survival):
        found["uno_c"] = metric_interval("uno_c", risks, held_out)
        for months in sorted({*USUAL_MONTHS, horizon or 0.0}):
            if (at := as_binary(sample, months)) and (at.labels == 1).sum() >= MIN_PER_CLASS:
                found[f"auc_{months:.3g}m"] = metric_interval("auc", risks, at)
        if gives_chances(sample.model, sample.study):
            found["calibration_slope"] = calibration_slope(risks, held_out)
    elif odds is not None:
        found["calibration_slope"] = _logistic_slope(odds, held_out)
    if binary is None or odds is None:
        return found
    observed, expected = observed_risk(binary), float(expit(odds).mean())
    null = np.full(len(odds), logit(observed.estimate))
    if expected > _LEAST_RISK:
        found["observed_expected"] = Interval(*(part / expected for part in astuple(observed)))
    return found | {
        "brier": metric_interval("brier", odds, binary),
        "null_brier": metric_interval("brier", null, binary),
        "brier_gain": paired_difference("brier", null, odds, binary),
    }


def _logistic_slope(odds: Floats, binary: HeldOut) -> Interval:
    known = binary.weights > 0
    terms = np.column_stack([odds[known] - odds[known].mean(), np.ones(known.sum())])
    coef, se = logistic(terms, binary.labels[known], binary.weights[known])
    return Interval(*(coef[0] + Z_95 * se[0] * np.array([0, -1, 1])).tolist())
