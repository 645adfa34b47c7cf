"""Held-out predictions of the selection as a whole, and of the baselines beside it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from moltwin.arrays import Floats
from moltwin.cohort.resampling import Plan
from moltwin.models.registry import DEFAULT_MODEL
from moltwin.models.rules import base_rate
from moltwin.prognosis.grid import Assessment, Request
from moltwin.prognosis.problem import BASELINE, Problem
from moltwin.prognosis.selection import Candidate, Selection, Space, explore


@dataclass(frozen=True, eq=False)
class Estimates:
    """Log odds for each held-out entry of `assessment`."""

    assessment: Assessment
    chosen: Floats
    majority: Floats
    clinical: Floats | None
    uncalibrated: Floats  # `chosen` as the model gave it, to compare with `without`
    without: dict[str, Floats]  # from the choice made with each analyte withheld
    choices: list[Candidate]  # in each outer fold


def estimate(selection: Selection, outer_plan: Plan | None) -> Estimates:
    """Run the selection, and with an `outer_plan` run it again inside each of that plan's folds."""
    grid, problem = selection.grid, selection.grid.problem
    outer = Assessment.of(problem, outer_plan) if outer_plan else None
    within = [Assessment.of(problem, outer.plan, split) for split in outer.fits] if outer else []
    inner = [Selection(grid, selection.space, assessment) for assessment in within]
    baselines = []
    if BASELINE in problem.readings and problem.has_enough_patients((BASELINE,)):
        space = Space((BASELINE,), (DEFAULT_MODEL,), selection.space.metric)
        baselines = [Selection(grid, space, a) for a in within or [selection.assessment]]
    explore([selection, *inner, *baselines], "Searching")
    return _nested(outer, inner, baselines) if outer else _apparent(selection, baselines)


def _nested(outer: Assessment, inner: list[Selection], baselines: list[Selection]) -> Estimates:
    """Score each outer fold with what was chosen, and calibrated, on its training set."""
    grid, droppable = inner[0].grid, _droppable(inner)

    def picks(selections: list[Selection], without: str | None = None) -> list[tuple[Request, int]]:
        choices = [(s.candidate(s.best(without)), s.space.models) for s in selections]
        return [
            (Request(outer.only(fold), [choice.analytes], models), models.index(choice.model))
            for fold, (choice, models) in enumerate(choices)
        ]

    def scores(selections: list[Selection], without: str | None = None) -> list[Floats]:
        return [grid.scores(request)[row] for request, row in picks(selections, without)]

    def calibrated(selections: list[Selection]) -> Floats:
        folds = zip(selections, scores(selections), strict=True)
        return np.concatenate([selection.calibration().apply(raw) for selection, raw in folds])

    needed = [*picks(baselines), *(p for name in (None, *droppable) for p in picks(inner, name))]
    grid.compute([request for request, _ in needed], "Scoring the choices")
    return Estimates(
        assessment=outer,
        chosen=calibrated(inner),
        majority=_majority(grid.problem, outer),
        clinical=calibrated(baselines) if baselines else None,
        uncalibrated=np.concatenate(scores(inner)),
        without={name: np.concatenate(scores(inner, name)) for name in droppable},
        choices=[selection.candidate(selection.best()) for selection in inner],
    )


def _apparent(selection: Selection, baselines: list[Selection]) -> Estimates:
    """The winner's own held-out scores, which flatter it."""
    scores = selection.scores()
    return Estimates(
        assessment=selection.assessment,
        chosen=scores[selection.best()],
        majority=_majority(selection.grid.problem, selection.assessment),
        clinical=baselines[0].scores()[0] if baselines else None,
        uncalibrated=scores[selection.best()],
        without={name: scores[selection.best(name)] for name in _droppable([selection])},
        choices=[],
    )


def _droppable(selections: Sequence[Selection]) -> list[str]:
    return [
        name
        for name in selections[0].space.analytes
        if all(any(name not in c for c in s.combinations) for s in selections)
    ]


def _majority(problem: Problem, assessment: Assessment) -> Floats:
    """Each training set's event rate, as the prediction for all whom it holds out."""
    folds = []
    for split, picks in zip(assessment.fits, assessment.picks, strict=True):
        outcome = problem.outcome.take(assessment.plan.train(split))
        rate = base_rate(np.nan_to_num(outcome.labels), outcome.weights)
        folds.append(np.full(len(picks), rate.intercept))
    return np.concatenate(folds)
