"""Figures of who gains from a treatment."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from moltwin.benefit.comparison import NO_UNIT
from moltwin.benefit.design import BALANCED
from moltwin.benefit.endpoints import SURVIVAL
from moltwin.benefit.explanation import BenefitExplanation
from moltwin.benefit.measure import Measure
from moltwin.benefit.result import TreatmentResult
from moltwin.benefit.subgroups import FALSE_DISCOVERIES
from moltwin.plots.explanations import TOP, cascade, strips
from moltwin.plots.kaplan_meier import survival_curves
from moltwin.plots.style import BLUE, GREY, INK, ORANGE, canvas, shortened

MOST_SUBGROUPS = 8  # covariates

_MOST_BALANCED = 20


def _benefit_axis(measure: Measure, what: str = "Benefit of arm 1") -> str:
    return f"{what}, in {shortened(measure.unit)}"


def overlap(result: TreatmentResult) -> Figure | None:
    """The propensities of arm 1 above the line, and of arm 0 below it."""
    if result.randomised:
        return None
    figure, axes = canvas(8, 3.2)
    patients, bins = result.patients, np.linspace(0, 1, 41)
    reach, shown = {}, not patients["in_overlap"].all()
    for arm, colour in ((1, ORANGE), (0, BLUE)):
        own, below = patients[patients["arm"] == arm], np.zeros(len(bins) - 1)
        label = shortened(result.model.arms.names[arm])
        for inside, face in ((True, colour), (False, GREY)):
            counts = np.histogram(own["propensity"][own["in_overlap"] == inside], bins)[0]
            heights = (2 * arm - 1) * counts
            name = label if inside else "outside the overlap" if shown and not arm else None
            axes.bar(bins[:-1], heights, 0.023, below, align="edge", color=face, label=name)
            below += heights
        # Those who could not have had the other arm may be so many as to dwarf the rest.
        end = 0 if arm == 0 else -1
        reach[arm] = 1.15 * max(np.abs(below[1:-1]).max(), np.abs(below).max() / 5, 1)
        if abs(below[end]) > reach[arm]:
            place, side = (0.97, "right") if arm else (0.03, "left")
            height = (2 * arm - 1) * 0.95 * reach[arm]
            axes.text(place, height, f"{abs(below[end]):,.0f} in all", ha=side, va="center")
    axes.set_ylim(-reach[0], reach[1])
    axes.axhline(0, color=INK, linewidth=0.7)
    axes.yaxis.set_major_formatter(lambda count, _: f"{abs(count):,.0f}")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlim=(0, 1), xlabel="Chance of arm 1, from the covariates", ylabel="Patients")
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def balance(result: TreatmentResult) -> Figure:
    table = result.evaluation.design.balance.abs()
    table = table.loc[table.iloc[:, 0].nlargest(_MOST_BALANCED).index]
    figure, axes = canvas(8, 1.3 + 0.23 * len(table))
    styles = (GREY, "o"), (BLUE, "s"), (ORANGE, "^")
    for (name, values), (colour, marker) in zip(table.items(), styles, strict=False):
        axes.plot(values, range(len(table)), marker, color=colour, markersize=5, label=name)
    axes.axvline(BALANCED, color=INK, linewidth=0.8, linestyle=":")
    axes.set_yticks(range(len(table)), [shortened(name) for name in table.index])
    axes.set(ylim=(len(table) - 0.5, -0.5), xlabel="Difference between the arms, in SDs")
    axes.set_xlim(left=0)
    axes.grid(axis="y")
    if table.shape[1] > 1:
        figure.legend(loc="outside upper center", ncols=3)
    return figure


def effect_curve(result: TreatmentResult) -> Figure:
    curve = result.evaluation.curve * result.measure.scale
    figure, axes = canvas(8, 3.4)
    low, high = curve["extra_low"], curve["extra_high"]
    axes.fill_between(curve.index, low, high, color=BLUE, alpha=0.14, linewidth=0)
    axes.plot(curve.index, curve["extra"], color=BLUE, linewidth=1.8)
    axes.axhline(0, color=INK, linewidth=0.7)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set(
        xlim=(curve.index[0], 1), xlabel="Share of patients, from the highest predicted benefit"
    )
    axes.set_ylabel(f"Benefit above the average,\nin {shortened(result.measure.unit)}")
    return figure


def following(subject: tuple[TreatmentResult, int]) -> Figure | None:
    """Among the patients advised this arm, those who had it and those who did not."""
    result, arm = subject
    timed, names = result.evaluation.in_time, result.model.arms.names
    if timed is None or arm not in timed.curves:
        return None
    return survival_curves(
        dict(zip(("Followed", "Did not"), timed.curves[arm], strict=True)),
        note=f"Advised {shortened(names[arm], 50)}",
        time_label="Follow-up time" if timed.time_unit == NO_UNIT else "Months",
        survival_label="Survival" if timed.event == SURVIVAL else "Without the event",
    )


def subgroups(result: TreatmentResult) -> Figure | None:
    table, scale = result.evaluation.leading_subgroups(MOST_SUBGROUPS), result.measure.scale
    if table.empty:
        return None
    first = ~table.duplicated("name")
    y = np.arange(len(table)) + 0.6 * first.cumsum().to_numpy()
    figure, axes = canvas(8, 0.9 + 0.22 * y[-1])
    colours = np.where(table["q_value"] < FALSE_DISCOVERIES, BLUE, GREY).tolist()
    axes.hlines(y, scale * table["low"], scale * table["high"], colours, linewidth=1.5)
    axes.scatter(scale * table["benefit"], y, 22, colours, marker="s")
    axes.axvline(0, color=INK, linewidth=0.7)
    axes.axvline(scale * result.evaluation.average.estimate, color=INK, linewidth=0.8, ls=":")
    pairs = zip(table["name"], table["level"], strict=True)
    axes.set_yticks(y, [f"{shortened(name, 28)}: {shortened(level, 26)}" for name, level in pairs])
    axes.set(ylim=(y[-1] + 0.7, y[0] - 0.7), xlabel=_benefit_axis(result.measure))
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    return figure


def contributions(subject: tuple[BenefitExplanation, Measure]) -> Figure | None:
    explanation, measure = subject
    top = explanation.importance.loc[lambda size: size > 0].index[:TOP]
    if top.empty or len(explanation.contributions) < 2:
        return None
    return strips(
        explanation.contributions[top] * measure.scale,
        [shortened(name) for name in top],
        _benefit_axis(measure, "Contribution to the benefit of arm 1"),
        explanation.standardised[top].to_numpy(),
    )


def _reading(name: str, value: Any) -> str:
    if pd.isna(value):
        return f"{shortened(name)} (not given)"
    text = f"{value:.4g}" if isinstance(value, float) else str(value)
    return f"{shortened(name)} = {shortened(text, 20)}"


def one_patient(subject: tuple[BenefitExplanation, Measure, str]) -> Figure:
    explanation, measure, patient = subject
    scale = measure.scale
    own = explanation.of(patient).loc[lambda share: share != 0] * scale
    values = explanation.values.loc[[patient]].to_dict("records")[0]
    bars = [(_reading(str(n), values.get(n)), share, False) for n, share in own.iloc[:TOP].items()]
    if len(own) > TOP:
        bars.append((f"{len(own) - TOP:,} more", own.iloc[TOP:].sum(), False))
    base = explanation.base * scale
    ends = [f"The average patient: {base:.3g}", f"This patient: {base + own.sum():.3g}"]
    return cascade(base, bars, ends, _benefit_axis(measure), patient)
