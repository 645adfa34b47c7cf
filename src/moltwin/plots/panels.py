"""A panel's performance against size and cost, after Figure 5 of the Molecular Twin paper."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from moltwin.panels.result import PanelResult
from moltwin.plots.style import BLUE, CATEGORIES, GREY, HATCHES, INK, ORANGE, canvas, shortened
from moltwin.stats.metrics import METRIC_NAMES

_MARKS = {"plateau": "o", "best": "^", "knee": "s", "one-se": "D"}


def _references(axes: Axes, result: PanelResult) -> None:
    metric, baselines = result.metric, result.performance.baselines
    full = result.full.metrics[metric].estimate
    axes.axhline(full, color=INK, linewidth=1, linestyle="--", label="Full model")
    if "clinical" in baselines:
        level = baselines["clinical"].metrics[metric].estimate
        axes.axhline(level, color=ORANGE, linewidth=1.2, linestyle="--", label="Clinical data")
    axes.axhline(0.5, color=GREY, linestyle=":", label="Guessing")
    axes.grid(axis="y")


def elimination(result: PanelResult) -> Figure:
    curve, metric, cap = result.curve, result.metric, result.settings.max_size
    figure = Figure(figsize=(8.6, 5.8), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 1.6))
    sizes = curve["size"].to_numpy()
    top.fill_between(sizes, curve["low"], curve["high"], color=BLUE, alpha=0.13, linewidth=0)
    top.plot(sizes, curve[metric], color=BLUE, linewidth=2, label=METRIC_NAMES[metric])
    for name, colour in zip(("accuracy", "ppv"), CATEGORIES[4:], strict=False):
        if name in curve:
            top.plot(sizes, curve[name], color=colour, linewidth=1, label=METRIC_NAMES[name])
    _references(top, result)
    for rule, size in result.sizes.items():
        used = rule == result.settings.rule
        top.plot(
            size,
            curve.loc[curve["size"] == size, metric].iloc[0],
            _MARKS[rule],
            color=INK,
            markerfacecolor=ORANGE if used else "none",
            markersize=10 if used else 7,
            label=f"{rule}: {size}{' (used)' * used}",
        )
    if cap < sizes[-1]:
        top.axvspan(cap, sizes[-1], color=GREY, alpha=0.1, linewidth=0, label="Over the cap")
    top.set_ylabel(f"Cross-validated {METRIC_NAMES[metric]}")
    top.legend(loc="upper left", bbox_to_anchor=(1, 1))

    names = list(result.features)
    shares = 100 * curve[[f"share_{name}" for name in names]].to_numpy().T
    layers = bottom.stackplot(sizes, shares, edgecolor="white", linewidth=0.3)
    for place, layer in enumerate(layers):
        cycle, shade = divmod(place, len(CATEGORIES))
        layer.set(facecolor=CATEGORIES[shade], hatch=HATCHES[cycle % len(HATCHES)])
    keys = [shortened(name, 22) for name in names[::-1]]
    bottom.legend(layers[::-1], keys, loc="lower left", bbox_to_anchor=(1, 0), labelspacing=0.2)
    bottom.set(xscale="log", ylim=(0, 100), ylabel="Share of weight (%)")
    bottom.set_xlabel("Columns measured, at most")
    bottom.margins(x=0)
    top.margins(x=0)
    bottom.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    bottom.xaxis.set_minor_locator(NullLocator())
    bottom.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    return figure


def front(result: PanelResult) -> Figure | None:
    if (table := result.front) is None:
        return None
    metric, best = result.metric, table[table["on_front"]]
    figure, axes = canvas(8.6, 4)
    axes.plot(table["cost"], table[metric], ".", color=GREY, label="Other panels")
    axes.vlines(best["cost"], best["low"], best["high"], color=BLUE, alpha=0.35)
    axes.step(best["cost"], best[metric], "o-", where="post", color=BLUE, label="The front")
    for number, point in enumerate(zip(best["cost"], best[metric], strict=True), start=1):
        axes.annotate(str(number), point, (-9, 5), textcoords="offset points", fontsize=8.5)
    _references(axes, result)
    axes.set(xlabel="Cost per patient", ylabel=f"Cross-validated {METRIC_NAMES[metric]}")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure
