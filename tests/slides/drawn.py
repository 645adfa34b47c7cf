"""Drawn slides, whose nuclei are known."""

import json

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.draw import disk

from moltwin.slides.stains import HE, to_rgb

RADIUS = 10


def drawn(height=300, width=400, step=40, seed=0, stains=HE, strength=1.0):
    """Grainy tissue with a lattice of round nuclei: the image, its labels and their (x, y)."""
    rng, labels = np.random.default_rng(seed), np.zeros((height, width), np.uint16)
    rows, columns = (np.arange(24, side - RADIUS - 2, step) for side in (height, width))
    centres = np.array([(x, y) for y in rows for x in columns])
    for label, (x, y) in enumerate(centres, 1):
        labels[disk((y, x), RADIUS)] = label
    grain = ndimage.gaussian_filter(rng.normal(size=labels.shape), 1.2) * 0.6 + 1
    amounts = np.dstack([0.8 * (labels > 0), 0.35 * (labels == 0), 0 * grain]) * grain[..., None]
    return to_rgb(amounts * strength, stains), labels, centres + 0.5


def save(array, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(path, compress_level=1)
    return path


def rectangle(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]


def feature(*rings, kind="annotation", label=None, **more):
    about = {"objectType": kind} | ({"classification": {"name": label}} if label else {})
    geometry = {"type": "Polygon", "coordinates": rings}
    return {"type": "Feature", "geometry": geometry, "properties": about, **more}


def save_features(features, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path
