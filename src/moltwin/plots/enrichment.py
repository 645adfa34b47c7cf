"""Enriched gene sets, and GSEA's running sums."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from moltwin.enrichment.result import GSEA_FDR, Enrichment
from moltwin.plots.pathways import set_labels
from moltwin.plots.style import BLUE, GREY, INK, ORANGE, SMALLEST_P, canvas
from moltwin.stats.inference import LEVEL

MAX_SETS = 20


def enrichment_bars(table: pd.DataFrame, fdr: float | None = None) -> Figure | None:
    """The first sets of a table from `gsea` or `over_representation`; pale if not below `fdr`."""
    is_gsea = "nes" in table
    fdr = fdr or (GSEA_FDR if is_gsea else LEVEL)
    top = (table if is_gsea else table[table["overlap"] > 0]).head(MAX_SETS)
    if top.empty:
        return None
    top = top.assign(length=top["nes"] if is_gsea else -np.log10(top["p_value"] + SMALLEST_P))
    top = top.sort_values("length", kind="stable")
    figure, axes = canvas(8.6, 1.2 + 0.23 * len(top))
    bars = axes.barh(range(len(top)), top["length"], height=0.68)
    for bar, length, q_value in zip(bars, top["length"], top["q_value"], strict=True):
        bar.set(color=ORANGE if is_gsea and length > 0 else BLUE, alpha=1 if q_value < fdr else 0.3)
    axes.set_yticks(range(len(top)), set_labels(top["gene_set"].tolist(), 52), fontsize=8)
    counts = top["size"].astype(str)
    counts = counts if is_gsea else top["overlap"].astype(str) + " of " + counts
    notes = [f"FDR {q:.2g}, {n} genes" for q, n in zip(top["q_value"], counts, strict=True)]
    side = axes.secondary_yaxis("right")
    side.set_yticks(range(len(top)), notes, fontsize=7.5)
    for panel in (axes, side):
        panel.tick_params(axis="y", length=0)
        panel.spines[["left", "right"]].set_visible(False)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_ylim(-0.7, len(top) - 0.3)
    axes.set_xlabel("Normalised enrichment score" if is_gsea else "\N{MINUS SIGN}log10 p")
    if (top["q_value"] >= fdr).any():
        pale = Patch(color=GREY, alpha=0.3, label=f"Pale: FDR of {fdr:g} or more")
        figure.legend(handles=[pale], loc="outside lower right", fontsize=8)
    return figure


def running_sums(result: Enrichment) -> Figure | None:
    if not result.curves:
        return None
    rows = (len(result.curves) + 1) // 2
    figure = Figure(figsize=(8.6, 0.4 + 1.75 * rows), layout="constrained")
    titles, last = set_labels(list(result.curves), 48), len(result.curves) - 2
    for at, (title, curve) in enumerate(zip(titles, result.curves.values(), strict=True)):
        axes, row = figure.add_subplot(rows, 2, at + 1), result.table.iloc[at]
        sums = np.r_[0, curve["running_sum"]]
        axes.plot(sums, color=ORANGE if row["es"] > 0 else BLUE, linewidth=1.3)
        axes.axhline(0, color=GREY, linewidth=0.7)
        foot, height = sums.min(), 0.14 * np.ptp(sums)
        ticks = np.flatnonzero(curve["member"]) + 1
        axes.vlines(ticks, foot - 1.4 * height, foot - 0.4 * height, INK, linewidth=0.4)
        axes.set_xlim(0, len(curve))
        axes.set_title(title, fontsize=8.5, loc="left")
        axes.tick_params(labelsize=7.5)
        axes.set_xlabel("Genes, from the highest score" if at >= last else "", fontsize=8.5)
        axes.set_ylabel("" if at % 2 else "Running sum", fontsize=8.5)
    return figure
