"""A study as arrays, and its folds."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Indices, Mask
from moltwin.cohort import Analyte, Continuous, Derivation, Study, Survival
from moltwin.cohort.outcomes import EventOutcome, class_sizes
from moltwin.cohort.resampling import Plan, default_cv, make_plan
from moltwin.cohort.study import clinical_analyte
from moltwin.errors import InputError
from moltwin.models.design import Design, Matrix
from moltwin.models.registry import MODELS, ModelSpec
from moltwin.prepare.preparation import Preparation, prepare
from moltwin.prepare.readings import Forms, Readings
from moltwin.prepare.recipes import MOST_REFERENCES, Adaptive
from moltwin.prepare.sources import Options
from moltwin.stats.horizons import SupportedTimes, supported_times
from moltwin.tasks import derive_seed

Combination = tuple[str, ...]

BASELINE = "+baseline"  # the baseline's columns as an analyte; no real name holds a plus sign
MIN_PER_CLASS = 5
_PAPER_PATIENTS = 74
_MILLISECONDS_PER_CELL = 4e-5


@dataclass(frozen=True, eq=False)
class Problem:
    """Everything that a task needs. Patients are positions in `outcome.patients`."""

    outcome: EventOutcome
    readings: Mapping[str, Readings]
    derivations: Mapping[str, Derivation]
    sources: Mapping[str, Analyte]
    kinds: Mapping[str, str]
    recipes: Mapping[str, Adaptive]
    options: Options
    present: Mapping[str, Mask]
    complete_cases: bool
    seed: int
    # Carried along so that other processes know the models that the user registered.
    models: Mapping[str, ModelSpec] = field(default_factory=MODELS.copy)
    cores: int = 1  # that one task may use

    @classmethod
    def of(
        cls,
        study: Study,
        *,
        paper: bool,
        complete_cases: bool,
        seed: int,
        most_references: int = MOST_REFERENCES,
    ) -> Self:
        outcome = _event_outcome(study)
        measured = {name: a for name, a in study.analytes.items() if isinstance(a, Analyte)}
        derived = {name: a for name, a in study.analytes.items() if not isinstance(a, Analyte)}
        if study.predictors.baseline:
            measured[BASELINE] = clinical_analyte(study.cohort, study.predictors.baseline)
        options = replace(Options.of(study, paper=paper), most_references=most_references)
        readings = {name: options.read(analyte) for name, analyte in measured.items()}
        kinds = {name: a.kind for name, a in measured.items()} | dict.fromkeys(derived, "other")
        recipes = {name: options.recipe(a) for name, a in {**study.analytes, **measured}.items()}
        present = {name: values.present for name, values in readings.items()}
        present |= {name: study.coverage[name].to_numpy() for name in derived}
        sources = {s: study.cohort.analytes[s] for d in derived.values() for s in d.sources}
        return cls(
            outcome,
            readings,
            derived,
            sources,
            kinds,
            recipes,
            options,
            present,
            complete_cases,
            seed,
        )

    def __len__(self) -> int:
        return len(self.outcome.patients)

    @property
    def nbytes(self) -> int:
        measured = sum(readings.numbers.nbytes for readings in self.readings.values())
        return measured + sum(8 * analyte.table.size for analyte in self.sources.values())

    def cost(self, models: Iterable[str]) -> float:
        """Rough milliseconds to train each of these models once."""
        specs, size = (self.models[name] for name in models), len(self) / _PAPER_PATIENTS
        return sum(spec.cost * math.pow(size, spec.growth) for spec in specs)

    def fold_cost(self, analytes: Iterable[str]) -> float:
        """Rough milliseconds for what a fold's combinations share."""
        return _MILLISECONDS_PER_CELL * len(self) * sum(self.width(name) or 0 for name in analytes)

    @cached_property
    def labels(self) -> Floats:
        return self.outcome.labels

    @property
    def kind(self) -> str:
        """Which models suit the outcome."""
        return "survival" if isinstance(self.outcome, Survival) else "binary"

    @property
    def times(self) -> SupportedTimes | None:
        """The months at which survival curves are judged."""
        outcome = self.outcome
        return (
            supported_times(outcome.time, outcome.event) if isinstance(outcome, Survival) else None
        )

    def width(self, name: str) -> int | None:
        """The number of columns read; a derived analyte's is known only within a fold."""
        readings = self.readings.get(name)
        return len(readings.names) + len(readings.texts) if readings else None

    def eligible(self, combination: Combination) -> Mask:
        """The patients on whom a combination is trained and scored."""
        if not (self.complete_cases and combination):
            return np.ones(len(self), dtype=bool)
        everything: Mask = np.logical_and.reduce([self.present[name] for name in combination])
        return everything

    def class_sizes(self, combination: Combination) -> tuple[int, int]:
        return class_sizes(self.labels[self.eligible(combination)])

    def scarce(self, combination: Combination = ()) -> int:
        """The count that limits what can be learned: of events, or of the rarer class."""
        events, others = self.class_sizes(combination)
        return events if self.kind == "survival" else min(events, others)

    def has_enough_patients(self, combination: Combination) -> bool:
        return self.scarce(combination) >= MIN_PER_CLASS

    def plan(self, cv: str | pd.Series | None = None) -> Plan:
        cv = default_cv(len(self), self.scarce()) if cv is None else cv
        return make_plan(cv, self.outcome.patients, self.labels, self.seed)

    def permuted(self, number: int) -> Self:
        """The same data with the outcomes dealt out at random."""
        rng = np.random.default_rng(derive_seed(self.seed, "permutation", number))
        shuffled = self.outcome.data.iloc[rng.permutation(len(self))].set_axis(
            self.outcome.patients
        )
        return replace(self, outcome=replace(self.outcome, data=shuffled))

    def prepare(self, name: str, train: Indices, seed: int) -> Preparation:
        if name in self.readings:
            return prepare(self.readings[name], train, self.recipes[name])
        derivation, outcome = self.derivations[name], self.outcome.take(train)
        sources = {source: self.sources[source] for source in derivation.sources}
        training = {s: analyte.of_patients(outcome.patients) for s, analyte in sources.items()}
        fitted = derivation.fit(training, outcome, derive_seed(seed, name))
        table = fitted.transform({source: analyte.table for source, analyte in sources.items()})
        readings = Readings.of(table, self.outcome.patients, Forms([], [], {}), name)
        readings = replace(readings, batches=self.options.batches)
        return prepare(readings, train, self.recipes[name], fitted)


class Fold:
    """Analytes prepared once on `train`, for every combination and model that uses them.

    Only the training patients' outcomes are ever read here.
    """

    def __init__(
        self, problem: Problem, analytes: Iterable[str], train: Indices, test: Indices, name: str
    ) -> None:
        self.problem, self._train = problem, train
        self._seed = derive_seed(problem.seed, name)
        self.preparations = {a: problem.prepare(a, train, self._seed) for a in analytes}
        patients = np.concatenate([train, test])
        preparations = [*self.preparations.values()]
        scalings = [preparation.scaling for preparation in preparations]
        widths = [len(scaling.kept) for scaling in scalings]
        self.matrix = Matrix(
            np.empty((sum(widths), len(patients)), dtype=np.float32),
            len(train),
            widths,
            [problem.kinds[analyte] for analyte in self.preparations],
            np.concatenate([scaling.mean for scaling in scalings]),
            np.concatenate([scaling.sd for scaling in scalings]),
            lambda block, out: preparations[block].transform(patients, out),
        )
        self.blocks = {analyte: block for block, analyte in enumerate(self.preparations)}
        outcome = problem.outcome.take(train)
        self._labels = outcome.labels
        if isinstance(outcome, Survival):
            self._time, self._weights = outcome.time, np.ones(len(train))
        else:
            self._time, self._weights = np.zeros(len(train)), outcome.weights
        known = np.flatnonzero(self._weights > 0)
        self._rows = known[np.argsort(self._time[known], kind="stable")]

    def design(self, combination: Combination) -> Design | None:
        """None if there is no one to train on."""
        rows = self._rows[self.problem.eligible(combination)[self._train[self._rows]]]
        if len(rows) == 0:
            return None
        blocks = tuple(self.blocks[name] for name in combination)
        labels, weights, time = self._labels[rows], self._weights[rows], self._time[rows]
        return Design.of_blocks(self.matrix, blocks, rows, labels, weights, self._seed, time)

    def locate(self, columns: Indices, analyte: str) -> tuple[Indices, Indices]:
        """Which of a rule's `columns` lie in this analyte, and where in it."""
        block = self.matrix.blocks[self.blocks[analyte]]
        inside = np.flatnonzero(np.isin(columns, block))
        return inside, columns[inside] - block[:1].sum()


def _event_outcome(study: Study) -> EventOutcome:
    outcome, place = study.outcome, study.cohort.source
    if isinstance(outcome, Continuous):
        raise InputError(
            f"{place}: column {outcome.name!r} is continuous, and the models here predict "
            "events. Add a 0/1 column, or name the event's value with --positive."
        )
    events, others = class_sizes(outcome.labels)
    if isinstance(outcome, Survival):
        if events < MIN_PER_CLASS or events + others < 2 * MIN_PER_CLASS:
            raise InputError(
                f"{place}: column {outcome.columns[0]!r} has too few events to model "
                f"{outcome.description}: {events} among {events + others} patients. At least "
                f"{MIN_PER_CLASS} among {2 * MIN_PER_CLASS} are needed. Choose another endpoint, "
                "widen --where, or add patients."
            )
        supported_times(outcome.time, outcome.event)  # refuses before any work is done
    elif min(events, others) < MIN_PER_CLASS:
        fault = "only one outcome class" if min(events, others) == 0 else "too few of one class"
        raise InputError(
            f"{place}: column {outcome.columns[0]!r} has {fault} for {outcome.description}: "
            f"{events} patients with the event and {others} without. At least {MIN_PER_CLASS} of "
            "each are needed. Choose another endpoint, widen --where, or add patients."
        )
    return outcome
