"""Slides with what was found drawn over them, and tumour fractions by group."""

import io

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from PIL import Image, ImageColor, ImageDraw

from moltwin.plots.style import INK, group_colours, shortened
from moltwin.slides.images import Box
from moltwin.slides.result import SlideFeatures, SlideView, outlines
from moltwin.slides.sources import as_jpeg
from moltwin.slides.tissue import Ground

# None of these occurs in H&E. Over pink, yellow turns orange, so nothing else is.
COLOURS = {
    "region": "#0047ff", "excluded": "#e00000", "tile": INK, "tumour": "#00c8b4",
    "pen": "#303030", "blur": "#f0d800", "kept": "#00e040", "dropped": "#ffffff",
}  # fmt: skip

_TINTS = {Ground.TUMOUR: "tumour", Ground.PEN: "pen", Ground.BLUR: "blur"}
_WIDTH = 900
_BARS = (10, 20, 50, 100, 200, 500, 1000, 2000, 5000)  # microns


def overview(view: SlideView) -> bytes:
    return as_jpeg(_drawn(view, view.overview, view.whole, close=False))


def close_up(view: SlideView) -> bytes:
    return as_jpeg(_drawn(view, view.close_up, view.close_up_box, close=True))


def _drawn(view: SlideView, jpeg: bytes, box: Box, *, close: bool) -> Image.Image:
    zoom = _WIDTH / max(box.shape)
    size = max(round(box.shape[1] * zoom), 1), max(round(box.shape[0] * zoom), 1)
    image = Image.open(io.BytesIO(jpeg)).resize(size, Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(image)

    def at(points: np.ndarray | Box) -> list[int]:
        places = (np.reshape(points, (-1, 2)) - box[:2]) * zoom
        return [*places.round().astype(int).ravel().tolist()]

    tints = np.zeros((len(Ground), 4), np.uint8)
    for ground, name in _TINTS.items():
        tints[ground] = (*ImageColor.getrgb(COLOURS[name]), 70 if close else 130)
    for tile, cells in view.maps.items():
        left, top, right, bottom = at(tile)
        if max(left, 0) < min(right, size[0]) and max(top, 0) < min(bottom, size[1]):
            tint = Image.fromarray(tints[cells]).resize((right - left, bottom - top))
            image.paste(tint, (left, top), tint)
            pen.rectangle((left, top, right, bottom), outline=COLOURS["tile"])
    for shape in view.regions:
        for ring in shape.rings:
            colour = COLOURS["excluded" if shape.excluded else "region"]
            pen.line(at(np.vstack([ring, ring[:1]]) / view.scale), colour, 3)
    if close:
        for ring, kept in zip(outlines(view.nuclei), view.nuclei["kept"], strict=True):
            pen.line(at(np.vstack([ring, ring[:1]])), COLOURS["kept" if kept else "dropped"], 2)
    else:
        pen.rectangle(at(view.close_up_box), outline=COLOURS["kept"], width=3)
    _scale_bar(pen, size, view.mpp / zoom)
    return image


def _scale_bar(pen: ImageDraw.ImageDraw, size: tuple[int, int], mpp: float) -> None:
    microns = max((bar for bar in _BARS if bar / mpp < size[0] / 4), default=_BARS[0])
    length, bottom = microns / mpp, size[1]
    pen.rectangle((0, bottom - 46, max(length, 120) + 20, bottom), "white")
    pen.line((10, bottom - 10, 10 + length, bottom - 10), INK, 5)
    pen.text((10, bottom - 42), f"{microns / 1000:g} mm", INK, font_size=24)


def fractions(result: SlideFeatures) -> Figure | None:
    groups = {name: labels for name, labels in result.groups.items() if len(labels)}
    if not groups:
        return None
    heights = [0.9 + 0.4 * len(labels.cat.categories) for labels in groups.values()]
    figure = Figure(figsize=(8, sum(heights)), layout="constrained")
    panels = figure.subplots(len(groups), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (name, labels) in zip(panels, groups.items(), strict=True):
        colours = group_colours(labels.cat.categories)
        ticks = []
        for row, (group, colour) in enumerate(colours.items()):
            values = result.patients["tumour_fraction"][labels.index[labels == group]]
            spread = np.arange(len(values)) * 0.618 % 1 * 0.5 - 0.25
            axes.plot(values, row + spread, "o", color=colour, alpha=0.7, markersize=5, mew=0)
            axes.vlines(values.mean(), row - 0.35, row + 0.35, color=INK)
            ticks.append(f"{shortened(group, 24)} ({len(values)})")
        axes.set_yticks(range(len(colours)), ticks)
        axes.set_title(shortened(name), loc="left")
        axes.set(xlim=(-0.02, 1.02), ylim=(len(colours) - 0.5, -0.5), xlabel="Tumour fraction")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure
