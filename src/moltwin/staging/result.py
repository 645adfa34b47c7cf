"""What `fit_staging` returns."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from moltwin.staging.comparison import COMPARED
from moltwin.staging.derivation import AJCC_STAGES, SYSTEMS
from moltwin.staging.model import StagingModel
from moltwin.stats.cut_point import CutPoint
from moltwin.stats.intervals import Interval
from moltwin.stats.kaplan_meier import KaplanMeier, kaplan_meier
from moltwin.storage.provenance import Result


def gain_over(comparison: pd.DataFrame, system: str, metric: str = "c_index") -> Interval:
    row = comparison.set_index(["metric", "system"]).loc[[(metric, system)]]
    return Interval(*row[["gain", "gain_low", "gain_high"]].iloc[0])


@dataclass(frozen=True, eq=False, repr=False)
class StagingFit(Result):
    """A staging system, and how it compares with AJCC 8.

    Attributes
    ----------
    features, cut_point, horizon, cells
        The steps that gave `model`, on all patients. `horizon` is that of the logistic weights.
    comparison, subgroups, log_rank
        Of held-out stages. `gain` is the fitted stages' lead over the row's system.
    patients
        Each one's follow-up, T, N, Mor and `stage` by `model`, and the stage that was `fitted`
        without them.
    apparent
        The C-index of `model` on its own patients, which flatters it.
    left_out
        The reason for each patient who is outside TNMor, or lacks T or N.
    """

    model: StagingModel
    features: pd.DataFrame
    cut_point: CutPoint | None
    horizon: float
    cells: pd.DataFrame
    comparison: pd.DataFrame
    subgroups: pd.DataFrame
    log_rank: pd.DataFrame
    patients: pd.DataFrame
    apparent: float
    left_out: pd.Series
    columns: dict[str, list[str]]
    outcome: str
    flow: list[tuple[str, int]]

    def __repr__(self) -> str:
        return f"StagingFit({self.model}, C-index gain over AJCC 8 {self.gain():+.3f})"

    def score(self, system: str = "fitted", metric: str = "c_index") -> Interval:
        row = self.comparison.set_index(["metric", "system"]).loc[[(metric, system)]]
        return Interval(*row[["estimate", "low", "high"]].iloc[0])

    def gain(self, over: str = "ajcc8", metric: str = "c_index") -> Interval:
        return gain_over(self.comparison, over, metric)

    @property
    def migration(self) -> pd.DataFrame:
        """Patients by held-out stage, in rows, and by AJCC 8 stage."""
        counts = pd.crosstab(self.patients["fitted"], self.patients["ajcc8"])
        stages = pd.RangeIndex(1, self.model.n_stages + 1, name="stage")
        return counts.reindex(index=stages, columns=list(AJCC_STAGES), fill_value=0)

    @property
    def moved(self) -> dict[str, int] | None:
        """How many rank lower or higher than by AJCC 8, if there are as many stages."""
        if self.model.n_stages != len(AJCC_STAGES):
            return None
        steps = self.patients["fitted"] - 1 - self.patients["ajcc8"].map(AJCC_STAGES.index)
        return {"down": int((steps < 0).sum()), "up": int((steps > 0).sum())}

    @cached_property
    def curves(self) -> dict[str, dict[str, KaplanMeier]]:
        """For the held-out stages, and for AJCC 8."""
        return {
            system: {
                str(stage): kaplan_meier(own["time"], own["event"])
                for stage, own in self.patients.groupby(system)
            }
            for system in COMPARED
        }

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        mor, found = self.model.mor, self.cut_point
        about_mor = None
        if mor and found:
            about_mor = {
                "weights": dict(zip(self.model.features, mor.weights.tolist(), strict=True)),
                "horizon_months": self.horizon,
                "cut": mor.cut,
                "cuts_tried": len(found.cuts),
                "statistic": found.statistic,
                "uncorrected_p": found.uncorrected_p_value,
                "corrected_p": found.p_value,
            }
        return {
            "morphology_adds": self.model.adds,
            "metric": "c_index",
            "corrected": asdict(self.score()),
            "apparent": self.apparent,
            "held_out": {
                metric: {system: asdict(self.score(system, metric)) for system in SYSTEMS}
                | {f"gain_over_{over}": asdict(self.gain(over, metric)) for over in SYSTEMS[1:]}
                for metric in self.comparison["metric"].unique()
            },
            "mor": about_mor,
            "stages": self.model.n_stages,
            "moved": self.moved,
            "patients": len(self.patients),
            "events": int(self.patients["event"].sum()),
            "left_out": self.left_out.value_counts().to_dict(),
            **self._summary_of("outcome", "columns"),
        }
