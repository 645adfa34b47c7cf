"""Scoring a tumour network on labelled images, with the paper's measures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from moltwin.errors import InputError
from moltwin.slides.training.examples import Example
from moltwin.slides.tumour.inference import THRESHOLD, TumourNetwork
from moltwin.tasks import Progress, Silent

_COUNTS = ["true_other", "false_tumour", "false_other", "true_tumour"]


@dataclass(frozen=True, eq=False)
class Evaluation:
    table: pd.DataFrame
    """For each image: the scores, and whether it was `trained_on`."""
    pooled: pd.Series
    """The scores of all the images' pixels together."""


def scores(counts: pd.DataFrame) -> pd.DataFrame:
    """From pixel counts. A class that neither mask holds is left empty, and out of the mean."""
    wrong = counts.false_tumour + counts.false_other
    right = {"tumour": counts.true_tumour, "other": counts.true_other}
    table = pd.DataFrame({f"iou_{name}": n / (n + wrong) for name, n in right.items()})
    table.insert(0, "mean_iou", table.mean(axis=1))
    f1 = {f"f1_{name}": 2 * n / (2 * n + wrong) for name, n in right.items()}
    return table.assign(**f1, accuracy=1 - wrong / counts.sum(axis=1))


def evaluate(
    examples: Sequence[Example], network: TumourNetwork, *, progress: Progress | None = None
) -> Evaluation:
    """Score `network` against the examples' masks, at the masks' own resolution."""
    if not examples:
        raise InputError("There are no images to score. Give at least one.")
    rows = []
    with (progress or Silent()).stage("Scoring", len(examples)) as advance:
        for example in examples:
            found = network.probability(example.rgb, example.mpp) > THRESHOLD
            rows.append(np.bincount((2 * (example.mask > 0) + found).ravel(), minlength=4))
            advance(1)
    counts = pd.DataFrame(rows, pd.Index([e.name for e in examples], name="image"), _COUNTS)
    seen = set(network.onnx.record["images"])
    table = scores(counts).assign(trained_on=[example.digest in seen for example in examples])
    return Evaluation(table, scores(counts.sum().to_frame().T).iloc[0])
