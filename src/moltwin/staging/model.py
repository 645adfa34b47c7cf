"""A saved staging system: the Mor score, its cut, and the stage of each T x N x Mor cell."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Indices
from moltwin.cohort import Cohort
from moltwin.cohort.names import first_named, plain
from moltwin.cohort.question import listed
from moltwin.errors import InputError, some
from moltwin.staging import ajcc, tnmor
from moltwin.staging.cases import NO_CATEGORY, read_cases
from moltwin.staging.columns import Columns
from moltwin.staging.merging import SHAPE
from moltwin.staging.mor import Mor
from moltwin.storage.archive import Saveable, read_archive
from moltwin.storage.objects import conforms, require, storable

_log = logging.getLogger(__name__)

NOT_SHOWN = "In held-out patients, the model's Mor was not shown to add anything to TNM."


def places(cases: pd.DataFrame) -> Indices:
    """T and N from 0, as two rows; -1 where there is none."""
    axes = {"t": ajcc.T_CATEGORIES, "n": ajcc.N_CATEGORIES}
    return np.stack([pd.Index(names).get_indexer(pd.Index(cases[k])) for k, names in axes.items()])


@storable("staging_model")
@dataclass(frozen=True, eq=False, repr=False)
class StagingModel(Saveable):
    """What `fit_staging` saves. It holds weights and a table, and no patient's id or values.

    Attributes
    ----------
    mor
        None if no feature passed the screen; the stages then rest on T and N.
    stages
        T x N x Mor, from 1.
    columns, judged, edition
        How the training cohort was read, where that was named or worked out.
    adds
        Whether morphology improved on TNM in held-out patients.
    """

    mor: Mor | None
    stages: Indices
    columns: dict[str, str]
    judged: dict[str, str]
    edition: int | None
    adds: bool
    details: dict[str, Any]

    def check(self) -> None:
        require(self.stages.shape == SHAPE and self.stages.min() == 1, "table of stages")
        require(all((np.diff(self.stages, axis=k) >= 0).all() for k in range(3)), "order of stages")
        require(conforms([self.details["patients"], self.details["events"]], list[int]), "details")

    def __repr__(self) -> str:
        return f"StagingModel({self.n_stages} stages from {', '.join(['T', 'N', *self.features])})"

    @property
    def n_stages(self) -> int:
        return int(self.stages.max())

    @property
    def features(self) -> list[str]:
        return [feature.name for feature in self.mor.features] if self.mor else []

    def predict(
        self,
        cohort: Cohort,
        *,
        analytes: str | Sequence[str] | None = None,
        impute_absent: bool = False,
    ) -> pd.DataFrame:
        """Each patient's `t`, `n`, `ajcc8`, `mor_score`, `mor` and `stage`, which runs from 1.

        What turns on a missing feature is empty, with `stage_if_low` and `stage_if_high` beside it;
        `impute_absent` puts the training mean in its place. `left_out` says why there is no stage.
        """
        columns = Columns(cohort, {}, listed(analytes))
        columns.named |= {k: v for k, v in self.columns.items() if columns.get(v) is not None}
        cases = read_cases(columns, self.edition, dict(self.judged))
        scores = classes = np.full(len(cases), np.nan)
        if self.mor:
            values = self._values(self.mor, columns, impute_absent)
            scores = self.mor.scores(values, self.mor.usual if impute_absent else np.nan)
            classes = self.mor.classes(values, impute=impute_absent)
        for note in dict.fromkeys(columns.notes):
            _log.warning("%s", note)
        if unstaged := int((cases["left_out"] == NO_CATEGORY).sum()):
            message = "%d of %d patients have no stage: give tumour size and positive nodes."
            _log.warning(message, unstaged, len(cases))
        t, n = places(cases)
        low, high = np.where(cases["left_out"].isna(), self.stages[t, n].T, np.nan)
        stage = np.select([classes == 1, (classes == 0) | (low == high)], [high, low], np.nan)
        stages = {"stage": stage, "stage_if_low": low, "stage_if_high": high}
        table = cases[["t", "n", "ajcc8"]].assign(
            mor_score=scores,
            mor=pd.Series(classes, cases.index).map(dict(enumerate(tnmor.MOR_CLASSES))),
            **stages,
            left_out=cases["left_out"],
        )
        return table.astype(dict.fromkeys(stages, "Int64"))

    @staticmethod
    def _values(mor: Mor, columns: Columns, impute: bool) -> Floats:
        found = {feature.name: feature.find(columns) for feature in mor.features}
        absent = [name for name, values in found.items() if values is None]
        if absent and not impute:
            raise InputError(
                f"{columns.cohort.source} lacks {some(absent)}, which Mor is made of. Add the "
                f"columns, or pass --impute-absent to use training means. {' '.join(columns.notes)}"
            )
        return pd.DataFrame(found, columns.cohort.patients, dtype=float).to_numpy()

    def mor_of(self, findings: Mapping[str, Any]) -> tuple[str | None, list[str]]:
        """One patient's Mor class, if the findings settle it, and the features that are missing."""
        if self.mor is None:
            raise InputError(
                "This model has no Mor, as no feature passed its screen. Fit one with "
                "`staging fit --keep`, or leave out --mor-model."
            )
        values = []
        for feature in self.mor.features:
            names = [plain(feature.name), plain(feature.name.rpartition(".")[2])]
            given = findings.get(first_named(findings, names) or "")
            column = pd.Series([given], ["this one"], dtype=object, name=feature.name)
            values.append(feature.read(column, "The findings").iloc[0])
        (found,) = self.mor.classes(np.array([values]), impute=False)
        missing = [
            name for name, value in zip(self.features, values, strict=True) if value != value
        ]
        return None if np.isnan(found) else tnmor.MOR_CLASSES[int(found)], missing

    def describe(self, t: str | None, n: str | None, mor: str | None) -> list[str]:
        """Notes for a patient whose Mor was asked of this model."""
        notes = []
        if t and n:
            both = self.stages[ajcc.T_CATEGORIES.index(t), ajcc.N_CATEGORIES.index(n)]
            own = [both[tnmor.MOR_CLASSES.index(mor)]] if mor else dict.fromkeys(both)
            stage = " or ".join(map(str, own))
            notes.append(f"In the model's own system, this is stage {stage} of {self.n_stages}.")
        if mor and not self.adds:
            notes.append(NOT_SHOWN)
        return notes


def load_staging_model(path: str | Path) -> StagingModel:
    model = read_archive(Path(path))
    if not isinstance(model, StagingModel):
        raise InputError(f"{path} holds no staging model. Give the model.mtw of `staging fit`.")
    return model
