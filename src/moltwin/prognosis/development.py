"""How a model was made, as counts and settings for its card. Nothing here names a patient."""

from dataclasses import asdict
from typing import Any, cast

import numpy as np

from moltwin.arrays import Mask
from moltwin.cohort import Horizon, Study, Survival
from moltwin.prognosis.details import Estimation, Limits
from moltwin.prognosis.performance import Performance
from moltwin.prognosis.problem import Problem
from moltwin.stats.kaplan_meier import kaplan_meier


def nested_estimation(plan: str, performance: Performance, selection: str = "") -> Estimation:
    estimation: Estimation = {"nested_cv": plan, "selection": selection}
    if clinical := performance.baselines.get("clinical"):
        estimation["clinical"], estimation["over_clinical"] = (
            {name: cast(Limits, asdict(v)) for name, v in own.items() if np.isfinite(v.estimate)}
            for own in (clinical.metrics, clinical.difference)
        )
    return estimation


def development(study: Study, problem: Problem, used: Mask) -> dict[str, Any]:
    outcome, follow_up = problem.outcome, None
    if isinstance(outcome, Survival | Horizon):
        median = kaplan_meier(outcome.time[used], ~outcome.event[used]).median.estimate
        follow_up = round(median) if median >= 0 else None  # whole, so that it is nobody's own
    # A condition may name patients.
    condition = f"meet {study.question.get('where')}"
    return {
        "flow": [["are in the chosen subgroup" if s == condition else s, n] for s, n in study.flow],
        "follow_up_months": follow_up,
        "analytes": {name: _offered(problem, name) for name in study.analytes},
        "excluded_columns": list(study.predictors.excluded),
        "complete_cases": bool(problem.complete_cases),
    }


def _offered(problem: Problem, name: str) -> dict[str, Any]:
    present, gaps = problem.present[name], None
    if (readings := problem.readings.get(name)) and present.any():
        empty = sum(map(np.isnan, readings.numbers)) + sum(t == "" for t in readings.texts.values())
        gaps = round(float(np.asarray(empty)[present].mean()) / (problem.width(name) or 1), 4)
    return {"patients": int(present.sum()), "columns": problem.width(name), "gaps": gaps}
