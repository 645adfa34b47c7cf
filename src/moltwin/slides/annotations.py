"""Reading outlines from ImageScope's XML and QuPath's GeoJSON."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from moltwin.arrays import Floats
from moltwin.cohort.names import plain
from moltwin.errors import InputError, some
from moltwin.readers.text import open_binary, too_large
from moltwin.slides.shapes import Drawing, Shape

DRAWING_SUFFIXES = (".geojson", ".geojson.gz", ".xml", ".json")
MOST_BYTES = 2**30

_FURTHEST = 1e7  # pixels
_POLYGON, _RECTANGLE, _ELLIPSE = "0", "1", "2"  # ImageScope's other types are arrows and rulers
_TUMOUR = re.compile(r"(invasive_)?(tumou?r|cancer|carcinoma|adenocarcinoma|pdac)(_|\d|$)")
_NOT_TUMOUR = re.compile(
    r"strom|adjacent|free|bed|necro|normal|benign|immune|^(non|not|no)(_|tum|canc)"
)
_EXCLUDED = re.compile(r"(ignored?|excluded?|exclusions?|art[ei]facts?)(_|\d|$)")
_DETECTION = re.compile(r"detection|cell", re.IGNORECASE)


def read_drawing(path: Path) -> Drawing:
    """Every outline that has an area."""
    with open_binary(path) as stream:
        # In pieces, since `read` sets aside all that it is asked for.
        pieces = iter(lambda: stream.read(2**20), b"")
        content = b"".join(islice(pieces, (MOST_BYTES >> 20) + 1))
    if len(content) > MOST_BYTES:
        raise too_large(path, f"{MOST_BYTES >> 30} GB")
    is_xml = path.suffix.lower() == ".xml"
    try:
        if is_xml:
            return _imagescope(ElementTree.fromstring(content.strip()))
        return Drawing(list(_geojson(json.loads(content))))
    except (
        SyntaxError, ValueError, LookupError, TypeError, AttributeError, RecursionError,
        OverflowError,
    ) as error:  # fmt: skip
        kind = "ImageScope XML" if is_xml else "GeoJSON"
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{path.name} is not {kind} ({cause}). Export it again.") from error


def read_regions(path: Path, classes: Sequence[str] = ()) -> Drawing:
    """The annotations of these classes; by default those called tumour, or else all."""
    drawing = read_drawing(path)
    drawn = [shape for shape in drawing.shapes if not shape.detected]
    labels = dict.fromkeys(shape.label for shape in drawn if not shape.excluded)
    wanted = {plain(name) for name in classes} or {
        name for name in map(plain, labels) if _TUMOUR.match(name) and not _NOT_TUMOUR.search(name)
    }
    kept = [s for s in drawn if s.excluded or not wanted or plain(s.label) in wanted]
    if classes and all(shape.excluded for shape in kept):
        raise InputError(
            f"{path.name} has no region of class {some(classes)}, but {some(labels) or 'none'}. "
            "Correct --classes."
        )
    return replace(drawing, shapes=kept)


def read_tumour_outlines(path: Path) -> Drawing:
    """As `read_regions`, but never what is called stroma or normal. There may be none."""
    shapes = read_regions(path).shapes
    kept = [
        shape for shape in shapes if shape.excluded or not _NOT_TUMOUR.search(plain(shape.label))
    ]
    return Drawing([] if all(shape.excluded for shape in kept) else kept)


def read_detections(path: Path) -> Drawing:
    """The objects that are marked as cells or detections, or else all."""
    shapes = [shape for shape in read_drawing(path).shapes if not shape.excluded]
    return Drawing([shape for shape in shapes if shape.detected] or shapes)


def _ring(points: Any) -> Floats:
    ring = np.array(points, dtype=float)[:, :2]
    if ring.shape[1:] != (2,) or not (np.abs(ring) < _FURTHEST).all():
        raise ValueError("a point is not a place on a slide")
    return ring


def _imagescope(root: ElementTree.Element) -> Drawing:
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag != "Annotations":
        raise ValueError(f"it begins with <{root.tag}>, not <Annotations>")
    shapes = []
    for layer in root.iter("Annotation"):
        for region in layer.iter("Region"):
            points = [[_number(v.attrib[axis]) for axis in "XY"] for v in region.iter("Vertex")]
            kind = region.get("Type", _POLYGON).strip()
            if kind not in (_POLYGON, _RECTANGLE, _ELLIPSE) or len(points) < 2 + (kind == _POLYGON):
                continue
            ring = _ring(points)
            low, high = ring.min(axis=0), ring.max(axis=0)
            if kind == _ELLIPSE:
                turns = np.linspace(0, 2 * np.pi, 90, endpoint=False)
                circle = np.column_stack([np.cos(turns), np.sin(turns)])
                ring = (low + high + (high - low) * circle) / 2
            elif len(ring) == 2:
                ring = np.array([low, [high[0], low[1]], high, [low[0], high[1]]])
            label = (layer.get("Name") or region.get("Text") or "").strip()
            negative = region.get("NegativeROA", "0").strip().lower() in ("1", "true")
            shapes.append(Shape([ring], label, negative or bool(_EXCLUDED.match(plain(label)))))
    return Drawing(shapes, _number(root.get("MicronsPerPixel") or "0") or None)


def _number(text: str) -> float:
    return float(text.replace(",", "."))  # ImageScope writes the computer's own decimal mark


def _geojson(content: Any) -> Iterator[Shape]:
    if isinstance(content, list) or content["type"] == "FeatureCollection":
        for feature in content if isinstance(content, list) else content["features"]:
            yield from _geojson(feature)
        return
    about = content.get("properties") or {}
    kind = str(about.get("objectType") or about.get("object_type") or content.get("id"))
    named = about.get("classification") or about.get("name") or ""
    if isinstance(named, dict):
        named = named.get("name") or ": ".join(named.get("names", ()))
    geometry = content["geometry"] if content["type"] == "Feature" else content
    # A cell's own geometry is its cytoplasm.
    for rings in _polygons(content.get("nucleusGeometry") or geometry):
        if rings and kind not in ("tile", "PathTileObject"):
            label = str(named).strip()
            yield Shape(
                rings, label, bool(_EXCLUDED.match(plain(label))), bool(_DETECTION.search(kind))
            )


def _polygons(geometry: Any) -> Iterator[list[Floats]]:
    kind = geometry["type"] if geometry else "Point"
    if kind == "GeometryCollection":
        for part in geometry["geometries"]:
            yield from _polygons(part)
    elif kind in ("Polygon", "MultiPolygon"):
        parts = [geometry["coordinates"]] if kind == "Polygon" else geometry["coordinates"]
        yield [_ring(ring) for part in parts for ring in part]
    elif kind not in ("Point", "MultiPoint", "LineString", "MultiLineString"):
        raise ValueError(f"there is no geometry called {str(kind)[:40]!r}")
