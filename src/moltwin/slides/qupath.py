"""Regions, tiles and nuclei as GeoJSON that QuPath imports."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from skimage.measure import points_in_poly

from moltwin.arrays import Floats
from moltwin.files import replacing
from moltwin.slides.result import SlideView, outlines
from moltwin.slides.shapes import Shape

_BATCH = 10_000


def write_geojson(view: SlideView, path: Path, *, has_tumour: bool) -> None:
    """In the slide's own pixels. It is written piece by piece, as there may be millions."""
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.write('{"type":"FeatureCollection","features":[')
        for count, feature in enumerate(_features(view, has_tumour)):
            file.write(",\n" * bool(count) + json.dumps(feature, separators=(",", ":")))
        file.write("]}\n")


def _features(view: SlideView, has_tumour: bool) -> Iterator[dict[str, Any]]:
    for shape in view.regions:
        for rings in _polygons(shape):
            yield _feature(rings, "annotation", "Ignore*" if shape.excluded else shape.label)
    for left, top, right, bottom in view.maps:
        corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
        yield _feature([corners * view.scale], "tile", "")
    names = ("Stroma", "Tumor") if has_tumour else ("", "")  # QuPath's own classes
    assert view.all_nuclei is not None
    for start in range(0, len(view.all_nuclei), _BATCH):
        nuclei = view.all_nuclei[start : start + _BATCH]
        for ring, kept in zip(outlines(nuclei) * view.scale, nuclei["kept"].tolist(), strict=True):
            yield _feature([ring], "detection", names[kept])


def _polygons(shape: Shape) -> list[list[Floats]]:
    """Each outer ring with its holes, which follow it."""
    polygons: list[list[Floats]] = []
    for ring in shape.rings:
        if polygons and points_in_poly(ring, polygons[-1][0]).mean() > 0.5:
            polygons[-1].append(ring)
        else:
            polygons.append([ring])
    return polygons


def _feature(rings: list[Floats], kind: str, label: str) -> dict[str, Any]:
    points = [ring.round(1).tolist() for ring in rings]
    closed = [ring if ring[0] == ring[-1] else [*ring, ring[0]] for ring in points]
    return {
        "type": "Feature",
        "geometry": {"type": "Polygon", "coordinates": closed},
        "properties": {"objectType": kind} | ({"classification": {"name": label}} if label else {}),
    }
