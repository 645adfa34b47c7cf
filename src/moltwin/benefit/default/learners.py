"""The libraries of learners. Each is screened and tuned on its own training patients alone."""

from dataclasses import dataclass

import numpy as np

from moltwin.arrays import Floats, Indices
from moltwin.benefit.boosting import Binned, Boosting, Trees, fit_trees
from moltwin.benefit.default.additive import Link, fit_additive, fit_additive_arms
from moltwin.benefit.default.parts import Blend, Predictor, Screened, screen
from moltwin.benefit.default.smooth import fit_smooth_arms
from moltwin.benefit.trial import Trial
from moltwin.storage.objects import storable

_OUTCOME_TREES = Boosting(
    depth=4, rate=0.12, rounds=400, patience=15, row_fraction=0.7, column_fraction=0.6, min_leaf=5
)
_NOISY_TREES = Boosting(
    depth=3, rate=0.1, rounds=200, patience=10, row_fraction=0.7, column_fraction=0.6, min_leaf=15
)
_BINS = 64
_HEAD_START = 0.6  # the share of an additive fit to a noisy response from which trees go on


@storable("benefit.trees_in_arm")
@dataclass(frozen=True, eq=False)
class InArm:
    """Trees whose last covariate is the arm, asked about one arm."""

    trees: Trees
    arm: float

    def predict(self, x: Floats) -> Floats:
        return self.trees.predict(np.column_stack([x, np.full(len(x), self.arm)]))


def _trees(x: Floats, y: Floats, weights: Floats | None, settings: Boosting, seed: int) -> Trees:
    held = np.random.default_rng(seed).permutation(len(y)) % 3 == 0
    return fit_trees(Binned.of(x, _BINS), y, weights, settings, seed, folds=held - 1)


def outcome_models(trial: Trial, y: Floats, rows: Indices, seed: int) -> list[list[Predictor]]:
    """Arms x learners: additive, smooth and boosted models of `y`, fitted to `rows`."""
    arm, y = trial.arm[rows], y[rows]
    within = y - np.where(arm, y[arm].mean(), y[~arm].mean())
    wanted = [within, within * (arm - arm.mean())] + ([] if trial.randomised else [arm * 1.0])
    columns = screen(trial.x, rows, *wanted)
    x, top = trial.x[np.ix_(rows, columns)], trial.horizon if trial.kind == "survival" else 1.0
    assert top is not None
    bounded = trial.kind == "survival" or (trial.kind == "binary" and np.isin(y, (0, 1)).all())
    additive = [
        Blend([model], np.array([float(top)]))
        for model in fit_additive_arms(x, arm, y / top, "logit" if bounded else "identity")
    ]
    smooth = fit_smooth_arms(x, arm, y, seed)
    start = np.where(arm, additive[1].predict(x), additive[0].predict(x))
    trees = _trees(np.column_stack([x, arm]), y - start, None, _OUTCOME_TREES, seed)
    return [
        [
            Screened(model, columns)
            for model in (
                additive[given],
                smooth[given],
                Blend([additive[given], InArm(trees, float(given))], np.ones(2)),
            )
        ]
        for given in (0, 1)
    ]


def response_models(
    x: Floats, y: Floats, weights: Floats, link: Link, rows: Indices, seed: int
) -> list[Predictor]:
    """An additive and a boosted model of a noisy response, such as the arm or the benefit."""
    y, weights = y[rows], weights[rows]
    columns = screen(x, rows, weights * (y - np.average(y, weights=weights)))
    x = x[np.ix_(rows, columns)]
    additive = fit_additive(x, y, weights, link)
    trees = _trees(x, y - _HEAD_START * additive.predict(x), weights, _NOISY_TREES, seed)
    models = additive, Blend([additive, trees], np.array([_HEAD_START, 1.0]))
    return [Screened(model, columns) for model in models]


def predict_all(models: list[Predictor], x: Floats) -> Floats:
    return np.stack([model.predict(x) for model in models])
