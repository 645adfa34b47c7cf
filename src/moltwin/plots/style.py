"""The look that all figures share. Colours stay distinct under colour blindness."""

import io
import warnings
from collections.abc import Callable, Iterable
from itertools import cycle
from typing import Any, TypeVar

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

T = TypeVar("T")

BLUE, ORANGE, GREY, INK = "#0f6b99", "#d9730d", "#8a939b", "#1f2933"
# Paul Tol's muted scheme.
CATEGORIES = (
    "#332288", "#ddcc77", "#cc6677", "#88ccee", "#117733", "#882255", "#44aa99", "#999933",
    "#aa4499", "#bbbbbb",
)  # fmt: skip
HATCHES = ("", "///", "...", "xxx")
SMALLEST_P = 1e-300

_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "text.color": INK,
    "text.parse_math": False,  # a feature's name is text, dollar signs and all
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "grid.color": "#e8ebee",
    "legend.frameon": False,
    "svg.hashsalt": "moltwin",
    "savefig.dpi": 200,
}


def canvas(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.add_subplot()


def shortened(text: str, limit: int = 36) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def p_text(value: float, name: str = "p") -> str:
    return f"{name} = {value:.2g}" if value >= SMALLEST_P else f"{name} < {SMALLEST_P:g}"


def group_colours(names: Iterable[str]) -> dict[str, str]:
    names = list(names)
    return dict(zip(names, cycle(palette(len(names))), strict=False))


def palette(groups: int) -> tuple[str, ...]:
    """Up to three groups run from blue to orange."""
    return {1: (BLUE,), 2: (BLUE, ORANGE), 3: (BLUE, GREY, ORANGE)}.get(groups, CATEGORIES)


def as_svg(draw: Callable[[T], Figure | None], subject: T) -> str | None:
    """The figure that `draw` makes of `subject`, or None if it has nothing to show."""
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = draw(subject)
        if figure is None:
            return None
        buffer = io.StringIO()
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()
