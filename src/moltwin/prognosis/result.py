"""What a search returns."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from moltwin.prognosis.model import Model
from moltwin.prognosis.performance import Performance
from moltwin.prognosis.permutation import PermutationTest
from moltwin.prognosis.selection import Candidate
from moltwin.prognosis.settings import Settings
from moltwin.stats.intervals import Interval
from moltwin.storage.provenance import Result


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult(Result):
    """The tables are described in docs/search.md.

    Attributes
    ----------
    best
        The winning analytes and model. Its `apparent` score is flattered by having won.
    unselected
        The score of the default model on all analytes, which is what `fit` trains. It is given
        where that model alone was searched.
    performance
        From nested cross-validation; with `nested=False`, the winner's apparent performance.
    model
        The winner, trained on all patients.
    """

    best: Candidate
    apparent: float
    unselected: Interval | None
    performance: Performance
    model: Model
    results: pd.DataFrame
    predictions: pd.DataFrame
    nested_predictions: pd.DataFrame | None
    analytes: pd.DataFrame
    top_models: pd.DataFrame
    features: pd.DataFrame
    permutation: PermutationTest | None
    coverage: pd.DataFrame
    endpoint: str
    predicts: str
    patients: int
    events: int
    weighted: bool
    flow: list[tuple[str, int]]
    baseline_columns: list[str]
    excluded_columns: dict[str, str]
    greedy: bool
    settings: Settings

    @property
    def metric(self) -> str:
        """What picked the winner, and what `corrected` measures."""
        return self.settings.metric

    @property
    def kind(self) -> str:
        """`survival` for time to event, and otherwise `binary`."""
        return "survival" if self.performance.over_time else "binary"

    @property
    def corrected(self) -> Interval | None:
        """The headline: how the whole selection does on patients that it never saw."""
        return self.performance.metrics[self.metric] if self.settings.nested_cv else None

    @property
    def beats_baselines(self) -> bool | None:
        """Whether the corrected score is above every baseline's by more than its uncertainty."""
        if self.corrected is None:
            return None
        baselines = self.performance.baselines.values()
        return all(baseline.is_beaten(self.metric) for baseline in baselines)

    def __repr__(self) -> str:
        headline = f"corrected {self.metric} {self.corrected}" if self.corrected else "no headline"
        winner = f"{self.best.model} on {'+'.join(self.best.analytes)}"
        return f"SearchResult({headline}; best is {winner}, apparent {self.apparent:.2f})"

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        performance, over_time = self.performance, self.performance.over_time
        timed = over_time and {
            "calibration_slope": asdict(over_time.calibration_slope),
            "horizon_months": over_time.horizon,
            "ibs_until_months": over_time.until,
        }
        return {
            "metric": self.metric,
            "best": {**asdict(self.best), "apparent": self.apparent},
            "corrected": self.corrected and asdict(self.corrected),
            "unselected": self.unselected and asdict(self.unselected),
            "beats_baselines": self.beats_baselines,
            "performance": {
                "estimated_by": "nested cross-validation" if self.corrected else "apparent",
                "patients": performance.patients,
                **{name: asdict(value) for name, value in performance.metrics.items()},
                **(timed or {}),
            },
            "baselines": {name: asdict(value) for name, value in performance.baselines.items()},
            "permutation": self.permutation and asdict(self.permutation),
            "flow": [{"step": step, "patients": count} for step, count in self.flow],
            "analytes": list(self.analytes["analyte"]),
            "strategy": "greedy" if self.greedy else "exhaustive",
            "combinations": int(self.results["analytes"].nunique()),
            "baseline_columns": self.baseline_columns,
            "excluded_columns": self.excluded_columns,
            **self._summary_of("endpoint", "predicts", "patients", "events"),
        }
