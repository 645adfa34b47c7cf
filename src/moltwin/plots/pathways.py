"""Pathway scores as a heatmap."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import leaves_list, linkage

from moltwin.arrays import Indices
from moltwin.pathways import PathwayResult
from moltwin.plots.style import shortened

MAX_PATHWAYS = 50
_MAX_CLUSTERED = 3000  # clustering takes memory in the square of the rows


def similar_together(table: pd.DataFrame) -> Indices:
    """Similar rows together."""
    values = table.fillna(0.5).to_numpy()
    if not 2 < len(values) <= _MAX_CLUSTERED:
        return np.argsort(values.mean(axis=1))
    return leaves_list(linkage(values, "ward")).astype(np.intp)


def set_labels(names: list[str], limit: int = 44) -> list[str]:
    """Without a prefix that all share, such as `HALLMARK_`."""
    prefix = names[0].partition("_")[0] + "_"
    shared = len(names) > 1 and all(name.startswith(prefix) for name in names)
    return [shortened(name.removeprefix(prefix) if shared else name, limit) for name in names]


def heatmap(result: PathwayResult) -> Figure:
    tumours = result.scores[result.scores.std().nlargest(MAX_PATHWAYS).index]
    names = tumours.columns[similar_together(tumours.T)].tolist()
    groups = {"Patients": tumours[names]}
    if result.normal_scores is not None:
        groups = {"Normal": result.normal_scores[names], **groups}
    total = sum(map(len, groups.values()))
    widths = [max(len(scores), total / 6) for scores in groups.values()]
    figure = Figure(figsize=(9, 1.3 + 0.16 * len(names)), layout="constrained")
    panels = figure.subplots(1, len(groups), sharey=True, squeeze=False, width_ratios=widths)[0]
    colours = colormaps["viridis"].with_extremes(bad="#ffffff")
    for axes, (label, scores) in zip(panels, groups.items(), strict=True):
        cells = scores.iloc[similar_together(scores)].T
        image = axes.imshow(cells, colours, aspect="auto", interpolation="nearest", vmin=0, vmax=1)
        axes.set_title(f"{label} ({len(scores)})", fontsize=9.5)
        axes.set_xticks([])
        axes.tick_params(axis="y", length=0)
        axes.spines[:].set_visible(False)
    panels[0].set_yticks(range(len(names)), set_labels(names), fontsize=7.5)
    key = figure.colorbar(image, ax=panels, location="bottom", shrink=0.5, aspect=35, pad=0.015)
    key.set_label("Pathway score")
    return figure
