"""How a saved model reads a cohort, whatever it then predicts."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from moltwin.arrays import Mask, Singles
from moltwin.cohort import Cohort
from moltwin.cohort.analyte import Totals
from moltwin.cohort.derived import scale_bound
from moltwin.cohort.lipid_totals import summed
from moltwin.cohort.question import listed
from moltwin.cohort.tables import all_numbers
from moltwin.prepare.expected import Expected
from moltwin.prepare.preparation import AnalyteInput
from moltwin.prognosis.new_patients import (
    batches_of,
    columns_needed,
    features_of,
    source_tables,
    with_columns,
)
from moltwin.storage.objects import require, storable

storable("lipid_totals")(Totals)


@dataclass(frozen=True, eq=False, kw_only=True)
class Intake:
    """What a model keeps of its preparation.

    Attributes
    ----------
    inputs
        The analytes that it reads, each with its columns.
    scales
        For each table that it reads, the scale on which it was trained.
    batch
        The clinical column of batches that it adjusts for.
    totals
        For each table of lipids, the totals that it computes from the species, as in training.
    """

    inputs: dict[str, AnalyteInput]
    scales: dict[str, Expected] = field(default_factory=dict)
    batch: str | None = None
    totals: dict[str, Totals] = field(default_factory=dict)

    def check(self) -> None:
        sources = {source for name, a in self.inputs.items() for source in columns_needed(name, a)}
        require(self.totals.keys() <= sources, "lipid totals")

    @property
    def needs(self) -> dict[str, list[str]]:
        """Every column that it reads, by table."""
        needs: dict[str, list[str]] = {}
        for name, analyte in self.inputs.items():
            for source, columns in columns_needed(name, analyte).items():
                needs[source] = list(dict.fromkeys([*needs.get(source, []), *columns]))
        for source, totals in self.totals.items():
            added, columns = set(totals.added), [*needs[source], *totals.species]
            needs[source] = [name for name in dict.fromkeys(columns) if name not in added]
        return needs

    def trained_on(self, cohort: Cohort, batch: str | None) -> Self:
        """The model with what it must remember of its training cohort."""
        totals = {
            source: analyte.totals
            for source, analyte in cohort.analytes.items()
            if not set(analyte.totals.added).isdisjoint(self.needs.get(source, ()))
        }
        derivations = [a.derivation for a in self.inputs.values() if a.derivation]
        derived = set[str]().union(*map(scale_bound, derivations))
        aligned = {name for name, a in self.inputs.items() if a.conversion.alignment} - derived
        scales = {
            source: Expected.of(
                analyte, [n for n in columns if n in analyte.table], aligned=source in aligned
            )
            for source, columns in replace(self, totals=totals).needs.items()
            if source in {*self.inputs, *derived} and (analyte := cohort.analytes.get(source))
        }
        adjusts = any(analyte.conversion.effects for analyte in self.inputs.values())
        known = {source: scale for source, scale in scales.items() if scale}
        return replace(self, scales=known, batch=batch if adjusts else None, totals=totals)

    def features(
        self,
        cohort: Cohort,
        *,
        analytes: str | Sequence[str] | None = None,
        impute_absent: bool = False,
    ) -> tuple[Singles, dict[str, Mask]]:
        """What the rule reads, as standardised features x patients, and who has each analyte."""
        needs = self.needs
        tables = {
            source: with_columns(found, needs[source], self.scales.get(source), impute_absent)
            for source, found in source_tables(cohort, needs, listed(analytes)).items()
        }
        for source in self.totals.keys() & tables.keys():
            given = tables[source]
            numbers = all_numbers(given.table[needs[source]], given.source)
            tables[source] = replace(given, table=summed(numbers, self.totals[source]))
        batches = batches_of(cohort, self.batch, impute_absent)
        blocks = [np.empty((0, len(cohort)), dtype=np.float32)]
        present = {}
        for name, analyte in self.inputs.items():
            values, present[name] = features_of(name, analyte, cohort, tables, batches)
            blocks.append(values)
        return np.concatenate(blocks), present
