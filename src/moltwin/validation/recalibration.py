"""`recalibrate`: a new model with the same ranking, and risks that suit another cohort."""

from dataclasses import replace
from typing import Unpack

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from moltwin.arrays import Floats
from moltwin.cohort import Question
from moltwin.errors import InputError
from moltwin.models.calibration import LEAST_SLOPE, Calibration, platt, standardiser
from moltwin.models.survival.curves import Curves, calibrate
from moltwin.prognosis.model import Model
from moltwin.prognosis.seen import Seen
from moltwin.stats.kaplan_meier import kaplan_meier
from moltwin.stats.metrics import HeldOut
from moltwin.validation.endpoint import gives_chances, is_own_kind, record_of
from moltwin.validation.sample import Cohorts, samples_of, stacked

_NEWTON_STEPS = 50  # each falls short of the root, so none can run away


def recalibrate(
    model: Model,
    cohorts: Cohorts,
    *,
    keep_slope: bool = False,
    impute_absent: bool = False,
    **question: Unpack[Question],
) -> Model:
    """Refit the level of risk and, unless `keep_slope`, how steeply it rises with the score.

    Every patient keeps their rank and their risk group. The new model counts these patients as
    seen, so only others can validate it.
    """
    samples, skipped = samples_of(model, cohorts, question, impute_absent=impute_absent)
    if not all(is_own_kind(model, s.outcome) and gives_chances(model, s.study) for s in samples):
        raise InputError(
            f"The model predicts {model.predicts}, and can be recalibrated only for that. "
            "Leave out --endpoint and --landmark, or fit a new model."
        )
    scores, old = np.concatenate([sample.scores for sample in samples]), model.calibration
    everyone = stacked([sample.held_out for sample in samples])
    new = _refitted(old, scores, everyone, keep_slope)
    before, after = (each.scale if isinstance(each, Curves) else each for each in (old, new))
    ratio = after.slope / before.slope
    change = Calibration(ratio, after.intercept - ratio * before.intercept)

    record, events = record_of(model), sum(sample.events for sample in samples)
    record = replace(
        record,
        cuts=change.apply(record.cuts),
        risk_mean=ratio * record.risk_mean + change.intercept,
        risk_sd=ratio * record.risk_sd,
        seen=[*record.seen, *(Seen.of(s.study.cohort, s.outcome, model.needs) for s in samples)],
    )
    what = (
        "level of risk was" if keep_slope else f"level of risk and its slope (x {ratio:.2f}) were"
    )
    notes = [
        f"This model is recalibrated: its {what} refitted on {len(scores)} other patients with "
        f"{events} events. Its ranking is unchanged.",
        *skipped.values(),
    ]
    if not keep_slope and after.slope * scores.std() <= 1.001 * LEAST_SLOPE:
        notes.append("The model did not rank those patients, so its risks now hardly differ.")
    step = {"patients": len(scores), "events": events, "slope": ratio}
    details = model.details | {
        "recalibrations": [*model.details.get("recalibrations", []), step],
        "notes": [*model.details["notes"], *notes],
        "simulated": model.details["simulated"] or any(s.study.cohort.simulated for s in samples),
    }
    return replace(model, calibration=new, details=details, training=record)


def _refitted(
    old: Calibration | Curves, scores: Floats, everyone: HeldOut, keep_slope: bool
) -> Calibration | Curves:
    if isinstance(old, Curves):
        curves = calibrate(scores, *everyone.follow_up).monthly()
        return _levelled(old.scale, curves.times, scores, everyone) if keep_slope else curves
    labels, weights = np.nan_to_num(everyone.labels), everyone.weights
    if not keep_slope:
        standard = standardiser(scores)
        return standard.then(platt(standard.apply(scores), labels, weights))
    odds = old.apply(scores)
    offset = brentq(lambda added: float(weights @ (expit(odds + added) - labels)), -1e3, 1e3)
    return old.then(Calibration(1.0, float(offset)))


def _levelled(scale: Calibration, months: Floats, scores: Floats, everyone: HeldOut) -> Curves:
    """The patients' mean curve is Kaplan-Meier's, as Breslow's is not if the slope is wrong."""
    observed = kaplan_meier(*everyone.follow_up).at(months)["survival"].to_numpy()
    target, ratios = np.maximum(observed, 0.5 / len(scores)), np.exp(scale.apply(scores))
    hazard = np.zeros(len(months))
    for _ in range(_NEWTON_STEPS):
        alive = np.exp(-np.outer(hazard, ratios))
        hazard += (alive.mean(axis=1) - target) / (alive * ratios).mean(axis=1)
    return Curves(scale, months, np.maximum.accumulate(hazard))
