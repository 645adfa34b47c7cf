"""A trained Cox-nnet, of one stage or two."""

from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from moltwin.arrays import Floats, Indices, Singles
from moltwin.kernels.linear import gather
from moltwin.models.design import Design
from moltwin.models.survival.tuning import log_likelihood
from moltwin.storage.objects import require, storable
from moltwin.tasks import stop_if_cancelled


@storable("tanh_layer")
@dataclass(frozen=True, eq=False)
class Layer:
    weights: Floats  # inputs x nodes
    bias: Floats

    def check(self) -> None:
        require(self.weights.ndim == 2 and self.weights.shape[1:] == self.bias.shape, "layer")

    def sums(self, inputs: Floats) -> Floats:
        return inputs @ self.weights + self.bias


def _spans(widths: list[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]


@storable("cox_nnet_rule")
@dataclass(frozen=True, eq=False)
class NnetRule:
    """Each of the `first` layers reads the next run of `columns`; `second` reads their nodes."""

    columns: Indices
    first: list[Layer]
    second: Layer | None
    output: Floats
    importance: Floats

    def check(self) -> None:
        require(self.first and self.importance.shape == self.columns.shape, "importances")
        require(sum(len(layer.weights) for layer in self.first) == len(self.columns), "inputs")
        width = sum(len(layer.bias) for layer in self.first)
        require(self.second is None or len(self.second.weights) == width, "second stage")
        require(self.output.shape == (len(self.second.bias) if self.second else width,), "output")

    def first_nodes(self, values: Singles, rows: Indices) -> Floats:
        inputs = gather(values, self.columns)[:, rows].T
        spans = _spans([len(layer.weights) for layer in self.first])
        sums = [layer.sums(inputs[:, span]) for layer, span in zip(self.first, spans, strict=True)]
        return np.tanh(np.hstack(sums))

    def nodes(self, values: Singles, rows: Indices) -> Floats:
        """Patients x the last hidden layer's nodes."""
        nodes = self.first_nodes(values, rows)
        # Rounded, so that the last bits do not depend on who else is in the batch.
        return np.round(np.tanh(self.second.sums(nodes)) if self.second else nodes, 10)

    def score(self, values: Singles, rows: Indices) -> Floats:
        scores: Floats = (self.nodes(values, rows) * self.output).sum(axis=1)
        return scores

    def score_nodes(self, first_nodes: Floats) -> Floats:
        """Scores from the first stage's nodes, without the rounding that `score` needs."""
        last = np.tanh(self.second.sums(first_nodes)) if self.second else first_nodes
        return last @ self.output

    def detached(self) -> Self:
        return self


@dataclass(frozen=True, eq=False)
class TrainedNnet:
    """Puts off the importances, which most fits in a search are never asked for."""

    design: Design
    rule: NnetRule
    held_out: Floats

    def score(self, values: Singles, rows: Indices) -> Floats:
        return self.rule.score(values, rows)

    def detached(self) -> NnetRule:
        """Importance is the log likelihood lost when a feature is set to its mean."""
        rule, design = self.rule, self.design
        features = design.features()
        onward = rule.second.weights if rule.second else rule.output
        nodes = rule.first_nodes(design.matrix.values, design.rows)
        reached = rule.second.sums(nodes) if rule.second else nodes @ onward

        def likelihood(sums: Floats) -> float:
            scores = np.tanh(sums) @ rule.output if rule.second else sums
            return log_likelihood(scores, design.time, design.labels)

        whole, lost = likelihood(reached), []
        own_features = _spans([len(layer.weights) for layer in rule.first])
        own_nodes = _spans([len(layer.bias) for layer in rule.first])
        for layer, reads, feeds in zip(rule.first, own_features, own_nodes, strict=True):
            inputs = features[reads]
            sums, onto = layer.sums(inputs.T).astype(np.float32), onward[feeds].astype(np.float32)
            others = reached - np.tanh(sums) @ onto
            shifts = (inputs.mean(axis=1, keepdims=True) - inputs).astype(np.float32)
            for shift, weights in zip(shifts, layer.weights.astype(np.float32), strict=True):
                stop_if_cancelled()
                moved = np.dot(shift[:, None], weights[None])
                moved += sums
                lost.append(whole - likelihood(others + np.tanh(moved, out=moved) @ onto))
        return replace(rule, importance=np.maximum(lost, 0.0))
