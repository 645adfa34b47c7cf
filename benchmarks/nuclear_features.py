"""Nuclear features of real nuclei: agreement with scikit-image, stability and speed."""

import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage
from skimage.feature import graycomatrix, graycoprops
from skimage.measure import regionprops_table
from skimage.segmentation import clear_border, expand_labels
from threadpoolctl import threadpool_limits

from benchmarks.common import DATA, seeded_parser, show, timed
from moltwin.slides.features import nucleus_features
from moltwin.slides.stains import concentrations

MPP = 0.25
# scikit-image's name, ours, and the power of length.
SHARED = {
    "area": ("area", 2), "area_convex": ("convex_area", 2), "perimeter_crofton": ("perimeter", 1),
    "equivalent_diameter_area": ("equivalent_diameter", 1), "axis_major_length": ("major_axis", 1),
    "axis_minor_length": ("minor_axis", 1), "feret_diameter_max": ("feret_longest", 1),
    "eccentricity": ("eccentricity", 0), "solidity": ("solidity", 0), "moments_hu-0": ("hu1", 0),
    "moments_hu-1": ("hu2", 0), "moments_hu-2": ("hu3", 0), "intensity_mean": ("stain_density", 0),
    "intensity_std": ("stain_deviation", 0), "intensity_min": ("stain_palest", 0),
    "intensity_max": ("stain_darkest", 0),
}  # fmt: skip


def peer(labels, stain):
    """26 features, with the cheapest usual texture: 16 levels, one distance, four directions."""
    names = [*dict.fromkeys(name.split("-")[0] for name in SHARED), "label", "slice"]
    table = pd.DataFrame(regionprops_table(labels, stain, names)).set_index("label")
    grey, texture = (stain * 8).clip(0, 15).astype(np.uint8), []
    for box in table["slice"]:
        matrix = graycomatrix(grey[box], [1], np.arange(4) * np.pi / 4, 16, symmetric=True)
        kinds = ("contrast", "dissimilarity", "homogeneity", "energy", "correlation", "entropy")
        texture.append([graycoprops(matrix, kind).mean() for kind in kinds])
    return table.join(pd.DataFrame(texture, table.index))


def turned(labels, stain, degrees, *, ragged=False):
    """Outlines are interpolated, unless `ragged`: nearest pixels keep the old grid's steps."""
    moved = ndimage.rotate(labels, degrees, order=0)
    if not ragged:
        inside = ndimage.rotate(ndimage.gaussian_filter((labels > 0) * 1.0, 0.6), degrees, order=1)
        moved = expand_labels(moved) * (inside > 0.5)
    return moved, ndimage.rotate(stain, degrees, order=3, mode="reflect")


def halved(labels, stain):
    """As a 20x scan: averaged stain, and the outline redrawn on the coarser pixels."""
    return labels[1::2, 1::2], ndimage.correlate(stain, np.outer(*[[0.25, 0.5, 0.25]] * 2))[
        1::2, 1::2
    ]


def measured(rng):
    """For each of three images: its name, labels and stain, both tables, and both times."""
    folder = DATA / "slides" / "monuseg"
    nucleus_features([[1]], [[1.0]], MPP)
    for path in rng.choice(sorted((folder / "images").iterdir()), 3, replace=False):
        labels = np.array(Image.open(folder / "masks" / f"{path.stem}.png"), np.int32)
        labels, stain = clear_border(labels), concentrations(np.array(Image.open(path)))[..., 0]
        ours, our_time = timed(nucleus_features, labels, stain, MPP)
        theirs, their_time = timed(peer, labels, stain)
        yield path.stem, labels, stain, ours, theirs, np.array([our_time, their_time])


def race(seed):
    return sum(times for *_, times in measured(np.random.default_rng(seed)))


def main(seed):
    rng, tables, seconds = np.random.default_rng(seed), {}, np.zeros(2)
    for image, labels, stain, ours, theirs, times in measured(rng):
        seconds += times
        views = {
            "ours": ours,
            "peer": theirs,
            "right angle": nucleus_features(np.rot90(labels), np.rot90(stain), MPP),
            "45 degrees": nucleus_features(*turned(labels, stain, 45), MPP),
            "30 degrees, ragged": nucleus_features(*turned(labels, stain, 30, ragged=True), MPP),
            "any angle": nucleus_features(*turned(labels, stain, rng.uniform(10, 80)), MPP),
            "0.5 mpp": nucleus_features(*halved(labels, stain), 2 * MPP),
        }
        for name, table in views.items():
            tables.setdefault(name, {})[image] = table
    tables = {name: pd.concat(parts) for name, parts in tables.items()}
    ours, theirs = tables.pop("ours"), tables.pop("peer")

    gaps = {
        name: (ours[name] / MPP**power - theirs[other]).abs().max()
        for other, (name, power) in SHARED.items()
    }
    show(
        "Largest gap from scikit-image, in pixels", pd.Series(gaps, name="gap").round(6).to_frame()
    )
    rows = {}
    for name, table in tables.items():
        alike, shift = ours.corrwith(table), (table - ours).mean().abs() / ours.std()
        rows[name] = {
            "median correlation": f"{alike.median():.3f}",
            "lowest": ", ".join(f"{k} {v:.2f}" for k, v in alike.nsmallest(3).items()),
            "median shift (SDs)": f"{shift.median():.3f}",
            "largest": ", ".join(f"{k} {v:.2f}" for k, v in shift.nlargest(3).items()),
        }
    show(f"Stability over {len(ours)} nuclei", pd.DataFrame(rows).T)
    rates = len(ours) / seconds
    speed = {
        "moltwin": rates[0],
        "scikit-image": rates[1],
        "ratio": rates[0] / rates[1],
        "target": 5,
    }
    show("Nuclei per CPU second", pd.DataFrame([speed], ["all 63"]).round(1))


if __name__ == "__main__":
    with threadpool_limits(1):  # idle BLAS threads spin, and would count as CPU time
        main(seeded_parser(__doc__).parse_args().seed)
