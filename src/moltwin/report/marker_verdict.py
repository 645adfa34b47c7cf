"""What `marker` found, in plain words."""

import math

from moltwin.markers.features import PER_SD
from moltwin.markers.result import Marker, MarkerScreen
from moltwin.report.words import in_words
from moltwin.stats.inference import LEVEL
from moltwin.stats.intervals import Interval

_BRIEF = 60  # characters


def marker_verdict(result: Marker | MarkerScreen) -> list[str]:
    """Sentences, the finding first."""
    return _one(result) if isinstance(result, Marker) else _all(result)


def _one(result: Marker) -> list[str]:
    name, outcome = f"{result.feature} ({result.analyte})", result.outcome
    columns = in_words(result.adjusted_for)
    allowing = f"allowing for {columns if len(columns) <= _BRIEF else 'the clinical baseline'}"
    if result.p_value < LEVEL:
        first = f"{name} is linked to {outcome}" + (
            f", even {allowing}." if result.adjusted_for else "."
        )
    elif result.unadjusted_p_value < LEVEL:
        first = (
            f"{name} is linked to {outcome} on its own (Cox p = {result.unadjusted_p_value:.2g}), "
            f"but not clearly after {allowing}."
        )
    else:
        first = f"These patients show no clear link between {name} and {outcome}."
    sentences = [first, _size(result)]
    if not result.adjusted_for:
        sentences.append("Nothing is adjusted for, so stage or age could lie behind any link.")
    if result.proportional_hazards_p < LEVEL:
        sentences.append(
            f"The hazard ratio seems to change with time (p = {result.proportional_hazards_p:.2g})"
            ", so it is an average over the follow-up: look at the curves."
        )
    return sentences


def _size(result: Marker) -> str:
    if math.isnan(result.p_value):
        return "It follows from the clinical baseline, so it has no adjusted hazard ratio."
    test, row = f"p = {result.p_value:.2g}", result.table.iloc[0]
    adjusted = "adjusted " if result.adjusted_for else ""
    if len(result.table) > 1:
        return f"The {adjusted}test of all its {len(result.table) + 1} levels gives {test}."
    if not row["estimable"]:
        return (
            "The hazard ratio is not estimable: the feature separates those with the event from "
            f"the rest, so the data put no bound on it ({test})."
        )
    ratio = Interval(row["hazard_ratio"], row["low"], row["high"])
    unit = (
        f"per standard deviation of {row['sd']:.3g}"
        if row["unit"] == PER_SD
        else f"for {row['unit']}"
    )
    sentence = f"The {adjusted}hazard ratio is {ratio} {unit}, {test}"
    if not result.p_value < LEVEL:
        return f"{sentence}."
    who = "higher values" if row["unit"] == PER_SD else repr(row["unit"].partition(" vs ")[0])
    return f"{sentence}: patients with {who} do {'worse' if ratio.estimate > 1 else 'better'}."


def _all(result: MarkerScreen) -> list[str]:
    found = result.discoveries
    adjusted = any(result.adjusted_for.values())
    target = f"{result.outcome}{' beyond the clinical baseline' if adjusted else ''}"
    rate = f"at a false discovery rate of {LEVEL:.0%}"
    tested = len(result.table.dropna(subset="p_value").drop_duplicates(["analyte", "feature"]))
    names = list((found["feature"] + " (" + found["analyte"] + ")").unique())
    if not names:
        sentences = [
            f"None of the {tested:,} features tested is linked to {target}, {rate}.",
            f"With {result.events:,} events a weak link can be missed. The top of the table may "
            "be chance alone.",
        ]
    else:
        verb = "is" if len(names) == 1 else "are"
        sentences = [
            f"{len(names):,} of the {tested:,} features tested {verb} linked to {target}, {rate}.",
            f"The evidence is strongest for {in_words(names[:3])}. The hazard ratios of features "
            "picked from many overstate what another cohort will show.",
        ]
    if adjusted:
        alone = result.table[result.table["unadjusted_q_value"] < LEVEL]
        passing = len(alone.drop_duplicates(["analyte", "feature"]))
        return [*sentences, f"Without adjustment, {passing or 'none'} would pass."]
    return [*sentences, "Nothing is adjusted for, so stage or age could lie behind any link."]
