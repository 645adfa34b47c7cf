"""Enriched gene sets, and GSEA's running sums."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from moltwin.plots.pathways import set_labels
from moltwin.plots.style import BLUE, GREY, ORANGE, canvas

MAX_SETS = 20


def enrichment_bars(table: pd.DataFrame, fdr: float | None = None) -> Figure | None:
    """The first sets of a table from `gsea` or `over_representation`; pale if not below `fdr`."""
    is_gsea = "nes" in table
    fdr = fdr or (0.25 if is_gsea else 0.05)
    top = (table if is_gsea else table[table["overlap"] > 0]).head(MAX_SETS)
    if top.empty:
        return None
    top = top.assign(length=top["nes"] if is_gsea else -np.log10(top["p_value"] + 1e-300))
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
