"""Training, scoring and loading, each of which imports PyTorch only once its input is checked."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from moltwin.errors import InputError, require_extra
from moltwin.pathology.pgmrc.annotations import Annotations, read_annotations
from moltwin.pathology.pgmrc.scores import Evaluation, compare
from moltwin.pathology.pgmrc.settings import DECODER_LAYERS, DEFAULT_BASE, Settings, queries_for
from moltwin.tasks import Progress, Silent

if TYPE_CHECKING:
    from moltwin.pathology.pgmrc.model import EntityModel


def train(
    annotations: Annotations,
    out: str | Path,
    *,
    base: str | Path = DEFAULT_BASE,
    queries: Mapping[str, str] | str | Path | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    learning_rate: float | None = None,
    decoder_layers: int = DECODER_LAYERS,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> "EntityModel":
    """Train PGMRC from the pretrained model `base`, and save it in the folder `out`.

    `queries` maps entity types to their questions, or names a JSON file that does. Training ends
    after `steps` or `minutes`, whichever comes first. The same call again resumes it.
    """
    require_extra("neural", "PGMRC")
    amounts = {
        "steps": steps,
        "minutes": minutes,
        "learning-rate": learning_rate,
        "decoder-layers": decoder_layers,
    }
    for name, amount in amounts.items():
        if amount is not None and not 0 < amount < math.inf:
            raise InputError(f"--{name} is {amount}. Give a number above 0.")
    if Path(base).resolve() == Path(out).resolve():
        raise InputError(f"{out} holds the pretrained model. Choose another --out.")
    documents = read_annotations(annotations)
    asked = queries_for(documents, queries)
    settings = Settings(str(base), asked, steps, minutes, learning_rate, decoder_layers, seed)

    from moltwin.pathology.pgmrc.training import run

    return run(documents, settings, Path(out), overwrite, progress or Silent())


def load_model(folder: str | Path) -> "EntityModel":
    """Open what `train` saved. It needs no network, and runs no code from the folder."""
    require_extra("neural", "PGMRC")

    from moltwin.pathology.pgmrc.model import read_model

    return read_model(Path(folder))


def evaluate(
    model: "EntityModel | str | Path", annotations: Annotations, *, progress: Progress | None = None
) -> Evaluation:
    """Score a model, and the dictionary of its training entities, on texts that are new to it."""
    documents = read_annotations(annotations)
    model = load_model(model) if isinstance(model, str | Path) else model
    return compare(model, documents, progress or Silent())
