"""A validation in plain words."""

import math

from moltwin.errors import some
from moltwin.report.words import with_limits
from moltwin.stats.intervals import Interval
from moltwin.stats.metrics import METRIC_NAMES
from moltwin.validation.result import Validation

_LEFT_OUT = {
    "seen": "seen in training",
    "repeated": "already counted in another cohort",
    "without_inputs": "with none of the model's inputs",
}


def holds(result: Validation) -> bool:
    """Whether it beats chance, and clinical data alone where there are any."""
    gain = result.overall.get("over_clinical")
    return result.score.low > 0.5 and (gain is None or gain.low > 0)


def validation_verdict(result: Validation) -> list[str]:
    """Sentences, of which the first answers the question."""
    parts = (_answer, _score, _spread, _calibration, _marker, _coverage, _left_out)
    return [sentence for part in parts if (sentence := part(result))]


def _places(result: Validation) -> str:
    count, noun = len(result.measures), "site" if result.site not in (None, "cohort") else "cohort"
    if count == 1:
        return next(iter(result.measures))
    return f"{count} {'left-out ' * bool(result.site)}{noun}s"


def _answer(result: Validation) -> str:
    subject, place = f"predicts {result.outcome}", _places(result)
    gain = result.overall.get("over_clinical")
    if result.score.high < 0.5:
        return f"The model fails in {place}: those whom it gives higher risks fared better."
    if not result.score.low > 0.5:
        if all(own[result.metric].low > 0.5 for own in result.measures.values()):
            return (
                f"The model {subject} better than chance in each of {place}, but they are too few "
                "to say how it will do elsewhere."
            )
        return (
            f"Nothing beats the baseline: in {place}, the model does not predict {result.outcome} "
            "reliably better than chance."
        )
    if gain is None:
        return f"The model holds in {place}: it {subject} better than chance."
    if not gain.low > 0:
        return (
            f"Nothing beats the clinical baseline: in {place}, the model {subject} better than "
            "chance, but not reliably better than clinical data alone."
        )
    return f"The model holds in {place}: it {subject} better than clinical data alone."


def _score(result: Validation) -> str:
    score, counts, overall = result.score, result.cohorts.sum(), result.overall
    text = (
        f"On {counts['patients']:.0f} new patients with {counts['events']:.0f} events, the "
        f"{'pooled ' * (len(result.measures) > 1)}{METRIC_NAMES[result.metric]} is "
        f"{with_limits(score)}"
    )
    if "clinical" not in overall:
        return f"{text}, against 0.50 for chance; there are no clinical data to compare."
    having = [name for name, own in result.measures.items() if "clinical" in own]
    only = f" (only in {some(having, 3)})" * (len(having) < len(result.measures))
    return (
        f"{text}, against 0.50 for chance and {overall['clinical'].estimate:.2f} for clinical data "
        f"alone{only}; the paired difference from those is {overall['over_clinical']:+.2f}."
    )


def _spread(result: Validation) -> str:
    if len(result.measures) == 1:
        return ""
    pooled = result.pooled[result.metric]
    scores = [own[result.metric].estimate for own in result.measures.values()]
    text = f"It runs from {min(scores):.2f} to {max(scores):.2f} among them"
    text += f" (I² {pooled.i_squared:.0%})" * (not math.isnan(pooled.i_squared))
    if math.isnan((further := pooled.prediction).estimate):
        return f"{text}."
    return f"{text}, and in one more would likely lie from {further.low:.2f} to {further.high:.2f}."


def _excludes_one(ratio: Interval) -> bool:
    return ratio.low > 1 or ratio.high < 1


def _miscalibrated(measures: dict[str, Interval]) -> bool:
    keys = measures.keys() & {"observed_expected", "calibration_slope"}
    return any(_excludes_one(measures[key]) for key in keys)


def _calibration(result: Validation) -> str:
    level, slope = (result.overall.get(key) for key in ("observed_expected", "calibration_slope"))
    if level is None or slope is None:
        return ""
    faults = []
    if _excludes_one(level):
        faults.append("too low" if level.estimate > 1 else "too high")
    if _excludes_one(slope):
        faults.append("too close together" if slope.estimate > 1 else "too far apart")
    judged = f"are {' and '.join(faults)}" if faults else "show no clear miscalibration"
    if not faults and max(level.high - level.low, slope.high - slope.low) > 1:
        judged = "cannot be judged closely"
    off = [name for name, own in result.measures.items() if _miscalibrated(own)]
    if not faults and off:  # faults in different directions cancel, or widen the pooled interval
        judged = f"are miscalibrated in {some(off)}, though not alike everywhere"
    by = f" by {result.horizon:.3g} months" if result.horizon else ""
    curable = (faults or off) and result.score.low > 0.5 and not result.site
    return (
        f"Its risks {judged}: the {'pooled ' * (len(result.measures) > 1)}ratio of observed to "
        f"expected events{by} is {level}, and the calibration slope is {slope}."
        + " The recalibrate command makes a model that suits these patients."
        * bool(curable)
    )


def _marker(result: Validation) -> str:
    if result.added_value is None:
        return ""
    own, gain = result.overall["marker"], result.overall["over_marker"]
    added = result.added_value.loc["model"].to_dict()
    place = "better" if gain.low > 0 else "worse" if gain.high < 0 else "not reliably better"
    adds = "adds information to it" if added["low"] > 1 else "is not shown to add to it"
    turned = "lower" if result.settings["lower_is_worse"] else "higher"
    return (
        f"The marker {result.marker}, with {turned} values taken as worse, scores "
        f"{own.estimate:.2f}. The model is {place} than it, with a difference of {gain:+.2f}, "
        f"and {adds}."
    )


def _coverage(result: Validation) -> str:
    counts, shares = result.absent.groupby("cohort").size(), result.cohorts["weight_absent"]
    if counts.empty:
        return ""
    up_to = "up to " * (len(shares) > 1)
    return (
        f"The model did without {up_to}{counts.max()} of its columns, which carry {up_to}"
        f"{shares.max():.1%} of its weight and are absent from {some(counts.index, 3)}."
    )


def _left_out(result: Validation) -> str:
    counts = result.cohorts[list(_LEFT_OUT)].sum()
    parts = [f"{counts[key]} {words}" for key, words in _LEFT_OUT.items() if counts[key]]
    text = f"Patients left out: {'; '.join(parts)}. " * bool(parts)
    if result.skipped:
        fate = "Trained on but not scored" if result.site else "Not scored"
        text += f"{fate}: {some(result.skipped)}."
    return text.strip()
