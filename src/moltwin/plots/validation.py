"""How a locked model did in other cohorts."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from moltwin.plots.kaplan_meier import axis_label, survival_curves
from moltwin.plots.performance import calibration_figure, decision_figure
from moltwin.plots.style import BLUE, GREY, INK, ORANGE, canvas, shortened
from moltwin.stats.intervals import Interval
from moltwin.stats.metrics import METRIC_NAMES
from moltwin.validation.result import Validation

_COLOURS = {"low": BLUE, "middle": GREY, "high": ORANGE}
_MOST_SHIFTED = 12


class _Row(NamedTuple):
    label: str
    value: Interval
    colour: str = BLUE
    marker: str = "s"
    size: float = 7


def _forest(rows: list[_Row], metric: str) -> Figure:
    figure, axes = canvas(8, 0.75 + 0.32 * len(rows))
    for y, (_, value, colour, marker, size) in enumerate(rows):
        axes.plot([value.low, value.high], [y, y], color=colour, lw=2, ls="-" if marker else ":")
        axes.plot(value.estimate, y, marker=marker, color=colour, markersize=size)
    lowest = np.nanmin([0.43, *(row.value.low for row in rows)])
    axes.axvline(0.5, color=GREY, linestyle=":")
    axes.set(xlim=(lowest - 0.03, 1.005), ylim=(len(rows) - 0.5, -0.5))
    axes.set_xlabel(f"{METRIC_NAMES[metric]} with 95% interval (0.5 is chance)")
    axes.set_yticks(range(len(rows)), [row.label for row in rows])
    axes.grid(axis="x")
    beside = axes.secondary_yaxis("right")
    texts = [
        f"{value:.2f}" if marker else f"{value.low:.2f} to {value.high:.2f}"
        for _, value, _, marker, _ in rows
    ]
    beside.set_yticks(range(len(rows)), texts)
    for side in (axes, beside):
        side.tick_params(axis="y", length=0)
        side.spines[["left", "right"]].set_visible(False)
    return figure


def forest(result: Validation) -> Figure:
    pooled, cohorts = result.pooled[result.metric], result.cohorts
    rows = [
        _Row(
            f"{shortened(name, 28)} ({events} of {patients})",
            result.measures[name][result.metric],
            size=4 + 5 * np.sqrt(weight / (max(pooled.weights) or 1)),
        )
        for name, events, patients, weight in zip(
            cohorts.index, cohorts["events"], cohorts["patients"], pooled.weights, strict=True
        )
    ]
    if len(rows) > 1:
        rows.append(_Row("Pooled by random effects", pooled.mean, INK, "D", 8))
    if not np.isnan(pooled.prediction.estimate):
        rows.append(_Row("Likely range in one more", pooled.prediction, INK, ""))
    rivals = {
        "clinical": "Clinical data alone",
        "marker": f"{shortened(result.marker or '')} alone",
    }
    overall = result.overall
    rows += [_Row(label, overall[k], ORANGE, "o") for k, label in rivals.items() if k in overall]
    if trained := (result.model.get("performance") or {}).get(result.metric):
        rows.append(_Row("Cross-validated in training", Interval(**trained), GREY, "o"))
    return _forest(rows, result.metric)


def subgroups(result: Validation) -> Figure | None:
    if result.subgroups is None:
        return None
    rows = [
        _Row(
            f"{shortened(row['column'], 18)}: {shortened(row['level'], 24)} "
            f"({row['events']} of {row['patients']})",
            Interval(row["estimate"], row["low"], row["high"]),
        )
        for row in result.subgroups.to_dict("records")
    ]
    return _forest(rows, result.metric)


def risk_groups(result: Validation) -> Figure | None:
    if not result.curves:
        return None
    return survival_curves(
        {f"{name.capitalize()} risk": curve for name, curve in result.curves.items()},
        survival_label=axis_label(result.outcome),
        colours=[_COLOURS[name] for name in result.curves],
    )


def _by(result: Validation) -> str:
    return f" by {result.horizon:.3g} months" if result.horizon else ""


def calibration(result: Validation) -> Figure | None:
    groups = result.calibration
    return None if groups is None else calibration_figure(groups, _by(result))


def decisions(result: Validation) -> Figure | None:
    curves = result.decisions
    return None if curves is None else decision_figure(curves, "The model", _by(result))


def shift(result: Validation) -> Figure | None:
    """The features whose means moved most, with a point for each cohort."""
    features = result.shift.groupby(["analyte", "feature"])["shift"]
    sizes = result.shift["shift"].abs().groupby([result.shift["analyte"], result.shift["feature"]])
    top = sizes.mean().nlargest(_MOST_SHIFTED).index
    if top.empty:
        return None
    figure, axes = canvas(8, 0.7 + 0.25 * len(top))
    for y, key in enumerate(top):
        own = features.get_group(key)
        axes.plot(own, np.full(len(own), y), "o", color=BLUE, markersize=5, alpha=0.7, mew=0)
    reach = 1.08 * max(float(result.shift["shift"].abs().max()), 1.0)
    axes.axvline(0, color=GREY, linestyle=":")
    labels = [f"{shortened(feature, 28)} ({shortened(analyte, 16)})" for analyte, feature in top]
    axes.set_yticks(range(len(top)), labels)
    axes.set(xlim=(-reach, reach), ylim=(len(top) - 0.5, -0.5))
    axes.set_xlabel("Difference from the training mean, in training standard deviations")
    axes.grid(axis="y")
    axes.tick_params(axis="y", length=0)
    return figure
