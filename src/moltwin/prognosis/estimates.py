"""Held-out predictions of the selection as a whole, and of the baselines beside it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from moltwin.arrays import Floats
from moltwin.cohort import Survival
from moltwin.cohort.resampling import Plan
from moltwin.models.calibration import Calibration
from moltwin.models.registry import DEFAULT_MODELS
from moltwin.models.rules import base_rate
from moltwin.prognosis.forecasts import Forecast, Judge
from moltwin.prognosis.grid import Assessment, Request
from moltwin.prognosis.problem import BASELINE, Problem
from moltwin.prognosis.selection import Candidate, Selection, Space, explore
from moltwin.stats.kaplan_meier import kaplan_meier


@dataclass(frozen=True, eq=False)
class Estimates:
    """Predictions for each held-out entry of `assessment`."""

    assessment: Assessment
    judge: Judge
    chosen: Forecast
    majority: Forecast
    clinical: Forecast | None
    uncalibrated: Floats  # `chosen` as the model gave it, to compare with `without`
    without: dict[str, Floats]  # from the choice made with each analyte withheld
    added: dict[str, Floats]  # from the default model on `BASELINE`, alone and with each analyte
    unselected: Floats | None  # from the default model on all analytes, where others were tried
    choices: list[Candidate]  # in each outer fold


def estimate(selection: Selection, outer_plan: Plan | None) -> Estimates:
    """Run the selection, and with an `outer_plan` run it again inside each of that plan's folds."""
    grid, problem, space = selection.grid, selection.grid.problem, selection.space
    outer = Assessment.of(problem, outer_plan) if outer_plan else selection.assessment
    within = [Assessment.of(problem, outer.plan, s) for s in outer.fits] if outer_plan else []
    inner = [Selection(grid, space, assessment) for assessment in within]
    default, baselines, additions = (DEFAULT_MODELS[problem.kind],), [], {}
    if BASELINE in problem.readings and problem.has_enough_patients((BASELINE,)):
        alone = Space((BASELINE,), default, space.metric)
        baselines = [Selection(grid, alone, a) for a in within or [selection.assessment]]
        pairs = {n: (BASELINE, n) for n in space.analytes if problem.kinds[n] != "clinical"}
        for name, combination in {BASELINE: (BASELINE,), **pairs}.items():
            if problem.has_enough_patients(combination):
                additions[name] = Request(outer, [combination], default)
    rivalled = len(space.analytes) > 1 and space.models == default and not problem.complete_cases
    everything = [Request(outer, [space.analytes], default)] if rivalled else []
    explore([selection, *inner, *baselines], "Searching", [*additions.values(), *everything])

    judge = Judge(outer.held_out, problem.times)
    folds = [outer.only(fold) for fold in range(len(inner))] or [outer]
    chooser, droppable = inner or [selection], _droppable(inner or [selection])

    def picks(selections: list[Selection], without: str | None = None) -> list[tuple[Request, int]]:
        choices = [(s.candidate(s.best(without)), s.space.models) for s in selections]
        return [
            (Request(fold, [choice.analytes], models), models.index(choice.model))
            for fold, (choice, models) in zip(folds, choices, strict=False)
        ]

    def scores(selections: list[Selection], without: str | None = None) -> list[Floats]:
        """Each outer fold's, from what was chosen on its training set."""
        return [grid.scores(request)[row] for request, row in picks(selections, without)]

    def forecast(selections: list[Selection]) -> Forecast:
        # Without nesting, a classifier is judged as the table judges it: by its own risks.
        scales = [
            s.calibration() if inner or judge.times else Calibration(1, 0) for s in selections
        ]
        return Forecast.join([*map(judge.forecast, scales, scores(selections))])

    needed = [*picks(baselines), *(p for name in (None, *droppable) for p in picks(chooser, name))]
    grid.compute([request for request, _ in needed], "Scoring the choices")
    return Estimates(
        assessment=outer,
        judge=judge,
        chosen=forecast(chooser),
        majority=majority_forecast(problem, outer, judge.months),
        clinical=forecast(baselines) if baselines else None,
        uncalibrated=np.concatenate(scores(chooser)),
        without={name: np.concatenate(scores(chooser, name)) for name in droppable},
        added={name: grid.scores(request)[0] for name, request in additions.items()},
        unselected=grid.scores(everything[0])[0] if everything else None,
        choices=[selection.candidate(selection.best()) for selection in inner],
    )


def _droppable(selections: Sequence[Selection]) -> list[str]:
    return [
        name
        for name in selections[0].space.analytes
        if all(any(name not in c for c in s.combinations) for s in selections)
    ]


def majority_forecast(problem: Problem, assessment: Assessment, months: Floats) -> Forecast:
    """Each training set's event rate or survival, as the prediction for all whom it holds out."""
    folds = []
    for split, picks in zip(assessment.fits, assessment.picks, strict=True):
        outcome = problem.outcome.take(assessment.plan.train(split))
        if isinstance(outcome, Survival):
            curve = kaplan_meier(outcome.time, outcome.event).at(months)
            score, survival = 0.0, curve["survival"].to_numpy()
        else:
            rate = base_rate(np.nan_to_num(outcome.labels), outcome.weights)
            score, survival = rate.intercept, months
        folds.append(Forecast(np.full(len(picks), score), np.tile(survival, (len(picks), 1))))
    return Forecast.join(folds)
