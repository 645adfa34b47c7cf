"""The form of `Model.details`. A file with any other is refused, so reports may rely on it."""

from typing import Any, NotRequired, TypedDict

from moltwin.storage.objects import conforms, require


class Limits(TypedDict):
    estimate: int | float
    low: int | float
    high: int | float


class Estimation(TypedDict, total=False):
    """What was tried, and how its performance was estimated.

    Keys
    ----
    cv, nested_cv
        The names of the resampling plans. The second is that around a whole selection.
    selection
        What was chosen, in words, if not the best of `models` on `combinations` of analytes.
    clinical, over_clinical
        Intervals by metric: of clinical data alone, and of the paired gain over them.
    """

    cv: str
    nested_cv: str
    models: list[str]
    combinations: int
    selection: str
    clinical: dict[str, Limits]
    over_clinical: dict[str, Limits]


class Offered(TypedDict):
    """One analyte. `gaps` is the share of empty cells among those who had the assay."""

    patients: int
    columns: int | None
    gaps: float | None


class Development(TypedDict):
    flow: list[tuple[str, int]]
    follow_up_months: int | None
    analytes: dict[str, Offered]
    excluded_columns: list[str]
    complete_cases: bool


class Recalibration(TypedDict):
    patients: int
    events: int
    slope: float


class Details(TypedDict):
    endpoint: str
    patients: int
    events: int
    performance: dict[str, Limits]
    simulated: bool
    landmark: int | float | None
    preparation: dict[str, str]
    development: Development
    estimation: Estimation
    seed: Any
    versions: dict[str, str]
    notes: list[str]
    recalibrations: NotRequired[list[Recalibration]]


def check_details(details: dict[str, Any]) -> None:
    require(conforms(details, Details) and "moltwin" in details["versions"], "details")
    how = details["estimation"]
    require(how.get("over_clinical", {}).keys() <= how.get("clinical", {}).keys(), "details")
    require("cv" in how or "models" not in how, "details")
