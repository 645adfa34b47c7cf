"""Cross-validation of the whole procedure: elimination, and the choice of route and size."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from moltwin.arrays import Floats
from moltwin.cohort.resampling import Plan, Split
from moltwin.errors import InputError
from moltwin.panels.choice import Choice, calibrated, choose
from moltwin.panels.terms import Catalogue
from moltwin.panels.training import Trials
from moltwin.prognosis.estimates import Estimates, majority_forecast
from moltwin.prognosis.forecasts import Forecast, Judge
from moltwin.prognosis.grid import Assessment
from moltwin.prognosis.performance import Baseline, Performance
from moltwin.prognosis.problem import BASELINE, Problem
from moltwin.prognosis.selection import RANKING
from moltwin.tasks import Runner

_MOST_INNER_FOLDS = 10
_ENOUGH_FOR_TWENTY, _PLENTY = (200, 60), (1000, 500)  # patients, and events or the rarer class


def plan_of(problem: Problem, cv: str | pd.Series | None) -> Plan:
    """Finding markers hangs on the last few patients, so folds are as small as they can be."""
    if cv is None:
        size = np.array([len(problem), problem.scarce()])
        cv = "5x1" if all(size >= _PLENTY) else "20x1" if all(size >= _ENOUGH_FOR_TWENTY) else None
    plan = problem.plan(cv)
    if plan.n_folds < 3 or not plan.ranks_within_folds:
        raise InputError(
            "A panel needs at least three folds, each with two patients or more. "
            "Give --cv as folds x repeats, such as 5x3."
        )
    return plan


def _inner(problem: Problem, plan: Plan) -> list[Assessment]:
    """For each outer fold. Inner fits grow as the square of the folds, so many folds are merged."""
    count = min(plan.n_folds, _MOST_INNER_FOLDS)
    if count < plan.n_folds:
        merged = Plan(f"{plan.name} in {count}", plan.assignment % count)
    else:
        merged = plan
    within = {split: Assessment.of(problem, merged, split) for split in merged.splits}
    return [within[Split(merged.name, s.repeat, (s.folds[0] % count,))] for s in plan.splits]


@dataclass(frozen=True, eq=False)
class Nested:
    """`choice` is made on all patients, and `fold_steps` on each outer training set."""

    trials: Trials
    choice: Choice
    fold_steps: list[int]
    estimates: Estimates
    full: Baseline

    @classmethod
    def run(
        cls,
        catalogue: Catalogue,
        plan: Plan,
        sizes: tuple[int, ...],
        cap: int,
        rule: str,
        runner: Runner,
    ) -> Self:
        problem, allowed = catalogue.problem, sizes[: sizes.index(cap) + 1]
        outer, inner = Assessment.of(problem, plan), _inner(problem, plan)
        trials = Trials.run(catalogue, [outer, *inner], sizes, cap, runner)
        judge, timed = Judge(outer.held_out, problem.times), problem.kind == "survival"

        def choice(assessment: Assessment) -> Choice:
            scores = trials.scores(assessment)[:, : len(allowed)]
            full = trials.scores(assessment, "full")
            return choose(scores, full, allowed, assessment.held_out, RANKING[problem.kind])

        choices = [choice(assessment) for assessment in inner]

        def scores(assessment: Assessment, of: str, own: Choice) -> Floats:
            every = trials.scores(assessment, of)
            return every[own.route, own.steps[rule]] if of == "panels" else every

        def forecast(of: str) -> Forecast:
            folds = []
            for fold, (within, own) in enumerate(zip(inner, choices, strict=True)):
                scale = calibrated(scores(within, of, own), within.held_out, timed=timed)
                folds.append(judge.forecast(scale, scores(outer.only(fold), of, own)))
            return Forecast.join(folds)

        held_out = np.concatenate(
            [scores(outer.only(f), "panels", c) for f, c in enumerate(choices)]
        )
        clinical = BASELINE in problem.readings and problem.has_enough_patients((BASELINE,))
        estimates = Estimates(
            assessment=outer,
            judge=judge,
            chosen=forecast("panels"),
            majority=majority_forecast(problem, outer, judge.months),
            clinical=forecast("clinical") if clinical else None,
            uncalibrated=held_out,
            without={},
            added={},
            unselected=None,
            choices=[],
        )
        full = Performance.of(replace(estimates, clinical=forecast("full"))).baselines["clinical"]
        return cls(trials, choice(outer), [own.steps[rule] for own in choices], estimates, full)
