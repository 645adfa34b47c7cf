"""Subtypes as a derived analyte, found afresh in every fold."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from moltwin.cohort import Analyte, Cohort, Outcome
from moltwin.cohort.question import listed
from moltwin.errors import InputError
from moltwin.storage.objects import storable
from moltwin.subtyping.discovery import discover
from moltwin.subtyping.model import SubtypeModel
from moltwin.subtyping.profiles import Profiles
from moltwin.subtyping.settings import FEATURES, MIN_PATIENTS, RANKS, Settings
from moltwin.subtyping.sources import analytes_to_cluster, shared_patients
from moltwin.subtyping.training import SMALLEST_AVERAGE, train_model
from moltwin.tasks import Runner

SUBTYPES = "subtypes"


@storable("no_subtypes")
@dataclass(frozen=True)
class NoSubtypes:
    """What a fold has if its training patients show none: an analyte with no features."""

    source: str

    @property
    def needs(self) -> Mapping[str, list[str]]:
        return {self.source: []}

    def transform(self, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
        return tables[self.source][[]]


class Subtypes:
    """The chance of each subtype of the analytes `sources`, for `Cohort.with_derived`.

    The options are those of `subtypes`, with quicker defaults: every fold repeats the work.
    Each fold chooses its own rank unless `k` is given, and runs no consensus on permuted data.
    """

    def __init__(
        self,
        sources: str | Sequence[str],
        *,
        method: str = "consensus",
        ranks: str | Iterable[int] = RANKS,
        k: int | None = None,
        runs: int = 20,
        max_features: int = FEATURES,
    ) -> None:
        self._sources = tuple(listed(sources))
        if not self._sources:
            raise InputError("Name the analyte in which to find subtypes.")
        self.settings = Settings.of(method, ranks, k, runs, max_features)

    def __repr__(self) -> str:
        return f"Subtypes({self._sources}, {self.settings})"

    @property
    def sources(self) -> tuple[str, ...]:
        return self._sources

    def fit(
        self, analytes: Mapping[str, Analyte], outcome: Outcome, seed: int
    ) -> SubtypeModel | NoSubtypes:
        patients, none = shared_patients(analytes), NoSubtypes(self._sources[0])
        if len(patients) < MIN_PATIENTS:
            return none
        most = self.settings.max_features
        profiles = {name: Profiles.of(name, own, patients, most) for name, own in analytes.items()}
        found = discover(profiles, self.settings, seed, Runner(jobs=1), brief=True)
        k = self.settings.k or found.choice.k
        if k not in found.consensus or np.bincount(found.labels(k)).min() < SMALLEST_AVERAGE:
            return none
        details = {"method": self.settings.method}
        return train_model(profiles, found.clustered, found.labels(k), details)


def with_subtypes(cohort: Cohort, analyte: str | Sequence[str]) -> Cohort:
    """The cohort with the derived analyte `subtypes`, which every fold finds afresh."""
    return cohort.with_derived(SUBTYPES, Subtypes(list(analytes_to_cluster(cohort, analyte))))
