"""What a treatment analysis found, in plain words."""

import math

from moltwin.benefit.advice import ALL, NONE
from moltwin.benefit.evidence import Evidence
from moltwin.benefit.measure import Measure
from moltwin.benefit.model import OUTSIDE, BenefitModel
from moltwin.benefit.result import TreatmentResult
from moltwin.report.words import in_words
from moltwin.stats.intervals import Interval

_MOST_NAMED = 4


def number_format(measure: Measure, average: Interval) -> str:
    """Enough decimals to give half the average's interval two figures."""
    width = measure.scale * (average.high - average.low)
    decimals = 1 - math.floor(math.log10(width / 2)) if width > 0 else 2
    return f"z,.{min(max(decimals, 0), 8)}f"


def amount(measure: Measure, interval: Interval, average: Interval) -> str:
    spec, scale = number_format(measure, average), measure.scale
    estimate, low, high = (scale * v for v in (interval.estimate, interval.low, interval.high))
    return f"{estimate:{spec}} {measure.unit} (95% interval {low:{spec}} to {high:{spec}})"


def treatment_verdict(result: TreatmentResult) -> list[str]:
    """The first sentence says whether the effect varies."""
    model, measure, evidence = result.model, result.measure, result.evaluation.evidence
    where = f"in {result.external}" if result.external else "out of fold"
    test = f"({where}, p = {evidence.interaction_p:.2g})"
    lead = "The" if evidence.varies else "There is no evidence that the"
    how = "as the model predicts" if result.external else "between patients"
    opening = f"{lead} effect of treatment varies {how} {test}."
    sentences = [opening, _average(model, measure, evidence)]
    sentences += filter(None, [_conflict(model, evidence), _reversal(result)])
    if evidence.varies or (result.external and model.evidence.varies):
        sentences.append(_gain(model, measure, evidence))
    sentences.append(_advice(result))
    if leads := result.evaluation.leads:
        sentences.append(_subgroups(leads, evidence))
    if not result.randomised:
        sentences.append(
            "The arms are taken as not randomised, so all this holds only if the covariates "
            "include whatever decided both the arm and the outcome."
        )
    return sentences


def _subgroups(leads: list[str], evidence: Evidence) -> str:
    if len(leads) > _MOST_NAMED:
        leads = [*leads[: _MOST_NAMED - 1], f"{len(leads) - _MOST_NAMED + 1} others"]
    if evidence.varies:
        return (
            f"One covariate at a time, the benefit differs by {in_words(leads)}, at a false "
            "discovery rate of 10%."
        )
    return (
        f"The subgroup table points to {in_words(leads)}. That may be chance: it is a lead to test "
        "in other patients, and no finding."
    )


def _average(model: BenefitModel, measure: Measure, evidence: Evidence) -> str:
    (zero, one), average, better = model.arms.names, evidence.average, evidence.better_arm
    lead = "Neither arm is clearly" if better is None else f"Arm {better} is"
    return (
        f"{lead} better on average. The benefit of arm 1 ({one}) over arm 0 ({zero}) is "
        f"{amount(measure, average, average)}, judged by {measure.quantity}, where "
        f"{'higher' if measure.higher_is_better else 'lower'} is better."
    )


def _conflict(model: BenefitModel, evidence: Evidence) -> str | None:
    if not evidence.conflict:
        return None
    zero, one = (
        f"{in_words(names)} favour{'s' * (len(names) == 1)} arm {arm} ({model.arms.names[arm]})"
        for arm, names in enumerate(evidence.conflict)
    )
    return (
        f"The endpoints favour different arms: {zero}, but {one}. Advice by one endpoint can "
        "withhold the treatment that is better by the other."
    )


def _reversal(result: TreatmentResult) -> str | None:
    crude, average = result.evaluation.crude, result.evaluation.average
    if result.randomised or crude.estimate * average.estimate >= 0 or crude.low < 0 < crude.high:
        return None
    return (
        f"Adjustment reverses the crude comparison, in which arm 1's benefit is "
        f"{amount(result.measure, crude, average)}: the arms held different kinds of patient."
    )


def _gain(model: BenefitModel, measure: Measure, evidence: Evidence) -> str:
    gains = {ALL: evidence.over_treating_all, NONE: evidence.over_treating_none}
    arm = int(evidence.average.estimate > 0)
    gain = gains[ALL if arm else NONE]
    if gain.low == gain.high:
        return f"The rule still advises {model.arms.names[arm]} for every held-out patient."
    judged = "" if gain.low > 0 else ", so it is not shown to be the better policy"
    return (
        f"Against giving everyone {model.arms.names[arm]}, following the rule gains "
        f"{amount(measure, gain, evidence.average)}{judged}."
    )


def _policy(model: BenefitModel) -> str:
    evidence = model.evidence
    if evidence.varies:
        return "recommends by each patient's own benefit"
    if evidence.better_arm is None:
        return "recommends neither arm"
    return f"recommends the better arm overall, {model.arms.names[evidence.better_arm]}"


def _advice(result: TreatmentResult) -> str:
    model, patients = result.model, result.patients
    sentence = f"The saved model {_policy(model)}"
    if model.evidence.varies:
        counts = [(patients["recommendation"] == label).sum() for label in model.arms.labels]
        sentence += f": arm 1 for {counts[1]:,} of these patients and arm 0 for {counts[0]:,}"
    outside = len(patients) - result.evaluation.evidence.patients
    unadvised = (patients["basis"] == OUTSIDE).sum()
    if result.external or not unadvised:
        fate = "are not evaluated"
    elif unadvised == outside:
        fate = "get no recommendation"
    else:  # the others are outside only because of their site or year
        fate = f"are not evaluated; {unadvised:,} get no recommendation"
    excluded = f" Of {len(patients):,} patients, {outside:,} lie outside the overlap, and {fate}."
    return f"{sentence}.{excluded * bool(outside)}"


def describe_benefit_model(model: BenefitModel) -> str:
    """For those who have only the saved file."""
    evidence, measure = model.evidence, model.measure
    found = "evidence" if evidence.varies else "no evidence"
    unit = "as a fraction" if measure.is_chance else f"in {measure.unit}"
    sentences = [
        f"The model gives {model.predicts}, {unit}; a positive benefit favours arm 1.",
        f"Out of fold, in {evidence.patients:,} patients, there was {found} that the effect varies "
        f"(p = {evidence.interaction_p:.2g}), and the average benefit was "
        f"{amount(measure, evidence.average, evidence.average)}, so it {_policy(model)}.",
        _conflict(model, evidence),
    ]
    return " ".join(filter(None, sentences))
