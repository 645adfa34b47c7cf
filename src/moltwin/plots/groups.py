"""Figures of groups of patients. A group has one colour in all of them."""

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from moltwin.groups.markers import TOP
from moltwin.groups.result import GroupsResult
from moltwin.groups.survival import GroupSurvival
from moltwin.plots.kaplan_meier import axis_label, survival_curves
from moltwin.plots.style import (
    GREY,
    INK,
    canvas,
    group_colours,
    p_text,
    shortened,
)

MOST_GENES = 15

_MOST_ROWS = 60
_MOST_BOXES, _ACROSS = 15, 3
_SDS = 2.5  # at which the heatmap's colours end
_NOT_VALID = " (not valid)"


def _legend(figure: Figure, colours: dict[str, str]) -> None:
    patches = [Patch(color=colour) for colour in colours.values()]
    labels = [shortened(name, 24) for name in colours]
    columns = max(100 // (8 + max(map(len, labels))), 1)
    figure.legend(patches, labels, loc="outside upper center", ncols=columns)


def curves(result: GroupsResult, survival: GroupSurvival) -> Figure:
    colours = group_colours(result.sizes.index)
    note = f"Log-rank {p_text(survival.log_rank.p_value)}" + _NOT_VALID * (not result.outcome_valid)
    label = axis_label(result.outcome)
    own = [colours[name] for name in survival.curves]
    repeated = len(set(own)) < len(own)  # then the default's dashes tell them apart
    return survival_curves(
        survival.curves, note=note, survival_label=label, colours=None if repeated else own
    )


def marker_heatmap(result: GroupsResult) -> Figure | None:
    markers = result.markers
    if result.contrasts is None or markers.empty:
        return None
    each = min(TOP, _MOST_ROWS // markers["group"].nunique())
    rows = markers.groupby("group").head(each)
    labels = result.labels[result.contrasts.shown.index].sort_values(kind="stable")
    values = result.contrasts.shown.loc[labels.index, rows["feature"]]
    scores = ((values - values.mean()) / values.std()).to_numpy().T
    height = max(0.125 * len(rows), 0.8)
    figure = Figure(figsize=(8.6, height + 1.3), layout="constrained")
    grid = figure.add_gridspec(2, 2, height_ratios=(0.14, height), width_ratios=(60, 1))
    top, axes, side = (figure.add_subplot(grid[at]) for at in ((0, 0), (1, 0), (1, 1)))
    palette = colormaps["RdBu_r"].with_extremes(bad="#c9ced3")
    image = axes.imshow(
        scores, palette, vmin=-_SDS, vmax=_SDS, aspect="auto", interpolation="nearest"
    )
    colours = group_colours(result.sizes.index)
    top.imshow([[to_rgb(colours[name]) for name in labels]], aspect="auto", interpolation="nearest")
    side.imshow(
        [[to_rgb(colours[g])] for g in rows["group"]], aspect="auto", interpolation="nearest"
    )
    for draw, order in (
        (axes.axvline, labels.to_numpy()),
        (axes.axhline, rows["group"].to_numpy()),
    ):
        for edge in np.flatnonzero(order[1:] != order[:-1]):
            draw(edge + 0.5, color=INK, linewidth=0.8)
    axes.set_yticks(range(len(rows)), [shortened(name, 28) for name in rows["feature"]], fontsize=7)
    axes.set(xticks=[], xlabel=f"{len(labels)} patients")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    top.set_axis_off()
    side.set_axis_off()
    bar = axes.inset_axes((0.75, -0.17 / height, 0.25, 0.09 / height))
    figure.colorbar(image, cax=bar, orientation="horizontal", label="SDs from the mean")
    _legend(figure, {name: colours[name] for name in labels.unique()})
    return figure


def marker_boxes(result: GroupsResult) -> Figure | None:
    markers, found = result.markers, result.contrasts
    if found is None or markers.empty:
        return None
    each = _ACROSS if markers["group"].nunique() * _ACROSS <= _MOST_BOXES else 1
    rows = markers.groupby("group").head(each)
    lines = -(-len(rows) // _ACROSS)
    figure = Figure(figsize=(8.6, 0.5 + 1.9 * lines), layout="constrained")
    colours, labels = group_colours(result.sizes.index), result.labels[found.shown.index]
    for at, row in enumerate(rows.to_dict("records")):
        axes = figure.add_subplot(lines, _ACROSS, at + 1)
        samples = [found.shown.loc[labels == name, row["feature"]].dropna() for name in colours]
        dots = {"marker": ".", "markersize": 3, "markeredgecolor": GREY}
        drawn = axes.boxplot(
            samples, widths=0.6, patch_artist=True, flierprops=dots, medianprops={"color": INK}
        )
        for box, colour in zip(drawn["boxes"], colours.values(), strict=True):
            box.set(facecolor=(colour, 0.75), edgecolor=colour)
        test = p_text(row["kruskal_p_value"]) + _NOT_VALID * (not found.valid)
        title = f"{shortened(row['feature'], 18)}, high in {shortened(row['group'], 18)}"
        axes.set_title(title, fontsize=9)
        axes.set_xticks([])
        axes.set_xlabel(test, fontsize=8.5)
        axes.grid(axis="y")
    figure.supylabel(shortened(found.analyte), fontsize="medium")
    _legend(figure, colours)
    return figure


def mutation_bars(result: GroupsResult) -> Figure | None:
    """The genes that differ, then the commonest."""
    table = result.mutations
    if table.empty:
        return None
    several = table["analyte"].nunique() > 1
    names = table["gene"] + (" (" + table["analyte"] + ")" if several else "")
    genes = table.groupby(names, sort=False).agg(altered=("altered", "sum"), gene=("gene", "first"))
    genes["differs"] = genes["gene"].isin(result.differing_genes)
    order = genes.sort_values(["differs", "altered"], ascending=False).index[:MOST_GENES]
    shares = table.assign(name=names).pivot_table("share", "name", "group").reindex(order)
    colours = {g: c for g, c in group_colours(result.sizes.index).items() if g in shares}
    figure, axes = canvas(8.6, 3.4)
    width = 0.8 / len(colours)
    for at, (group, colour) in enumerate(colours.items()):
        places = np.arange(len(order)) - 0.4 + at * width
        axes.bar(places, shares[group], width, align="edge", color=colour)
    axes.set_xticks(range(len(order)), [shortened(n, 22) for n in order], rotation=40, ha="right")
    axes.set(ylabel="Patients altered", xlim=(-0.6, max(len(order), 6) - 0.4))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="y")
    _legend(figure, colours)
    return figure
