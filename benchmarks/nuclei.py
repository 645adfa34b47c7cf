"""The shipped nucleus network on the MoNuSeg test images, beside a watershed, and its speed.

python -m benchmarks.nuclei [--split test|train] [--network FILE] [--seed N]

Choose nothing by the test split. The seed changes nothing, as segmentation draws nothing.
"""

from dataclasses import asdict

import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage
from skimage import feature, filters, segmentation

from benchmarks.common import DATA, seeded_parser, show, timed
from moltwin.slides.nuclei.scores import score
from moltwin.slides.nuclei.segment import SHIPPED, NucleusNetwork, segment
from moltwin.slides.stains import concentrations
from moltwin.slides.training.examples import read_examples

# StarDist's default network with its suppression step, as measured elsewhere and not in this run.
STARDIST_SECONDS = 0.8


def watershed(rgb, mpp):
    """Otsu's threshold on haematoxylin, split at the peaks of the distance to the background."""
    stain = ndimage.gaussian_filter(concentrations(rgb)[..., 0], 0.4 / mpp)
    mask = ndimage.binary_fill_holes(stain > filters.threshold_otsu(stain))
    mask = ndimage.binary_opening(mask, iterations=round(0.5 / mpp))
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(mask), 0.5 / mpp)
    peaks = feature.peak_local_max(depth, round(2 / mpp), threshold_abs=0.75 / mpp)
    seeds = np.zeros(mask.shape, np.int32)
    seeds[*peaks.T] = 1 + np.arange(len(peaks))
    return segmentation.watershed(-depth, seeds, mask=mask)


def measure(method, examples, shrink=1):
    """Mean scores at full size and CPU seconds per megapixel, on images `shrink` times smaller."""
    rows, seconds, pixels = [], 0.0, 0
    for example in examples:
        rgb = np.asarray(Image.fromarray(example.rgb).reduce(shrink))
        found, spent = timed(method, rgb, example.mpp * shrink)
        seconds, pixels = seconds + spent, pixels + found.size
        rows.append(asdict(score(example.mask, found.repeat(shrink, 0).repeat(shrink, 1))))
    return {**pd.DataFrame(rows).mean(), "CPU s per megapixel": 1e6 * seconds / pixels}


def race(seed):
    examples = read_examples(DATA / "slides" / "monuseg", having=["split=test"])
    drawn = np.random.default_rng(seed).choice(examples, 3, replace=False)
    segment(drawn[0].rgb, drawn[0].mpp)  # loads the network
    return [measure(method, drawn)["CPU s per megapixel"] for method in (segment, watershed)]


def main():
    parser = seeded_parser(__doc__)
    parser.add_argument("--split", choices=["test", "train"], default="test")
    parser.add_argument("--network", default=SHIPPED)
    options = parser.parse_args()
    examples = read_examples(DATA / "slides" / "monuseg", having=[f"split={options.split}"])
    network = NucleusNetwork.load(options.network)

    def ours(rgb, mpp):
        return segment(rgb, mpp, network=network)

    ours(examples[0].rgb, examples[0].mpp)  # compile
    rows = {
        "moltwin": measure(ours, examples),
        "moltwin, images halved to 0.5 mpp": measure(ours, examples, 2),
        "watershed": measure(watershed, examples),
    }
    table = pd.DataFrame(rows).T.rename_axis("method")
    show(f"Nuclei on {len(examples)} MoNuSeg {options.split} images", table.round(3))
    aji, seconds = table.loc["moltwin", ["aji", "CPU s per megapixel"]]
    print(f"\nAJI: {aji:.3f}; the target is at least 0.62 on the test images.")
    print(
        f"Speed: {STARDIST_SECONDS / seconds:.1f} times StarDist's quoted {STARDIST_SECONDS} CPU "
        "seconds per megapixel; the target is at least 2."
    )


if __name__ == "__main__":
    main()
