"""What must be known before a benefit can be: each patient's propensity and expected outcomes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from moltwin.arrays import Floats, Indices, Mask
from moltwin.benefit.contrasts import sign_of
from moltwin.benefit.default.censoring import relative_hazards, time_lived
from moltwin.benefit.default.learners import outcome_models, predict_all, response_models
from moltwin.benefit.default.parts import Predictor
from moltwin.benefit.default.stacking import LOOSE, averaging_weights, centred, shrunk_weights
from moltwin.benefit.trial import Trial
from moltwin.cohort.resampling import stratified_folds
from moltwin.errors import InputError
from moltwin.tasks import Runner, Task, derive_seed

FOLDS = 5
Left = tuple[int, ...]  # the folds left out of a fit


@dataclass(frozen=True, eq=False)
class Nuisance:
    """For each patient, from models fitted to the other `folds`. All is in outcome units.

    `y` is the outcome; for survival, the months lived before the horizon, with censoring filled
    in. `outcomes` and `scores` are arms x patients.
    """

    arm: Mask
    y: Floats
    propensity: Floats
    outcomes: Floats
    folds: Indices
    sign: float  # what turns arm 1's outcome less arm 0's into a benefit

    @property
    def least_propensity(self) -> float:
        return min(0.05, float(min(self.arm.mean(), 1 - self.arm.mean())) / 4)

    @property
    def scores(self) -> Floats:
        """Doubly robust: their mean over a group is its mean outcome, had it all had that arm."""
        chances = np.maximum([1 - self.propensity, self.propensity], self.least_propensity)
        given = np.stack([~self.arm, self.arm])
        scores: Floats = self.outcomes + given * (self.y - self.outcomes) / chances
        return scores

    @property
    def benefit_scores(self) -> Floats:
        difference: Floats = np.diff(self.scores, axis=0)[0]
        return self.sign * difference

    @property
    def prognosis(self) -> Floats:
        mean: Floats = self.outcomes.mean(axis=0)
        return mean

    @property
    def surprise(self) -> Floats:
        """The arm less its propensity. It is small where the arm was a foregone conclusion."""
        return self.arm - self.propensity

    @property
    def residual(self) -> Floats:
        """How much better a patient did than expected: `surprise` times benefit, plus noise."""
        control, treated = self.outcomes
        residual: Floats = self.y - control - self.propensity * (treated - control)
        return self.sign * residual


@dataclass(frozen=True, eq=False)
class Prepared:
    """A trial with its folds, propensities and complete outcomes, shared by all fits."""

    trial: Trial
    seed: int
    folds: Indices
    propensity: Floats
    y: Floats

    @property
    def nbytes(self) -> int:
        return self.trial.x.nbytes

    def without(self, left: Left) -> Indices:
        return np.flatnonzero(~np.isin(self.folds, left))


class OutcomeFit(NamedTuple):
    """Arms x learners, and their predictions (x patients), which are zero for those fitted."""

    models: list[list[Predictor]]
    held_out: Floats


def tasks_for(trial: Trial, lefts: list[Left]) -> list[Task[Left]]:
    cost = len(trial) * min(trial.x.shape[1], 200) / 2000
    return [Task(f"without {left}", left, cost) for left in lefts]


def prepare(trial: Trial, seed: int, runner: Runner) -> Prepared:
    if (fewest := min(trial.arm.sum(), (~trial.arm).sum())) < FOLDS:
        raise InputError(f"One arm has {fewest} patients. Each needs at least {FOLDS}.")
    # Folds ignore outcomes, so that nothing out of fold depends on a patient's own.
    folds = stratified_folds(
        trial.arm.astype(float), FOLDS, np.random.default_rng(derive_seed(seed, "folds"))
    )
    propensity, y = np.full(len(trial), trial.arm.mean()), trial.y.astype(float)
    data = Prepared(trial, seed, folds, propensity, y)
    if trial.randomised and trial.kind != "survival":
        return data
    tasks = tasks_for(trial, [(fold,) for fold in range(FOLDS)])
    runner = runner.within("arms", data)
    parts = runner.map_resumable(_arm_and_censoring, data, tasks, "Modelling arms")
    chances, hazards = np.sum(parts, axis=0)
    if not trial.randomised:
        ones = np.ones(len(trial))
        weights = shrunk_weights(chances, trial.arm.astype(float), ones, folds, LOOSE)
        propensity = np.clip(propensity + weights @ centred(chances, ones, folds), 0.005, 0.995)
    if trial.kind == "survival":
        y = time_lived(trial, hazards)
    return Prepared(trial, seed, folds, propensity, y)


def _arm_and_censoring(data: Prepared, left: Left) -> Floats:
    trial, train, test = data.trial, data.without(left), np.flatnonzero(data.folds == left[0])
    found = np.zeros((2, 2, len(trial)))
    if not trial.randomised:
        seed, ones = derive_seed(data.seed, "propensity", *left), np.ones(len(trial))
        models = response_models(trial.x, trial.arm.astype(float), ones, "logit", train, seed)
        found[0][:, test] = predict_all(models, trial.x[test])
    if trial.kind == "survival":
        found[1][:, test] = relative_hazards(trial, train, test)
    return found


def fit_outcomes(data: Prepared, lefts: list[Left], runner: Runner) -> dict[Left, OutcomeFit]:
    runner, tasks = runner.within("outcomes", data), tasks_for(data.trial, lefts)
    fits = runner.map_resumable(_fit_outcome, data, tasks, "Modelling outcomes")
    return dict(zip(lefts, fits, strict=True))


def _fit_outcome(data: Prepared, left: Left) -> OutcomeFit:
    seed, test = derive_seed(data.seed, "outcomes", *left), np.isin(data.folds, left)
    models = outcome_models(data.trial, data.y, data.without(left), seed)
    held_out = np.zeros((2, len(models[0]), len(test)))
    if left:
        x = data.trial.x[test]
        held_out[:, :, test] = [predict_all(own, x) for own in models]
    return OutcomeFit(models, held_out)


def held_out_outcomes(data: Prepared, fits: dict[Left, OutcomeFit], left: Left) -> Floats:
    """Arms x learners x the patients outside `left`, from fits without `left` or their own fold."""
    others = [fold for fold in range(FOLDS) if fold not in left]
    each = [fits[tuple(sorted((*left, fold)))].held_out * (data.folds == fold) for fold in others]
    outcomes: Floats = np.sum(each, axis=0)[..., data.without(left)]
    return outcomes


def stack_outcomes(data: Prepared, held_out: Floats, rows: Indices) -> Nuisance:
    arm, y = data.trial.arm[rows], data.y[rows]
    weights = averaging_weights(np.where(arm, held_out[1], held_out[0]), y)
    sign = sign_of(data.trial)
    return Nuisance(arm, y, data.propensity[rows], weights @ held_out, data.folds[rows], sign)


def cross_fit(trial: Trial, seed: int, runner: Runner | None = None) -> Nuisance:
    """Propensities, expected outcomes and doubly robust scores, all out of fold."""
    runner = runner or Runner()
    data = prepare(trial, seed, runner)
    fits = fit_outcomes(data, [(fold,) for fold in range(FOLDS)], runner)
    return stack_outcomes(data, held_out_outcomes(data, fits, ()), data.without(()))
