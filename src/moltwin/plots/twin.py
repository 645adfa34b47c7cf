"""The geometry of the twin's plots, which its template draws as SVG.

They are not Matplotlib's, so that pages can be drawn quickly, by many threads at once, and with
text that keeps its size on a phone. Positions are percentages of the plot's width and height.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from moltwin.twins.result import BENEFIT, Assigned, Curve, RiskView

_TICK_STEPS = (1, 2, 3, 6, 12, 24, 60, 120)
_MOST_TICKS, _LONGEST_MONTHS = 7, 60


@dataclass(frozen=True)
class SurvivalPlot:
    """`lines` are paths by their style's name, and `ticks` pair a place with months ahead."""

    band: str
    lines: dict[str, str]
    ticks: list[tuple[float, int]]
    mark: tuple[float, float]


def survival_plot(view: RiskView, *, similar: bool = False) -> SurvivalPlot | None:
    """The patient beside an average one and the what-if, or else beside the similar patients."""
    curve, headline = view.curve, view.prediction.headline
    if not (curve and headline and headline.ahead):
        return None
    start = curve.months[0]
    span = min(curve.months[-1] - start, _LONGEST_MONTHS)

    def points(months: list[float], shares: list[float], *, steps: bool = False) -> list[str]:
        x, y = (np.array(months) - start) / span, np.array(shares)
        if steps:
            x, y = np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]
        if x[-1] > 1:
            x, y = np.append(x[x < 1], 1), np.append(y[x < 1], np.interp(1, x, y))
        return [f"{100 * a:.2f},{100 - 100 * b:.2f}" for a, b in zip(x, y, strict=True)]

    def line(own: Curve | None, *, steps: bool = False) -> str:
        return "M" + " ".join(points(own.months, own.survival, steps=steps)) if own else ""

    if similar:
        lines = {"similar": line(view.similar.curve if view.similar else None, steps=True)}
    else:
        lines = {"average": line(view.average_curve), "supposed": line(view.what_if_curve)}
    outline = points(curve.months, curve.high) + points(curve.months, curve.low)[::-1]
    step = next(step for step in _TICK_STEPS if span / step < _MOST_TICKS)
    return SurvivalPlot(
        band=f"M{' '.join(outline)}Z",
        lines={name: path for name, path in (lines | {"own": line(curve)}).items() if path},
        ticks=[(round(100 * month / span, 2), month) for month in range(0, int(span) + 1, step)],
        mark=(round(100 * headline.ahead / span, 2), round(100 - 100 * headline.estimate, 2)),
    )


def benefit_bars(
    own: Assigned, model: dict[str, Any]
) -> list[tuple[str, list[float], list[float]]]:
    """Each row's name, its estimate and limits, and their places around a zero in the middle."""
    rows = {
        name: [values[key] for key in BENEFIT]
        for name, values in (("This patient", own.values), ("What if", own.what_if))
        if values
    }
    rows["Average of its patients"] = list(model["performance"]["average"].values())
    numbers = np.nan_to_num(np.array(list(rows.values()), dtype=float))
    places = (50 + 48 * numbers / (np.abs(numbers).max() or 1)).round(1)
    return list(zip(rows, numbers.tolist(), places.tolist(), strict=True))
