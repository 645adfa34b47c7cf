"""An analyte at a glance: its values, its gaps and its principal components."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from moltwin.plots.kaplan_meier import survival_curves
from moltwin.plots.style import BLUE, CATEGORIES, GREY, INK, ORANGE, shortened
from moltwin.quality.profiles import Profile
from moltwin.quality.result import Quality
from moltwin.stats.inference import LEVEL

_MOST_BATCHES = 8  # with a colour of their own
_MOST_BARS = 11
_MARKERS = "osD^vP<>"


def follow_up(result: Quality) -> Figure | None:
    if result.follow_up is None:
        return None
    figure = survival_curves({"All": result.follow_up.curve}, survival_label="Without the event")
    figure.set_figheight(3.6)
    return figure


def analyte_panels(result: Quality, name: str) -> Figure:
    profile = result.profiles[name]
    figure = Figure(figsize=(10, 2.8), layout="constrained")
    values, gaps, space, key = figure.subplots(1, 4, width_ratios=(1, 0.85, 1, 0.42))
    (_spread if profile.levels is None else _levels)(values, profile)
    _gaps(gaps, profile)
    key.set_axis_off()
    if result.components[name].scores.shape[1] < 2:
        _nothing(space, "Too little varies\nfor two components")
    else:
        _components(space, key, result, name)
    for axes, title in ((values, "Values"), (gaps, "Missing"), (space, "Principal components")):
        axes.set_title(title, loc="left", fontsize="medium", fontweight="bold")
    return figure


def _nothing(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.5, text, ha="center", va="center", color=GREY, transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)


def _spread(axes: Axes, profile: Profile) -> None:
    rows = profile.patients.sort_values("median")
    # `stairs` would take far longer, as it finds its limits one step at a time.
    edges, rows = np.arange(len(rows) + 1), rows.iloc[[*range(len(rows)), -1]]
    for low, high, alpha in (("q05", "q95", 0.2), ("q25", "q75", 0.4)):
        axes.fill_between(edges, rows[low], rows[high], step="post", color=BLUE, alpha=alpha, lw=0)
    axes.step(edges, rows["median"], where="post", color=INK, lw=1)
    axes.use_sticky_edges = False
    axes.set(xlim=(0, len(rows)), xlabel="Patients, by median", ylabel=profile.unit)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))


def _levels(axes: Axes, profile: Profile) -> None:
    assert profile.levels is not None
    shares = {f"{level:g}": share for level, share in profile.levels.iloc[:_MOST_BARS].items()}
    if len(profile.levels) > _MOST_BARS:
        shares[">"] = profile.levels.iloc[_MOST_BARS:].sum()
    bars = axes.bar(list(shares), list(shares.values()), color=BLUE)
    if len(shares) <= 6:
        axes.bar_label(bars, fmt="{:.1%}", fontsize="small")
    axes.set(xlabel="Value", ylabel="Share of cells", ymargin=0.1)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _gaps(axes: Axes, profile: Profile) -> None:
    if profile.missing_share == 0:
        return _nothing(axes, "No value is missing")
    for label, table, colour, dashes in (
        ("Patients", profile.patients, BLUE, "-"),
        ("Features", profile.features, ORANGE, "--"),
    ):
        shares, counts = np.unique(table["missing_share"], return_counts=True)
        edges = np.append(0, counts.cumsum()) / len(table)
        axes.stairs(shares, edges, baseline=None, color=colour, ls=dashes, lw=1.6, label=label)
    axes.set(xlim=(0, 1.02), xlabel="From most to least complete", ylabel="Values missing")
    axes.set_xticks([0, 0.5, 1], ["0%", "50%", "100%"])
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylim(bottom=-0.03 * axes.get_ylim()[1])
    axes.legend(loc="best", fontsize="small")
    return None


def _components(axes: Axes, key: Axes, result: Quality, name: str) -> None:
    """Coloured by the batch that matters most, on the component that shows it."""
    scores, shares = result.components[name].scores, result.components[name].shares
    effects = result.batch_effects[result.batch_effects["analyte"] == name]
    named = effects[effects["column"] == next(iter(result.batch_labels), None)]
    effects = named if result.settings.get("batch") and len(named) else effects
    x, y, title = "PC1", "PC2", None
    size = float(np.clip(3000 / len(scores), 4, 26))
    rest, handles, texts = scores, [], []
    if len(effects):
        clear = effects[effects["q_value"] < LEVEL]
        effect = (clear if len(clear) else effects).sort_values("variance_share").iloc[-1]
        if len(clear) and effect["component"] != x:
            y = effect["component"]
        title = shortened(effect["column"], 20)
        labels = result.batch_labels[effect["column"]]
        largest = list(labels.value_counts().index[:_MOST_BATCHES])  # alike in every analyte
        labels = labels.reindex(scores.index)
        colours = (ORANGE, BLUE) if len(largest) == 2 else CATEGORIES
        for label, colour, marker in zip(largest, colours, _MARKERS, strict=False):
            own = scores[labels == label]
            handles.append(axes.scatter(own[x], own[y], size, colour, marker=marker, linewidths=0))
            texts.append(f"{shortened(label, 14)} ({len(own)})")
        rest = scores[~labels.isin(largest)]
    if len(rest):
        colour = "#c4c9ce" if title else BLUE
        dots = axes.scatter(rest[x], rest[y], size, colour, linewidths=0, zorder=0.9)
        handles, texts = (
            ([*handles, dots], [*texts, f"other or none ({len(rest)})"]) if title else ([], [])
        )
    flagged = result.outliers.loc[result.outliers["analyte"] == name, "patient_id"].unique()
    if len(flagged):
        own = scores.loc[flagged]
        handles.append(axes.scatter(own[x], own[y], 70, facecolors="none", edgecolors=INK))
        texts.append(f"flagged ({len(own)})")
    if handles:
        spacing = {"handletextpad": 0.1, "borderaxespad": 0, "borderpad": 0}
        fonts = {"fontsize": "small", "title_fontsize": "small", "alignment": "left"}
        key.legend(handles, texts, title=title, loc="upper left", **spacing, **fonts)
    axes.set(xlabel=f"{x} ({shares[x]:.0%})", ylabel=f"{y} ({shares[y]:.0%})")
