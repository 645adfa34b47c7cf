"""Training one model on all patients."""

import logging
from collections.abc import Sequence
from typing import Unpack

from moltwin.cohort import Cohort, Question, Study, define_study
from moltwin.cohort.sharing import shared
from moltwin.errors import InputError
from moltwin.models.registry import DEFAULT_MODELS, choose_models, kinds_named
from moltwin.models.rules import DetachedRule
from moltwin.prepare.preparation import AnalyteInput
from moltwin.prognosis.development import Estimation
from moltwin.prognosis.grid import Assessment, Grid
from moltwin.prognosis.importance import train, whole_cohort
from moltwin.prognosis.locking import detached, locked
from moltwin.prognosis.model import Model
from moltwin.prognosis.problem import Problem
from moltwin.prognosis.selection import RANKING, Candidate, Selection, Space
from moltwin.prognosis.workers import on_its_cores
from moltwin.stats.intervals import Interval, metric_interval
from moltwin.tasks import Runner, fingerprint_of

_log = logging.getLogger(__name__)

Trained = tuple[dict[str, AnalyteInput], DetachedRule]


def fit(
    cohort: Cohort,
    *,
    model: str | None = None,
    shared_with: Cohort | Sequence[Cohort] = (),
    seed: int = 0,
    runner: Runner | None = None,
    **question: Unpack[Question],
) -> Model:
    """Train one model on all the chosen analytes, with risks calibrated by cross-validation.

    Nothing is selected, so the cross-validated score in `Model.details` needs no correction.
    With `shared_with`, it uses only the features that those cohorts have too.
    """
    cohort, question = shared(cohort, question, shared_with)
    study = define_study(cohort, question, binary="binary" in kinds_named(model))
    problem = Problem.of(study, paper=False, complete_cases=False, seed=seed)
    names = choose_models(model or DEFAULT_MODELS[problem.kind], problem.kind)
    if len(names) > 1:
        raise InputError(f"--model {model!r} names several models. Name one, or use search.")
    space = Space(tuple(study.analytes), names, RANKING[problem.kind])
    fingerprint = fingerprint_of("fit", names, seed, study.identity)
    selection = Selection(
        Grid(problem, (runner or Runner()).for_run(fingerprint)),
        space,
        Assessment.of(problem, problem.plan()),
    )
    selection.grid.compute([selection.request([space.analytes])], "Calibrating")
    selection.add([space.analytes])
    score = metric_interval(space.metric, selection.scores()[0], selection.assessment.held_out)
    for note in study.notes:
        _log.warning("%s", note)
    return final_model(study, selection, train_winner(selection), {space.metric: score})


def train_winner(selection: Selection) -> Trained:
    grid, winner = selection.grid, selection.candidate(selection.best())
    return grid.runner.one(_train_on_everyone, grid.problem, winner, "Training")


def final_model(
    study: Study,
    selection: Selection,
    trained: Trained,
    performance: dict[str, Interval],
    estimation: Estimation | None = None,
) -> Model:
    """The selection's winner, from `train_winner`, with its calibration and its record."""
    problem, winner = selection.grid.problem, selection.candidate(selection.best())
    held_out = selection.scores()[selection.best()]
    tried: Estimation = {
        "cv": selection.assessment.plan.name,
        "models": list(selection.space.models),
        "combinations": len(selection.combinations),
    }
    calibration, estimation = selection.calibration(), tried | (estimation or {})
    return locked(study, problem, winner, *trained, calibration, held_out, performance, estimation)


@on_its_cores
def _train_on_everyone(problem: Problem, winner: Candidate) -> Trained:
    fold = whole_cohort(problem, winner.analytes)
    trained = train(fold, winner)
    assert trained is not None  # the winner had enough patients
    return detached(fold, trained[0])
