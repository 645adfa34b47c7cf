"""What a twin store returns. `summary()` gives each as plain JSON values."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from moltwin.storage.tables import to_json
from moltwin.twins.timeline import FollowUp, Moment

BENEFIT = ("benefit", "benefit_low", "benefit_high")  # among a benefit model's values


@dataclass(frozen=True)
class _Plain:
    def summary(self) -> dict[str, Any]:
        content: dict[str, Any] = json.loads(to_json(asdict(self)))
        return content


@dataclass(frozen=True)
class Receipt(_Plain):
    """What a write did: the `entries` added, of which there are none if it repeated an earlier."""

    revision: int
    entries: int
    patients: int
    new_patients: int
    notes: list[str]


@dataclass(frozen=True)
class Chance:
    """With 95% limits. A survival is to `month` from time zero, which is `ahead` months on."""

    estimate: float
    low: float
    high: float
    month: float | None = None
    ahead: float | None = None


@dataclass(frozen=True)
class Curve:
    """`months` are from time zero."""

    months: list[float]
    survival: list[float]
    low: list[float]
    high: list[float]


@dataclass(frozen=True)
class Prediction:
    """One risk model's numbers. If it could give none, `problem` says why.

    Attributes
    ----------
    timed, overall
        Whether it predicts a time to event, and whether that event is death.
    risk
        As `Model.predict` gives it: a log hazard ratio, or the chance of a yes-or-no outcome.
    since
        The month from which survival is counted.
    headline
        That chance, or survival for another year if the follow-up allows, and otherwise for less.
    flags
        How the patient is unlike the training cohort.
    """

    model: str
    version: int
    predicts: str = ""
    timed: bool = False
    overall: bool = False
    problem: str | None = None
    risk: float | None = None
    risk_third: str | None = None
    since: float = 0.0
    headline: Chance | None = None
    survival: list[Chance] = field(default_factory=list)
    analytes_used: list[str] = field(default_factory=list)
    analytes_missing: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Driver:
    """A part of the log hazard or log odds. Without a `feature`, it is the whole analyte's."""

    analyte: str
    contribution: float
    measured: bool
    feature: str | None = None
    value: float | str | None = None
    standardised: float | None = None


@dataclass(frozen=True)
class Step:
    """Today's headline, as it would be from the results up to this one."""

    date: str | None
    analyte: str
    correction: bool
    values: dict[str, float | str | None]
    chance: Chance
    change: float


@dataclass(frozen=True)
class Assay:
    """`low` to `high` is where 95% of its results would put the headline.

    `features` are the most telling ones that an analyte at hand still lacks.
    """

    analyte: str
    features: list[str]
    risk_sd: float
    low: float
    high: float


@dataclass(frozen=True)
class Neighbour:
    """`distance` is 1 for the median reference patient, and 0 for the same values."""

    patient: str
    distance: float
    months: float | None
    event: bool
    clinical: dict[str, float | str | None]


@dataclass(frozen=True)
class Similar:
    """The nearest `count` `among` the reference patients still followed, and how they fared.

    `observed` is their counterpart of the headline. `trained` of them were in the training cohort.
    """

    count: int
    among: int
    events: int
    trained: int
    observed: Chance | None
    curve: Curve | None
    nearest: list[Neighbour]


@dataclass(frozen=True)
class RiskView:
    """All that one risk model says. `average` is for a patient of average risk."""

    prediction: Prediction
    curve: Curve | None = None
    median_month: float | None = None
    average: Chance | None = None
    average_curve: Curve | None = None
    analytes: list[Driver] = field(default_factory=list)
    drivers: list[Driver] = field(default_factory=list)
    history: list[Step] = field(default_factory=list)
    assays: list[Assay] = field(default_factory=list)
    similar: Similar | None = None
    what_if: Prediction | None = None
    what_if_curve: Curve | None = None


@dataclass(frozen=True)
class Assigned:
    """What a subtype, staging or benefit model says: its row of `predict`, or else a `problem`."""

    model: str
    version: int
    kind: str
    values: dict[str, Any] = field(default_factory=dict)
    what_if: dict[str, Any] | None = None
    problem: str | None = None
    flags: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Predictions(_Plain):
    """Asking again with `as_of=revision` gives the same, whatever has been added since."""

    patient: str
    revision: int
    moment: Moment
    predictions: list[Prediction]


@dataclass(frozen=True)
class Twin(_Plain):
    """A patient on one date, as known at `revision`.

    Attributes
    ----------
    stage
        From the pathology reports, or else the clinical values: as `Stage.summary`, with `source`.
    models
        What `TwinStore.models` gives for each model shown, with its performance.
    entries
        The whole record, as `TwinStore.entries` lists it.
    """

    patient: str
    revision: int
    recorded: str
    moment: Moment
    follow_up: FollowUp
    clinical: dict[str, float | str | None]
    risks: list[RiskView]
    stage: dict[str, Any] | None
    assigned: list[Assigned]
    what_if: dict[str, dict[str, Any]]
    models: list[dict[str, Any]]
    entries: list[dict[str, Any]]
    notes: list[str]
    versions: dict[str, str]
    use: str = "For research use only. Not for decisions about a patient's care."

    def __repr__(self) -> str:
        return f"Twin({self.patient} at month {self.moment.months:.1f}, {len(self.models)} models)"
