"""Gradient descent within a budget, which a checkpoint resumes exactly."""

import ctypes
import json
import platform
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import count, islice
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from moltwin.errors import InputError
from moltwin.files import replacing
from moltwin.pathology.pgmrc.network import Network
from moltwin.pathology.pgmrc.windows import Window
from moltwin.tasks import Progress, derive_seed

BATCH = 4

_WARM_UP_STEPS = 40
_DECAYING_SHARE = 0.5
# For a width of 512. A step moves a wider layer's output more, so the rate falls in proportion.
_NEW_LAYERS_RATE = 1e-3
_CHECKPOINT_SECONDS = 120


@dataclass
class Spent:
    steps: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0


@dataclass(frozen=True)
class Budget:
    """Training ends at whichever limit comes first."""

    steps: float
    seconds: float

    def share(self, spent: Spent) -> float:
        return min(1.0, max(spent.steps / self.steps, spent.seconds / self.seconds))


def one_pass(windows: Sequence[Window], seed: int) -> list[list[Window]]:
    """Batches of like length, with half of the empty windows, and twice any that has a gap."""
    generator = np.random.default_rng(seed)
    empty = [window for window in windows if not window.targets]
    gapped = [w for w in windows if any(len(e) > 2 for found in w.targets.values() for e in found)]
    chosen = [window for window in windows if window.targets] + gapped
    chosen += [empty[n] for n in generator.permutation(len(empty))[::2]]
    order = np.argsort(
        [len(window.ids) for window in chosen] + generator.uniform(0, 8, len(chosen))
    )
    firsts = generator.permutation(np.arange(0, len(chosen), BATCH))
    return [[chosen[n] for n in order[first : first + BATCH]] for first in firsts]


def optimise(
    network: Network,
    windows: Sequence[Window],
    budget: Budget,
    *,
    learning_rate: float,
    seed: int,
    checkpoint: Path,
    progress: Progress,
) -> Spent:
    _keep_freed_memory()
    learned = {name: value for name, value in network.named_parameters() if value.requires_grad}
    rates = learning_rate, _NEW_LAYERS_RATE * 512 / network.backbone.config.d_model
    groups = [
        {"params": [v for name, v in learned.items() if name.startswith("backbone.") == pretrained]}
        for pretrained in (True, False)
    ]
    adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    spent = _resume(checkpoint, learned, adam) if checkpoint.exists() else Spent()
    began, cpu_began = time.monotonic() - spent.seconds, time.process_time() - spent.cpu_seconds
    saved, done = spent.seconds, budget.share(spent)
    with progress.stage("Training", 1 - done) as advance:
        for batch in islice(_batches(windows, seed), spent.steps, None):
            if done >= 1:
                break
            pace = min((spent.steps + 1) / _WARM_UP_STEPS, (1 - done) / _DECAYING_SHARE, 1)
            for group, rate in zip(adam.param_groups, rates, strict=True):
                group["lr"] = pace * rate
            torch.manual_seed(derive_seed(seed, "dropout", spent.steps))
            torch.autograd.backward(network.loss(batch))
            if not torch.nn.utils.clip_grad_norm_(learned.values(), 1.0, foreach=True).isfinite():
                raise InputError("Training diverged. Give a lower --learning-rate.")
            adam.step()
            adam.zero_grad()
            spent = Spent(
                spent.steps + 1, time.monotonic() - began, time.process_time() - cpu_began
            )
            if spent.seconds - saved >= _CHECKPOINT_SECONDS:
                _save(checkpoint, learned, adam, spent)
                saved = spent.seconds
            advance(budget.share(spent) - done)
            done = budget.share(spent)
    return spent


def _keep_freed_memory() -> None:
    """glibc would hand large tensors back to the system at each step, which slows the next."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)


def _batches(windows: Sequence[Window], seed: int) -> Iterator[list[Window]]:
    for number in count():
        yield from one_pass(windows, derive_seed(seed, "pass", number))


def _save(
    path: Path, learned: dict[str, torch.nn.Parameter], adam: torch.optim.AdamW, spent: Spent
) -> None:
    tensors = {f"{name}/value": value.detach() for name, value in learned.items()}
    for name, value in learned.items():
        tensors |= {f"{name}/{part}": moment for part, moment in adam.state[value].items()}
    with replacing(path) as temporary:
        save_file(tensors, temporary, {"spent": json.dumps(asdict(spent))})


def _resume(path: Path, learned: dict[str, torch.nn.Parameter], adam: torch.optim.AdamW) -> Spent:
    for key, tensor in load_file(path).items():
        name, part = key.split("/")
        if part == "value":
            learned[name].data.copy_(tensor)
        else:
            adam.state[learned[name]][part] = tensor.to(learned[name].device, copy=True)
    with safe_open(path, "pt") as file:
        return Spent(**json.loads(file.metadata()["spent"]))
