"""Fitting a network within a budget, so that a stopped run resumes where it was."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from moltwin.arrays import Codes
from moltwin.errors import InputError
from moltwin.tasks import Progress, derive_seed, stop_if_cancelled
from moltwin.tasks.checkpoints import Checkpoints

_WARM_UP = 0.04
_AVERAGE_FROM, _AVERAGE_EVERY, _AVERAGE_DECAY = 0.7, 8, 0.99
_CHECKPOINT_SECONDS = 60


@dataclass(frozen=True)
class Spent:
    steps: int
    cpu_seconds: float


def as_input(images: Codes) -> torch.Tensor:
    """N x H x W x 3 bytes as what an exported network's inner network is given: 0 to 1."""
    return torch.from_numpy(images).permute(0, 3, 1, 2).float() / 255


def quick_precision() -> torch.autocast:
    """Run forward passes in bfloat16, on processors where that is the faster."""
    native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.autocast("cpu", enabled=bool(native))


def _as_matrix(weight: torch.Tensor) -> torch.Tensor:
    """A channels-last convolution's weights with a row for each output, in the same memory."""
    return weight.permute(0, 2, 3, 1).view(len(weight), -1)


def _converted(state: Any) -> Any:
    """Tensors as the arrays that a checkpoint holds, or the other way round."""
    if isinstance(state, dict):
        return {key: _converted(value) for key, value in state.items()}
    if isinstance(state, np.ndarray):
        # The fused optimiser needs its moments laid out as the weights are.
        layout = torch.channels_last if state.ndim == 4 else torch.contiguous_format
        return torch.from_numpy(state).clone(memory_format=layout)
    return state.numpy() if isinstance(state, torch.Tensor) else state


def fit(
    network: nn.Module,
    batch_loss: Callable[[np.random.Generator], torch.Tensor],
    *,
    steps: int | None,
    minutes: float | None,
    learning_rate: float,
    seed: int,
    checkpoints: Checkpoints,
    progress: Progress,
    weight_decay: float = 0.05,
    orthogonalised: Sequence[torch.Tensor] = (),
) -> Spent:
    """One cycle of AdamW over `steps` or CPU `minutes`, whichever ends first.

    `network` is left in evaluation mode, with a moving average of its last weights. The convolution
    weights in `orthogonalised` take Muon's steps instead, which learn faster from scratch.
    """
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    apart = set(orthogonalised)
    weights = [p for p in network.parameters() if p.requires_grad and p not in apart]
    groups = [
        {"params": [p for p in weights if p.ndim > 1], "weight_decay": weight_decay},
        {"params": [p for p in weights if p.ndim <= 1], "weight_decay": 0.0},
    ]
    optimisers: list[Optimizer] = [torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)]
    matrices = [_as_matrix(weight.detach()) for weight in orthogonalised]
    if matrices:
        rule = "match_rms_adamw"
        optimisers.append(
            torch.optim.Muon(
                matrices, weight_decay=weight_decay, momentum=0.9, ns_steps=4, adjust_lr_fn=rule
            )
        )
    blend = get_ema_multi_avg_fn(_AVERAGE_DECAY)  # type: ignore[no-untyped-call]
    average = AveragedModel(network, multi_avg_fn=blend, use_buffers=True)
    parts: dict[str, nn.Module | Optimizer] = {"network": network, "average": average}
    parts |= {type(optimiser).__name__: optimiser for optimiser in optimisers}
    step, seconds = 0, 0.0
    if state := checkpoints.load("training"):
        step, seconds = state["step"], state["seconds"]
        for name, part in parts.items():
            part.load_state_dict(_converted(state[name]))

    start, saved, shown = time.process_time() - seconds, time.monotonic(), 0.0
    with progress.stage("Training", 1) as advance, torch.random.fork_rng(devices=[]):
        while (done := max(step / (steps or math.inf), seconds / 60 / (minutes or math.inf))) < 1:
            stop_if_cancelled()
            step_seed = derive_seed(seed, "step", step)
            torch.default_generator.manual_seed(step_seed)
            loss = batch_loss(np.random.default_rng(step_seed))
            if not loss.isfinite():
                raise InputError(f"Training diverged at step {step}. Lower the learning rate.")
            network.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            for matrix, weight in zip(matrices, orthogonalised, strict=True):
                matrix.grad = None if weight.grad is None else _as_matrix(weight.grad)
            for optimiser in optimisers:
                for group in optimiser.param_groups:
                    group["lr"] = learning_rate * min(0.02 + done / _WARM_UP, 1.25 * (1 - done), 1)
                optimiser.step()
            step, seconds = step + 1, time.process_time() - start
            if done >= _AVERAGE_FROM and step % _AVERAGE_EVERY == 0:
                average.update_parameters(network)
            advance(done - shown)
            shown = done
            if time.monotonic() - saved > _CHECKPOINT_SECONDS:
                state = {name: _converted(part.state_dict()) for name, part in parts.items()}
                checkpoints.save("training", state | {"step": step, "seconds": seconds})
                saved = time.monotonic()
    # A short run's average is still mostly its first member.
    if average.n_averaged > 2 / (1 - _AVERAGE_DECAY):
        network.load_state_dict(average.module.state_dict())
    network.eval()
    return Spent(step, seconds)
