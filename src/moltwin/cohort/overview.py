"""What a cohort holds, as `moltwin inspect` shows it."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np

from moltwin.cohort import cells
from moltwin.cohort.analyte import Analyte
from moltwin.cohort.cohort import Cohort
from moltwin.cohort.endpoints import NoOutcome, read_outcome
from moltwin.cohort.outcomes import Continuous
from moltwin.cohort.predictors import choose_predictors
from moltwin.cohort.question import Question
from moltwin.cohort.study import choose_analytes


@dataclass(frozen=True)
class AnalyteOverview:
    kind: str
    patients: int
    features: int
    missing_share: float
    normal_samples: int


@dataclass(frozen=True)
class ColumnOverview:
    role: str
    form: str
    in_baseline: bool


@dataclass(frozen=True)
class Overview:
    """`events` counts events over all follow-up, unless the question names a horizon."""

    patients: int
    endpoint: str | None
    events: int | None
    analytes: dict[str, AnalyteOverview]
    clinical_columns: dict[str, ColumnOverview]
    excluded_columns: dict[str, str]
    notes: list[str]


def inspect(cohort: Cohort, **question: Unpack[Question]) -> Overview:
    """Describe a cohort as an analysis with the same options would see it."""
    cohort = cohort.where(question.get("where"))
    if not (question.get("outcome") or question.get("endpoint")):
        question["endpoint"] = "status"
    try:
        outcome, notes = read_outcome(cohort, question)
    except NoOutcome as error:
        outcome, notes = None, [str(error)]
    events = None
    if outcome and not isinstance(outcome, Continuous):
        events = int(np.nansum(getattr(outcome, "labels", outcome.data["event"])))
    predictors = choose_predictors(cohort, outcome, question)
    cohort = cohort.without_features(predictors.barred)
    return Overview(
        patients=len(cohort),
        endpoint=outcome.description if outcome else None,
        events=events,
        analytes={
            name: _describe(analyte)
            for name, analyte in choose_analytes(cohort, predictors, question).items()
            if isinstance(analyte, Analyte)
        },
        clinical_columns={
            name: ColumnOverview(
                str(role), cells.form_of(cohort.clinical[name]), name in predictors.baseline
            )
            for name, role in cohort.roles.items()
        },
        excluded_columns=predictors.excluded,
        notes=[*cohort.notes, *notes],
    )


def _describe(analyte: Analyte) -> AnalyteOverview:
    table = analyte.table
    missing = float(table.isna().to_numpy().mean()) if table.size else 0.0
    normals = 0 if analyte.normal is None else len(analyte.normal)
    return AnalyteOverview(analyte.kind, *table.shape, round(missing, 4), normals)
