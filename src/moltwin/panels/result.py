"""What `panel` returns."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from moltwin.prognosis.model import Model
from moltwin.prognosis.performance import Baseline, Performance
from moltwin.stats.intervals import Interval
from moltwin.storage.provenance import Result


@dataclass(frozen=True)
class Settings:
    """The options of `panel`, with every default filled in."""

    max_size: int
    rule: str
    force: list[str]
    only: str | None
    cost: dict[str, float]
    feature_cost: dict[str, float]
    cv: str
    seed: int
    question: dict[str, object]


@dataclass(frozen=True, eq=False, repr=False)
class PanelResult(Result):
    """The tables are described in docs/panel.md.

    Attributes
    ----------
    candidates
        The columns that `model` reads. They are the `panel` only if it is `found`.
    performance
        From nested cross-validation of the whole procedure, the choice of size included.
    full
        The default model on every feature, in the same folds, and the panel's differences from it.
    route
        `broad` if the markers stand for faint signal in many features, `sparse` if they are strong.
    sizes
        The place on the `curve` that each rule picks.
    fold_sizes
        What the rule in use picked in each outer fold.
    """

    metric: str
    candidates: pd.DataFrame
    model: Model
    performance: Performance
    full: Baseline
    route: str
    sizes: dict[str, int]
    fold_sizes: list[int]
    curve: pd.DataFrame
    stand_ins: pd.DataFrame
    predictions: pd.DataFrame
    front: pd.DataFrame | None
    next_assay: pd.DataFrame | None
    cost: float | None
    features: dict[str, int]
    endpoint: str
    predicts: str
    patients: int
    events: int
    flow: list[tuple[str, int]]
    baseline_columns: list[str]
    excluded_columns: dict[str, str]
    settings: Settings

    @property
    def corrected(self) -> Interval:
        """The headline: how a panel chosen this way does on patients that it never saw."""
        return self.performance.metrics[self.metric]

    @property
    def found(self) -> bool:
        """Whether there is a panel: one that beats guessing by more than its uncertainty."""
        beaten = self.performance.baselines["majority"].is_beaten(self.metric)
        return beaten and len(self.candidates) > 0

    @property
    def panel(self) -> pd.DataFrame:
        """A row for each column to measure; none if no panel is `found`."""
        return self.candidates if self.found else self.candidates.iloc[:0]

    @property
    def beats_baselines(self) -> bool:
        return all(own.is_beaten(self.metric) for own in self.performance.baselines.values())

    def __repr__(self) -> str:
        size = f"{len(self.panel)} columns" if self.found else "no panel"
        return f"PanelResult({size}; corrected {self.metric} {self.corrected})"

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        performance = self.performance
        names = (
            "route", "sizes", "fold_sizes", "cost", "endpoint", "predicts", "patients", "events",
            "baseline_columns", "excluded_columns",
        )  # fmt: skip
        baselines = {**performance.baselines, "full": self.full}
        return {
            "found": self.found,
            "size": len(self.panel),
            "metric": self.metric,
            "corrected": asdict(self.corrected),
            "beats_baselines": self.beats_baselines,
            "performance": {
                "estimated_by": "nested cross-validation",
                "patients": performance.patients,
                **{name: asdict(value) for name, value in performance.metrics.items()},
                "horizon_months": performance.over_time and performance.over_time.horizon,
            },
            "baselines": {name: asdict(value) for name, value in baselines.items()},
            "flow": [{"step": step, "patients": count} for step, count in self.flow],
            "analytes": self.features,
            **self._summary_of(*names),
        }
