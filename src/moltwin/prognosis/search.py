"""The search from start to finish."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd

from moltwin.cohort import Cohort, Horizon, Question, Study, define_study
from moltwin.cohort.names import resolve
from moltwin.cohort.resampling import LEAVE_ONE_OUT, Plan
from moltwin.cohort.sharing import shared
from moltwin.errors import InputError, some
from moltwin.models.registry import choose_models, kinds_named
from moltwin.prognosis import tables
from moltwin.prognosis.cautions import cautions
from moltwin.prognosis.development import nested_estimation
from moltwin.prognosis.estimates import Estimates, estimate
from moltwin.prognosis.fitting import final_model, train_leaders
from moltwin.prognosis.grid import Assessment, Grid
from moltwin.prognosis.importance import TOP_MODELS, feature_importance, top_models
from moltwin.prognosis.performance import Performance
from moltwin.prognosis.permutation import permutation_test
from moltwin.prognosis.problem import MIN_PER_CLASS, Problem
from moltwin.prognosis.result import SearchResult
from moltwin.prognosis.selection import CRITERIA, RANKING, Selection, Space
from moltwin.prognosis.settings import Settings
from moltwin.stats.intervals import metric_interval
from moltwin.storage.provenance import stated
from moltwin.tasks import Runner, fingerprint_of

_NESTABLE_FOLDS = range(3, 11)


def search(
    cohort: Cohort,
    *,
    models: str | Sequence[str] | None = None,
    cv: str | pd.Series | None = None,
    metric: str | None = None,
    nested: bool = True,
    paper: bool = False,
    complete_cases: bool | None = None,
    permutations: int = 0,
    shared_with: Cohort | Sequence[Cohort] = (),
    seed: int = 0,
    runner: Runner | None = None,
    **question: Unpack[Question],
) -> SearchResult:
    """Try every combination of analytes with every model, and say how the winner will really do.

    Parameters
    ----------
    models
        Model names, or the sets `fast` (the default), `paper` and `all`.
    cv
        `loo`, folds x repeats such as `5x3`, or a series of fold labels indexed by patient, which
        keeps related patients in one fold. The default is `5x3`, or `8x2` in small cohorts and
        `5x1` in large ones.
    metric
        What picks the winner: `c_index` or `uno_c` for time to event, and otherwise `auc`,
        `accuracy` or `brier`. The first is the default.
    nested
        Whether to cross-validate the whole selection, which gives the headline.
    paper
        Make the defaults those of Osipov et al. (Nat Cancer, 2024): status, leave-one-out,
        complete cases, their preparation and their seven models.
    complete_cases
        Train and score each combination only on patients who have all of its analytes.
    permutations
        How many times to repeat the search with shuffled outcomes, for a p-value.
    shared_with
        Use only the features that these cohorts have too. Their outcomes are not read.
    runner
        Workers, progress, checkpoints and cancelling.
    **question
        The endpoint, subgroup and predictors; see `Question`.
    """
    cohort, question = shared(cohort, cohort.asked(question), shared_with)
    if paper and not (question.get("endpoint") or question.get("outcome")):
        question["endpoint"] = "status"
    models = ("paper" if paper else "fast") if models is None else models
    cv = LEAVE_ONE_OUT if paper and cv is None else cv
    complete_cases = paper if complete_cases is None else complete_cases
    metric = metric and resolve("metric", metric, [m for kind in CRITERIA.values() for m in kind])
    binary = "binary" in kinds_named(models) or metric in CRITERIA["binary"]

    define = partial(define_study, cohort, question, binary=binary)
    study = define()
    problem = Problem.of(study, paper=paper, complete_cases=complete_cases, seed=seed)
    if not any(problem.has_enough_patients((name,)) for name in study.analytes):
        raise InputError(
            f"No analyte has {MIN_PER_CLASS} patients with the event"
            f"{f' and {MIN_PER_CLASS} without' * (problem.kind == 'binary')}. "
            "Add patients, or choose another endpoint."
        )
    if metric and metric not in CRITERIA[problem.kind]:
        raise InputError(
            f"--metric {metric} does not suit {study.outcome.description}. "
            f"Choose from {some(CRITERIA[problem.kind])}, or change --endpoint."
        )
    plan = problem.plan(cv)
    outer_plan = _outer_plan(problem, plan, given=isinstance(cv, pd.Series)) if nested else None
    settings = Settings(
        models=choose_models(models, problem.kind),
        metric=metric or RANKING[problem.kind],
        cv=plan.name,
        nested_cv=outer_plan.name if outer_plan else None,
        paper=paper,
        complete_cases=complete_cases,
        permutations=permutations,
        seed=seed,
        question=stated(question),
    )
    fingerprint = fingerprint_of("search", settings, study.hashes, study.predictors, plan)

    grid = Grid(problem, (runner or Runner()).for_run(fingerprint))
    space = Space(tuple(study.analytes), settings.models, settings.metric)
    selection = Selection(grid, space, Assessment.of(problem, plan))
    del study  # if it leaves out any patient its tables are copies, and the folds need the room
    return _result(define, settings, selection, estimate(selection, outer_plan), cv)


def _outer_plan(problem: Problem, plan: Plan, *, given: bool) -> Plan:
    if not given:
        usable = plan.n_folds in _NESTABLE_FOLDS and plan.ranks_within_folds
        return plan if usable else problem.plan()
    # Any other folds would part the patients that the user keeps together.
    if plan.n_folds < _NESTABLE_FOLDS.start:
        raise InputError("Nesting needs at least three folds in cv. Add one, or pass nested=False.")
    return plan


def _result(
    define: Callable[[], Study],
    settings: Settings,
    selection: Selection,
    estimates: Estimates,
    cv: str | pd.Series | None,
) -> SearchResult:
    problem, runner = selection.grid.problem, selection.grid.runner
    labels, row = problem.outcome.labels, selection.best()
    performance = Performance.of(estimates)
    results = tables.results_table(selection)
    trained, shares = train_leaders(selection, TOP_MODELS)
    leaders = top_models(results, shares, selection.space.analytes)
    analytes = tables.analyte_table(selection, estimates, leaders)
    known, weighted = int(np.isfinite(labels).sum()), isinstance(problem.outcome, Horizon)
    labelled = [("have the event by the horizon, or are followed that long", known)]
    nested_predictions = tables.nested_predictions_table(problem, estimates)
    estimation = nested_estimation(settings.nested_cv, performance) if settings.nested_cv else None
    metrics = performance.metrics if settings.nested_cv else {}
    features = feature_importance(
        problem, estimates.assessment.plan, selection.candidate(row), runner
    )
    permutation = permutation_test(selection, cv, settings.permutations)
    study = define()
    model = final_model(study, selection, trained, metrics, estimation)
    return SearchResult(
        best=selection.candidate(row),
        apparent=float(results[settings.metric].iloc[0]),
        unselected=None
        if estimates.unselected is None
        else metric_interval(settings.metric, estimates.unselected, estimates.judge.held_out),
        performance=performance,
        model=model,
        results=results,
        predictions=tables.predictions_table(
            problem, selection.assessment, risk=selection.scores()[row]
        ),
        nested_predictions=nested_predictions if settings.nested_cv else None,
        analytes=analytes,
        top_models=leaders,
        features=features,
        permutation=permutation,
        coverage=study.coverage,
        endpoint=study.outcome.name,
        predicts=study.outcome.description,
        patients=known,
        events=int((labels == 1).sum()),
        weighted=weighted,
        flow=study.flow + labelled if weighted else study.flow,
        baseline_columns=study.predictors.baseline,
        excluded_columns=study.predictors.excluded,
        greedy=selection.space.greedy,
        simulated=study.cohort.simulated,
        notes=[*study.notes, *model.details["notes"], *cautions(selection, results, analytes)],
        settings=settings,
        input_hashes=study.hashes,
        fingerprint=runner.fingerprint,
    )
