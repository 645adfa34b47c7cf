"""One training run, from its checks to the saved network. It imports torch only to train."""

import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from moltwin.errors import InputError, require_extra
from moltwin.files import refuse_to_replace
from moltwin.slides.training.examples import Example
from moltwin.storage.folder import workplace_of
from moltwin.tasks import Progress, Silent, derive_seed, fingerprint_of
from moltwin.tasks.checkpoints import Checkpoints
from moltwin.version import versions

if TYPE_CHECKING:
    import torch

Network = TypeVar("Network")


@dataclass(frozen=True)
class Job:
    """It stops after `steps` or CPU `minutes`, whichever is first. A stopped run resumes."""

    kind: str
    out: Path
    steps: int | None
    minutes: float | None
    seed: int
    progress: Progress | None
    overwrite: bool

    def __post_init__(self) -> None:
        refuse_to_replace(self.out, overwrite=self.overwrite)
        limits = (self.steps, self.minutes)
        if any(limit is not None and not 0 < limit < math.inf for limit in limits):
            raise InputError("--steps and --minutes must be above zero.")
        require_extra("neural", "Training")

    def seeded(self, build: Callable[[], Network]) -> Network:
        import torch

        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(derive_seed(self.seed, "weights"))
            return build()

    def run(
        self,
        network: "torch.nn.Module",
        batch_loss: Callable[[np.random.Generator], "torch.Tensor"],
        sets: Sequence[Sequence[Example]],
        record: Mapping[str, Any],
        *,
        usual_steps: int,
        learning_rate: float,
        orthogonalised: Sequence["torch.Tensor"] = (),
    ) -> None:
        """Train and save. `record` holds the settings, which a resumed run must share."""
        import torch

        from moltwin.slides.training.export import export
        from moltwin.slides.training.loop import fit

        steps = self.steps or (None if self.minutes else usual_steps)
        inputs = [[(e.digest, e.mpp, zlib.crc32(e.mask.tobytes())) for e in own] for own in sets]
        fingerprint = fingerprint_of(self.kind, inputs, record, steps, self.minutes, self.seed)
        with workplace_of(self.out, overwrite=self.overwrite) as folder, folder.held(fingerprint):
            spent = fit(
                network,
                batch_loss,
                steps=steps,
                minutes=self.minutes,
                learning_rate=learning_rate,
                seed=self.seed,
                checkpoints=Checkpoints(folder.checkpoints, fingerprint),
                progress=self.progress or Silent(),
                orthogonalised=orthogonalised,
            )
            made = {
                "images": [example.digest for own in sets for example in own],
                "seed": self.seed,
                "versions": versions() | {"torch": str(torch.__version__)},
            }
            export(network, self.out, kind=self.kind, record={**record, **made, **asdict(spent)})
