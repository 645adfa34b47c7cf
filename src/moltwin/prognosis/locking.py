"""Turning a rule that was trained on all patients into a model that stands alone."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from moltwin.arrays import Floats
from moltwin.cohort import Study
from moltwin.cohort.outcomes import class_sizes
from moltwin.models.calibration import Calibration
from moltwin.models.rules import DetachedRule
from moltwin.models.survival.curves import Curves
from moltwin.prepare.account import Account
from moltwin.prepare.preparation import AnalyteInput
from moltwin.prognosis.details import Estimation
from moltwin.prognosis.development import development
from moltwin.prognosis.model import Model
from moltwin.prognosis.problem import BASELINE, Fold, Problem
from moltwin.prognosis.selection import Candidate
from moltwin.prognosis.training_record import TrainingRecord
from moltwin.stats.intervals import Interval
from moltwin.version import versions


def detached(fold: Fold, rule: DetachedRule) -> tuple[dict[str, AnalyteInput], DetachedRule]:
    """The preparation of just the rule's columns, which must rise, and the rule on those alone."""
    inputs = {}
    for name, preparation in fold.preparations.items():
        _, used = fold.locate(rule.columns, name)
        if len(used):
            inputs[name] = preparation.detached(used)
    return inputs, replace(rule, columns=np.arange(len(rule.columns)))  # type: ignore[type-var]


def locked(
    study: Study,
    problem: Problem,
    chosen: Candidate,
    inputs: dict[str, AnalyteInput],
    rule: DetachedRule,
    calibration: Calibration | Curves,
    held_out: Floats,
    performance: dict[str, Interval],
    estimation: Estimation | None = None,
) -> Model:
    """`held_out` are the rule's cross-validated scores, which set the risk groups' cut-points."""
    assayed = np.logical_or.reduce([problem.present[name] for name in chosen.analytes])
    used = assayed & problem.eligible(chosen.analytes)
    events, others = class_sizes(problem.labels[used])
    landmark = study.question.get("landmark")
    failures = getattr(rule, "failures", {}).items()
    recipes = {name: recipe for name, recipe in problem.recipes.items() if name != BASELINE}
    account = Account.of(problem.readings, recipes, problem.options, problem.outcome)
    details: dict[str, Any] = {
        "endpoint": study.outcome.name,
        "patients": events + others,
        "events": events,
        "performance": {
            metric: asdict(value) for metric, value in performance.items() if value.estimate >= 0
        },
        "simulated": study.cohort.simulated,
        "landmark": landmark,
        "preparation": account.steps,
        "development": development(study, problem, used),
        "estimation": estimation or {},
        "seed": problem.seed,
        "versions": versions(),
        # The study's notes may name patients, so they are not saved.
        "notes": [
            *account.notes,
            *(f"In {count} members of the saved ensemble, {cause}." for cause, count in failures),
        ],
    }
    if isinstance(calibration, Curves):
        calibration = calibration.monthly()
    among = f" in patients still followed at month {landmark:g}" if landmark else ""
    predicts = study.outcome.description + among
    model = Model(chosen.model, predicts, rule, calibration, details, inputs=inputs)
    model = model.trained_on(study.cohort, problem.options.batch)
    risks = calibration.apply(held_out[~np.isnan(held_out)])
    return replace(model, training=TrainingRecord.of(study, used, model.needs, risks))
