"""Survival curves with their limits, above a table of the numbers at risk."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from moltwin.plots.style import palette, shortened
from moltwin.stats.kaplan_meier import KaplanMeier

_DASHES = ("-", "--", ":")
_MOST_BANDS = 4  # more would hide the curves


def _draw(axes: Axes, curve: KaplanMeier, colour: str, dashes: str, band: bool) -> Line2D:
    times = np.append(0, curve.times)
    if band:
        # The limits are not defined at zero, but the band still runs up to that last drop.
        low, high = (np.append(1, np.nan_to_num(limit)) for limit in (curve.low, curve.high))
        axes.fill_between(times, low, high, step="post", color=colour, alpha=0.14, linewidth=0)
    lost = curve.censored > 0
    axes.plot(curve.times[lost], curve.survival[lost], "|", color=colour, markersize=5, mew=0.8)
    survival = np.append(1, curve.survival)
    return axes.step(times, survival, where="post", color=colour, linestyle=dashes, lw=1.8)[0]


def axis_label(outcome: str | None) -> str:
    return "Survival" if "death" in str(outcome) else "Free of the event"


def survival_curves(
    curves: Mapping[str, KaplanMeier],
    *,
    note: str = "",
    time_label: str = "Months",
    survival_label: str = "Survival",
    colours: Sequence[str] | None = None,
) -> Figure:
    """One curve for each named group. `note`, such as a p-value, heads the legend.

    Up to three groups run from blue to orange, so give risk groups from low to high.
    """
    colours = colours or palette(len(curves))
    rows = 0.22 * len(curves)
    figure = Figure(figsize=(8, 4.5 + 1.3 * rows), layout="constrained")
    axes, table = figure.subplots(2, height_ratios=(3.4, rows), sharex=True)
    end = max(float(curve.times[-1]) for curve in curves.values()) or 1.0
    unit = 12 if time_label == "Months" and end >= 48 else 1  # whole years
    ticks = unit * np.asarray(
        MaxNLocator(9, steps=[1, 2, 3, 5, 10], integer=True).tick_values(0, end / unit)
    )
    ticks = ticks[ticks <= end]
    lines, labels = [], []
    for y, (name, curve) in enumerate(curves.items()):
        lap, place = divmod(y, len(colours))
        colour = colours[place]
        lines.append(_draw(axes, curve, colour, _DASHES[lap % 3], len(curves) <= _MOST_BANDS))
        plural = "" if curve.n_events == 1 else "s"
        labels.append(f"{shortened(str(name))}: {curve.n_events} event{plural}")
        for tick, count in curve.at(ticks)["at_risk"].items():
            table.text(tick, y, str(count), ha="center", va="center", in_layout=False)
        table.plot(
            -0.012, y, "s", color=colour, transform=table.get_yaxis_transform(), clip_on=False
        )
    axes.set(xlim=(-0.035 * end, 1.02 * end), ylim=(0, 1.02), xticks=ticks)
    axes.set(xlabel=time_label, ylabel=survival_label)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.tick_params(labelbottom=True)
    axes.grid(axis="y")
    columns = min(max(100 // (6 + max(map(len, labels))), 1), 4)  # as many as fit
    figure.legend(lines, labels, title=note or None, loc="outside upper center", ncols=columns)
    table.set_yticks(range(len(curves)), [shortened(str(name), 24) for name in curves])
    table.set_ylim(len(curves) - 0.5, -0.5)
    table.set_title("Number at risk", loc="left", fontsize="medium")
    table.tick_params(length=0, pad=13, labelbottom=False)
    table.spines[:].set_visible(False)
    return figure
