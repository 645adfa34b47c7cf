"""How well a search or a panel predicts."""

import pandas as pd
from matplotlib.figure import Figure

from moltwin.panels.result import PanelResult
from moltwin.plots.kaplan_meier import survival_curves
from moltwin.plots.style import BLUE, GREY, ORANGE, canvas
from moltwin.prognosis.result import SearchResult
from moltwin.stats.metrics import METRIC_NAMES


def headline(result: SearchResult) -> Figure:
    metric, baselines = result.metric, result.performance.baselines
    rows = [("The search, on unseen patients", result.corrected, BLUE)] if result.corrected else []
    if "clinical" in baselines:
        rows.append(("Clinical data alone", baselines["clinical"].metrics[metric], ORANGE))
    guess = "Guessing" if result.kind == "survival" else "Guessing the commoner outcome"
    rows.append((guess, baselines["majority"].metrics[metric], GREY))
    figure, axes = canvas(8, 0.75 + 0.36 * (len(rows) + 1))
    for y, (_, value, colour) in enumerate(rows):
        axes.plot([value.low, value.high], [y, y], color=colour, linewidth=2.5)
        axes.plot(value.estimate, y, "o", color=colour, markersize=8)
    axes.plot(result.apparent, len(rows), "o", color=BLUE, markerfacecolor="white", markersize=8)
    labels = [label for label, _, _ in rows] + ["The winner's own score (optimistic)"]
    axes.set_yticks(range(len(labels)), labels)
    lowest = min(result.apparent, *(value.low for _, value, _ in rows))
    limits = (0, None) if metric == "brier" else (min(0.4, lowest - 0.03), 1.01)
    axes.set(xlim=limits, ylim=(len(rows) + 0.5, -0.5))
    better = "lower" if metric == "brier" else "higher"
    axes.set_xlabel(f"{METRIC_NAMES[metric]} with 95% interval ({better} is better)")
    axes.grid(axis="x")
    axes.tick_params(axis="y", length=0)
    return figure


def roc(result: SearchResult) -> Figure:
    performance = result.performance
    figure, axes = canvas(4.2, 4)
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    axes.plot(*performance.roc.to_numpy().T, color=BLUE, linewidth=2, label=_searched(result))
    if performance.clinical_roc is not None:
        axes.plot(*performance.clinical_roc.to_numpy().T, "--", color=ORANGE, label="Clinical data")
    axes.set(xlabel="1 - specificity", ylabel="Sensitivity", xlim=(-0.01, 1), ylim=(0, 1.01))
    axes.legend(loc="lower right")
    return figure


def calibration(result: SearchResult | PanelResult) -> Figure:
    return calibration_figure(result.performance.calibration, _by(result))


def calibration_figure(groups: pd.DataFrame, by: str) -> Figure:
    figure, axes = canvas(4.2, 4)
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    axes.vlines(groups["predicted"], groups["low"], groups["high"], color=BLUE, alpha=0.5)
    axes.plot(groups["predicted"], groups["observed"], "o-", color=BLUE, clip_on=False)
    axes.set(xlabel=f"Predicted risk{by}", ylabel="Observed risk", xlim=(0, 1), ylim=(0, 1))
    return figure


def decisions(result: SearchResult) -> Figure:
    return decision_figure(result.performance.decisions, _searched(result), _by(result))


def decision_figure(curves: pd.DataFrame, model: str, by: str) -> Figure:
    figure, axes = canvas(8, 3.2)
    lines = {
        "model": (model, "-", BLUE),
        "clinical": ("Clinical data", "--", ORANGE),
        "treat_all": ("Acting on everyone", "-", GREY),
    }
    for column, (label, dashes, colour) in lines.items():
        if column in curves:
            axes.plot(curves["threshold"], curves[column], dashes, color=colour, label=label)
    axes.axhline(0, color=GREY, linestyle=":", label="Acting on no one")
    top = max(float(curves["treat_all"].fillna(0).max()), 0.05)
    axes.set(xlim=(0, 1), ylim=(-0.2 * top, 1.08 * top), ylabel="Net benefit")
    axes.set_xlabel(f"Risk{by} at which one would act")
    axes.legend(loc="upper right")
    return figure


def risk_groups(result: SearchResult | PanelResult) -> Figure | None:
    if (over_time := result.performance.over_time) is None:
        return None
    groups = over_time.risk_groups.items()
    return survival_curves({f"{name.capitalize()} risk": curve for name, curve in groups})


def _searched(result: SearchResult) -> str:
    return "The search" if result.corrected else "The winner (optimistic)"


def _by(result: SearchResult | PanelResult) -> str:
    over_time = result.performance.over_time
    return f" by {over_time.horizon:.3g} months" if over_time else ""
