"""What is already known of patients' outcomes, to their records or to a model."""

from collections.abc import Mapping
from contextlib import suppress
from typing import cast

import numpy as np

from moltwin.arrays import Floats, Mask
from moltwin.benefit.model import BenefitModel
from moltwin.cohort import CLINICAL, Question
from moltwin.cohort.endpoints import read_outcome
from moltwin.errors import InputError
from moltwin.prognosis.model import Model
from moltwin.twins.reading import Reader
from moltwin.twins.record import Record
from moltwin.twins.remarks import overheard
from moltwin.twins.samples import Samples, cohort_of

_NO_TEST = "model has seen their outcome, so the prediction is no test of it."
TRAINED_ON = f"This patient was in the model's training cohort. The {_NO_TEST}"
SAME_ID = f"A patient of the model's training cohort had this id. If it is this one, the {_NO_TEST}"


def outcomes(
    reader: Reader, records: list[Record], people: Mapping[str, Samples]
) -> tuple[Floats, Floats]:
    """Overall survival is in the follow-up, and any other outcome among the clinical values."""
    training = reader.model.training
    if training is None or training.overall:
        known = [(record.follow_up.months, record.follow_up.dead) for record in records]
        months, events = np.array(known, dtype=float).T
        return months, events
    asked = {k: v for k, v in training.endpoint.items() if k != "landmark"}
    if asked.get("endpoint", "status") != "status":
        asked["endpoint"] = "survival"
    with suppress(InputError):
        data = read_outcome(cohort_of(people, [CLINICAL]), cast(Question, asked))[0].data
        months, events = data.reindex(list(people), columns=["time", "event"]).to_numpy(float).T
        return months, events.copy()
    return np.full(len(records), np.nan), np.full(len(records), np.nan)


def seen_by(model: Model | BenefitModel, people: Mapping[str, Samples]) -> tuple[Mask, Mask]:
    """Who was in the training cohort, and who else has the id of one who was."""
    if model.training:
        with suppress(InputError), overheard():
            cohort = cohort_of(people, list(dict.fromkeys([CLINICAL, *model.needs])))
            return model.training.seen[0].find(cohort, None)
    nobody = np.zeros(len(people), dtype=bool)
    return nobody, nobody


def training_notes(model: Model | BenefitModel, patient: str, samples: Samples) -> list[str]:
    """A few clinical values and an id such as P17 do not prove that it is the same person."""
    (seen,), (namesake,) = seen_by(model, {patient: samples})
    return [TRAINED_ON] if seen else [SAME_ID] if namesake else []


def event_free(
    reader: Reader, record: Record, samples: Samples, months: float
) -> tuple[float, list[str]]:
    """The month from which to predict, and notes. To be alive is not to be free of a relapse."""
    training = reader.model.training
    if not (months and training) or training.overall or not reader.is_timed:
        return months, []
    with overheard():
        (followed,), (event,) = outcomes(reader, [record], {record.patient: samples})
    if event == 1 and followed <= months:
        return 0.0, [f"The event happened at month {followed:.1f}, so this is as from time zero."]
    assumed = f"The patient is assumed free of the event to month {months:.1f}; no record says so."
    return months, [] if followed >= months else [assumed]
