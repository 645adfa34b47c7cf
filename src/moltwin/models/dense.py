"""Training a dense network for any loss: by Adam in batches, or as an objective for L-BFGS."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moltwin.arrays import Floats, Indices, Singles
from moltwin.kernels.dense import adam_step, add_bias, gate, gate_tanh
from moltwin.kernels.rectified import aligned_zeros, sparse_backward, sparse_forward
from moltwin.kernels.simd import RUN
from moltwin.tasks import stop_if_cancelled

# From the outputs for some patients to their summed loss, never below zero, and its gradient.
# A lone output comes as a vector of doubles, and several as patients x outputs singles.
Loss = Callable[[NDArray[Any], Indices], tuple[float, NDArray[Any]]]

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


class Rectifiers:
    def activate(self, sums: Singles, bias: Singles) -> None:
        add_bias(sums, bias, True)

    def pass_back(self, gradient: Singles, activations: Singles, bias_gradient: Singles) -> None:
        gate(gradient, activations, bias_gradient)


class Tanh:
    """Hidden units, of which a share `dropout` is silenced at random in each pass."""

    def __init__(self, dropout: float = 0.0, seed: int = 0) -> None:
        self._keep, self._rng = np.float32(1 - dropout), np.random.default_rng(seed)

    def activate(self, sums: Singles, bias: Singles) -> None:
        add_bias(sums, bias, False)
        np.tanh(sums, out=sums)
        if self._keep < 1:
            sums *= (self._rng.random(sums.shape, dtype=np.float32) < self._keep) / self._keep

    def pass_back(self, gradient: Singles, activations: Singles, bias_gradient: Singles) -> None:
        gate_tanh(gradient, activations, self._keep, bias_gradient)


Units = Rectifiers | Tanh
RECTIFIERS, TANH = Rectifiers(), Tanh()


class Parameters:
    """All weights and then all biases in one array, so that a step is one or two calls."""

    def __init__(self, widths: Sequence[int]) -> None:
        self.widths, shapes = widths, list(pairwise(widths))
        self.n_weights = sum(a * b for a, b in shapes)
        self.flat = aligned_zeros(1, self.n_weights + sum(widths[1:]))[0]
        parts = np.split(self.flat, np.cumsum([*(a * b for a, b in shapes), *widths[1:-1]]))
        self.weights = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=False)]
        self.biases = parts[len(shapes) :]


def train_dense(
    inputs: Singles,
    hidden: Sequence[int],
    loss: Loss,
    schedule: Schedule,
    seed: int,
    units: Units = RECTIFIERS,
    n_outputs: int = 1,
) -> tuple[list[Singles], list[Singles]]:
    """Return each layer's weights and biases. `inputs` is patients x features.

    Training stops when the objective has not improved by `tolerance` for `patience` epochs, or
    as soon as the loss is below `tolerance`, since it cannot then improve by that much.
    """
    rng = np.random.default_rng(seed)
    n, widths = len(inputs), [inputs.shape[1], *hidden, n_outputs]
    network, gradient = Parameters(widths), Parameters(widths)
    rng.random(dtype=np.float32, out=network.flat)
    network.flat -= 0.5
    for weights, bias in zip(network.weights, network.biases, strict=True):
        glorot_range = 2 * (6 / sum(weights.shape)) ** 0.5
        weights *= glorot_range
        bias *= glorot_range
    state = network.flat, gradient.flat, *(aligned_zeros(1, len(network.flat))[0] for _ in range(2))
    weight_state = [array[: network.n_weights] for array in state]
    bias_state = [array[network.n_weights :] for array in state]

    best, stale, step = np.inf, 0, 0
    for _ in range(schedule.max_epochs):
        stop_if_cancelled()
        order = rng.permutation(n) if n > schedule.batch_size else np.arange(n)
        mean_loss = penalty = 0.0
        for start in range(0, n, schedule.batch_size):
            batch = order[start : start + schedule.batch_size]
            layers = forward(inputs[batch], network.weights, network.biases, units)
            outputs = layers.pop()
            total, slope = loss(outputs[:, 0].astype(float) if n_outputs == 1 else outputs, batch)
            mean_loss += total / n
            if len(batch) == n and mean_loss < schedule.tolerance:
                return network.weights, network.biases
            slope = slope / len(batch)
            if n_outputs == 1:
                layers, slope = _still_learning(layers, slope)
            _backward(layers, slope, network, gradient, units)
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


def ridge_objective(
    inputs: Singles, network: Parameters, loss: Loss, penalty: float, units: Units
) -> Callable[[], tuple[float, Singles]]:
    """The mean loss of a lone output plus `penalty` x the squared weights, and its gradient.

    The function returned reads `network` as it then stands.
    """
    n, gradient = len(inputs), Parameters(network.widths)
    everyone, weights = np.arange(n), network.flat[: network.n_weights]

    def evaluate() -> tuple[float, Singles]:
        layers = forward(inputs, network.weights, network.biases, units)
        total, slope = loss(layers.pop()[:, 0].astype(float), everyone)
        _backward(layers, slope / n, network, gradient, units)
        gradient.flat[: network.n_weights] += 2 * penalty * weights
        return total / n + penalty * float(weights @ weights), gradient.flat.copy()

    return evaluate


def forward(
    inputs: Singles,
    weights: Sequence[Singles],
    biases: Sequence[Singles],
    units: Units = RECTIFIERS,
) -> list[Singles]:
    """Every layer's activations, from the inputs to the output."""
    layers = [inputs]
    for depth, (matrix, bias) in enumerate(zip(weights, biases, strict=True), start=1):
        if depth > 1 and _skips_zeros(units, matrix):
            layers.append(sparse_forward(layers[-1], matrix))
        else:
            layers.append(layers[-1] @ matrix)
        if depth < len(weights):
            units.activate(layers[-1], bias)
        else:
            add_bias(layers[-1], bias, False)
    return layers


def _skips_zeros(units: Units, weights: Singles) -> bool:
    """Whether a layer that reads hidden units suits `kernels.rectified`."""
    return isinstance(units, Rectifiers) and weights.shape[1] % RUN == 0


def _still_learning(layers: list[Singles], slope: Floats) -> tuple[list[Singles], Floats]:
    """Late in training most patients are fitted so well that they add nothing to the gradient."""
    size = np.abs(slope)
    active = np.flatnonzero(size >= _NEGLIGIBLE * size.max())
    if len(active) < len(slope):
        return [layer.take(active, axis=0) for layer in layers], slope[active]
    return layers, slope


def _backward(
    layers: list[Singles],
    slope: NDArray[Any],
    network: Parameters,
    gradient: Parameters,
    units: Units,
) -> None:
    delta = slope.reshape(len(slope), -1).astype(np.float32, copy=False)
    gradient.biases[-1][:] = delta.sum(axis=0)
    for depth in reversed(range(1, len(layers))):
        weights, out = network.weights[depth], gradient.weights[depth]
        if _skips_zeros(units, weights):
            delta = sparse_backward(layers[depth], weights, delta, out)
        else:
            np.dot(layers[depth].T, delta, out=out)
            delta = np.dot(delta, weights.T, out=aligned_zeros(*layers[depth].shape))
        units.pass_back(delta, layers[depth], gradient.biases[depth - 1])
    np.dot(layers[0].T, delta, out=gradient.weights[0])
