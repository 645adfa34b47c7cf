"""Outlines drawn on a slide, and the pixels inside them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from moltwin.arrays import Floats, Indices, Mask
from moltwin.slides.images import Box


@dataclass(frozen=True, eq=False)
class Shape:
    """`rings` are (x, y) in the slide's pixels; one inside another is a hole."""

    rings: Sequence[Floats]
    label: str = ""
    excluded: bool = False
    detected: bool = False

    def fill(self, box: Box, scale: float) -> Mask:
        """The pixels whose centres are inside, by counting crossings along each row."""
        height, width = box.shape
        starts = np.concatenate(self.rings) / scale - box[:2]
        ends = np.concatenate([np.roll(ring, -1, axis=0) for ring in self.rings]) / scale - box[:2]
        first, last = np.ceil(np.sort([starts[:, 1], ends[:, 1]], axis=0) - 0.5).clip(0, height)
        counts = (last - first).astype(int)
        edges = np.repeat(np.arange(len(counts)), counts)
        rows = np.arange(len(edges)) + (first.astype(int) - counts.cumsum() + counts)[edges]
        (x, y), (dx, dy) = starts[edges].T, (ends - starts)[edges].T
        columns = np.ceil(x + (rows + 0.5 - y) * dx / dy - 0.5).clip(0, width).astype(int)
        flips = np.zeros((height, width + 1), dtype=bool)
        np.logical_xor.at(flips, (rows, columns), True)
        return np.asarray(np.logical_xor.accumulate(flips, axis=1)[:, :-1])


@dataclass(frozen=True, eq=False)
class Drawing:
    """Shapes, and the pixel size if their file states it."""

    shapes: Sequence[Shape]
    mpp: float | None = None

    @cached_property
    def bounds(self) -> Floats:
        """Each shape's left, top, right and bottom."""
        points = (np.concatenate(shape.rings) for shape in self.shapes)
        return np.array([[*own.min(axis=0), *own.max(axis=0)] for own in points]).reshape(-1, 4)

    def touching(self, box: Box, scale: float) -> tuple[Indices, Indices]:
        """The shapes whose bounds meet the box, and those bounds cut to it."""
        low = np.maximum(np.floor(self.bounds[:, :2] / scale), box[:2])
        high = np.minimum(np.ceil(self.bounds[:, 2:] / scale), box[2:])
        places = np.flatnonzero((low < high).all(axis=1))
        return places, np.hstack([low, high])[places].astype(np.intp)

    def _filled(self, box: Box, scale: float) -> Iterator[tuple[Shape, tuple[slice, slice], Mask]]:
        """Largest first, so that the smaller of two nuclei keeps their overlap."""
        places, bounds = self.touching(box, scale)
        sizes = (self.bounds[places, 2:] - self.bounds[places, :2]).prod(axis=1)
        for at in np.argsort(-sizes, kind="stable"):
            shape, part = self.shapes[places[at]], Box(*bounds[at].tolist())
            yield shape, part.within(box), shape.fill(part, scale)

    def mask(self, box: Box, scale: float) -> Mask:
        inside, outside = np.zeros((2, *box.shape), dtype=bool)
        for shape, where, filled in self._filled(box, scale):
            (outside if shape.excluded else inside)[where] |= filled
        everywhere = all(shape.excluded for shape in self.shapes) and bool(self.shapes)
        return np.asarray((inside | everywhere) & ~outside)

    def labels(self, box: Box, scale: float) -> NDArray[np.int32]:
        labels = np.zeros(box.shape, np.int32)
        for label, (_, where, filled) in enumerate(self._filled(box, scale), 1):
            labels[where][filled] = label
        return labels
