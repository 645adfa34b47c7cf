"""The rule alone, or with all that is needed to judge it on the patients it was learned from."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from moltwin.arrays import Floats
from moltwin.benefit.default.effects import fit_rule
from moltwin.benefit.default.heterogeneity import Heterogeneity, varying_effect
from moltwin.benefit.default.nuisance import (
    FOLDS,
    Left,
    Nuisance,
    OutcomeFit,
    Prepared,
    fit_outcomes,
    held_out_outcomes,
    prepare,
    stack_outcomes,
    tasks_for,
)
from moltwin.benefit.default.rule import Rule
from moltwin.benefit.trial import Trial
from moltwin.tasks import Runner


@dataclass(frozen=True, eq=False)
class Analysis:
    """`benefit` and `departure` come from rules learned without the patient's `nuisance.folds`.

    `departure` is the benefit less that rule's average. Rank by it: a fold's average mirrors the
    fold's own outcomes, so ranks of `benefit` across folds are biased against the rule.
    """

    rule: Rule
    benefit: Floats
    departure: Floats
    nuisance: Nuisance
    heterogeneity: Heterogeneity


@dataclass(frozen=True, eq=False)
class _Fitted:
    data: Prepared
    fits: dict[Left, OutcomeFit]

    @property
    def nbytes(self) -> int:
        return self.data.nbytes


def _rule(fitted: _Fitted, left: Left) -> Rule:
    return fit_rule(fitted.data, fitted.fits, left)


def _leaving_out(most: int) -> list[Left]:
    return [left for size in range(most + 1) for left in combinations(range(FOLDS), size)]


def _rules(trial: Trial, seed: int, depth: int, runner: Runner) -> tuple[_Fitted, list[Rule]]:
    """The rules that leave out up to `depth` folds. Each is stacked on fits without one more."""
    data = prepare(trial, seed, runner)
    fitted = _Fitted(data, fit_outcomes(data, _leaving_out(depth + 1), runner))
    tasks = tasks_for(trial, _leaving_out(depth))
    runner = runner.within("rules", data)
    return fitted, runner.map_resumable(_rule, fitted, tasks, "Learning who benefits")


def learn(trial: Trial, seed: int, runner: Runner | None = None) -> Rule:
    """The rule that `analyse` gives, in about a third of the time."""
    return _rules(trial, seed, 0, runner or Runner())[1][0]


def analyse(trial: Trial, seed: int, runner: Runner | None = None) -> Analysis:
    """Learn the rule, learn it all again without each fold, and test that the effect varies."""
    runner = runner or Runner()
    fitted, (rule, *others) = _rules(trial, seed, 1, runner)
    data, benefit, departure = fitted.data, np.empty(len(trial)), np.empty(len(trial))
    for fold, own in enumerate(others):
        x = trial.x[data.folds == fold]
        benefit[data.folds == fold], departure[data.folds == fold] = (
            own.benefit(x),
            own.departure(x),
        )
    nuisance = stack_outcomes(data, held_out_outcomes(data, fitted.fits, ()), data.without(()))
    return Analysis(rule, benefit, departure, nuisance, varying_effect(trial, nuisance, departure))
