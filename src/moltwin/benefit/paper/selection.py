"""Forward selection of each scorer's covariates, over repeated folds."""

from dataclasses import dataclass, replace

import numpy as np

from moltwin.arrays import Floats, Indices, Mask
from moltwin.benefit.paper.sample import Sample
from moltwin.benefit.paper.scorers import SCORERS, Fitter
from moltwin.tasks import derive_seed, stop_if_cancelled

MOST_CANDIDATES = 40
_MOST_CHOSEN = 20
_PATIENTS_PER_COVARIATE = 10


@dataclass(frozen=True)
class Repeat:
    """One division of the patients in `rows` into folds."""

    rows: Mask
    folds: int
    seed: int


def select(sample: Sample, repeat: Repeat) -> Floats:
    """Scorers x (covariates + 1): the share of folds that chose each, and then the fits made."""
    sample = sample.take(repeat.rows)
    folds, p = sample.folds(repeat.folds, repeat.seed), sample.x.shape[1]
    tally = np.zeros((len(SCORERS), p + 1))
    for fold in range(folds.max() + 1):
        candidates = sample.take(folds != fold).strongest()[:MOST_CANDIDATES]
        narrow = replace(sample, x=sample.x[:, candidates])
        train, held = narrow.take(folds != fold), narrow.take(folds == fold)
        fitter = Fitter(train, derive_seed(repeat.seed, fold))
        for own, name in zip(tally, SCORERS, strict=True):
            rng = np.random.default_rng(derive_seed(repeat.seed, fold, name))
            chosen, fits = _forward(name, fitter, train, held, rng.permutation(len(candidates))[:1])
            own[candidates[chosen]] += 1
            own[p] += fits
    tally[:, :p] /= folds.max() + 1
    return tally


def _forward(
    name: str, fitter: Fitter, train: Sample, held: Sample, start: Indices
) -> tuple[Indices, int]:
    """A covariate joins if both training effects pass their bars, which `held` then resets."""
    chosen, bars, fits = start, np.zeros(2), 0
    most = np.clip(len(train) // _PATIENTS_PER_COVARIATE, 2, _MOST_CHOSEN)
    for candidate in np.delete(np.arange(train.x.shape[1]), start):
        stop_if_cancelled()
        scorer, scores = fitter.fit(name, np.append(chosen, candidate))
        fits += 1
        if (train.effects(scores < 0) < bars).all():
            chosen, effects = scorer.columns, held.effects(scorer.recommends(held.x))
            bars = np.where(np.isnan(effects), bars, effects)
            if len(chosen) == most:
                break
    return chosen, fits
