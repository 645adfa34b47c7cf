"""One analyte's genes as standardised values, with the outcome and baseline of their patients."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from moltwin.arrays import Singles
from moltwin.cohort import CLINICAL, Analyte, Cohort, Continuous, Question, Study, Survival
from moltwin.cohort.outcomes import EventOutcome, class_sizes
from moltwin.cohort.question import listed
from moltwin.cohort.study import define_study
from moltwin.errors import InputError, some
from moltwin.markers.adjustment import Adjustment, Baseline
from moltwin.markers.effects import MIN_EVENTS
from moltwin.pathways.gene_sets import locate_genes
from moltwin.prepare.preparation import prepare
from moltwin.prepare.sources import Options
from moltwin.storage.provenance import stated
from moltwin.tasks import fingerprint_of


def scarce(outcome: EventOutcome) -> int:
    """The number of events, or of the rarer class."""
    events, others = class_sizes(outcome.labels)
    return events if isinstance(outcome, Survival) else min(events, others)


def study_of(
    cohort: Cohort, question: Question, genes: Collection[str] = (), *, binary: bool = False
) -> Study:
    """The study of one analyte, among the patients who have it."""
    study = define_study(cohort, question, binary=binary)
    if isinstance(study.outcome, Continuous):
        raise InputError(
            f"{cohort.source}: column {study.outcome.name!r} is continuous, and a signature is of "
            "events. Add a 0/1 column, or name the event's value with --positive."
        )
    name = _choose(study, set(genes))
    study = replace(study, analytes={name: study.analytes[name]})
    return study.narrowed(study.coverage[name].to_numpy(), f"have {name}")


def _choose(study: Study, genes: set[str]) -> str:
    """Mutation and copy number tables name genes too, so expression comes first."""
    tables = {n: a for n, a in study.analytes.items() if isinstance(a, Analyte) and n != CLINICAL}
    if not tables:
        raise InputError(f"{study.cohort.source}: a signature needs a table of genes. Add one.")
    found = {name: len(locate_genes(genes, a.table.columns)) for name, a in tables.items()}
    if genes and not any(found.values()):
        columns = [column for a in tables.values() for column in a.table.columns[:2]]
        raise InputError(
            f"No gene of the signature is in {some(tables)}. It names {some(sorted(genes), 3)}, "
            f"and the columns are such as {some(columns, 4)}. Use one kind of identifier in both."
        )
    names = [name for name in tables if found[name] or not genes]
    for kind in ("rna", "protein"):
        if alike := [name for name in names if tables[name].kind == kind]:
            names = [max(alike, key=lambda name: found[name])] if genes else alike
            break
    if len(names) > 1:
        raise InputError(f"Say which table holds the genes with --analyte: {some(names, 20)}.")
    return names[0]


@dataclass(frozen=True, eq=False)
class Genes:
    """`values` are `names` x the outcome's patients. Names are sorted, so order cannot matter."""

    study: Study
    analyte: str
    outcome: EventOutcome
    names: pd.Index
    values: Singles

    @classmethod
    def of(cls, study: Study) -> Self:
        ((name, analyte),), outcome = study.analytes.items(), study.outcome
        assert isinstance(analyte, Analyte)
        assert not isinstance(outcome, Continuous)
        if scarce(outcome) < MIN_EVENTS:
            events, others = class_sizes(outcome.labels)
            raise InputError(
                f"Of the patients with {name}, {events} had the event and {others} did not. At "
                f"least {MIN_EVENTS} {'events' if isinstance(outcome, Survival) else 'of each'} "
                "are needed. Choose another endpoint, widen --where, or add patients."
            )
        options, everyone = Options.of(study, paper=False), np.arange(len(outcome.patients))
        readings = options.read(analyte)
        # Genes that move together are what a signature is made of, so none is pruned.
        recipe = replace(options.recipe(analyte).recipe(readings.numbers), max_correlation=None)
        prepared = prepare(readings, everyone, replace(recipe, align=False))
        names = pd.Index(readings.names, dtype=object)[prepared.scaling.kept]
        if names.empty:
            raise InputError(f"{analyte.source}: no gene varies among these patients.")
        order = names.argsort()
        return cls(study, name, outcome, names[order], prepared.transform(everyone)[order])

    @cached_property
    def adjustment(self) -> Adjustment:
        """The clinical baseline, with as many terms as the events or the rarer class bear."""
        counted = np.arange(len(self.outcome.patients)) < scarce(self.outcome)
        limiting = replace(self.outcome, data=self.outcome.data.assign(event=counted))
        asked = listed(self.study.question.get("baseline"))
        return Baseline(replace(self.study, outcome=limiting), asked).among(self.outcome.patients)

    def shared(self, notes: list[str], inputs: object, **own: Any) -> dict[str, Any]:
        """The fields that both kinds of result have."""
        study = self.study
        settings = stated({**study.question, **own})
        return {
            "analyte": self.analyte,
            "outcome": self.outcome.description,
            "timed": isinstance(self.outcome, Survival),
            "genes_usable": len(self.names),
            "flow": study.flow,
            "events": class_sizes(self.outcome.labels)[0],
            "notes": [*study.notes, *notes],
            "simulated": study.cohort.simulated,
            "settings": settings,
            "input_hashes": study.hashes,
            "fingerprint": fingerprint_of("signature", settings, inputs, study.hashes),
        }
