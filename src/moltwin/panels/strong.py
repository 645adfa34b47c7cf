"""The search for a few strong markers among thousands, by spike-and-slab regression."""

from dataclasses import dataclass

import numpy as np

from moltwin.arrays import Floats, Singles
from moltwin.kernels.cox import AT_RISK, EXPECTED, JUMP, RISK
from moltwin.kernels.panels import likelihood_of, sample_markers
from moltwin.models.design import Design
from moltwin.tasks import stop_if_cancelled

_TYPICAL, _SPREAD = 0.38, 0.2  # of a strong marker's log hazard ratio per SD
_LOGISTIC_SCALE = 1.5  # log odds ratios are about this much larger
_FEW = 50  # added to the number of features, so that most of a short table is not presumed strong
_POOL, _SWEEPS = 300, 8  # each round sweeps only the features that then look best
_BURN_IN = 0.25


@dataclass(frozen=True, eq=False)
class Known:
    """Scores x patients that are always in the model, and the normal priors of their weights."""

    scores: Floats
    means: Floats
    precisions: Floats


def strong_markers(
    design: Design,
    features: Singles,
    known: Known,
    *,
    timed: bool,
    hoped: float,
    rounds: int,
    seed: int,
) -> tuple[Floats, Floats]:
    """The posterior mean weights of the `known` scores, and effects of the `features`.

    `hoped` is the number of strong markers expected beforehand.
    """
    outcome = design.time, design.labels, design.weights, timed
    scale = 1.0 if timed else _LOGISTIC_SCALE
    coef, weights = np.zeros(len(features)), known.means.copy()
    scores, terms = weights @ known.scores, np.empty((4, len(design.rows)))
    all_weights, effects, rng = [], np.zeros(len(coef)), np.random.default_rng(seed)
    for number in range(rounds):
        stop_if_cancelled()
        likelihood_of(scores, *outcome, terms)
        expected = terms[EXPECTED]
        slopes = design.weights * (design.labels - expected)
        bends = expected if timed else design.weights * expected * (1 - expected)

        hessian = (known.scores * bends) @ known.scores.T + np.diag(known.precisions)
        pull = known.scores @ slopes + known.precisions * (known.means - weights)
        step = np.linalg.solve(hessian, pull)
        step /= max(1.0, np.abs(step @ known.scores).max())
        weights, scores = weights + step, scores + step @ known.scores

        counted = number >= _BURN_IN * rounds
        all_weights += [weights] * counted
        if not hoped:
            continue
        promise = np.where(coef != 0, np.inf, abs(features @ slopes.astype(np.float32)))
        pool = np.sort(np.argpartition(-promise, min(_POOL, len(coef)) - 1)[:_POOL])
        # What a feature of pure noise would tell: the trace of the information in the scores.
        shared = terms[RISK] ** 2 @ np.cumsum(terms[JUMP] / terms[AT_RISK]) if timed else 0.0
        information, state = bends.sum() - shared, coef[pool]
        prior = np.log(hoped / (len(coef) + _FEW)), scale * _TYPICAL, (scale * _SPREAD) ** 2
        means = sample_markers(
            features[pool], outcome, information, prior, _SWEEPS, rng, scores, state
        )
        coef[pool] = state
        effects[pool] += counted * means
    return np.mean(all_weights, axis=0), effects / len(all_weights)
