"""Two ways to express one patient's measurements as departures from the training average."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from moltwin.arrays import Floats, Singles
from moltwin.prepare.conversion import Conversion
from moltwin.prepare.scaling import Scaling
from moltwin.storage.objects import require, storable
from moltwin.subtyping.profiles import Profiles

_CLEAR_PROFILE = 0.25  # the share of the variance of ranks that all patients have in common


def _normal_scores(measured: Singles) -> Floats:
    ranks = pd.DataFrame(measured).rank().to_numpy(dtype=float)
    return np.asarray(ndtri((ranks - 0.5) / np.maximum((ranks == ranks).sum(axis=0), 1)))


@storable("subtype_ranks")
@dataclass(frozen=True, eq=False)
class Ranked:
    """Ranks within the patient, which are the same for counts and their logarithms.

    `profile` is the training patients' mean. Another platform follows it less closely, so each
    patient is compared with their own best line through it.
    """

    profile: Floats

    def check(self) -> None:
        require(self.profile.ndim == 1, "profile")

    @classmethod
    def of(cls, measured: Singles) -> Self:
        return cls(np.nanmean(_normal_scores(measured), axis=1))

    @property
    def shape(self) -> tuple[int, int]:
        """How many features it gives, and how many it reads."""
        return len(self.profile), len(self.profile)

    def departures(self, measured: Singles) -> Floats:
        """Features x patients, with gaps left as gaps."""
        scores = _normal_scores(measured)
        known = scores == scores
        usual = np.where(known, self.profile[:, None], 0)
        usual = known * (usual - usual.sum(axis=0) / np.maximum(known.sum(axis=0), 1))
        if self.profile.var() < _CLEAR_PROFILE:
            return np.asarray(scores - usual)
        slope = np.nansum(scores * usual, axis=0) / np.maximum(np.square(usual).sum(axis=0), 1e-9)
        return np.asarray(scores - slope * usual)


@storable("subtype_values")
@dataclass(frozen=True, eq=False)
class AsTrained:
    """The values, prepared as for clustering. Any genes that tell the depth are read last."""

    conversion: Conversion
    scaling: Scaling
    unit: Floats

    def check(self) -> None:
        width, read = self.shape
        self.conversion.check_width(width)
        rows = np.concatenate([self.scaling.kept, self.conversion.reference])
        require(self.unit.ndim == 1 and np.array_equal(rows, np.arange(read)), "features")

    @classmethod
    def of(cls, profiles: Profiles) -> Self:
        rows = np.arange(len(profiles.unit))
        reference = len(rows) + np.arange(len(profiles.conversion.reference))
        conversion = replace(profiles.conversion, reference=reference)
        return cls(conversion, replace(profiles.scaling, kept=rows), profiles.unit)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.unit), len(self.unit) + len(self.conversion.reference)

    def departures(self, measured: Singles) -> Floats:
        n = measured.shape[1]
        z = self.conversion.scaled(self.scaling, measured, np.arange(n), np.ones(n, dtype=bool))
        return np.where(np.isnan(measured[: len(z)]), np.nan, z * self.unit[:, None])
