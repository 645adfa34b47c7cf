"""How well the search predicts."""

from matplotlib.figure import Figure

from moltwin.plots.style import BLUE, GREY, ORANGE, canvas
from moltwin.prognosis.result import SearchResult
from moltwin.stats.metrics import METRIC_NAMES


def headline(result: SearchResult) -> Figure:
    metric, baselines = result.metric, result.performance.baselines
    rows = [("The search, on unseen patients", result.corrected, BLUE)] if result.corrected else []
    if "clinical" in baselines:
        rows.append(("Clinical data alone", baselines["clinical"].metrics[metric], ORANGE))
    rows.append(("Guessing the commoner outcome", baselines["majority"].metrics[metric], GREY))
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
    label = "The search" if result.corrected else "The winner (optimistic)"
    axes.plot(*performance.roc.to_numpy().T, color=BLUE, linewidth=2, label=label)
    if performance.clinical_roc is not None:
        axes.plot(*performance.clinical_roc.to_numpy().T, "--", color=ORANGE, label="Clinical data")
    axes.set(xlabel="1 - specificity", ylabel="Sensitivity", xlim=(-0.01, 1), ylim=(0, 1.01))
    axes.legend(loc="lower right")
    return figure


def calibration(result: SearchResult) -> Figure:
    groups = result.performance.calibration
    figure, axes = canvas(4.2, 4)
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    axes.vlines(groups["predicted"], groups["low"], groups["high"], color=BLUE, alpha=0.5)
    axes.plot(groups["predicted"], groups["observed"], "o-", color=BLUE, clip_on=False)
    axes.set(xlabel="Predicted risk", ylabel="Observed risk", xlim=(0, 1), ylim=(0, 1))
    return figure
