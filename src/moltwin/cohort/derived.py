"""The protocol for analytes computed from other analytes, such as pathway scores or subtypes.

A cohort holds only the method. Each fold fits it afresh on its own training patients.
"""

from collections.abc import Mapping
from typing import Protocol

import pandas as pd

from moltwin.cohort.analyte import Analyte
from moltwin.cohort.outcomes import Outcome


class FittedDerivation(Protocol):
    """What a derivation learned. Make it `storable`, so that it is saved within a model."""

    @property
    def needs(self) -> Mapping[str, list[str]]:
        """The columns that it reads, for each source analyte."""

    def transform(self, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
        """Numbers for the patients it can score, each computed from that patient's row alone."""


def scale_bound(fitted: FittedDerivation) -> set[str]:
    """The sources that must come on the training scale: all but any it lists as `any_scale`."""
    return set(fitted.needs).difference(getattr(fitted, "any_scale", ()))


class Derivation(Protocol):
    """A method and its settings. Its `repr` must show them all: it identifies the analyte."""

    @property
    def sources(self) -> tuple[str, ...]:
        """The names of the analytes that it reads."""

    def fit(self, analytes: Mapping[str, Analyte], outcome: Outcome, seed: int) -> FittedDerivation:
        """Learn from the source analytes and the outcome, which hold training patients only."""
