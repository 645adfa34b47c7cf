"""What `check_quality` returns."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from moltwin.cohort.characteristics import Characteristics
from moltwin.cohort.omissions import Omission
from moltwin.quality.batches import Components
from moltwin.quality.profiles import Profile
from moltwin.stats.intervals import Interval
from moltwin.stats.kaplan_meier import KaplanMeier
from moltwin.storage.provenance import Result


@dataclass(frozen=True, eq=False)
class FollowUp:
    """In months. The median follow-up is that of the Kaplan-Meier curve for being censored."""

    curve: KaplanMeier
    median_follow_up: Interval
    zero_times: int

    def summary(self) -> dict[str, Any]:
        return {
            "median_survival": asdict(self.curve.median),
            "median_follow_up": asdict(self.median_follow_up),
            "longest": float(self.curve.times[-1]),
            "zero_times": self.zero_times,
        }


@dataclass(frozen=True, eq=False, repr=False)
class Quality(Result):
    """What the checks of a cohort found.

    Attributes
    ----------
    coverage
        Patients x analytes: who has what.
    outliers
        `analyte`, `patient_id`, `measure` and `reason`.
    batch_labels
        By column, each patient's batch.
    batch_effects
        For each analyte and batch column: `batches`, `patients`, `variance_share`, the `component`
        that differs most, `p_value` and `q_value`.
    outcome_links
        Whether the outcome differs by a batch column, or by having an analyte: `what` (`batch` or
        `analyte`), `name`, `p_value` and `q_value`.
    omissions
        What reading and the question leave out.
    filtered
        The features that preparation drops when fitted on all the patients.
    """

    outcome: str | None
    with_outcome: int
    events: int | None
    follow_up: FollowUp | None
    coverage: pd.DataFrame
    profiles: dict[str, Profile]
    components: dict[str, Components]
    outliers: pd.DataFrame
    batch_labels: dict[str, pd.Series]
    batch_effects: pd.DataFrame
    outcome_links: pd.DataFrame
    characteristics: Characteristics
    omissions: list[Omission]
    filtered: list[Omission]

    def __repr__(self) -> str:
        outlying = self.outliers["patient_id"].nunique()
        return f"Quality({len(self.coverage)} patients, {outlying} outlying)"

    @property
    def analytes(self) -> pd.DataFrame:
        """A row for each analyte but the clinical table."""
        names = (
            "kind", "scale", "scale_stated", "missing_share", "zero_share", "lowest", "highest",
        )  # fmt: skip
        rows = {
            name: {
                "patients": len(profile.patients),
                "features": len(profile.features),
                **{field: getattr(profile, field) for field in names},
                "constant_features": int(profile.features["constant"].sum()),
                "normal_samples": profile.normal_samples,
                "outliers": self.outliers["patient_id"][self.outliers["analyte"] == name].nunique(),
            }
            for name, profile in self.profiles.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("analyte")

    @property
    def dropped(self) -> pd.DataFrame:
        """A row for each thing left out: `what`, `place`, `name` and `reason`."""
        omissions = [*self.omissions, *self.filtered]
        rows = [(o.what, o.place, name, o.reason) for o in omissions for name in o.names]
        return pd.DataFrame(rows, columns=["what", "place", "name", "reason"])

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        tables = ("outliers", "batch_effects", "outcome_links")
        return {
            "patients": len(self.coverage),
            "with_every_analyte": int(self.coverage.all(axis=1).sum()),
            "follow_up": self.follow_up.summary() if self.follow_up else None,
            "analytes": self.analytes.to_dict("index"),
            **{name: getattr(self, name).to_dict("records") for name in tables},
            "dropped": [
                {"what": o.what, "place": o.place, "count": len(o.names), "reason": o.reason}
                for o in (*self.omissions, *self.filtered)
            ],
            **self._summary_of("outcome", "with_outcome", "events"),
        }
