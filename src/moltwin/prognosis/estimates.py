"""Held-out predictions of the selection as a whole, and of the baselines beside it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from moltwin.arrays import Floats
from moltwin.cohort import Survival
from moltwin.cohort.resampling import Plan
from moltwin.models.calibration import Calibration
from moltwin.models.registry import DEFAULT_MODELS
from moltwin.models.rules import base_rate
from moltwin.prognosis.forecasts import Forecast, Judge
from moltwin.prognosis.grid import Assessment, Request
from moltwin.prognosis.problem import BASELINE, Combination, Problem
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


@dataclass(frozen=True, eq=False)
class _Choosers:
    """For each outer fold, a selection on its training set. Without nesting there is just one."""

    outer: Assessment
    selections: list[Selection]
    nested: bool

    def picks(self, without: str | None = None) -> list[tuple[Request, int]]:
        """What scores each one's choice on its outer fold, and the row that holds the scores."""
        picks = []
        for fold, selection in enumerate(self.selections):
            choice, models = selection.candidate(selection.best(without)), selection.space.models
            held_out = self.outer.only(fold) if self.nested else self.outer
            picks.append((Request(held_out, [choice.analytes], models), models.index(choice.model)))
        return picks

    def scores(self, without: str | None = None) -> list[Floats]:
        grid = self.selections[0].grid
        return [grid.scores(request)[row] for request, row in self.picks(without)]

    def forecast(self, judge: Judge) -> Forecast:
        # Without nesting, a classifier is judged as the table judges it: by its own risks.
        calibrated = self.nested or judge.times
        scales = [s.calibration() if calibrated else Calibration(1, 0) for s in self.selections]
        return Forecast.join([*map(judge.forecast, scales, self.scores())])


def estimate(selection: Selection, outer_plan: Plan | None) -> Estimates:
    """Run the selection, and with an `outer_plan` run it again inside each of that plan's folds."""
    grid, problem, space = selection.grid, selection.grid.problem, selection.space
    outer = Assessment.of(problem, outer_plan) if outer_plan else selection.assessment
    within = [Assessment.of(problem, outer.plan, s) for s in outer.fits] if outer_plan else []
    inner = [Selection(grid, space, assessment) for assessment in within]
    default = (DEFAULT_MODELS[problem.kind],)
    additions = {n: Request(outer, [c], default) for n, c in _additions(problem, space).items()}
    alone = Space((BASELINE,), default, space.metric)
    baselines = [Selection(grid, alone, a) for a in within or [outer] if additions]
    rivalled = len(space.analytes) > 1 and space.models == default and not problem.complete_cases
    everything = [Request(outer, [space.analytes], default)] if rivalled else []
    explore([selection, *inner, *baselines], "Searching", [*additions.values(), *everything])

    search = _Choosers(outer, inner or [selection], nested=bool(inner))
    clinical, droppable = replace(search, selections=baselines), _droppable(search.selections)
    picks = [*clinical.picks(), *(p for name in (None, *droppable) for p in search.picks(name))]
    grid.compute([request for request, _ in picks], "Scoring the choices")
    judge = Judge(outer.held_out, problem.times)
    return Estimates(
        assessment=outer,
        judge=judge,
        chosen=search.forecast(judge),
        majority=majority_forecast(problem, outer, judge.months),
        clinical=clinical.forecast(judge) if baselines else None,
        uncalibrated=np.concatenate(search.scores()),
        without={name: np.concatenate(search.scores(name)) for name in droppable},
        added={name: grid.scores(request)[0] for name, request in additions.items()},
        unselected=grid.scores(everything[0])[0] if everything else None,
        choices=[selection.candidate(selection.best()) for selection in inner],
    )


def _additions(problem: Problem, space: Space) -> dict[str, Combination]:
    """The clinical baseline alone and with each analyte, if there is such a baseline."""
    if BASELINE not in problem.readings or not problem.has_enough_patients((BASELINE,)):
        return {}
    pairs = {name: (BASELINE, name) for name in space.analytes if problem.kinds[name] != "clinical"}
    combinations: dict[str, Combination] = {BASELINE: (BASELINE,), **pairs}
    return {name: c for name, c in combinations.items() if problem.has_enough_patients(c)}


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
