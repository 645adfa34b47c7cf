"""A patient on one date, as every loaded model sees them. One model's failure loses no other."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from moltwin.benefit.model import BenefitModel
from moltwin.cohort import CLINICAL
from moltwin.cohort.names import plain
from moltwin.errors import InputError
from moltwin.prognosis.model import Model
from moltwin.twins import catalogue
from moltwin.twins.assigned import assign
from moltwin.twins.database import Session
from moltwin.twins.findings import extracted, stage_of, with_findings
from moltwin.twins.hindsight import TRAINED_ON, event_free, training_notes
from moltwin.twins.reading import NARROW, reader_of, require_readable
from moltwin.twins.record import Record, merged
from moltwin.twins.reference import index_of
from moltwin.twins.remarks import cause
from moltwin.twins.result import Assigned, Prediction, Predictions, RiskView, Twin
from moltwin.twins.risk import Consultation
from moltwin.twins.samples import Sample, Samples, samples_of
from moltwin.twins.shelf import Shelved, in_use
from moltwin.twins.timeline import ASSUMED_ALIVE, DEAD
from moltwin.twins.typed import Names, Values, one_row, pairs_of, with_decimal_point
from moltwin.version import versions

LISTED_VALUES = 3 * NARROW
_UNREAD_WHAT_IF = "This model reads none of the what-if's values, so it has no answer to it."


def opened(session: Session, shelf: Sequence[Shelved]) -> list[Any]:
    """Those that can be opened."""
    models = []
    for shelved in shelf:
        with suppress(InputError):
            models.append(shelved.open(session))
    return models


def names_in(models: Sequence[Any], record: Record | None = None) -> Names:
    tables = [table for model in models for table in catalogue.needs_of(model).items()]
    entries = record.results() if record else []
    return Names([*tables, *((e.name, e.sample.layout.columns) for e in entries if e.sample)])


def readable(
    models: Sequence[Any], tables: dict[str, dict[str, Any]], patient: str, *, typed: bool = True
) -> dict[str, dict[str, Any]]:
    """Values that every model can read. `typed` ones may have decimal commas."""
    inputs = [own for model in models if (own := catalogue.inputs_of(model).get(CLINICAL))]
    if typed:
        categories = {(name, v) for own in inputs for name in own.levels for v in own.levels[name]}
        tables = {
            table: {k: v if (k, v) in categories else with_decimal_point(v) for k, v in row.items()}
            for table, row in tables.items()
        }
    for own in inputs if tables.get(CLINICAL) else []:
        require_readable(own, tables[CLINICAL], patient)
    return tables


class Viewing:
    def __init__(
        self,
        session: Session,
        record: Record,
        on: str | None,
        month: float | None,
        models: Sequence[str],
    ) -> None:
        self.session, self.record, self.shelf = session, record, in_use(session, models)
        self.moment = record.follow_up.moment(on, month, [e.date for e in record.results()])
        self.results = record.results(self.moment.date)
        self.samples = merged(self.results)

    def _consult(self, shelved: Shelved, model: Model) -> Consultation:
        reader = reader_of(model)
        results = with_findings(self.results, reader.needs)
        samples = merged((e for e in results if e not in self.results), self.samples)
        record, index = self.record, index_of(self.session, shelved)
        months, notes = event_free(reader, record, samples, self.moment.months)
        if index and index.trained[index.patients == record.id].any():  # surer, among many
            notes = [TRAINED_ON, *notes]
        else:
            notes = training_notes(model, record.patient, samples) + notes
        return Consultation(reader, shelved, record, results, samples, months, notes)

    def predictions(self) -> Predictions:
        found = []
        for shelved in self.shelf:
            try:
                if isinstance(model := shelved.open(self.session), Model):
                    consultation = self._consult(shelved, model)
                    found.append(consultation.predict(consultation.samples)[0])
            except Exception as error:
                found.append(Prediction(shelved.name, shelved.version, problem=cause(error)))
        return Predictions(self.record.patient, self.session.revision, self.moment, found)

    def twin(self, what_if: Values | None) -> Twin:
        tables = self._supposed(what_if)
        changes = {
            plain(name): next(samples_of(one_row("what-if", name, own), clears=True))[1]
            for name, own in tables.items()
        }
        risks, assigned = [], []
        models = [catalogue.described(self.session, shelved) for shelved in self.shelf]
        for shelved, about in zip(self.shelf, models, strict=True):
            if about["kind"] in ("risk", "unreadable"):
                risks.append(self._risk(shelved, changes))
            else:
                assigned.append(self._assigned(shelved, about["kind"], changes))
        clinical = self.samples[CLINICAL].values() if CLINICAL in self.samples else {}
        return Twin(
            patient=self.record.patient,
            revision=self.session.revision,
            recorded=self.session.recorded,
            moment=self.moment,
            follow_up=self.record.follow_up,
            clinical={name: value for name, value in clinical.items() if value is not None},
            risks=risks,
            stage=stage_of(self._extraction, self.samples),
            assigned=assigned,
            what_if={name: changes[plain(name)].values() for name in tables},
            models=models,
            entries=[self.record.listed(e, most_values=LISTED_VALUES) for e in self.record.entries],
            notes=self._notes(),
            versions=versions(),
        )

    @cached_property
    def _extraction(self) -> Any:
        return extracted(self.results)

    def _supposed(self, what_if: Values | None) -> dict[str, dict[str, Any]]:
        if not (pairs := pairs_of(what_if)):
            return {}
        models = opened(self.session, self.shelf)
        names = names_in(models)
        tables = names.placed(pairs, None)
        if unknown := names.unknown(tables):
            raise InputError(f"The what-if would change nothing. {' '.join(unknown)}")
        return readable(models, tables, self.record.patient)

    def _risk(self, shelved: Shelved, changes: Samples) -> RiskView:
        try:
            consultation = self._consult(shelved, model := shelved.open(self.session))
            changed = _changed(consultation.samples, changes) if changes else None
            if changes and not _reads_any(model, changes):  # "no change" would pass for a finding
                changed, notes = None, [*consultation.notes, _UNREAD_WHAT_IF]
                consultation = replace(consultation, notes=notes)
            return consultation.view(self.session, changed)
        except Exception as error:
            return RiskView(Prediction(shelved.name, shelved.version, problem=cause(error)))

    def _assigned(self, shelved: Shelved, kind: str, changes: Samples) -> Assigned:
        found, model = Assigned(shelved.name, shelved.version, kind), shelved.open(self.session)
        try:
            values, flags, notes = assign(model, self.samples, self._extraction)
            if isinstance(model, BenefitModel):
                notes += training_notes(model, self.record.patient, self.samples)
            found = replace(found, values=values, flags=flags, notes=notes)
        except Exception as error:
            found = replace(found, problem=cause(error))
        if changes:
            with suppress(Exception):
                other, flags, _ = assign(model, _changed(self.samples, changes), self._extraction)
                notes = found.notes + [f"What if: {f}" for f in flags if f not in found.flags]
                differs = other != found.values
                found = replace(found, what_if=other if differs else None, notes=notes)
        return found

    def _notes(self) -> list[str]:
        follow_up, moment = self.record.follow_up, self.moment
        later = len(self.record.results()) - len(self.results)
        notes = {
            "No time zero is recorded, so the date of the first result stands for it. Record the "
            "date from which the models count, such as that of surgery.": follow_up.assumed,
            "No time zero is recorded, so dates cannot be turned into time survived.": (
                not follow_up.time_zero and (moment.date or any(e.date for e in self.results))
            ),
            "The patient is assumed alive on this date; no contact so late is recorded.": (
                moment.status == ASSUMED_ALIVE
            ),
            "The patient has died. The predictions are those that stood at the last result.": (
                moment.status == DEAD
            ),
            f"Results dated later are left out: {later} in all.": later,
        }
        values = {key: own.layout.columns for key, own in self.samples.items()}
        slips = names_in(opened(self.session, self.shelf)).slips(values, LISTED_VALUES)
        return [note for note, holds in notes.items() if holds] + slips


def _reads_any(model: Model, changes: Samples) -> bool:
    names = names_in([model])
    return any(names.spelt(names.analyte(key), own.layout.columns) for key, own in changes.items())


def _changed(samples: Samples, changes: Samples) -> dict[str, Sample]:
    return dict(samples) | {
        key: samples[key].then(own) if key in samples else own for key, own in changes.items()
    }
