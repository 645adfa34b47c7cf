"""The multilayer perceptron."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.special import expit

from moltwin.arrays import Floats, Indices, Singles
from moltwin.models.base import Classifier
from moltwin.models.dense import Schedule, forward, train_dense
from moltwin.models.design import Design
from moltwin.storage.objects import require, storable

PAPER_LAYERS = (512, 256, 128, 64, 32)


def _inputs(values: Singles, columns: Indices, rows: Indices) -> Singles:
    return np.ascontiguousarray(values[columns][:, rows].T)


def _log_odds(inputs: Singles, weights: list[Singles], biases: list[Singles]) -> Floats:
    # In double precision, so that rounding does not depend on who else is in the batch.
    layer = inputs.astype(float)
    for matrix, bias in zip(weights[:-1], biases, strict=False):
        layer = np.maximum(layer @ matrix + bias, 0)
    output: Floats = (layer @ weights[-1] + biases[-1])[:, 0]
    return np.round(output, 10)


@storable("network_rule")
@dataclass(frozen=True, eq=False)
class NetworkRule:
    columns: Indices
    weights: list[Singles]
    biases: list[Singles]
    importance: Floats

    def check(self) -> None:
        require(all(bias.ndim == 1 for bias in self.biases), "biases")
        widths = [len(self.columns), *map(len, self.biases)]
        shapes = [matrix.shape for matrix in self.weights]
        require(shapes == list(pairwise(widths)) and widths[-1] == 1, "layers")
        require(shapes and self.importance.shape == self.columns.shape, "importances")

    def score(self, values: Singles, rows: Indices) -> Floats:
        return _log_odds(_inputs(values, self.columns, rows), self.weights, self.biases)

    def detached(self) -> Self:
        return self


@dataclass(frozen=True, eq=False)
class _TrainedNetwork:
    """Puts off the importances, which most fits in a search are never asked for."""

    columns: Indices
    weights: list[Singles]
    biases: list[Singles]
    inputs: Singles

    def score(self, values: Singles, rows: Indices) -> Floats:
        inputs = _inputs(values, self.columns, rows)
        return forward(inputs, self.weights, self.biases)[-1][:, 0].astype(float)

    def detached(self) -> NetworkRule:
        """Importance is the mean absolute slope of the log odds over the training patients."""
        layers = forward(self.inputs, self.weights, self.biases)
        slope = np.ones_like(layers.pop())
        for depth in reversed(range(len(layers))):
            slope = (slope @ self.weights[depth].T) * (layers[depth] > 0 if depth else 1)
        importance = np.abs(slope).mean(axis=0, dtype=float)
        return NetworkRule(self.columns, self.weights, self.biases, importance)


class Network(Classifier):
    """A dense rectifier network, trained by Adam on the log loss as in scikit-learn's MLP."""

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] = PAPER_LAYERS,
        max_epochs: int = 1000,
        random_state: int | None = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.max_epochs = max_epochs
        self.random_state = random_state

    def _train(self, design: Design) -> _TrainedNetwork:
        signs = design.signs

        def log_loss(outputs: Floats, batch: Indices) -> tuple[float, Floats]:
            sign, weight = signs[batch], design.weights[batch]
            wrong = -sign * outputs
            return float(weight @ np.logaddexp(0, wrong)), -sign * weight * expit(wrong)

        inputs = _inputs(design.matrix.values, design.columns, design.rows)
        schedule = Schedule(max_epochs=self.max_epochs)
        layers = train_dense(inputs, self.hidden_layer_sizes, log_loss, schedule, design.seed)
        return _TrainedNetwork(design.columns, *layers, inputs)
