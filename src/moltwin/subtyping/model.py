"""A saved rule that assigns one new patient at a time to a subtype."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Required, TypedDict

import numpy as np
import pandas as pd
from scipy.special import softmax

from moltwin.arrays import Floats
from moltwin.cohort import Analyte, Cohort
from moltwin.cohort.names import plain
from moltwin.cohort.question import listed
from moltwin.cohort.tables import all_numbers
from moltwin.errors import InputError, some
from moltwin.prepare.expected import Expected
from moltwin.prognosis.new_patients import source_tables, with_columns
from moltwin.storage.archive import Saveable
from moltwin.storage.objects import conforms, require, storable
from moltwin.subtyping.centroids import Centroids
from moltwin.subtyping.scales import AsTrained, Ranked
from moltwin.subtyping.settings import METHODS

_log = logging.getLogger(__name__)

_FEW_ABSENT = 0.2


@storable("subtype_input")
@dataclass(frozen=True, eq=False)
class SubtypeInput:
    """One analyte: the `columns` read, the scale they are put on, and the subtypes' centres."""

    columns: list[str]
    scale: Ranked | AsTrained
    centroids: Centroids
    expected: Expected | None

    def check(self) -> None:
        require(self.scale.shape == (len(self.centroids.weights), len(self.columns)), "features")

    @property
    def ranked(self) -> bool:
        return isinstance(self.scale, Ranked)

    def nearness(self, table: pd.DataFrame, place: str) -> pd.DataFrame:
        numbers = all_numbers(table.reindex(columns=self.columns), place)
        departures = self.scale.departures(np.ascontiguousarray(numbers.to_numpy(np.float32).T))
        return pd.DataFrame(self.centroids.nearness(departures), table.index).dropna()

    def absent_from(self, analyte: Analyte) -> list[str]:
        if analyte.absent_is_zero:
            return []
        spelt = set(map(plain, analyte.table.columns))
        return [name for name in dict.fromkeys(self.columns) if plain(name) not in spelt]

    def table_of(self, analyte: Analyte, anyway: bool) -> pd.DataFrame:
        """The analyte under the model's spelling, if it has enough of the columns."""
        absent, columns = self.absent_from(analyte), list(dict.fromkeys(self.columns))
        lack = (
            f"{analyte.source} lacks {len(absent):,} of the {len(columns):,} columns the model "
            f"reads: {some(absent)}."
        )
        if len(absent) == len(columns):
            raise InputError(f"{lack} Name the columns as they were named in training.")
        if len(absent) > _FEW_ABSENT * len(columns) and not anyway:
            raise InputError(f"{lack} Add them, or pass --impute-absent to do without them.")
        if absent:
            _log.warning("%s They are left out.", lack)
        there = sorted(set(columns) - set(absent))
        return with_columns(analyte, there, self.expected, impute=False).table


class _Details(TypedDict, total=False):
    """A model inside a derived analyte has only its method and accuracy."""

    method: Required[str]
    held_out_accuracy: float
    supported_k: int
    simulated: bool
    seed: Any
    versions: dict[str, str]


@storable("subtype_model")
@dataclass(frozen=True, eq=False, repr=False)
class SubtypeModel(Saveable):
    """What `subtypes` saves. It holds averages of subtypes, and no patient's id or values.

    Attributes
    ----------
    sizes
        The training patients in each subtype. With one subtype, the model reads nothing.
    sharpness
        Turns nearness into chances; it was fitted to held-out training patients.
    details
        The method, the share of held-out patients given their own subtype, the number of subtypes
        that the data supported, the seed and versions.
    """

    sizes: list[int]
    inputs: dict[str, SubtypeInput]
    sharpness: float
    details: dict[str, Any]

    def check(self) -> None:
        require(self.k >= 1 and bool(self.inputs) == (self.k > 1), "number of subtypes")
        require(conforms(self.details, _Details) and self.details["method"] in METHODS, "details")
        require(("held_out_accuracy" in self.details) == bool(self.inputs), "details")
        for own in self.inputs.values():
            require(len(own.centroids.centres) == self.k, "number of subtypes")

    def __repr__(self) -> str:
        return f"SubtypeModel(k={self.k} on {'+'.join(self.inputs) or 'no features'})"

    @property
    def k(self) -> int:
        return len(self.sizes)

    @property
    def needs(self) -> dict[str, list[str]]:
        """Every column that it reads, by table."""
        return {name: list(dict.fromkeys(own.columns)) for name, own in self.inputs.items()}

    @property
    def any_scale(self) -> list[str]:
        """The tables that it takes as counts, intensities or logarithms, from any platform."""
        return [name for name, own in self.inputs.items() if own.ranked and not own.expected]

    def predict(
        self,
        cohort: Cohort,
        *,
        analytes: str | Sequence[str] | None = None,
        impute_absent: bool = False,
    ) -> pd.DataFrame:
        """Each patient's `subtype`, the `confidence` in it, and the chance of every subtype.

        They depend on that patient alone, and are empty for one with too few of the features.
        Absent columns are left out; more than a fifth of them are an error without
        `impute_absent`. If `analytes` are named, the cohort's others are treated as missing.
        """
        if self.k == 1:
            return _assigned(pd.DataFrame({"subtype_1": 1.0}, cohort.patients))
        nearness = []
        for name, analyte in source_tables(cohort, self.needs, listed(analytes)).items():
            own = self.inputs[name]
            nearness.append(own.nearness(own.table_of(analyte, impute_absent), analyte.source))
        chances = self._chances(nearness)
        if lacking := len(cohort) - len(chances):
            message = "%d of %d patients have too little of %s to be given a subtype."
            _log.warning(message, lacking, len(cohort), " or ".join(self.inputs))
        return _assigned(chances.reindex(cohort.patients))

    def transform(self, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
        """The chance of each subtype, for the patients who can be given one."""
        return self._chances([own.nearness(tables[n], n) for n, own in self.inputs.items()])

    def _chances(self, nearness: list[pd.DataFrame]) -> pd.DataFrame:
        total = pd.concat(nearness).groupby(level=0, sort=False).sum()
        names = [f"subtype_{number}" for number in range(1, self.k + 1)]
        chances: Floats = softmax(self.sharpness * total.to_numpy(), axis=1)
        return pd.DataFrame(chances, total.index, names)


def _assigned(chances: pd.DataFrame) -> pd.DataFrame:
    confidence = chances.max(axis=1)
    numbers = pd.Series(chances.to_numpy().argmax(axis=1) + 1, chances.index, dtype="Int64")
    first = {"subtype": numbers.where(confidence.notna()), "confidence": confidence}
    return pd.DataFrame(first).join(chances)
