"""From outcome models to a rule, by Nie and Wager's R-loss (Biometrika, 2021).

The loss is the square of `residual - surprise * benefit`. It never divides by a propensity, so a
patient whose arm was a foregone conclusion counts for little.
"""

import numpy as np

from moltwin.arrays import Floats
from moltwin.benefit.default.heterogeneity import best_modifier
from moltwin.benefit.default.learners import predict_all, response_models
from moltwin.benefit.default.nuisance import (
    Left,
    OutcomeFit,
    Prepared,
    held_out_outcomes,
    stack_outcomes,
)
from moltwin.benefit.default.parts import Blend, Predictor
from moltwin.benefit.default.rule import Rule
from moltwin.benefit.default.stacking import TIGHT, centred, shrunk_weights
from moltwin.tasks import derive_seed, stop_if_cancelled


def fit_rule(data: Prepared, fits: dict[Left, OutcomeFit], left: Left) -> Rule:
    """The rule for the patients outside `left`, with the other folds to stack on."""
    rows, trial = data.without(left), data.trial
    outcomes = held_out_outcomes(data, fits, left)
    nuisance = stack_outcomes(data, outcomes, rows)
    x, folds = trial.x[rows] if left else trial.x, nuisance.folds
    target, weights = nuisance.residual / nuisance.surprise, nuisance.surprise**2

    def direct(*out: int) -> list[Predictor]:
        stop_if_cancelled()
        train, seed = np.flatnonzero(~np.isin(folds, out)), derive_seed(data.seed, *left, "R", *out)
        return response_models(x, target, weights, "identity", train, seed)

    learners, contrast = direct(), nuisance.sign * np.array([-1.0, 1.0])
    held_out = np.empty((len(learners), len(rows)))
    for fold in np.unique(folds).tolist():
        held_out[:, folds == fold] = predict_all(direct(fold), x[folds == fold])
    learners += [Blend(list(arms), contrast) for arms in zip(*fits[left].models, strict=True)]
    held_out = np.vstack([held_out, np.tensordot(contrast, outcomes, 1)])

    shares = shrunk_weights(held_out, target, weights, folds, TIGHT, best_modifier(x, nuisance))
    average = float(np.average(target, weights=weights))
    misses: Floats = weights * (target - average - shares @ centred(held_out, weights, folds))
    each = predict_all(learners, x)
    centres = np.average(each, axis=1, weights=weights)
    limit = {"binary": 1.0, "continuous": None, "survival": trial.horizon}[trial.kind]
    return Rule(
        average=average,
        error=float(np.linalg.norm(misses) / weights.sum()),
        learners=Blend(learners, shares),
        centres=centres,
        spread=float(np.std(shares @ each)),
        limit=None if limit is None else float(limit),
    )
