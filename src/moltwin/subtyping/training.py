"""Turning the clusters of a cohort into a model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from moltwin.arrays import Floats, Indices, Mask
from moltwin.prepare.expected import Expected
from moltwin.subtyping.centroids import Centroids, held_out_nearness
from moltwin.subtyping.model import SubtypeInput, SubtypeModel
from moltwin.subtyping.profiles import Profiles
from moltwin.subtyping.scales import AsTrained, Ranked

SMALLEST_AVERAGE = 3  # a centre of fewer patients would all but show their values

_ENOUGH_TO_RANK = 50
_PRICE_OF_RANKS = 0.05  # the accuracy that may be given up for being safe on other platforms


def _accuracy(nearness: Floats, labels: Indices) -> float:
    return float(np.mean(nearness.argmax(axis=1) == labels))


def _input(own: Profiles, clustered: Mask, labels: Indices, k: int) -> tuple[SubtypeInput, Floats]:
    """With the training patients' held-out nearness."""
    rows = np.concatenate([own.scaling.kept, own.conversion.reference])
    measured, width = own.measured[rows].compress(clustered, axis=1), len(own.unit)
    scale: Ranked | AsTrained = AsTrained.of(own)
    departures = scale.departures(measured)
    nearness = held_out_nearness(departures, labels, k)
    if own.amounts and width >= _ENOUGH_TO_RANK:
        ranked = Ranked.of(own.measured[rows[:width]])
        ranks = ranked.departures(measured[:width])
        by_ranks = held_out_nearness(ranks, labels, k)
        if _accuracy(by_ranks, labels) >= _accuracy(nearness, labels) - _PRICE_OF_RANKS:
            scale, departures, nearness, rows = ranked, ranks, by_ranks, rows[:width]
    columns = list(own.analyte.table.columns[rows])
    # The ranks of logarithms follow the genes' levels, of which z-scores tell the model nothing.
    any_scale = isinstance(scale, Ranked) and own.levels is not None
    analyte = replace(own.analyte, kind=own.kind)
    expected = None if any_scale else Expected.of(analyte, sorted(set(columns)))
    return SubtypeInput(columns, scale, Centroids.of(departures, labels, k), expected), nearness


def _sharpness(nearness: Floats, labels: Indices) -> float:
    """The best by log loss, with one made-up error so that a clean split is not quite certain."""
    n, k = nearness.shape
    truth = (n * np.eye(k)[labels] + 1 / k) / (n + 1)
    best = minimize_scalar(
        lambda log: -np.sum(truth * log_softmax(np.exp(log) * nearness, axis=1)),
        bounds=(-5, 15),
        method="bounded",
    )
    return float(np.exp(best.x))


def train_model(
    profiles: Mapping[str, Profiles], clustered: Mask, labels: Indices, details: dict[str, Any]
) -> SubtypeModel:
    """`labels` are those of the `clustered` patients, from zero."""
    sizes = np.bincount(labels).tolist()
    if len(sizes) == 1:
        return SubtypeModel(sizes, {}, 1.0, details)
    fitted = {name: _input(own, clustered, labels, len(sizes)) for name, own in profiles.items()}
    nearness = np.sum([held_out for _, held_out in fitted.values()], axis=0)
    inputs = {name: own for name, (own, _) in fitted.items()}
    details = details | {"held_out_accuracy": _accuracy(nearness, labels)}
    return SubtypeModel(sizes, inputs, _sharpness(nearness, labels), details)
