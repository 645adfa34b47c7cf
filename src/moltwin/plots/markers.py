"""Hazard ratios as forest and volcano plots, and one feature's curves."""

from itertools import takewhile
from operator import eq

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullLocator

from moltwin.markers.effects import UNADJUSTED
from moltwin.markers.features import PER_SD
from moltwin.markers.result import Marker, MarkerScreen
from moltwin.plots.kaplan_meier import axis_label, survival_curves
from moltwin.plots.style import BLUE, GREY, INK, ORANGE, SMALLEST_P, canvas, p_text, shortened
from moltwin.stats.inference import LEVEL
from moltwin.stats.intervals import Interval

TOP = 20

_WIDEST = 100.0  # ratios further from one are drawn at the edge
_LABELLED = 5


def curves(result: Marker) -> Figure:
    note = f"{shortened(result.feature)}: log-rank {p_text(result.log_rank.p_value)}"
    label = axis_label(result.outcome)
    return survival_curves(result.curves, note=note, survival_label=label)


def _ratio_axis(axes: Axes, ratios: pd.DataFrame | pd.Series) -> None:
    drawn = np.append(np.clip(ratios.to_numpy(dtype=float), 1 / _WIDEST, _WIDEST), [0.8, 1.25])
    low, high = np.nanmin(drawn), np.nanmax(drawn)
    margin = (high / low) ** 0.06
    steps = next(
        steps
        for span, steps in (
            (4, (1.25, 1.5, 2, 3)),
            (12, (1.5, 2, 3, 5)),
            (150, (2, 5, 10, 20, 50)),
            (np.inf, (10, 100)),
        )
        if high / low < span
    )
    axes.set_xscale("log")
    axes.set_xticks([1, *steps, *(1 / step for step in steps)])
    axes.set_xlim(low / margin, high * margin)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:.{2 if x < 1 else 3}g}"))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.axvline(1, color=GREY, linestyle=":")


def forest(result: Marker | MarkerScreen) -> Figure | None:
    single = isinstance(result, Marker)
    rows = result.table if single else result.table.dropna(subset="p_value").head(TOP)
    if rows.empty:
        return None
    figure, axes = canvas(8, 1.15 + 0.34 * len(rows))
    kinds = [("", "Adjusted", BLUE, -0.14), (UNADJUSTED, "Unadjusted", GREY, 0.18)]
    if rows["p_value"].equals(rows[f"{UNADJUSTED}p_value"]):
        kinds = [("", "Unadjusted", BLUE, 0.0)]
    for prefix, label, colour, shift in kinds:
        y = np.arange(len(rows)) + shift
        axes.hlines(y, rows[f"{prefix}low"], rows[f"{prefix}high"], color=colour, linewidth=1.8)
        ratio = rows[f"{prefix}hazard_ratio"].clip(1 / _WIDEST, _WIDEST)
        axes.plot(ratio, y, "o", color=colour, markersize=5, label=label)
    _ratio_axis(axes, rows.filter(regex="low$|high$"))
    labels, figures = [], []
    for row in rows.to_dict("records"):
        unit, name = _contrast(row["unit"], 22 if single else 13), row["feature"]
        labels.append(
            unit
            if single
            else f"{shortened(name, 22)} ({shortened(row['analyte'], 14)}), {shortened(unit, 30)}"
        )
        interval = Interval(row["hazard_ratio"], row["low"], row["high"])
        text = f"{interval}" if row["estimable"] else "not estimable"
        figures.append(text if single else f"{text}, {p_text(row['q_value'], 'q')}")
    axes.set_yticks(range(len(rows)), labels)
    axes.set(
        ylim=(len(rows) - 0.5, -0.5), xlabel="Hazard ratio with 95% interval (above 1 is worse)"
    )
    beside = axes.secondary_yaxis("right")
    beside.set_yticks(range(len(rows)), figures, color=BLUE)
    for side in (axes, beside):
        side.tick_params(axis="y", length=0)
        side.spines[["left", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def volcano(result: MarkerScreen) -> Figure | None:
    """Ratios per SD and between levels are on different scales, so each has a panel."""
    table = result.table[result.table["estimable"]]
    if table.empty:
        return None
    table = table.assign(
        x=table["hazard_ratio"].clip(1 / _WIDEST, _WIDEST),
        y=-np.log10(table["p_value"].clip(SMALLEST_P)),
    )
    per_sd = table["unit"] == PER_SD
    parts = {PER_SD: table[per_sd], "between levels": table[~per_sd]}
    parts = {unit: rows for unit, rows in parts.items() if len(rows)}
    figure = Figure(figsize=(8, 4.4), layout="constrained")
    panels = figure.subplots(1, len(parts), sharey=True, squeeze=False)[0]
    top = 1.1 * max(table["y"].max(), 2.0)
    for axes, (unit, rows) in zip(panels, parts.items(), strict=True):
        found = rows["q_value"] < LEVEL
        for chosen, colour in (
            (~found, GREY),
            (found & (rows["x"] > 1), ORANGE),
            (found & (rows["x"] <= 1), BLUE),
        ):
            x, y = rows["x"][chosen], rows["y"][chosen]
            size = 4.5 if colour == GREY else 8
            axes.plot(x, y, ".", color=colour, markersize=size, alpha=0.7, mew=0, rasterized=True)
        _ratio_axis(axes, pd.concat([rows["x"], 1 / rows["x"]]))
        axes.set(xlabel=f"Hazard ratio {unit}", ylim=(0, top))
        for side, named in ((1, rows["x"] > 1), (-1, rows["x"] <= 1)):
            _name_points(axes, rows[found & named].head(_LABELLED), side, top)
    panels[0].set_ylabel("\N{MINUS SIGN}log10 p")
    keys = {"Worse": ORANGE, "Better": BLUE, f"Not below q = {LEVEL}": GREY}
    handles = [Line2D([], [], color=c, marker="o", ls="", label=k) for k, c in keys.items()]
    figure.legend(handles=handles, loc="outside upper center", ncols=3)
    return figure


def _name_points(axes: Axes, rows: pd.DataFrame, side: int, top: float) -> None:
    """Names stand in a column on their own side of the middle, each below the one before."""
    height = top
    for row in rows.to_dict("records"):
        height = min(height - 0.045 * top, row["y"] + 0.03 * top)
        axes.annotate(
            shortened(row["feature"], 20),
            (row["x"], row["y"]),
            (0.5 + 0.015 * side, height),
            textcoords=("axes fraction", "data"),
            ha="left" if side > 0 else "right",
            va="center",
            color=INK,
            fontsize=7.5,
            arrowprops={"arrowstyle": "-", "color": GREY, "lw": 0.5, "relpos": (side > 0, 0.5)},
        )


def _contrast(unit: str, limit: int) -> str:
    """`a vs b`, shortened so as to keep what differs between the two."""
    levels = unit.split(" vs ")
    shared = sum(takewhile(bool, map(eq, levels[0], levels[-1])))
    if limit / 2 < shared < min(map(len, levels)):
        levels = ["…" + level[shared:] for level in levels]
    return " vs ".join(shortened(level, limit) for level in levels)
