"""What `explain` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from moltwin.cohort.study import table_digest
from moltwin.errors import unknown_name
from moltwin.prognosis.model import Model
from moltwin.version import versions

LOG_HAZARD, LOG_ODDS = "log hazard", "log odds"
MEASURED, FILLED, DERIVED, NOT_MEASURED = "measured", "filled in", "derived", "not measured"


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """For each patient, `base` and their rows of `contributions` and `unmeasured` add to `total`.

    Attributes
    ----------
    scale
        `log hazard`, where `total` is the risk itself, or `log odds`, where it is the risk's logit.
    method
        `terms` (the model's own), `shapley` (every coalition) or `sampled shapley`.
    contributions
        Patients x (analyte, feature); empty where the patient lacks the analyte.
    unmeasured
        Patients x analytes: what lacking the analyte adds; empty where it was measured.
    standardised
        As `contributions`: standard deviations from the training mean; empty for categories.
    measured
        For each analyte, the patients' values as given, without the features that are derived.
    """

    model: Model
    scale: str
    method: str
    base: float
    total: pd.Series
    contributions: pd.DataFrame
    unmeasured: pd.DataFrame
    standardised: pd.DataFrame
    measured: Mapping[str, pd.DataFrame]
    simulated: bool
    fingerprint: str
    versions: dict[str, str] = field(default_factory=versions)

    def __repr__(self) -> str:
        patients, features = self.contributions.shape
        return f"Explanation({patients} patients x {features} features, as {self.scale})"

    def as_risk(self, total: Any) -> Any:
        """From the scale of the contributions to that of `predict`."""
        return expit(total) if self.scale == LOG_ODDS else total

    @cached_property
    def analytes(self) -> pd.DataFrame:
        """Patients x analytes: the features' sum or, where it was not measured, `unmeasured`."""
        sums = {name: self.contributions[[name]].sum(axis=1) for name in self.unmeasured}
        return self.unmeasured.fillna(pd.DataFrame(sums))

    @cached_property
    def patients(self) -> pd.DataFrame:
        """A row for each patient: the risk, the sum that gives it, and what they lack."""
        absent = self.unmeasured.notna().to_numpy(dtype=bool)
        lacking = ["+".join(self.unmeasured.columns[row]) for row in absent]
        start = {"risk": self.as_risk(self.total), "total": self.total, "base": self.base}
        table = pd.DataFrame(start).join(self.analytes.add_prefix("from_"))
        return table.assign(missing_analytes=lacking)

    @cached_property
    def features(self) -> pd.DataFrame:
        """Over the patients who have each feature's analyte, the most influential first."""
        shares, values = self.contributions, self.standardised
        shares_off, values_off = shares - shares.mean(), values - values.mean()
        spread = np.sqrt((shares_off**2).sum() * (values_off**2).sum())
        columns = {
            "mean_absolute": shares.abs().mean(),
            "mean": shares.mean(),
            "correlation": (shares_off * values_off).sum() / spread.where(spread > 1e-12),
            "patients": shares.count(),
        }
        table = pd.DataFrame(columns).sort_values("mean_absolute", ascending=False, kind="stable")
        return table.reset_index()

    @cached_property
    def analyte_sizes(self) -> pd.Series:
        """Each analyte's mean absolute contribution where it was measured, the largest first."""
        sizes = self.analytes.where(self.unmeasured.isna()).abs().mean()
        return sizes.dropna().sort_values(ascending=False, kind="stable")

    def of(self, patient: str) -> pd.DataFrame:
        """One patient's contributions, the largest first. An absent analyte has one row."""
        if patient not in self.total.index:
            raise unknown_name("explained patient", patient, self.total.index)
        row = self.total.index.get_indexer(pd.Index([patient]))[0]
        shares, values = self.contributions.iloc[row], self.standardised.iloc[row]
        parts = []
        for name, inferred in self.unmeasured.iloc[row].items():
            own: dict[str, Any] = {"feature": [""], "status": NOT_MEASURED}
            if np.isnan(inferred):
                features, table = shares[name].index, self.measured[str(name)]
                given = table.iloc[row].reindex(features)
                status = np.where(given.isna(), FILLED, MEASURED)
                own = {
                    "feature": features,
                    "value": given.to_numpy(dtype=object),
                    "status": np.where(features.isin(table.columns), status, DERIVED),
                    "standardised": values[name].to_numpy(),
                }
            own["contribution"] = shares[name].to_numpy() if np.isnan(inferred) else inferred
            parts.append(pd.DataFrame({"analyte": name, **own}))
        columns = ["analyte", "feature", "value", "status", "standardised", "contribution"]
        table = (pd.concat(parts) if parts else pd.DataFrame()).reindex(columns=columns)
        return table.sort_values(
            "contribution", key=np.abs, ascending=False, kind="stable", ignore_index=True
        )

    @cached_property
    def input_hashes(self) -> dict[str, str]:
        return {name: table_digest(table) for name, table in self.measured.items()}

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        return {
            "model": self.model.name,
            "predicts": self.model.predicts,
            **{name: getattr(self, name) for name in ("scale", "method", "base", "simulated")},
            "patients": len(self.total),
            "mean_absolute_by_analyte": self.analyte_sizes.to_dict(),
            "patients_lacking": self.unmeasured.count().to_dict(),
            "versions": self.versions,
            "input_hashes": self.input_hashes,
        }
