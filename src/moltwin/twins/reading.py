"""A risk model's features from a record, one analyte at a time, so that one fault loses one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Mask, Singles
from moltwin.cohort import CLINICAL, cells
from moltwin.cohort.names import plain, respelling
from moltwin.errors import InputError
from moltwin.models.survival.curves import Curves
from moltwin.prepare.preparation import AnalyteInput
from moltwin.prognosis.model import Model
from moltwin.prognosis.new_patients import columns_needed
from moltwin.twins.remarks import flags_and_notes, overheard
from moltwin.twins.samples import Sample, Samples, cohort_of

THIS_PATIENT = "this patient"
NARROW = 20  # features, each of which means something alone


@dataclass(frozen=True, eq=False)
class Block:
    """One analyte of one patient, as the rule reads it. `given` are the features not filled in."""

    values: Singles
    given: Mask
    measured: dict[str, float | str | None] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def present(self) -> bool:
        return bool(self.given.any())


class Reader:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.sources = {name: list(columns_needed(name, a)) for name, a in model.inputs.items()}
        self.parts = {
            name: replace(
                model,
                inputs={name: own},
                totals={k: v for k, v in model.totals.items() if k in self.sources[name]},
                batch=model.batch if own.conversion.effects else None,
            )
            for name, own in model.inputs.items()
        }
        self.needs, self.is_timed = model.needs, isinstance(model.calibration, Curves)
        edges = np.cumsum([0, *(len(own.columns) for own in model.inputs.values())])
        self.rows = {name: slice(*edges[k : k + 2]) for k, name in enumerate(model.inputs)}

    @cached_property
    def weights(self) -> Floats:
        """Each feature's rough share of the variance of the risk."""
        squares = self.model.rule.importance**2
        if hasattr(self.model.rule, "covariance"):  # whose importance adds up to each part's SD
            for rows in self.rows.values():
                part = self.model.rule.importance[rows].sum() ** 2
                squares[rows] *= part / (squares[rows].sum() or 1.0)
        return np.asarray(squares / (squares.sum() or 1.0))

    def tables(self, name: str) -> list[str]:
        return self.sources[name] + [CLINICAL] * bool(self.parts[name].batch)

    def many(self, name: str, people: Mapping[str, Samples]) -> tuple[Singles, Mask]:
        """Features x patients, and who has the analyte."""
        cohort = cohort_of(people, self.tables(name))
        if not all(
            s in cohort.analytes or (s == CLINICAL and cohort.roles) for s in self.sources[name]
        ):
            return np.repeat(self.absent(name).values, len(people), 1), np.zeros(len(people), bool)
        if name == CLINICAL:  # a value that nobody typed is an empty cell, as it is in a table
            table, needed = cohort.clinical, self.needs[CLINICAL]
            table = table.rename(columns=respelling(table.columns, needed))
            cohort.clinical = table.reindex(columns=table.columns.union(needed, sort=False))
        values, present = self.parts[name].features(cohort, impute_absent=True)
        return values, present[name]

    def absent(self, name: str) -> Block:
        width = len(self.model.inputs[name].columns)
        return Block(np.zeros((width, 1), dtype=np.float32), np.zeros(width, dtype=bool))

    def one(self, name: str, samples: Samples) -> Block:
        absent, own = self.absent(name), self.model.inputs[name]
        measured: dict[str, float | str | None] = {}
        for source in self.sources[name]:
            if not (sample := samples.get(plain(source))):
                return absent
            needed = self.needs[source]
            measured = listed_in(sample, needed)
            if not measured:
                return absent
            if source != CLINICAL and len(needed) > max(NARROW, 2 * len(measured)):
                few = f"{source} is not used: the record has only {len(measured):,} of the"
                return replace(
                    absent, notes=[f"{few} {len(needed):,} features that the model reads."]
                )
        with overheard() as heard:
            try:
                values, present = self.many(name, {THIS_PATIENT: samples})
            except InputError as error:
                return replace(absent, flags=[f"{name} is not used. {error}"])
        if not present[0]:
            note = f"{name} is not used: too few of the values that the model needs are there."
            return replace(absent, notes=[note] * any(v is not None for v in measured.values()))
        for column, levels in own.levels.items():
            if cells.category(measured.get(column)) not in levels:
                measured[column] = None  # the model fills in a category that it has not seen
        computed = own.derivation or name in self.model.totals
        given = np.array([bool(computed) or measured.get(c) is not None for c in own.columns])
        return Block(values, given, {} if own.derivation else measured, *flags_and_notes(heard))


@lru_cache(32)
def reader_of(model: Model) -> Reader:
    return Reader(model)


def listed_in(sample: Sample, names: list[str]) -> dict[str, float | str | None]:
    """Those of `names` that the sample lists."""
    values = sample.values()
    values |= {new: values[old] for old, new in respelling(values, names).items()}
    if sample.layout.absent_is_zero:
        return {name: values.get(name, 0.0) for name in names}
    return {name: values[name] for name in names if name in values}


def stacked(blocks: Mapping[str, Block]) -> Singles:
    return np.concatenate([np.empty((0, 1), np.float32), *(b.values for b in blocks.values())])


def require_readable(own: object, values: Mapping[str, object], patient: str) -> None:
    """Refuse clinical values, such as `age=sixty`, that a model's input could not read."""
    if isinstance(own, AnalyteInput):
        table = pd.DataFrame([list(values.values())], [patient], list(values))
        table = table.rename(columns=respelling(values, own.reads))
        own.read(table, table.index, "Clinical values")
