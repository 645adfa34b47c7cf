"""From folders of labelled nuclei to a saved network."""

from collections.abc import Sequence
from pathlib import Path

from moltwin.errors import InputError
from moltwin.slides.nuclei.batches import MPP, Batches
from moltwin.slides.nuclei.evaluation import numbered
from moltwin.slides.nuclei.segment import NucleusNetwork
from moltwin.slides.pixels import checked_mpp
from moltwin.slides.training.examples import Example
from moltwin.slides.training.job import Job
from moltwin.tasks import Progress

STEPS = 14_000

_LEARNING_RATE = 5e-3
_THRESHOLD = 0.55


def train(
    sets: Sequence[Sequence[Example]],
    out: str | Path,
    *,
    steps: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> NucleusNetwork:
    """Train from scratch, drawing equally from each set of examples, and save as ONNX at `out`.

    It stops after `steps` or CPU `minutes`, whichever is first. A stopped run resumes.
    """
    job = Job("nuclei", Path(out), steps, minutes, seed, progress, overwrite)
    examples = [example for group in sets for example in group]
    if not all(sets) or not any(example.mask.any() for example in examples):
        raise InputError("There are no nuclei to learn from. Number them from 1 in the masks.")
    for example in examples:
        checked_mpp(example.mpp, example.name)

    from moltwin.slides.nuclei.network import StarNetwork

    network = job.seeded(StarNetwork)
    batches = Batches([[numbered(example) for example in group] for group in sets])
    job.run(
        network,
        lambda rng: network.loss(batches, rng),
        sets,
        {"mpp": MPP, "threshold": _THRESHOLD},
        usual_steps=STEPS,
        learning_rate=_LEARNING_RATE,
        orthogonalised=network.hidden_weights(),
    )
    return NucleusNetwork.load(out)
