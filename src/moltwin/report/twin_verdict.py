"""A patient's twin in plain words."""

import math
from typing import Any

from moltwin.stats.metrics import METRIC_NAMES
from moltwin.twins.result import BENEFIT, Assay, Assigned, Chance, Prediction, Twin
from moltwin.twins.timeline import ALIVE, DEAD

_VALUES_SHOWN = 8


def percent(share: float | None) -> str:
    """Never 0% or 100% for a chance that only rounds to them."""
    if share is None or share != share:
        return "\N{EN DASH}"
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def limits(chance: Chance | Assay) -> str:
    return f"{percent(chance.low)} to {percent(chance.high)}"


def value(given: Any) -> str:
    if isinstance(given, float):
        return f"{given:,.0f}" if 1e3 <= abs(given) < 1e9 else f"{given:.4g}"
    return "\N{EN DASH}" if given is None else str(given)


def interval(given: dict[str, Any] | None, spec: str = ".2f") -> str:
    if not given or given["estimate"] is None or given["estimate"] != given["estimate"]:
        return "not defined"
    estimate, low, high = (given[key] or 0 for key in ("estimate", "low", "high"))
    bounded = given["low"] is not None and low == low
    return f"{estimate:{spec}}" + f" ({low:{spec}} to {high:{spec}})" * bounded


def question(prediction: Prediction) -> str:
    """What the headline is the chance of."""
    if not (prediction.timed and prediction.headline):
        return f"Chance of {prediction.predicts}"
    state = "surviving" if prediction.overall else "no event for"
    ahead = f"{prediction.headline.ahead:g} month{'s' * (prediction.headline.ahead != 1)}"
    since = f"month {prediction.since:.0f}" if prediction.since >= 0.5 else "time zero"
    return f"Chance of {state} {ahead}, from {since}"


def ratio(logarithm: float) -> str:
    return f"{math.exp(min(logarithm, 20)):.2f}"


def points(chance: float, change: float) -> str:
    """The difference of the two percentages as they are shown."""
    shown = round(100 * chance) - round(100 * (chance - change))
    return f"{shown:+}" if shown else "0"


def pairs(values: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {value(given)}" for name, given in values.items())


def supposed(twin: Twin) -> str:
    return "; ".join(map(pairs, twin.what_if.values()))


def only_if(own: Prediction, other: Prediction) -> list[str]:
    """The flags and notes that a what-if brings."""
    return [text for text in other.flags + other.notes if text not in own.flags + own.notes]


def title(prediction: Prediction) -> str:
    if prediction.timed and prediction.overall:
        return "Overall survival"
    if not prediction.predicts:
        return "Risk"
    subject = prediction.predicts.removeprefix("the ") if prediction.timed else prediction.predicts
    return subject[:1].upper() + subject[1:] if prediction.timed else f"Risk of {subject}"


def entry(own: dict[str, Any]) -> str:
    """One entry of the record."""
    if own["kind"] == "values":
        few = "values" in own and len(own["values"]) <= _VALUES_SHOWN
        return f"{own['name']}: " + (pairs(own["values"]) if few else f"{own['count']:,} values")
    if own["kind"] == "follow_up":
        facts = dict(own["values"])
        said = []
        if "dead" in facts:
            months, state = facts.pop("months"), "died" if facts.pop("dead") else "alive"
            said.append(state if months is None else f"{state} at month {months:.1f}")
        said += (f"{name.replace('_', ' ')} {day}" for name, day in facts.items())
        return f"Follow-up: {', '.join(said)}"
    if own["kind"] == "withdrawal":
        return f"Withdraws entry {own['withdraws']}"
    return f"Pathology report {own['name']}" if "text" in own else "Joined the reference cohort"


def situation(twin: Twin) -> str:
    moment, follow_up = twin.moment, twin.follow_up
    if moment.status == DEAD:
        when = f" on {follow_up.died}" if follow_up.died else ""
        month = "" if follow_up.months is None else f" at month {follow_up.months:.1f}"
        return f"Died{when}{month}"
    if moment.date and moment.date < (follow_up.time_zero or ""):
        return f"On {moment.date}, before time zero"
    if not moment.months:
        return "At time zero" + (
            f", on {moment.date}" if moment.date and follow_up.time_zero else ""
        )
    state = "Alive" if moment.status == ALIVE else "Assumed alive"
    day = f" on {moment.date}," if moment.date and follow_up.time_zero else ""
    return f"{state}{day} {moment.months:.1f} months after time zero"


def is_unproven(model: dict[str, Any]) -> bool:
    """Whether a risk model has failed to show that it ranks patients better than guessing."""
    own = model.get("performance", {})
    scores = [v["score"] for v in own.get("validations", [])] or [own.get("score")]
    return model["kind"] == "risk" and not all(s and (s["low"] or 0) > 0.5 for s in scores)


def evidence(model: dict[str, Any]) -> list[str]:
    """How well a model is known to do."""
    own, kind = model.get("performance", {}), model["kind"]
    if kind == "unreadable":
        return [model["problem"]]
    if kind == "risk":
        return _risk_evidence(own)
    if kind == "subtype":
        share = own["held_out_accuracy"]
        if share is None:
            return ["No subtypes were found, so everyone is given subtype 1."]
        forced = "Its cohort showed no distinct subtypes: these are cuts through a gradient."
        return [
            f"In cross-validation, it gave {share:.0%} of its patients their own cluster.",
            *[forced] * (own["supported_k"] == 1),
        ]
    if kind == "staging":
        verb = "added to" if own["adds_to_tnm"] else "was not shown to add anything to"
        return [f"In held-out patients, its morphology {verb} TNM."]
    average = benefit(model, *own["average"].values())
    shown = "was shown" if own["varies"] else "was not shown"
    return [
        f"The average benefit is {average}.",
        f"Out of fold, it {shown} to vary between patients (p = {own['interaction_p']:.2g}).",
        *["Treatment was not randomised, so this may be confounded."] * (not model["randomised"]),
    ]


def _risk_evidence(own: dict[str, Any]) -> list[str]:
    sentences = ["It has no cross-validated estimate."]
    if own["score"]:
        how = "Nested cross-validation" if own["nested"] else "Cross-validation"
        sentences = [f"{how}: {METRIC_NAMES[own['metric']]} {interval(own['score'])}."]
    if own["over_clinical"]:
        sentences.append(f"Gain over clinical data: {interval(own['over_clinical'], '+.2f')}.")
    for found in own["validations"]:
        place = f"External, in {', '.join(found['cohorts'])}"
        place = f"Leaving out each {found['site']}" if found["site"] else place
        slope = found["calibration_slope"]
        sentences.append(
            f"{place} ({found['patients']:,} patients, {found['events']:,} events): "
            f"{METRIC_NAMES.get(found['metric'], found['metric'])} {interval(found['score'])}"
            + f", calibration slope {interval(slope)}" * (slope["estimate"] is not None)
            + "."
        )
    external = any(not found["site"] for found in own["validations"])
    return sentences + ["No external validation is loaded."] * (not external)


def answer(kind: str, values: dict[str, Any], model: dict[str, Any]) -> tuple[str, str]:
    """A subtype, staging or benefit model's answer in a word or two, and what qualifies it."""
    if kind == "subtype":
        return f"Subtype {values['subtype']}", (
            f"of {len(values['chances'])}, with confidence {percent(values['confidence'])}"
        )
    if kind == "staging":
        mor = f"; Mor is {values['mor']}" if values["mor"] else ""
        stages = " or ".join(map(str, values["stages"]))
        return f"Stage {stages}", f"of {values['of']} in the model's own system{mor}"
    size, _, reach = benefit(model, *(values[key] for key in BENEFIT)).partition(" (")
    return size, f"({reach} with {model['arms'][1]}, against {model['arms'][0]}"


def benefit(model: dict[str, Any], *numbers: float) -> str:
    """An estimate and its limits, to two digits of the largest."""
    scale, unit = (100, "points") if model["is_chance"] else (1, model["unit"])
    largest = scale * max(abs(number) for number in numbers if number == number) or 1
    decimals = max(1 - math.floor(math.log10(largest)), 0)
    estimate, low, high = (f"{scale * number:+.{decimals}f}" for number in numbers)
    return f"{estimate} {unit} ({low} to {high})"


def advice(values: dict[str, Any], model: dict[str, Any]) -> str:
    arms = dict(zip(model["arm_labels"], model["arms"], strict=True))
    if favoured := arms.get(values["recommendation"]):
        return f"The model favours {favoured}, on the basis of {values['basis']}."
    return f"The model favours neither treatment: {values['basis']}."


def about(twin: Twin, name: str, version: int) -> dict[str, Any]:
    return next(m for m in twin.models if (m["name"], m["version"]) == (name, version))


def twin_verdict(twin: Twin) -> list[str]:
    """Lines for a terminal."""
    lines = [f"{twin.patient}: {situation(twin)}.", *twin.notes]
    for view in twin.risks:
        own = view.prediction
        model = about(twin, own.model, own.version)
        lines.append(f"\nModel {own.model}@{own.version}: {title(own)}")
        said = [f"Unlike the training cohort: {flag}" for flag in own.flags]
        if own.headline:
            said.insert(0, f"{question(own)}: {_chance(own.headline)}.")
        if view.what_if:
            other = view.what_if
            said.append(f"What if: {_chance(other.headline) if other.headline else other.problem}")
            said += (f"What if: {text}" for text in only_if(own, other))
        if drivers := [f"{d.feature} {d.contribution:+.2f}" for d in view.drivers[:4]]:
            said.append(f"Largest drivers: {', '.join(drivers)}.")
        if view.history:
            last = view.history[-1]
            said.append(
                f"The last result, {last.analyte}, moved it, in points: "
                f"{points(last.chance.estimate, last.change)}."
            )
        if view.assays:
            best = view.assays[0]
            named = f" ({', '.join(best.features)})" * bool(best.features)
            said.append(f"The missing result that would tell most: {best.analyte}{named}.")
        if view.similar and view.similar.observed:
            said.append(
                f"In {view.similar.count} similar patients: {_chance(view.similar.observed)}."
            )
        said += ["It is not reliably better than guessing."] * is_unproven(model)
        lines += (
            f"  {line}" for line in filter(None, [own.problem, *said, *own.notes, *evidence(model)])
        )
    if twin.stage:
        ajcc8, tnmor = (twin.stage[key] or "not settled" for key in ("ajcc8", "tnmor"))
        lines.append(f"\nStage from the {twin.stage['source']}: AJCC 8 {ajcc8}; TNMor {tnmor}.")
    for each in twin.assigned:
        lines += _assigned(each, about(twin, each.model, each.version))
    lines += ["No model is loaded. Load one with `moltwin twin load`."] * (not twin.models)
    return [*lines, f"\nRevision {twin.revision}. {twin.use}"]


def _chance(chance: Chance) -> str:
    return f"{percent(chance.estimate)} (95% interval {limits(chance)})"


def _assigned(each: Assigned, model: dict[str, Any]) -> list[str]:
    said = [each.problem or " ".join(answer(each.kind, each.values, model)) + "."]
    if each.kind == "benefit" and each.values:
        said.append(advice(each.values, model))
    said += (f"Unlike the training cohort: {flag}" for flag in each.flags)
    if each.what_if:
        said.append(f"What if: {' '.join(answer(each.kind, each.what_if, model))}.")
    heading = f"\nModel {each.model}@{each.version}: {model['predicts']}"
    return [heading, *(f"  {line}" for line in (*said, *each.notes, *evidence(model)))]
