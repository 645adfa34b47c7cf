"""Scoring a network on labelled images."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace

import numpy as np
import pandas as pd
from skimage import measure

from moltwin.errors import InputError
from moltwin.slides.nuclei.scores import Scores, score
from moltwin.slides.nuclei.segment import NucleusNetwork, segment, shipped_network
from moltwin.slides.training.examples import Example
from moltwin.tasks import Progress, Silent


@dataclass(frozen=True, eq=False)
class Evaluation:
    table: pd.DataFrame
    """For each image: `nuclei`, `found`, the four scores, and whether it was `trained_on`."""

    @property
    def means(self) -> Scores:
        """Over the images, each counting equally."""
        return Scores(*(float(self.table[field.name].mean()) for field in fields(Scores)))


def numbered(example: Example) -> Example:
    """With nuclei numbered from 1. In a mask of one value, each connected piece is a nucleus."""
    values = np.union1d(example.mask, 0)
    if len(values) > 2:
        return replace(example, mask=values.searchsorted(example.mask).astype(np.int32))
    return replace(example, mask=measure.label(example.mask, connectivity=1).astype(np.int32))


def evaluate(
    examples: Sequence[Example],
    *,
    network: NucleusNetwork | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Score `network`, or the shipped one, against the examples' masks."""
    if not examples:
        raise InputError("There are no images to score. Give at least one.")
    network = network or shipped_network()
    rows = []
    with (progress or Silent()).stage("Scoring", len(examples)) as advance:
        for example in map(numbered, examples):
            found = segment(example.rgb, example.mpp, network=network)
            rows.append(
                {"image": example.name, "nuclei": example.mask.max(), "found": found.max()}
                | asdict(score(example.mask, found))
                | {"trained_on": example.digest in network.onnx.record["images"]}
            )
            advance(1)
    return Evaluation(pd.DataFrame(rows).set_index("image"))
