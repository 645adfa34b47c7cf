"""A study's analytes, read once for all folds, each with the recipe that the study asks for."""

from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd
from numpy.typing import NDArray

from moltwin.cohort import Analyte, Cohort, Derivation, Study, cells
from moltwin.cohort.names import resolve
from moltwin.prepare.normals import Normals
from moltwin.prepare.readings import Forms, Readings
from moltwin.prepare.recipes import MOST_REFERENCES, NORMAL_TESTS, Adaptive


def batch_labels(cohort: Cohort, column: str) -> NDArray[Any]:
    """Each patient's batch as text, or "" where it is unknown."""
    return cells.categories(cohort.column(column)).to_numpy(dtype=str)


@dataclass(frozen=True, eq=False)
class Options:
    """What the user asked of the preparation of these `patients`."""

    patients: pd.Index
    paper: bool = False
    normal_test: str | None = None
    batch: str | None = None
    batches: NDArray[Any] | None = None
    most_references: int = MOST_REFERENCES

    @classmethod
    def of(cls, study: Study, *, paper: bool) -> Self:
        test, batch = study.question.get("normal_test"), study.question.get("batch")
        test = resolve("normal test", test, NORMAL_TESTS) if test else None
        if not batch:
            return cls(study.outcome.patients, paper, test)
        column, labels = str(study.cohort.column(batch).name), batch_labels(study.cohort, batch)
        return cls(study.outcome.patients, paper, test, column, labels)

    def recipe(self, analyte: Analyte | Derivation) -> Adaptive:
        if not isinstance(analyte, Analyte):
            return Adaptive("other", "log", self.paper)
        return Adaptive(
            analyte.kind, analyte.scale, self.paper, self.normal_test, self.most_references
        )

    def read(self, analyte: Analyte) -> Readings:
        table, normals = analyte.table, None
        readings = Readings.of(table, self.patients, Forms.of(table), analyte.source)
        if analyte.normal is not None and (self.paper or self.normal_test):
            normals = Normals.of(analyte.normal, readings.names, self.patients)
        return replace(readings, normals=normals, batches=self.batches)
