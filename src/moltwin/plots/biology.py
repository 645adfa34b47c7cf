"""The biology of a search's winner: its features, their gene sets, and the patients."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy.cluster.hierarchy import dendrogram, linkage

from moltwin.biology.result import Biology
from moltwin.plots.correlation import DIVERGING, signed_cells
from moltwin.plots.pathways import set_labels, similar_together
from moltwin.plots.style import BLUE, CATEGORIES, GREY, INK, ORANGE, canvas, shortened
from moltwin.stats.inference import LEVEL

_SHAPES = "osD^vP*X<>ph"
_GREEN = "#117733"
_OUTCOMES = {"event": ORANGE, "no event": BLUE, "unknown": "#d5d9dd"}
_WITH_OUTCOME = "Correlation with the outcome (positive is worse)"


def _key(label: str, shape: str = "o", area: float = 40, colour: str = GREY) -> Line2D:
    return Line2D([], [], marker=shape, ms=area**0.5, linestyle="", color=colour, label=label)


def _label(feature: str, analyte: str) -> str:
    return f"{shortened(feature, 26)} ({shortened(analyte, 14)})"


def _labels(features: pd.DataFrame) -> list[str]:
    return list(map(_label, features["feature"], features["analyte"]))


def _nodes(axes: Axes, rows: pd.DataFrame, biology: Biology) -> tuple[Any, list[Line2D]]:
    """At `x` and `y`, shaped by analyte and coloured by correlation; returns colours and keys."""
    both = pd.concat([biology.features, biology.genes])  # so that the figures share their keys
    shapes = dict(zip(both["analyte"].unique(), cycle(_SHAPES), strict=False))
    limit, keys = max(0.3, both["correlation"].abs().max()), []
    for analyte, own in rows.fillna({"x": 0.0, "correlation": 0.0}).groupby("analyte"):
        shape = shapes[analyte]
        colours = axes.scatter(
            own["x"], own["y"], own["area"], own["correlation"], marker=shape, cmap=DIVERGING,
            vmin=-limit, vmax=limit, edgecolors=INK, linewidths=0.5, zorder=3, clip_on=False,
        )  # fmt: skip
        keys.append(_key(shortened(str(analyte), 18), shape))
    return colours, keys


def correlation_map(biology: Biology) -> Figure | None:
    if biology.features.empty:
        return None
    order = similar_together(biology.between.fillna(0.0))
    rows, places = biology.features.iloc[order], range(len(order))
    figure = Figure(figsize=(9, 1.6 + 0.22 * len(rows)), layout="constrained")
    dots, cells = figure.subplots(1, 2, sharey=True)
    areas = 12 + 150 * rows["importance"] / rows["importance"].max()
    _, keys = _nodes(dots, rows.assign(x=rows["correlation"], y=places, area=areas), biology)
    reach = max(0.3, 1.15 * rows["correlation"].abs().max())
    dots.axvline(0, color=GREY, linewidth=0.8)
    dots.grid(axis="y")
    dots.set(xlim=(-reach, reach), xlabel=_WITH_OUTCOME)
    dots.tick_params(axis="y", length=0)
    image = signed_cells(cells, biology.between.iloc[order, order], 1)
    cells.set(xticks=[], xlabel="The same features, from left to right")
    dots.set_yticks(places, _labels(rows), fontsize=8)
    figure.colorbar(image, ax=cells, aspect=30).set_label("Spearman's rho between features")
    figure.legend(handles=keys, loc="outside upper center", ncols=6, fontsize=8)
    return figure


def _area(frequency: Any) -> Any:
    return 16 + 130 * frequency


def network(biology: Biology) -> Figure | None:
    links = biology.network
    if links.empty:
        return None
    # Two columns keep every name legible. Each node sits near the mean of its neighbours.
    own, names = pd.factorize(links["gene_set"])
    gene = links.groupby(["analyte", "feature"], sort=False).ngroup().to_numpy()
    left = np.arange(len(names), dtype=float)
    for _ in range(4):
        right = _spread(np.bincount(gene, left[own]) / np.bincount(gene))
        left = _spread(np.bincount(own, right[gene]) / np.bincount(own))
    genes, sets = links.drop_duplicates(["analyte", "feature"]), links.drop_duplicates("gene_set")
    figure, axes = canvas(9, max(3.0, 1.2 + max(0.21 * len(genes), 0.42 * len(sets))))
    along = np.linspace(0, 1, 24)
    ease = along**2 * (3 - 2 * along)
    ends = zip(left[own], right[gene], strict=True)
    curves = [np.c_[along, a + (b - a) * ease] for a, b in ends]
    axes.add_collection(LineCollection(curves, colors=GREY, linewidths=0.7, alpha=0.7))
    fills = np.where(sets["q_value"] < LEVEL, _GREEN, "white")
    axes.scatter(0 * left, left, 130, fills, edgecolors=_GREEN, linewidths=1.6, zorder=3)
    colours, keys = _nodes(
        axes, genes.assign(x=1, y=right, area=_area(genes["frequency"])), biology
    )
    titles = set_labels(list(names), 50)
    labels = [f"{name}\nFDR {q:.2g}" for name, q in zip(titles, sets["q_value"], strict=True)]
    axes.set_yticks(left, labels, fontsize=7.5)
    side = axes.secondary_yaxis("right")
    side.set_yticks(right, map(shortened, genes["feature"]), fontsize=8)
    axes.set(xlim=(-0.04, 1.04), ylim=(1, 0), xticks=[])
    for panel in (axes, side):
        panel.tick_params(length=0)
        panel.spines[:].set_visible(False)
    keys += [_key(f"{share:.0%} of folds", area=_area(share)) for share in (0.1, 0.5, 1)]
    figure.legend(handles=keys, loc="outside upper center", ncols=7, fontsize=8)
    bar = figure.colorbar(colours, ax=axes, location="bottom", shrink=0.8, aspect=40, pad=0.02)
    bar.set_label(_WITH_OUTCOME)
    return figure


def _spread(places: np.ndarray) -> np.ndarray:
    """In the same order, evenly between 0 and 1."""
    return (np.argsort(np.argsort(places, kind="stable")) + 0.5) / len(places)


def _cluster_colours(patients: pd.DataFrame) -> dict[int, str]:
    return dict(zip(range(1, patients["cluster"].max() + 1), CATEGORIES, strict=False))


def umap(biology: Biology) -> Figure:
    patients = biology.patient_map.patients
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    palettes: dict[str, dict[Any, str]] = {
        "outcome": _OUTCOMES,
        "cluster": _cluster_colours(patients),
    }
    area = np.clip(4000 / len(patients), 4, 36)
    for axes, (column, palette) in zip(figure.subplots(1, 2), palettes.items(), strict=True):
        colours = patients[column].map(palette)
        axes.scatter(*patients.iloc[:, :2].T.to_numpy(), area, colours, edgecolors="w", lw=0.3)
        sizes = patients[column].value_counts()
        prefix = "cluster " * (column == "cluster")
        keys = [
            _key(f"{prefix}{name} ({sizes[name]})".capitalize(), colour=colour)
            for name, colour in palette.items()
            if name in sizes
        ]
        axes.legend(handles=keys, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, fontsize=8)
        axes.set(xticks=[], yticks=[], xlabel="UMAP 1", ylabel="UMAP 2")
    return figure


def clustergram(biology: Biology) -> Figure | None:
    patients = biology.patient_map.patients
    values = biology.values.loc[patients.index].dropna(how="all")
    if min(values.shape) < 2:
        return None
    height = 0.19 * values.shape[1]
    figure = Figure(figsize=(9, 2 + height), layout="constrained")
    panels = figure.subplots(3, 2, width_ratios=(1, 12), height_ratios=(0.7, 0.36, height))
    known = values.fillna(0.0).to_numpy()
    columns, rows = _tree(panels[0, 1], known, "top"), _tree(panels[2, 0], known.T, "left")[::-1]
    for blank in panels[:2, 0]:
        blank.set_axis_off()
    patients, clusters = patients.loc[values.index[columns]], _cluster_colours(patients)
    palette = ListedColormap([*_OUTCOMES.values(), *clusters.values()])
    codes = [
        patients["outcome"].map(list(_OUTCOMES).index),
        patients["cluster"] + len(_OUTCOMES) - 1,
    ]
    strips, cells = panels[1, 1], panels[2, 1]
    strips.imshow(palette(np.array(codes)), aspect="auto", interpolation="nearest")
    strips.spines[:].set_visible(False)
    image = signed_cells(cells, values.iloc[columns, rows].T, 2.5)
    names = _labels(biology.features.iloc[rows])
    for axes, labels in ((strips, ["Outcome", "Cluster"]), (cells, names)):
        axes.set_yticks(range(len(labels)), labels, fontsize=7.5)
        axes.tick_params(length=0, labelleft=False, labelright=True)
        axes.set_xticks([])
    bar = figure.colorbar(image, ax=cells, location="bottom", shrink=0.4, aspect=30, pad=0.02)
    bar.set_label("Standard deviations from the mean")
    seen = set(patients["outcome"])
    keys = [
        Patch(color=c, label=name.capitalize()) for name, c in _OUTCOMES.items() if name in seen
    ]
    keys += [Patch(color=colour, label=f"Cluster {name}") for name, colour in clusters.items()]
    figure.legend(handles=keys, loc="outside upper center", ncols=8, fontsize=8)
    return figure


def _tree(axes: Axes, values: np.ndarray, side: str) -> list[int]:
    """Draws Ward's tree of the rows, and returns their order."""
    drawn = dendrogram(linkage(values, "ward"), no_plot=True)
    along, heights = np.array(drawn["icoord"]), np.array(drawn["dcoord"])
    span, rise = (0, 10 * len(values)), (0, 1.02 * heights.max() or 1)
    lines = np.dstack([along, heights] if side == "top" else [heights, along])
    axes.add_collection(LineCollection(list(lines), colors=INK, linewidths=0.5))
    axes.set(xlim=span if side == "top" else rise[::-1], ylim=rise if side == "top" else span)
    axes.set_axis_off()
    return drawn["leaves"] or []
