"""From folders of labelled nuclei to a saved network."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

from moltwin.errors import InputError
from moltwin.files import refuse_to_replace
from moltwin.slides.nuclei.batches import MPP, Batches
from moltwin.slides.nuclei.evaluation import numbered
from moltwin.slides.nuclei.segment import NucleusNetwork, check_scale
from moltwin.slides.training.examples import Example
from moltwin.tasks import Progress, Silent, derive_seed
from moltwin.version import versions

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
    out = Path(out)
    refuse_to_replace(out, overwrite=overwrite)
    if any(limit is not None and not 0 < limit < math.inf for limit in (steps, minutes)):
        raise InputError("--steps and --minutes must be above zero.")
    examples = [example for group in sets for example in group]
    if not all(sets) or not any(example.mask.any() for example in examples):
        raise InputError("There are no nuclei to learn from. Number them from 1 in the masks.")
    for example in examples:
        check_scale(example.mpp)
    if not (find_spec("torch") and find_spec("onnx")):
        raise InputError('Training needs PyTorch. Install it with: pip install ".[neural]"')

    import torch

    from moltwin.slides.nuclei.network import StarNetwork
    from moltwin.slides.training.export import export
    from moltwin.slides.training.loop import fit

    steps = steps or (None if minutes else STEPS)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(derive_seed(seed, "weights"))
        network = StarNetwork()
    batches = Batches([[numbered(example) for example in group] for group in sets])
    checkpoint = out.with_name(f".{out.name}.checkpoint")
    inputs = [[(e.digest, e.mpp, zlib.crc32(e.mask.tobytes())) for e in group] for group in sets]
    spent = fit(
        network,
        lambda rng: network.loss(batches, rng),
        steps=steps,
        minutes=minutes,
        learning_rate=_LEARNING_RATE,
        seed=seed,
        checkpoint=checkpoint,
        fingerprint=repr((inputs, steps, minutes, seed)),
        progress=progress or Silent(),
        orthogonalised=network.hidden_weights(),
    )
    record = {
        "mpp": MPP,
        "threshold": _THRESHOLD,
        "images": [example.digest for example in examples],
        "seed": seed,
        "versions": versions() | {"torch": str(torch.__version__)},
        **asdict(spent),
    }
    export(network, out, kind="nuclei", record=record)
    checkpoint.unlink(missing_ok=True)
    return NucleusNetwork.load(out)
