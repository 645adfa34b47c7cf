"""Correlations as a heatmap."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from moltwin.biology.result import Correlation
from moltwin.plots.pathways import similar_together
from moltwin.plots.style import INK, canvas, shortened

DIVERGING = "RdBu_r"


def signed_cells(axes: Axes, table: pd.DataFrame, limit: float) -> AxesImage:
    """Red above zero and blue below, with no frame."""
    axes.set_facecolor("#d5d9dd")  # shows through gaps
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    return axes.imshow(
        table, DIVERGING, aspect="auto", interpolation="nearest", vmin=-limit, vmax=limit
    )


def heatmap(result: Correlation) -> Figure | None:
    if result.matrix.empty:
        return None
    known = result.matrix.fillna(0.0)
    rows, columns = similar_together(known), similar_together(known.T)
    cells = result.matrix.iloc[rows, columns]
    figure, axes = canvas(9, 2.2 + 0.17 * len(cells))
    image = signed_cells(axes, cells, max(0.5, np.abs(known.to_numpy()).max()))
    down, across = np.nonzero(result.passes.iloc[rows, columns].to_numpy())
    axes.scatter(across, down, 7, INK, edgecolors="white", linewidths=0.4)
    axes.set_yticks(range(len(rows)), map(shortened, cells.index), fontsize=7.5)
    labels = [shortened(name, 24) for name in cells.columns]
    axes.set_xticks(range(len(columns)), labels, fontsize=7.5, rotation=90)
    axes.set(xlabel=shortened(result.second), ylabel=shortened(result.first))
    figure.colorbar(image, shrink=0.7, aspect=25, pad=0.015).set_label("Spearman's rho")
    return figure
