"""Finding a panel, from start to finish."""

from collections.abc import Sequence
from numbers import Integral
from typing import Unpack

import numpy as np
import pandas as pd

from moltwin.cohort import CLINICAL, Cohort, Question, Study, define_study
from moltwin.cohort.names import resolve
from moltwin.cohort.sharing import shared
from moltwin.errors import InputError, some
from moltwin.models.calibration import Calibration
from moltwin.models.rules import no_effect
from moltwin.panels import restrictions
from moltwin.panels.choice import RULES, calibrated
from moltwin.panels.costs import Costs, Prices, Shopping
from moltwin.panels.elimination import Fit, panel_sizes
from moltwin.panels.guide import ROUTES
from moltwin.panels.nesting import Nested, plan_of
from moltwin.panels.result import PanelResult, Settings
from moltwin.panels.stand_ins import stand_in_table
from moltwin.panels.tables import curve_table, marker_table
from moltwin.panels.terms import Catalogue, Terms
from moltwin.panels.training import Trainer
from moltwin.prepare.account import with_leeway
from moltwin.prepare.leeway import Leeway
from moltwin.prognosis.cautions import FEW_PER_CLASS
from moltwin.prognosis.development import nested_estimation
from moltwin.prognosis.locking import detached, locked
from moltwin.prognosis.model import Model
from moltwin.prognosis.performance import Performance
from moltwin.prognosis.problem import Problem
from moltwin.prognosis.selection import RANKING, Candidate
from moltwin.prognosis.tables import nested_predictions_table
from moltwin.storage.provenance import stated
from moltwin.tasks import Runner, fingerprint_of

MAX_SIZE = 50
_PRICED_SIZES = (3, 6, 12, 25)


def panel(
    cohort: Cohort,
    *,
    max_size: int = MAX_SIZE,
    rule: str = RULES[0],
    force: str | Sequence[str] | None = None,
    only: str | None = None,
    cost: Costs = None,
    feature_cost: Costs = None,
    cv: str | pd.Series | None = None,
    shared_with: Cohort | Sequence[Cohort] = (),
    seed: int = 0,
    runner: Runner | None = None,
    **question: Unpack[Question],
) -> PanelResult:
    """Find a few markers that predict nearly as well as everything, and say how they will do.

    Parameters
    ----------
    max_size
        The most columns to measure, reference features included.
    rule
        What picks the size: `plateau`, `best`, `knee` or `one-se`.
    force
        Features that the panel must hold, as `feature` or `analyte:feature`.
    only
        `blood` or `before-surgery`, judged from the names of analytes and clinical columns.
    cost, feature_cost
        The price of ordering each analyte, and of each of its features. They give the `front`.
    cv
        Folds x repeats such as `5x3`, or a series of fold labels indexed by patient.
    shared_with
        Use only the features that these cohorts have too. Their outcomes are not read.
    **question
        The endpoint, subgroup and predictors; see `Question`.
    """
    if not (isinstance(max_size, Integral) and max_size >= 1):
        raise InputError(f"--max-size is {max_size!r}. Give a whole number of 1 or more.")
    rule, known = resolve("rule", rule, RULES), [CLINICAL, *cohort.analytes, *cohort.derived]
    cohort, question = shared(cohort, cohort.asked(question), shared_with)
    asked = stated(question)
    study = define_study(cohort, restrictions.preset(cohort, question, only) if only else question)
    study = restrictions.measurable(study)
    prices = Prices.of(cost, feature_cost, tuple(study.analytes), known)
    catalogue = restrictions.catalogue_of(study, force, int(max_size), seed)
    problem, runner = catalogue.problem, runner or Runner()
    plan = plan_of(problem, cv)
    sizes, cap = runner.one(_sizes, catalogue, int(max_size), "Preparing")
    settings = Settings(
        max_size=int(max_size),
        rule=rule,
        force=[":".join(catalogue.columns[place]) for place in np.flatnonzero(catalogue.forced)],
        only=only,
        cost=prices.assay if prices else {},
        feature_cost=prices.feature if prices else {},
        cv=plan.name,
        seed=seed,
        question=asked,
    )
    runner = runner.for_run(fingerprint_of("panel", settings, study.hashes, study.predictors, plan))
    nested = Nested.run(catalogue, plan, sizes, cap, rule, runner)
    return _result(study, catalogue, settings, sizes, nested, prices, runner)


def _sizes(catalogue: Catalogue, max_size: int) -> tuple[tuple[int, ...], int]:
    """The sizes on the curve, and the largest that may be chosen."""
    terms = Trainer(catalogue).terms(ROUTES[0])
    blocks = [terms.fold.blocks[name] for name in catalogue.analytes]
    usable = np.flatnonzero(np.isin(terms.block, blocks) & ~catalogue.barred[terms.column])
    if not len(usable):
        raise InputError("No feature varies enough to be a marker. Add analytes, or widen --where.")
    forced = usable[catalogue.forced[terms.column[usable]]]
    if len(lost := np.setdiff1d(np.flatnonzero(catalogue.forced), terms.column[forced])):
        raise InputError(
            f"--force {some(catalogue.columns[place][1] for place in lost)} cannot be modelled: it "
            "is constant, scarce, mostly missing or a near copy of another forced feature."
        )
    least = int(terms.sizes(forced).max(initial=1 + terms.overhead[terms.block[usable]].min()))
    if least > max_size:
        raise InputError(
            f"--max-size {max_size} is too small: with forced markers and the reference features "
            f"that put a sample on the training scale, a panel needs {least} columns. Raise it."
        )
    total = int(terms.sizes(usable)[-1])
    return panel_sizes(least, min(max_size, total), total), min(max_size, total)


def _on_everyone(
    catalogue: Catalogue, work: tuple[int, tuple[int, ...]]
) -> tuple[Terms, list[Fit]]:
    trainer, route = Trainer(catalogue), ROUTES[work[0]]
    return trainer.terms(route), trainer.fits(route, catalogue.analytes, work[1])


def _model(
    study: Study, terms: Terms, fit: Fit, nested: Nested, performance: Performance, rule: str
) -> Model:
    problem, estimates = terms.fold.problem, nested.estimates
    scores, timed = estimates.uncalibrated, problem.kind == "survival"
    scale = calibrated(scores, estimates.judge.held_out, timed=timed)
    fitted = terms.rule(fit.used, fit.coef) if len(fit.used) else no_effect()
    inputs, alone = detached(terms.fold, fitted)
    proven = performance.baselines["majority"].is_beaten(RANKING[problem.kind])
    chosen = Candidate(tuple(inputs or study.analytes), "panel" if proven else "unproven panel")
    selection = (
        "Features were eliminated recursively from a ridge regression on a guide score. "
        f"Cross-validation chose the guide ({ROUTES[nested.choice.route].name}) and, by the {rule} "
        "rule, the size."
    )
    how = nested_estimation(estimates.assessment.plan.name, performance, selection)
    model = locked(study, problem, chosen, inputs, alone, scale, scores, performance.metrics, how)
    if spared := [n for n, own in inputs.items() if isinstance(own.conversion.alignment, Leeway)]:
        steps = model.details["preparation"]
        model.details["preparation"] = steps | {name: with_leeway(steps[name]) for name in spared}
        model.details["notes"].append(
            f"The samples of {some(spared)} share a scale, so only those plainly off it are "
            "aligned. For them, as on another platform, the panel will be less precise."
        )
    model.details["notes"] += _reference_notes(model, problem)
    return model


def _reference_notes(model: Model, problem: Problem) -> list[str]:
    usual, notes = restrictions.MOST_REFERENCES, []
    for name, own in model.inputs.items():
        recipe = problem.recipes[name]
        if 0 < len(own.reference) < usual:
            notes.append(
                f"To leave room for markers, {name} has {len(own.reference)} reference features in "
                f"place of {usual}. On another platform the panel will be less precise."
            )
        elif not recipe.most_references and recipe.kind in ("rna", "protein"):
            notes.append(
                f"A panel this small has no reference features for {name}, so new samples must be "
                "measured and normalised as in training."
            )
    return notes


def _result(
    study: Study,
    catalogue: Catalogue,
    settings: Settings,
    sizes: tuple[int, ...],
    nested: Nested,
    prices: Prices | None,
    runner: Runner,
) -> PanelResult:
    problem, estimates, route = catalogue.problem, nested.estimates, nested.choice.route
    metric, step = RANKING[problem.kind], nested.choice.steps[settings.rule]
    performance = Performance.of(estimates)
    terms, fits = runner.one(_on_everyone, catalogue, (route, sizes), "Training")
    model = _model(study, terms, fits[step], nested, performance, settings.rule)
    scale = model.calibration
    slope = (scale if isinstance(scale, Calibration) else scale.scale).slope
    frequency = nested.trials.frequency(route, step, len(catalogue.columns))
    table = marker_table(catalogue, terms, fits[step], slope, frequency)
    columns = list(zip(table["analyte"], table["feature"], strict=True))
    markers = [own for own, role in zip(columns, table["role"], strict=True) if role != "reference"]
    stand_ins = runner.one(stand_in_table, catalogue, markers, "Finding stand-ins")
    scores = nested.trials.scores(estimates.assessment)[route]
    front = next_assay = None
    if prices:
        others = (*_PRICED_SIZES, settings.max_size) if any(prices.feature.values()) else ()
        fitting = [size for size in others if sizes[0] <= size <= min(settings.max_size, sizes[-1])]
        tried = tuple(dict.fromkeys([sizes[step], *fitting]))
        shopping = Shopping(catalogue, prices, estimates.assessment, metric, route, tried, runner)
        front, next_assay = shopping.tables()
    return PanelResult(
        metric=metric,
        candidates=table,
        model=model,
        performance=performance,
        full=nested.full,
        route=ROUTES[route].name,
        sizes={name: sizes[place] for name, place in nested.choice.steps.items()},
        fold_sizes=[sizes[place] for place in nested.fold_steps],
        curve=curve_table(terms, fits, sizes, catalogue.analytes, scores, estimates.judge),
        stand_ins=stand_ins,
        predictions=nested_predictions_table(problem, estimates),
        front=front,
        next_assay=next_assay,
        cost=prices.total(list(model.inputs), columns) if prices else None,
        features={name: problem.width(name) or 0 for name in catalogue.analytes},
        endpoint=study.outcome.name,
        predicts=study.outcome.description,
        patients=int(np.isfinite(problem.labels).sum()),
        events=int((problem.labels == 1).sum()),
        flow=study.flow,
        baseline_columns=study.predictors.baseline,
        excluded_columns=study.predictors.excluded,
        simulated=study.cohort.simulated,
        notes=[
            *study.notes,
            *model.details["notes"],
            *_cautions(study, catalogue, settings, model),
        ],
        settings=settings,
        input_hashes=study.hashes,
        fingerprint=runner.fingerprint,
    )


def _cautions(study: Study, catalogue: Catalogue, settings: Settings, model: Model) -> list[str]:
    notes, problem = [], catalogue.problem
    if settings.only:
        clinical = study.predictors.used if CLINICAL in catalogue.analytes else []
        kept = [*clinical, *(name for name in catalogue.analytes if name != CLINICAL)]
        notes.append(
            f"Judging by names, --only {settings.only} let in {some(kept, 20)}. Check the list."
        )
    if problem.scarce() < FEW_PER_CLASS:
        notes.append("There are too few events for a dependable panel or a precise estimate.")
    if catalogue.barred.any():
        notes.append("Totals of lipids were not offered, since each needs every species measured.")
    if model.batch:
        notes.append(f"New patients also need their batch, in the column {model.batch!r}.")
    return notes
