"""The tumour mask: registration on landmarks, labels from a known restain, and glands by patient.

GlaS checks the pipeline only: its masks are glands, and its licence bars keeping the weights.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.common import DATA, seeded_parser, show, timed
from benchmarks.restains import restained
from moltwin.slides.training.examples import read_examples
from moltwin.slides.tumour.evaluation import evaluate
from moltwin.slides.tumour.registration import Warp, register
from moltwin.slides.tumour.tiling import make_labels
from moltwin.slides.tumour.training import train

SLIDES, GLAS_MPP = DATA / "slides", 0.62


def landmarks(_seed, _folder):
    rows = {}
    for he in sorted((SLIDES / "he_ihc").glob("*_HE.jpg")):
        (ihc,) = set(he.parent.glob(he.name.replace("_HE", "_*"))) - {he}
        marks = [pd.read_csv(p.with_suffix(".csv"))[["Y", "X"]].to_numpy(float) for p in (he, ihc)]
        fixed, moving = (points[: min(map(len, marks))].T + 0.5 for points in marks)
        images = [np.array(Image.open(path)) for path in (he, ihc)]
        warp, seconds = timed(register, *images)
        stages = {"before": fixed, "affine": Warp(warp.matrix)(fixed), "non-rigid": warp(fixed)}
        for stage, places in stages.items():
            errors = np.hypot(*(places - moving))
            rows[f"{ihc.stem}, {stage}"] = {
                "median (px)": np.median(errors),
                "mean (px)": errors.mean(),
                "median (% of diagonal)": 100 * np.median(errors) / np.hypot(*images[0].shape[:2]),
                "CPU seconds": seconds if stage == "non-rigid" else np.nan,
            }
    show("Landmark error", pd.DataFrame(rows).T.round(2).fillna(""))


def known_masks(seed, folder):
    rng, rows = np.random.default_rng(seed), {}
    examples = read_examples(SLIDES / "glas", GLAS_MPP)
    for example in (examples[k] for k in rng.choice(len(examples), 4, replace=False)):
        degrees, truth = rng.uniform(0, 360), example.mask > 0
        he, ihc = folder / f"{example.name}.png", folder / "ihc.png"
        Image.fromarray(example.rgb).save(he)
        Image.fromarray(restained(example.rgb, truth, rng, degrees=degrees)[0]).save(ihc)
        made = make_labels(he, ihc, folder / "tiles", mpp=GLAS_MPP, tile_mpp=GLAS_MPP)
        found, wanted = (
            np.array(
                [Image.open(folder / "tiles" / "masks" / f"{i}.png") for i in made.table.index]
            )
            > 0,
            np.array(
                [truth[y : y + 256, x : x + 256] for y, x in made.table[["y", "x"]].to_numpy()]
            ),
        )
        rows[example.name] = {
            "degrees": round(degrees),
            "tiles": len(found),
            "left out": sum(made.left_out.values()),
            "least agreement": made.table.agreement.min(),
            "IoU": (found & wanted).sum() / (found | wanted).sum(),
        }
    show("Masks recovered from a warped synthetic restain", pd.DataFrame(rows).T.round(3))


def glands(seed, folder):
    import torch

    torch.set_num_threads(1)
    examples, held = read_examples(SLIDES / "glas", GLAS_MPP), []
    patients = sorted({example.facts["patient"] for example in examples})
    for patient in np.random.default_rng(seed).permutation(patients):
        if len(held) < 0.3 * len(examples):
            held += [example for example in examples if example.facts["patient"] == patient]
    rest = [example for example in examples if example not in held]
    network = train(rest, folder / "glands.onnx", network_mpp=1.8, crop=144, minutes=4.5, seed=seed)
    result = evaluate(held, network)
    row = {
        "patients held out": len({example.facts["patient"] for example in held}),
        "images": len(held),
        "steps": network.onnx.record["steps"],
        **result.pooled,
        "mean_iou by image": result.table.mean_iou.mean(),
        "target": 0.78,
    }
    show("GlaS, split by patient", pd.DataFrame([row], ["DeepLabV3+"]).round(3))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (landmarks, known_masks, glands)}
    parser = seeded_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for name in options.parts:
            parts[name](options.seed, Path(temporary))
