"""Consensus matrices, and the evidence for each rank."""

import math

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from moltwin.plots.kaplan_meier import axis_label, survival_curves
from moltwin.plots.style import BLUE, GREY, ORANGE, group_colours, p_text
from moltwin.subtyping.discovery import Discovery
from moltwin.subtyping.ranks import DISTINCT
from moltwin.subtyping.replication import Replication

_ACROSS, _MOST_DRAWN = 5, 400
_MEASURES = {
    "cophenetic": "Cophenetic correlation",
    "dispersion": "Dispersion",
    "silhouette": "Silhouette",
    "separation": "Separation (SDs)",
}


def _colours(k: int) -> list[str]:
    return list(group_colours(map(str, range(k))).values())


def consensus_maps(k: int, found: Discovery) -> Figure:
    """One heatmap for each rank, with a strip for its clusters. Rank `k` is in bold."""
    rows = math.ceil(len(found.consensus) / _ACROSS)
    across = math.ceil(len(found.consensus) / rows)
    figure = Figure(figsize=(9, rows * (0.45 + min(8 / across, 3))), layout="constrained")
    panels = figure.subplots(rows, across, squeeze=False).ravel()
    for axes in panels:
        axes.set_axis_off()
    for axes, (rank, own) in zip(panels, found.consensus.items(), strict=False):
        order = own.order[:: math.ceil(len(own.order) / _MOST_DRAWN)]
        cells = own.matrix[np.ix_(order, order)]
        image = axes.imshow(cells, "Blues", vmin=0, vmax=1, extent=(0, 1, 1, 0))
        strip = np.array([to_rgb(colour) for colour in _colours(rank)])[own.labels[order]]
        axes.imshow(strip[None], extent=(0, 1, -0.015, -0.065), interpolation="nearest")
        axes.set(xlim=(0, 1), ylim=(1, -0.065))
        axes.set_title(f"Rank {rank}", fontsize=9.5, fontweight="bold" if rank == k else None)
    figure.colorbar(image, ax=panels, shrink=0.75 / rows, aspect=14, pad=0.015, label="Together")
    return figure


def rank_survey(k: int, found: Discovery) -> Figure:
    table = found.survey
    shown = {name: title for name, title in _MEASURES.items() if table[name].notna().any()}
    figure = Figure(figsize=(9, 2.7), layout="constrained")
    panels = figure.subplots(1, len(shown))
    for axes, (name, title) in zip(panels, shown.items(), strict=True):
        axes.plot(table[name], "o-", color=BLUE, label="This cohort")
        if name == "separation":
            axes.axhline(DISTINCT, color=GREY, linestyle=":")
            axes.set_ylim(0, 1.15 * max(table[name].max(), DISTINCT))
        else:
            axes.plot(table[f"permuted_{name}"], "s--", color=GREY, ms=4, label="Permuted")
            axes.set_ylim(top=1.03)
        if k > 1:
            axes.plot(k, table[name][k], "o", ms=12, mfc="none", mec=ORANGE, mew=2, label="Used")
        axes.set(xticks=table.index, xlabel="Rank")
        axes.margins(x=0.12)
        axes.set_title(title, fontsize=9.5)
        axes.grid(axis="y")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def transferred_curves(k: int, own: Replication) -> Figure | None:
    if own.survival is None:
        return None
    return survival_curves(
        own.survival.curves,
        note=f"Log-rank {p_text(own.survival.log_rank.p_value)}",
        survival_label=axis_label(own.outcome),
        colours=[_colours(k)[int(name) - 1] for name in own.survival.curves],
    )
