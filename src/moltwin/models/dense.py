"""Training a dense rectifier network by Adam, for any loss on its single output."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from moltwin.arrays import Floats, Indices, Singles
from moltwin.kernels.dense import adam_step, add_bias, gate
from moltwin.tasks import stop_if_cancelled

# From the outputs for some patients to their summed loss, never below zero, and its gradient.
Loss = Callable[[Floats, Indices], tuple[float, Floats]]

_NEGLIGIBLE = 1e-3  # a patient's gradient, relative to the largest in the batch


@dataclass(frozen=True)
class Schedule:
    """The defaults are those of scikit-learn's MLP."""

    max_epochs: int = 1000
    learning_rate: float = 1e-3
    alpha: float = 1e-4
    batch_size: int = 200
    tolerance: float = 1e-4
    patience: int = 10


class _Parameters:
    """All weights and then all biases in one array, so that Adam is two calls."""

    def __init__(self, widths: Sequence[int]) -> None:
        shapes = list(pairwise(widths))
        self.n_weights = sum(a * b for a, b in shapes)
        self.flat = np.zeros(self.n_weights + sum(widths[1:]), dtype=np.float32)
        parts = np.split(self.flat, np.cumsum([*(a * b for a, b in shapes), *widths[1:-1]]))
        self.weights = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=False)]
        self.biases = parts[len(shapes) :]


def train_dense(
    inputs: Singles, hidden: Sequence[int], loss: Loss, schedule: Schedule, seed: int
) -> tuple[list[Singles], list[Singles]]:
    """Return each layer's weights and biases. `inputs` is patients x features.

    Training stops when the objective has not improved by `tolerance` for `patience` epochs, or
    as soon as the loss is below `tolerance`, since it cannot then improve by that much.
    """
    rng = np.random.default_rng(seed)
    n, widths = len(inputs), [inputs.shape[1], *hidden, 1]
    network, gradient = _Parameters(widths), _Parameters(widths)
    rng.random(dtype=np.float32, out=network.flat)
    network.flat -= 0.5
    for weights, bias in zip(network.weights, network.biases, strict=True):
        glorot_range = 2 * (6 / sum(weights.shape)) ** 0.5
        weights *= glorot_range
        bias *= glorot_range
    state = network.flat, gradient.flat, np.zeros_like(network.flat), np.zeros_like(network.flat)
    weight_state = [array[: network.n_weights] for array in state]
    bias_state = [array[network.n_weights :] for array in state]

    best, stale, step = np.inf, 0, 0
    for _ in range(schedule.max_epochs):
        stop_if_cancelled()
        order = rng.permutation(n) if n > schedule.batch_size else np.arange(n)
        mean_loss = penalty = 0.0
        for start in range(0, n, schedule.batch_size):
            batch = order[start : start + schedule.batch_size]
            layers = forward(inputs[batch], network.weights, network.biases)
            total, slope = loss(layers.pop()[:, 0].astype(float), batch)
            mean_loss += total / n
            if len(batch) == n and mean_loss < schedule.tolerance:
                return network.weights, network.biases
            _backward(layers, slope / len(batch), network, gradient)
            step += 1
            rate = np.float32(schedule.learning_rate * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step))
            decay = np.float32(schedule.alpha / len(batch))
            penalty += 0.5 * schedule.alpha * adam_step(rate, decay, *weight_state) / n
            adam_step(rate, np.float32(0), *bias_state)
        objective = mean_loss + penalty
        stale = 0 if objective < best - schedule.tolerance else stale + 1
        best = min(best, objective)
        if stale > schedule.patience or mean_loss < schedule.tolerance:
            break
    return network.weights, network.biases


def forward(
    inputs: Singles, weights: Sequence[Singles], biases: Sequence[Singles]
) -> list[Singles]:
    """Every layer's activations, from the inputs to the output."""
    layers = [inputs]
    for depth, (matrix, bias) in enumerate(zip(weights, biases, strict=True), start=1):
        layers.append(layers[-1] @ matrix)
        add_bias(layers[-1], bias, depth < len(weights))
    return layers


def _backward(
    layers: list[Singles], slope: Floats, network: _Parameters, gradient: _Parameters
) -> None:
    # Late in training most patients are fitted so well that they add nothing to the gradient.
    size = np.abs(slope)
    active = np.flatnonzero(size >= _NEGLIGIBLE * size.max())
    if len(active) < len(slope):
        layers = [layer.take(active, axis=0) for layer in layers]
    delta = slope[active, None].astype(np.float32)
    gradient.biases[-1][0] = delta.sum()
    for depth in reversed(range(len(layers))):
        np.dot(layers[depth].T, delta, out=gradient.weights[depth])
        if depth:
            delta = np.dot(delta, network.weights[depth].T)
            gate(delta, layers[depth], gradient.biases[depth - 1])
