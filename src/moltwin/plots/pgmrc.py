"""An entity model's F1 beside its dictionary's."""

import numpy as np
from matplotlib.figure import Figure

from moltwin.pathology.pgmrc.scores import Evaluation
from moltwin.plots.style import BLUE, GREY, canvas, shortened


def f1_bars(result: Evaluation) -> Figure:
    table = result.table[result.table["annotated"] > 0]
    subsets = table.drop_duplicates("subset")
    figure, axes = canvas(8, 1.0 + 0.42 * len(subsets))
    y = np.arange(len(subsets))
    for name, colour, shift in (("PGMRC", BLUE, -0.19), ("Dictionary", GREY, 0.19)):
        f1 = table.loc[table["method"] == name.lower(), "f1"]
        bars = axes.barh(y + shift, f1, height=0.36, color=colour, label=name)
        axes.bar_label(bars, fmt="%.2f", padding=3, fontsize=8)
    counts = zip(subsets["subset"], subsets["annotated"], strict=True)
    axes.set_yticks(y, [f"{shortened(name)} ({count:,})" for name, count in counts])
    axes.set(xlim=(0, 1.06), ylim=(len(y) - 0.5, -0.5), xlabel="F1 of exact matches")
    axes.tick_params(axis="y", length=0)
    figure.legend(loc="outside upper center", ncols=2)
    return figure
