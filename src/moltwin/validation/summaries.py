"""The results of `validate` that belong with a model, read from their summaries."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from moltwin.errors import InputError
from moltwin.prognosis.model import Model
from moltwin.stats.intervals import Interval
from moltwin.storage.tables import to_json
from moltwin.validation.result import Validation


class Limits(BaseModel):
    estimate: float | None = None
    low: float | None = None
    high: float | None = None

    @property
    def interval(self) -> Interval:
        given = (self.estimate, self.low, self.high)
        return Interval(*(float("nan") if value is None else value for value in given))


class Scored(BaseModel):
    """One cohort, or several pooled."""

    patients: int
    events: int
    seen: int = 0
    weight_absent: float | None = None
    risk_shift: float | None = None
    c_index: Limits | None = None
    auc: Limits | None = None
    over_clinical: Limits = Limits()
    calibration_slope: Limits = Limits()
    observed_expected: Limits = Limits()

    @property
    def score(self) -> Interval:
        return (self.c_index or self.auc or Limits()).interval


class Validated(Scored):
    """What the card reads of a summary. With `site`, the method was refitted for each site."""

    metric: str
    outcome: str
    site: str | None
    model: dict[str, Any]
    cohorts: dict[str, Scored]
    heterogeneity: dict[str, Any]
    subgroups: list[dict[str, Any]] | None = None

    @property
    def updates(self) -> list[Any]:
        """The recalibrations that the model had had by then."""
        return list(self.model.get("recalibrations") or [])


def read_validation(given: str | Path | Validation, model: Model) -> Validated:
    if isinstance(given, Validation):
        place, text = "A validation", to_json(given.summary()).encode()
    else:
        path = Path(given) / "summary.json" if Path(given).is_dir() else Path(given)
        if not path.is_file():
            raise InputError(f"{given} has no summary.json. Give the --out folder of validate.")
        place, text = str(path), path.read_bytes()
    try:
        found = Validated.model_validate_json(text)
    except ValidationError as error:
        raise InputError(f"{place} is not a summary from validate. Give its --out.") from error
    if not _is_of(found, model):
        raise InputError(f"{place} is of another model. Run validate on this model's file.")
    return found


def _is_of(found: Validated, model: Model) -> bool:
    """A recalibrated model ranks as it did before, so its earlier validations still count."""
    own: Mapping[str, Any] = json.loads(
        to_json({**model.details, "name": model.name, "predicts": model.predicts})
    )
    keys = ("name", "predicts", *(() if found.site else ("patients", "performance")))
    earlier = own.get("recalibrations", [])[: len(found.updates)]
    same_inputs = found.model.get("analytes") == list(model.inputs)
    return (
        same_inputs and found.updates == earlier and all(found.model.get(k) == own[k] for k in keys)
    )
