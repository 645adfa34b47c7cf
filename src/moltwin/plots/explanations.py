"""One patient's waterfall, and the contributions of all patients."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from moltwin.explanations.result import DERIVED, FILLED, LOG_ODDS, NOT_MEASURED, Explanation
from moltwin.plots.style import BLUE, GREY, INK, ORANGE, canvas, shortened

TOP = 12

_MOST_DOTS = 400  # in a row; more would only enlarge the file
_AXIS = "Contribution to the {}; higher is worse"
_LOW_TO_HIGH = LinearSegmentedColormap.from_list("values", [BLUE, "#d5d9dd", ORANGE])


def reading(row: dict[Any, Any]) -> str:
    """A contribution's feature and value, in words."""
    if row["status"] == NOT_MEASURED:
        return f"{shortened(row['analyte'], 24)}: not measured"
    name = f"{shortened(row['analyte'], 16)}: {shortened(row['feature'], 30)}"
    if row["status"] == FILLED:
        return f"{name} (missing, filled in)"
    if row["status"] == DERIVED:
        return f"{name} (derived, {row['standardised']:+.1f} SD)"
    value = row["value"]
    shown = f"{value:,.0f}" if isinstance(value, float) and 1e3 <= abs(value) < 1e9 else value
    return f"{name} = {f'{shown:.3g}' if isinstance(shown, float) else shortened(str(shown), 28)}"


def _bars(table: pd.DataFrame) -> list[tuple[str, float, bool]]:
    """The largest features, the rest of each analyte, and the absent analytes, which are marked."""
    absent = table["status"] == NOT_MEASURED
    measured = table[~absent & (table["contribution"] != 0)]
    rest = measured.iloc[TOP:]
    top = measured.drop(rest.index[rest.duplicated("analyte", keep=False)])
    bars = [(reading(row), row["contribution"], False) for row in top.to_dict("records")]
    for name, rows in measured.drop(top.index).groupby("analyte", sort=False):
        label = f"{shortened(str(name), 24)}: {len(rows):,} other features"
        bars.append((label, rows["contribution"].sum(), False))
    return bars + [
        (reading(row), row["contribution"], True) for row in table[absent].to_dict("records")
    ]


def waterfall(subject: tuple[Explanation, str]) -> Figure:
    """From the base at the top to the patient's risk at the bottom."""
    result, patient = subject
    ends = []
    for name, total in (("Base", result.base), ("This patient", result.total[patient])):
        chance = f" (risk {result.as_risk(total):.0%})" if result.scale == LOG_ODDS else ""
        ends.append(f"{name}: {total:.3f}{chance}")
    axis = f"{result.scale.capitalize()}; higher is worse"
    return cascade(result.base, _bars(result.of(patient)), ends, axis, patient)


def cascade(
    base: float, bars: list[tuple[str, float, bool]], ends: list[str], axis: str, title: str
) -> Figure:
    """Each bar is a label, a change and whether it is hatched. `ends` label the base and sum."""
    figure, axes = canvas(8, 1.5 + 0.27 * len(bars))
    start = base
    for y, (_, change, absent) in enumerate(bars, 1):
        colour = GREY if absent else ORANGE if change > 0 else BLUE
        face, hatch = ("white", "////") if absent else (colour, None)
        axes.barh(y, change, 0.66, start, color=face, edgecolor=colour, hatch=hatch, linewidth=0.6)
        axes.plot([start, start], [y - 1, y], color=GREY, linewidth=0.7, zorder=0)
        place = (max(start, start + change), y)
        axes.annotate(f"{change:+.3f}", place, (4, 0), textcoords="offset points", va="center")
        start += change
    last = len(bars) + 1
    axes.plot([start, start], [last - 1, last], color=GREY, linewidth=0.7, zorder=0)
    axes.plot([base, start], [0, last], "D", color=INK, markersize=6)
    axes.axvline(base, color=GREY, linewidth=0.8, linestyle=":", zorder=0)
    axes.set_yticks(range(last + 1), [ends[0], *(label for label, _, _ in bars), ends[1]])
    for label in (axes.get_yticklabels()[0], axes.get_yticklabels()[-1]):
        label.set_fontweight("bold")
    axes.use_sticky_edges = False
    axes.margins(x=0.14)
    axes.set(ylim=(last + 0.7, -0.7), xlabel=axis)
    axes.set_title(shortened(title, 50), loc="left")
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    return figure


def strips(shares: pd.DataFrame, labels: list[str], axis: str, values: Any = None) -> Figure:
    figure, axes = canvas(8, 1.0 + 0.3 * len(labels))
    rows = np.unique(np.linspace(0, len(shares) - 1, _MOST_DOTS).astype(int))
    x = shares.to_numpy()[rows]
    y = np.arange(len(labels)) + np.random.default_rng(0).uniform(-0.28, 0.28, x.shape)
    plain = np.ones(x.shape, dtype=bool) if values is None else np.isnan(values[rows])
    axes.plot(x[plain], y[plain], ".", color=GREY if values is not None else BLUE, alpha=0.6, mew=0)
    if not plain.all():
        shades = values[rows][~plain]
        dots = axes.scatter(x[~plain], y[~plain], 11, shades, cmap=_LOW_TO_HIGH, lw=0)
        dots.set_clim(-2, 2)
        figure.colorbar(dots, label="SDs from the mean", aspect=35)
    axes.axvline(0, color=INK, linewidth=0.7)
    axes.set_yticks(range(len(labels)), labels)
    axes.set(ylim=(len(labels) - 0.4, -0.6), xlabel=axis)
    return figure


def by_feature(result: Explanation) -> Figure | None:
    top = result.features[result.features["mean_absolute"] > 0].head(20)
    if top.empty or len(result.total) < 2:
        return None
    keys = list(zip(top["analyte"], top["feature"], strict=True))
    labels = [f"{shortened(analyte, 16)}: {shortened(feature, 30)}" for analyte, feature in keys]
    values = result.standardised[keys].to_numpy()
    return strips(result.contributions[keys], labels, _AXIS.format(result.scale), values)


def by_analyte(result: Explanation) -> Figure | None:
    names = result.analyte_sizes.index
    if len(names) < 2 or len(result.total) < 2:
        return None
    shares = result.analytes.where(result.unmeasured.isna())[names]
    return strips(shares, [shortened(name) for name in names], _AXIS.format(result.scale))
