"""Figures of a fitted staging system, and of how it compares with AJCC 8."""

import numpy as np
from matplotlib.figure import Figure

from moltwin.plots.kaplan_meier import survival_curves
from moltwin.plots.style import BLUE, GREY, INK, ORANGE, canvas
from moltwin.staging import ajcc, tnmor
from moltwin.staging.comparison import HORIZONS, METRICS
from moltwin.staging.derivation import AJCC_STAGES
from moltwin.staging.result import StagingFit

SYSTEM_NAMES = {
    "fitted": "Fitted stages",
    "ajcc8": "AJCC 8",
    "without_mor": "T and N merged without Mor",
    "paper_table": "The paper's table with this Mor",
}
METRIC_NAMES = dict(
    zip(METRICS, ["C-index", *(f"{m // 12}-year AUC" for m in HORIZONS)], strict=True)
)

_RISING = ("#0f6b99", "#44aa99", "#8bb35a", "#c9a227", "#d9730d", "#c23b3b", "#882255")


def _colours(stages: int) -> list[str]:
    return [_RISING[k] for k in np.linspace(0, len(_RISING) - 1, stages).round().astype(int)]


def gains(result: StagingFit) -> Figure:
    metrics = list(result.comparison["metric"].unique())
    figure, axes = canvas(8, 1.2 + 0.45 * len(metrics))
    for system, colour, mark, shift in (
        ("ajcc8", BLUE, "o", -0.14),
        ("without_mor", ORANGE, "s", 0.14),
    ):
        own = result.comparison[result.comparison["system"] == system]
        rows = np.arange(len(metrics)) + shift
        axes.hlines(rows, own["gain_low"], own["gain_high"], color=colour)
        axes.plot(own["gain"], rows, mark, color=colour, label=f"over {SYSTEM_NAMES[system]}")
    axes.axvline(0, color=GREY, linewidth=1)
    axes.set_yticks(range(len(metrics)), [METRIC_NAMES[name] for name in metrics])
    axes.set(
        ylim=(len(metrics) - 0.5, -0.5), xlabel="Gain of the fitted stages, in held-out patients"
    )
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def _curves(result: StagingFit, system: str, stages: list[str], note: str) -> Figure:
    colours, own = dict(zip(stages, _colours(len(stages)), strict=True)), result.curves[system]
    curves = {f"Stage {name}": curve for name, curve in own.items()}
    return survival_curves(curves, note=note, colours=[colours[name] for name in own])


def fitted_curves(result: StagingFit) -> Figure:
    stages = [str(k + 1) for k in range(result.model.n_stages)]
    return _curves(result, "fitted", stages, "Fitted stages, held out")


def ajcc_curves(result: StagingFit) -> Figure:
    return _curves(result, "ajcc8", list(AJCC_STAGES), "AJCC 8")


def cut_point(result: StagingFit) -> Figure | None:
    found = result.cut_point
    if found is None or len(found.cuts) < 2:
        return None
    figure, axes = canvas(8, 2.6)
    axes.plot(found.cuts, found.statistics, ".-", color=BLUE, linewidth=1)
    axes.plot(found.cut, found.statistic, "o", color=ORANGE)
    axes.set(xlabel="Highest Mor score in the low class", ylabel="Log-rank statistic")
    axes.set_ylim(0, 1.1 * found.statistic or 1)
    axes.grid(axis="y")
    return figure


def cells(result: StagingFit) -> Figure:
    classes = tnmor.MOR_CLASSES if result.model.mor else ("",)
    figure = Figure(figsize=(8, 3), layout="constrained")
    panels = figure.subplots(1, len(classes), squeeze=False, sharey=True)[0]
    colours = _colours(result.model.n_stages)
    for row in result.cells.fillna({"mor": ""}).to_dict("records"):
        axes, count = panels[classes.index(row["mor"])], row["patients"]
        x, y = ajcc.N_CATEGORIES.index(row["n"]), ajcc.T_CATEGORIES.index(row["t"])
        colour, alpha = colours[row["stage"] - 1], 0.5 if count else 0.2
        axes.bar(x, 0.94, 0.96, y - 0.47, color=colour, alpha=alpha)
        axes.text(x, y - 0.13, f"Stage {row['stage']}", ha="center", va="center", weight="bold")
        size = f"{count:,} patient{'s' * (count > 1)}" if count else "no patients"
        axes.text(x, y + 0.2, size, ha="center", va="center", size="small", color=INK)
    for axes, name in zip(panels, classes, strict=True):
        axes.set_xticks(range(3), ajcc.N_CATEGORIES)
        axes.set_yticks(range(4), ajcc.T_CATEGORIES)
        axes.set(xlim=(-0.5, 2.5), ylim=(3.5, -0.5), title=name and f"Mor {name}")
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    return figure
