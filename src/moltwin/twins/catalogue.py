"""Each loaded model in plain values: what it reads, and how well it is known to do."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from moltwin.benefit.model import BenefitModel
from moltwin.cohort import CLINICAL
from moltwin.models.survival.curves import Curves
from moltwin.prepare.preparation import AnalyteInput
from moltwin.prognosis.model import Model
from moltwin.prognosis.selection import RANKING
from moltwin.staging.model import StagingModel
from moltwin.subtyping.model import SubtypeModel
from moltwin.twins.database import Session
from moltwin.twins.reading import NARROW
from moltwin.twins.remarks import cause
from moltwin.twins.shelf import Shelved
from moltwin.validation.summaries import Limits, Validated

KINDS = {Model: "risk", SubtypeModel: "subtype", StagingModel: "staging", BenefitModel: "benefit"}


def needs_of(model: Any) -> dict[str, list[str]]:
    if not isinstance(model, StagingModel):
        return dict(model.needs)
    needs = {CLINICAL: ["size_mm", "nodes_positive", "nodes_examined", *model.columns.values()]}
    for name in model.features:
        table, _, feature = name.rpartition(".")
        needs.setdefault(table or CLINICAL, []).append(feature)
    return needs


def inputs_of(model: Any) -> dict[str, AnalyteInput]:
    return dict(getattr(getattr(model, "covariates", model), "inputs", {}))


def typeable(models: Sequence[Any]) -> dict[str, dict[str, list[str]]]:
    found: dict[str, dict[str, list[str]]] = {}
    for model in models:
        for name, features in needs_of(model).items():
            if len(features) <= NARROW * (3 if name == CLINICAL else 1):
                levels = getattr(inputs_of(model).get(name), "levels", {})
                own = found.setdefault(name, {})
                own |= {f: sorted({*own.get(f, []), *levels.get(f, [])}) for f in features}
    return dict(sorted(found.items(), key=lambda item: item[0] != CLINICAL))


def described(session: Session, shelved: Shelved) -> dict[str, Any]:
    about = {name: value for name, value in asdict(shelved).items() if name != "id"}
    try:
        model = shelved.open(session)
    except Exception as error:
        return about | {"kind": "unreadable", "problem": cause(error)}
    details = model.details
    about |= {
        "kind": KINDS[type(model)],
        "analytes": list(needs_of(model)),
        "patients": details.get("patients"),
        "events": details.get("events"),
        "simulated": bool(details.get("simulated")),
    }
    if isinstance(model, Model):
        metric = RANKING["survival" if isinstance(model.calibration, Curves) else "binary"]
        how = details.get("estimation", {})
        performance = {
            "metric": metric,
            "score": details["performance"].get(metric),
            "nested": bool(how.get("nested_cv")),
            "over_clinical": how.get("over_clinical", {}).get(metric),
            "validations": [_external(Validated(**own)) for own in shelved.validations(session)],
        }
        return about | {
            "method": model.name,
            "predicts": model.predicts,
            "performance": performance,
        }
    if isinstance(model, SubtypeModel):
        performance = {name: details.get(name) for name in ("held_out_accuracy", "supported_k")}
        own = {"predicts": f"one of {model.k} subtypes", "patients": sum(model.sizes)}
    elif isinstance(model, StagingModel):
        performance = {"adds_to_tnm": model.adds}
        own = {"predicts": f"one of {model.n_stages} stages"}
    else:
        performance = asdict(model.evidence) | {"varies": model.evidence.varies}
        own = {
            "predicts": model.predicts,
            "arms": list(model.arms.names),
            "arm_labels": list(model.arms.labels),
            "unit": model.measure.unit,
            "is_chance": model.measure.is_chance,
            "randomised": model.randomised,
        }
    return about | own | {"performance": performance}


def _external(found: Validated) -> dict[str, Any]:
    """With `site`, the method was refitted without each site in turn."""
    names = ("site", "outcome", "metric", "patients", "events")
    return {name: getattr(found, name) for name in names} | {
        "cohorts": list(found.cohorts),
        "score": (found.c_index or found.auc or Limits()).model_dump(),
        "over_clinical": found.over_clinical.model_dump(),
        "calibration_slope": found.calibration_slope.model_dump(),
    }
