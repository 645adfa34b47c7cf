"""A signature's genes, its curves, and its place among random signatures."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, MaxNLocator, NullFormatter

from moltwin.plots.kaplan_meier import survival_curves
from moltwin.plots.style import BLUE, GREY, INK, ORANGE, SMALLEST_P, p_text, shortened
from moltwin.signatures.result import GOOD, POOR, Signature, SignatureScores
from moltwin.stats.inference import LEVEL

TOP = 20


def gene_effects(result: Signature) -> Figure | None:
    known = result.table.dropna(subset=result.ratio)
    sides = {side: known[known["prognosis"] == side].head(TOP) for side in (POOR, GOOD)}
    if not (longest := max(map(len, sides.values()))):
        return None
    figure = Figure(figsize=(8, 1.2 + 0.22 * longest), layout="constrained")
    for axes, (side, rows) in zip(figure.subplots(1, 2), sides.items(), strict=True):
        y, colour = np.arange(len(rows)), ORANGE if side == POOR else BLUE
        axes.hlines(y, rows["low"], rows["high"], color=colour)
        axes.plot(rows[result.ratio], y, "o", color=colour, markersize=4)
        axes.axvline(1, color=INK, linewidth=0.7)
        axes.set_yticks(y, [shortened(gene, 20) for gene in rows["gene"]])
        label = f"{result.ratio.replace('_', ' ').capitalize()} per SD"
        axes.set(xscale="log", ylim=(longest - 0.4, -0.6), xlabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.set_title(f"{side.capitalize()} prognosis", loc="left")
    return figure


def curves(subject: tuple[SignatureScores, str]) -> Figure | None:
    result, name = subject
    if not result.timed:
        return None
    note = f"Log-rank {p_text(result.table['log_rank_p'][name])}"
    return survival_curves(result.details[name].curves, note=note)


def among_random(subject: tuple[SignatureScores, str]) -> Figure:
    result, name = subject
    detail, row = result.details[name], result.table.loc[name].to_dict()
    panels = {"Unadjusted": (detail.random_p, row["p_value"])}
    if result.adjusted_for:
        panels["Adjusted for the baseline"] = (detail.adjusted_random_p, row["adjusted_p_value"])
    figure = Figure(figsize=(8, 2.9), layout="constrained")
    grid = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, (random_p, own)) in zip(grid, panels.items(), strict=True):
        heights = -np.log10(np.maximum([*random_p, own], SMALLEST_P))
        span = (0, max(np.nanmax(heights), 2))
        axes.hist(heights[:-1], 40, range=span, color=GREY, label="Random signatures")
        axes.axvline(-np.log10(LEVEL), color=INK, linestyle=":", label=f"p = {LEVEL}")
        axes.axvline(heights[-1], color=ORANGE, linewidth=2.2, label="This signature")
        axes.set(xlabel="\N{MINUS SIGN}log10 p; further right is stronger")
        axes.set_title(title, loc="left")
    grid[0].set_ylabel("Signatures")
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
