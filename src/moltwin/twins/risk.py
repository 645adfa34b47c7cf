"""All that one risk model says of a patient: the curve, its drivers, its past and what is next."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from moltwin.cohort import CLINICAL
from moltwin.cohort.names import plain
from moltwin.explanations.contributions import split_scores
from moltwin.models.survival.curves import Curves
from moltwin.tasks import Runner
from moltwin.twins.chances import Outlook, unknown_variance
from moltwin.twins.database import Session
from moltwin.twins.prediction import chance_at, predicted
from moltwin.twins.reading import NARROW, Block, Reader
from moltwin.twins.record import Entry, Record, merged
from moltwin.twins.reference import index_of
from moltwin.twins.result import Assay, Curve, Driver, Prediction, RiskView, Step
from moltwin.twins.samples import Samples
from moltwin.twins.shelf import Shelved
from moltwin.twins.similar import similar_to

_DRIVERS, _STEPS, _NAMED = 8, 12, 3
_LEAST_SD = 0.01  # of the risk; a result that would move it less tells nothing
_LONGEST_CURVE = 120
EARLIER = "earlier results"


@dataclass(frozen=True, eq=False)
class Consultation:
    """A model and a patient who has survived `months`. `samples` are the `results`, merged."""

    reader: Reader
    shelved: Shelved
    record: Record
    results: Sequence[Entry]
    samples: Samples
    months: float
    notes: list[str]
    _read: dict[tuple[object, ...], Block] = field(default_factory=dict)

    def blocks(self, samples: Samples) -> dict[str, Block]:
        found = {}
        for name in self.reader.rows:
            key = (name, *(samples.get(plain(table)) for table in self.reader.tables(name)))
            if key not in self._read:
                self._read[key] = self.reader.one(name, samples)
            found[name] = self._read[key]
        return found

    def predict(self, samples: Samples) -> tuple[Prediction, Outlook]:
        found, outlook = predicted(self.reader, self.shelved, self.blocks(samples), self.months)
        return replace(found, notes=[*self.notes, *found.notes]), outlook

    @cached_property
    def now(self) -> dict[str, Block]:
        return self.blocks(self.samples)

    def view(self, session: Session, changed: Samples | None) -> RiskView:
        prediction, outlook = self.predict(self.samples)
        if prediction.risk is None:
            return RiskView(prediction)
        analytes, drivers = self._drivers(outlook)
        similar = None
        if index := index_of(session, self.shelved):
            similar = similar_to(session, index, self.reader, self.now, prediction, self.record.id)
        view = RiskView(prediction, analytes=analytes, drivers=drivers, similar=similar)
        if prediction.headline is None:
            return view
        month, curve = prediction.headline.month, _curve(outlook)
        nobody = Outlook.of(self.reader, self.blocks({}), outlook.since)
        other = self.predict(changed) if changed else None
        return replace(
            view,
            curve=curve,
            median_month=_median(curve) if curve else None,
            average=chance_at(nobody, month),
            average_curve=_curve(nobody),
            history=self._history(nobody, month),
            assays=self._assays(outlook, month),
            what_if=other[0] if other else None,
            what_if_curve=_curve(other[1]) if other and other[0].headline else None,
        )

    def _drivers(self, outlook: Outlook) -> tuple[list[Driver], list[Driver]]:
        """As `explain` splits the risk, from the features that are already read."""
        inputs, places = self.reader.model.inputs, dict[tuple[str, str | None], int]()
        labels = [
            (name, column if self.now[name].present else None)
            for name, own in inputs.items()
            for column in own.columns
        ]
        if not labels:
            return [], []
        owners = np.array([[places.setdefault(label, len(places)) for label in labels]])
        shares = split_scores(self.reader.model.rule, outlook.values, owners, Runner(jobs=1))[1][0]
        shares = shares * np.diff(self.reader.model.calibration.apply(np.array([0.0, 1.0])))
        totals = {
            name: float(shares[np.unique(owners[0, rows])].sum())
            for name, rows in self.reader.rows.items()
        }
        analytes = [Driver(name, total, self.now[name].present) for name, total in totals.items()]
        names, first = list(places), np.unique(owners[0], return_index=True)[1]
        drivers: list[Driver] = []
        for owner in np.argsort(-np.abs(shares), kind="stable"):
            (name, column), row = names[owner], first[owner]
            if len(drivers) == _DRIVERS or not shares[owner]:
                break
            if column:
                block, at = self.now[name], row - self.reader.rows[name].start
                number = None if inputs[name].feature_levels[at] else float(block.values[at, 0])
                own = (bool(block.given[at]), column, block.measured.get(column), number)
                drivers.append(Driver(name, float(shares[owner]), *own))
        return sorted(analytes, key=lambda each: -abs(each.contribution)), drivers

    def _history(self, nobody: Outlook, month: float | None) -> list[Step]:
        """Every step is from today, so that only results move it and not the passing of time."""
        read = {plain(table) for name in self.reader.rows for table in self.reader.tables(name)}
        results = [entry for entry in self.results if entry.sample and entry.key in read]
        last = {entry.key: entry for entry in results}
        samples = merged(results[:-_STEPS])
        before = self.blocks(samples)
        chance = Outlook.of(self.reader, before, nobody.since).at(month)[0]
        steps = []
        if len(results) > _STEPS:
            earlier = chance_at(Outlook.of(self.reader, before, nobody.since), month)
            change = chance - nobody.at(month)[0]
            steps.append(Step(results[-_STEPS - 1].date, EARLIER, False, {}, earlier, change))
        for k, entry in list(enumerate(results))[-_STEPS:]:
            assert entry.sample
            samples = merged([entry], samples)
            if last[entry.key] is entry:
                samples[entry.key] = self.samples[entry.key]  # the same, and already read
            blocks = self.blocks(samples)
            if all(np.array_equal(blocks[name].values, before[name].values) for name in blocks):
                continue
            now = chance_at(Outlook.of(self.reader, blocks, nobody.since), month)
            typed = entry.sample.values() if len(entry.sample.numbers) <= _NAMED else {}
            corrects = any(self.record.corrects(entry, other) for other in results[:k])
            steps.append(Step(entry.date, entry.name, corrects, typed, now, now.estimate - chance))
            before, chance = blocks, now.estimate
        return steps

    def _assays(self, outlook: Outlook, month: float | None) -> list[Assay]:
        found = []
        for name, block in self.now.items():
            one_by_one = name == CLINICAL or len(block.given) <= NARROW
            if block.given.all() or (block.present and not one_by_one):
                continue
            known = {**self.now, name: replace(block, given=np.ones_like(block.given))}
            variance = outlook.unknown - unknown_variance(self.reader, known)
            if variance > _LEAST_SD**2:
                named = self._most_telling(name, block) if one_by_one else []
                reach = outlook.could_become(month, variance)
                found.append(Assay(name, named, variance**0.5, *reach))
        return sorted(found, key=lambda assay: -assay.risk_sd)

    def _most_telling(self, name: str, block: Block) -> list[str]:
        order = np.argsort(-self.reader.weights[self.reader.rows[name]], kind="stable")
        columns = self.reader.model.inputs[name].columns
        return list(dict.fromkeys(columns[k] for k in order if not block.given[k]))[:_NAMED]


def _curve(outlook: Outlook) -> Curve | None:
    curves = outlook.model.calibration
    if not isinstance(curves, Curves):
        return None
    later = curves.times[curves.times > outlook.since][:_LONGEST_CURVE]
    months = np.append(outlook.since, later)
    return Curve(months.tolist(), *outlook.survival(months).tolist())


def _median(curve: Curve) -> float | None:
    if curve.survival[-1] > 0.5:
        return None
    return float(np.interp(-0.5, np.negative(curve.survival), curve.months))
