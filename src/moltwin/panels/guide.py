"""The score that a panel is trained to reproduce.

A good model's score is far less noisy than the outcomes, so it shows better which few features
carry the signal (Paul et al., Ann Stat 2008; Piironen et al., Electron J Stat 2020). There are two
routes to such a score, for two kinds of signal.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from moltwin.arrays import Floats, Mask, Singles
from moltwin.cohort import CLINICAL
from moltwin.models.base import Estimator
from moltwin.models.design import Design
from moltwin.models.rules import Rule
from moltwin.models.survival.tuning import inner_folds
from moltwin.panels.strong import Known, strong_markers
from moltwin.tasks import derive_seed

_FOLDS = 5
# Prior means and precisions of weights.
_CONSTANT, _CLINICAL, _ASSAYS, _FORCED = (0.0, 0.01), (1.0, 25.0), (1.0, 10.0), (0.0, 10.0)
_SLIGHT = 1e-3


@dataclass(frozen=True, eq=False)
class Route:
    """Whether the guide has the default model's assay score, and how it seeks strong markers.

    Assays are read as ranks that rise by equal steps from each of the `quantiles`.
    """

    name: str
    follows_assays: bool
    hoped: float
    rounds: int
    quantiles: Floats


# Plain ranks are what the default model reads. Normal scores tame skew too, and keep the tails
# that tell a strong marker from the luckiest of thousands.
ROUTES = (
    Route("broad", True, 0.0, 8, np.linspace(0, 1, 9)),
    Route("sparse", False, 12.0, 30, ndtr(np.linspace(-2.6, 2.6, 7))),
)


@dataclass(frozen=True, eq=False)
class Guide:
    """A `broad` score for each of the design's rows, and each term's own `effects` on top."""

    broad: Floats
    effects: Floats


def anchors_of(model: Estimator, design: Design, full: Rule) -> Floats:
    """The clinical score and what `full` adds to it, x held out and fitted, x the design's rows."""
    everything = _scores(model, design, full)
    clinical = np.zeros_like(everything)
    if blocks := tuple(b for b in design.blocks or () if design.matrix.kinds[b] == CLINICAL):
        alone = design.with_blocks(blocks)
        clinical = _scores(model, alone, model.train(alone))
    return np.stack([clinical, everything - clinical])


def _scores(model: Estimator, design: Design, rule: Rule) -> Floats:
    values, held_out = design.matrix.values, getattr(rule, "held_out", None)
    if held_out is None:
        folds, held_out = inner_folds(design, _FOLDS), np.zeros(len(design.rows))
        for fold in range(folds.max() + 1 if len(folds) > 1 else 0):
            others = design.take_patients(np.flatnonzero(folds != fold), design.seed)
            held_out[folds == fold] = model.train(others).score(values, design.rows[folds == fold])
    scores = np.stack([held_out, rule.detached().score(values, design.rows)])
    centred: Floats = scores - scores.mean(axis=1, keepdims=True)
    return centred


def guide(
    route: Route,
    design: Design,
    anchors: Floats,
    features: Singles,
    *,
    forced: Mask,
    plain: Mask,
    timed: bool,
) -> Guide:
    """`features` are terms x the design's rows; `plain` marks a short clinical table's."""
    clinical, assays = anchors[0], anchors[1] * route.follows_assays
    scores = np.vstack([features[forced], np.ones(len(design.rows)), clinical[0], assays[0]])
    priors = np.transpose([*[_FORCED] * forced.sum(), _CONSTANT, _CLINICAL, _ASSAYS])
    weights, effects = strong_markers(
        design,
        features,
        Known(scores, *priors),
        timed=timed,
        hoped=route.hoped,
        rounds=route.rounds,
        seed=derive_seed(design.seed, route.name),
    )
    effects[forced] += weights[:-3]
    on_clinical, on_assays = weights[-2:].clip(min=0)
    # Fitted scores hold each patient's own noise, and held-out ones blur single features.
    rest = on_assays * assays.mean(axis=0)
    if not plain.any():
        return Guide(rest + on_clinical * clinical.mean(axis=0), effects)
    own = features[plain] - features[plain].mean(axis=1, keepdims=True, dtype=float)
    system = own @ own.T + _SLIGHT * np.eye(len(own))
    effects[plain] += on_clinical * np.linalg.solve(system, own @ clinical[1])
    return Guide(rest, effects)
