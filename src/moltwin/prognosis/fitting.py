"""Training one model on all patients."""

import logging
from collections.abc import Sequence
from typing import Unpack

import numpy as np

from moltwin.cohort import Cohort, Question, Study, define_study
from moltwin.cohort.sharing import shared
from moltwin.errors import InputError
from moltwin.models.registry import DEFAULT_MODELS, choose_models, kinds_named
from moltwin.models.rules import DetachedRule
from moltwin.prepare.preparation import AnalyteInput
from moltwin.prognosis.details import Estimation
from moltwin.prognosis.grid import Assessment, Grid
from moltwin.prognosis.importance import analyte_shares, train, whole_cohort
from moltwin.prognosis.locking import detached, locked
from moltwin.prognosis.model import Model
from moltwin.prognosis.problem import Combination, Problem
from moltwin.prognosis.selection import RANKING, Candidate, Selection, Space
from moltwin.prognosis.workers import on_its_cores
from moltwin.stats.intervals import Interval, metric_interval
from moltwin.tasks import Runner, fingerprint_of, stop_if_cancelled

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
    return final_model(study, selection, train_leaders(selection)[0], {space.metric: score})


def train_leaders(selection: Selection, count: int = 1) -> tuple[Trained, list[dict[str, float]]]:
    """Train the best candidates on everyone: the winner, and each one's `analyte_shares`."""
    grid, rows = selection.grid, np.argsort(-selection.merits, kind="stable")[:count]
    leaders = [selection.candidate(row) for row in rows]
    analytes = tuple(a for a in selection.space.analytes if any(a in c.analytes for c in leaders))
    return grid.runner.one(_train_on_everyone, grid.problem, (analytes, leaders), "Training")


def final_model(
    study: Study,
    selection: Selection,
    trained: Trained,
    performance: dict[str, Interval],
    estimation: Estimation | None = None,
) -> Model:
    """The selection's winner, from `train_leaders`, with its calibration and its record."""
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
def _train_on_everyone(
    problem: Problem, argument: tuple[Combination, list[Candidate]]
) -> tuple[Trained, list[dict[str, float]]]:
    analytes, leaders = argument
    fold, rules = whole_cohort(problem, analytes), []
    for candidate in leaders:
        stop_if_cancelled()
        trained = train(fold, candidate)
        assert trained is not None  # only combinations with enough patients are tried
        rules.append(trained[0])
    return detached(fold, rules[0]), [analyte_shares(fold, rule) for rule in rules]
