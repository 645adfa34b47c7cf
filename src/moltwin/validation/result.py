"""What `validate` and `validate_by_site` return."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from moltwin.stats.intervals import Interval
from moltwin.stats.kaplan_meier import KaplanMeier
from moltwin.stats.meta_analysis import Pooled
from moltwin.storage.provenance import Result

POOLED = "(pooled)"


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Result):
    """How a locked model did on patients that it had not seen.

    Attributes
    ----------
    metric
        The headline's name: `c_index` or `auc`.
    measures
        For each cohort, its measures by name. One that a cohort cannot support is absent.
    pooled
        Each measure over the cohorts, by random effects. For one cohort, it is that cohort's own.
    cohorts
        A row for each: its patients, events, those left out, and the shift of its risks.
    skipped
        The reason for each cohort or site that was not scored.
    coverage, absent, shift
        By cohort: a row for each analyte, each absent column, and each feature found.
    horizon
        The month of calibration, the Brier score and net benefit.
    calibration, decisions, risk_groups, curves
        Of all the patients together.
    added_value
        Ratios per SD of the risk and of the marker, each adjusted for the other.
    site
        The column whose values were left out in turn, if it is from `validate_by_site`.
    """

    metric: str
    outcome: str
    model: dict[str, Any]
    site: str | None
    measures: dict[str, dict[str, Interval]]
    pooled: dict[str, Pooled]
    cohorts: pd.DataFrame
    skipped: dict[str, str]
    coverage: pd.DataFrame
    absent: pd.DataFrame
    shift: pd.DataFrame
    predictions: pd.DataFrame
    horizon: float | None
    calibration: pd.DataFrame | None
    decisions: pd.DataFrame | None
    risk_groups: pd.DataFrame
    curves: dict[str, KaplanMeier]
    subgroups: pd.DataFrame | None
    marker: str | None
    added_value: pd.DataFrame | None

    def __repr__(self) -> str:
        return f"Validation({self.metric} {self.score} on {len(self.predictions)} new patients)"

    @property
    def score(self) -> Interval:
        """The headline."""
        return self.pooled[self.metric].mean

    @property
    def overall(self) -> dict[str, Interval]:
        return {name: pooled.mean for name, pooled in self.pooled.items()}

    @property
    def table(self) -> pd.DataFrame:
        """A row for each cohort and measure."""
        every = self.measures | ({POOLED: self.overall} if len(self.measures) > 1 else {})
        return pd.DataFrame(
            {"cohort": cohort, "measure": name, **asdict(value)}
            for cohort, own in every.items()
            for name, value in own.items()
        )

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""

        def rows(table: pd.DataFrame | None) -> Any:
            if table is None:
                return None
            return table.reset_index(drop=not table.index.name).to_dict("records")

        def intervals(measures: dict[str, Interval]) -> dict[str, Any]:
            return {name: asdict(value) for name, value in measures.items()}

        headline, counts = self.pooled[self.metric], self.cohorts.select_dtypes("integer").sum()
        coverage = self.coverage.set_index("analyte").groupby("cohort")
        cohorts = {
            str(name): row
            | intervals(self.measures[str(name)])
            | {"analytes": coverage.get_group(name).drop(columns="cohort").to_dict("index")}
            for name, row in self.cohorts.to_dict("index").items()
        }
        spread = {"tau_squared": headline.tau_squared, "i_squared": headline.i_squared}
        tables = ("risk_groups", "subgroups", "added_value")
        return {
            "metric": self.metric,
            **intervals(self.overall),
            **{str(name): int(count) for name, count in counts.items()},
            "heterogeneity": spread | {"prediction": asdict(headline.prediction)},
            "cohorts": cohorts,
            **{name: rows(getattr(self, name)) for name in tables},
            **self._summary_of("outcome", "horizon", "site", "marker", "model", "skipped"),
        }
