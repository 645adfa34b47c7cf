"""Reading a model's own endpoint in another cohort, whose columns may have other names."""

from copy import copy
from typing import Any, cast

import numpy as np

from moltwin.benefit.model import BenefitModel
from moltwin.cohort import Cohort, Horizon, Outcome, Question, Study, define_study
from moltwin.cohort.follow_up import NoOutcome
from moltwin.cohort.names import first_named, plain
from moltwin.cohort.question import listed, overridden
from moltwin.errors import InputError, some
from moltwin.prognosis.model import Model
from moltwin.prognosis.training_record import TrainingRecord

_COLUMNS = ("outcome", "event", "time")
_READING = (*_COLUMNS, "positive", "time_unit", "start", "date_order")
_OTHER_UNIT = 3.5  # times the training follow-up; weeks and months are the closest, at 4.3


def record_of(model: Model) -> TrainingRecord:
    if not isinstance(model, Model) or model.training is None:
        raise InputError("Give a risk model from fit, search or panel, as `load` opens it.")
    return model.training


def study_for(model: Model | BenefitModel, cohort: Cohort, question: Question) -> Study:
    """The options given come first, then the model's endpoint, then the cohort's own defaults."""
    record = model.training if isinstance(model, BenefitModel) else record_of(model)
    trained: dict[str, Any] = dict(record.endpoint)
    own: dict[str, Any] = dict(cohort.question)
    given = {key: value for key, value in question.items() if value is not None}

    def has(name: str) -> bool:
        return first_named(cohort.clinical.columns, [plain(name)]) is not None

    if not has(trained.get("start", "")):
        trained.pop("start", None)
    named = [str(trained[key]) for key in _COLUMNS if key in trained]
    absent = [part for name in named if not has(name) for part in listed(name) if not has(part)]
    if absent and not record.overall and given.keys().isdisjoint(_COLUMNS):
        raise NoOutcome(
            f"{cohort.source} has no column {some(absent)}, and the model predicts "
            f"{model.predicts}. Name this cohort's with --time and --event, or --outcome."
        )
    same = all(plain(str(own[k])) == plain(str(trained.get(k))) for k in own.keys() & _COLUMNS)
    reading = {key: own[key] for key in own.keys() & _READING}
    if absent and record.overall:
        trained = {key: value for key, value in trained.items() if key not in _READING}
        reading = {} if "outcome" in reading else reading
    elif not same:
        reading = {}
    others = {key: own[key] for key in own.keys() & {"where", "baseline", "include", "exclude"}}
    plain_cohort = copy(cohort)
    plain_cohort.question = {}
    # The analytes are the model's business, and must not hide a marker or the baseline.
    asked = overridden(cast(Question, others | trained | reading), question)
    asked.pop("analytes", None)
    study = define_study(plain_cohort, asked)
    if asked.get("time_unit") and "time_unit" not in given | reading:
        _require_same_unit(study, record)
    return study


def _require_same_unit(study: Study, record: TrainingRecord) -> None:
    times, trained = study.outcome.data.get("time"), record.median_months
    if times is None or not trained or 1 / _OTHER_UNIT < times.median() / trained < _OTHER_UNIT:
        return
    raise InputError(
        f"{study.cohort.source}: in {record.endpoint['time_unit']}, as in training, the median "
        f"follow-up would be {times.median():.3g} months, against {trained:.3g} in training. "
        "Give this cohort's unit with --time-unit."
    )


def gives_chances(model: Model, study: Study) -> bool:
    """Whether the model's probabilities are of this kind of outcome. Its ranking always applies."""
    trained, question = record_of(model).endpoint, study.question
    if (trained.get("landmark") or None) != (question.get("landmark") or None):
        return False
    if "outcome" in trained or question.get("outcome"):
        return "outcome" in trained and bool(question.get("outcome"))
    if trained["endpoint"] == "survival":
        return "time" in study.outcome.data
    return is_own_kind(model, study.outcome)


def is_own_kind(model: Model, outcome: Outcome) -> bool:
    """Time to event, status or the same horizon, as in training."""
    trained = str(record_of(model).endpoint.get("endpoint", "status"))
    if isinstance(outcome, Horizon):
        return trained.endswith("m") and bool(np.isclose(float(trained[:-1]), outcome.months))
    return trained == ("survival" if "time" in outcome.data else "status")
