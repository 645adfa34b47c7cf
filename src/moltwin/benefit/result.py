"""What `treatment` returns, and `validate` for its model."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from moltwin.benefit.advice import ALL, NONE
from moltwin.benefit.comparison import Comparison
from moltwin.benefit.design import Design
from moltwin.benefit.evaluation import Advice, Evaluation
from moltwin.benefit.explanation import BenefitExplanation
from moltwin.benefit.measure import Measure
from moltwin.benefit.model import BenefitModel
from moltwin.storage.provenance import Result


@dataclass(frozen=True, eq=False, repr=False)
class TreatmentResult(Result):
    """A model, and how its rule fared: out of fold or, if `external` names one, in another cohort.

    Attributes
    ----------
    patients
        Each patient's arm, propensity and place in the overlap; the `held_out_benefit` and
        `held_out_advice` that were evaluated; and the columns of the model's `predict`.
    explanation
        SHAP values, of a sample of the patients if they are many.
    excluded
        The reason for each column that is no covariate.
    """

    model: BenefitModel
    measure: Measure
    randomised: bool
    evaluation: Evaluation
    patients: pd.DataFrame
    explanation: BenefitExplanation
    excluded: dict[str, str]
    flow: list[tuple[str, int]]
    external: str | None = None

    def __repr__(self) -> str:
        average = self.evaluation.average
        return f"TreatmentResult(benefit {average:.3g}, interaction p {self.interaction_p:.2g})"

    @property
    def interaction_p(self) -> float:
        """Whether the effect varies: out of fold or, in another cohort, as the model predicts."""
        return self.evaluation.interaction_p

    @property
    def table(self) -> pd.DataFrame:
        """The average benefit of arm 1, by each way of comparing the arms."""
        return self.evaluation.effects

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        found, measure, arms = self.evaluation, self.measure, self.model.arms
        evidence, timed = found.evidence, found.in_time
        policies = found.policies.to_dict("index")
        advised = self.patients["recommendation"].value_counts()
        return {
            "interaction_p": self.interaction_p,
            "effect_varies": evidence.varies,
            "average_benefit": asdict(found.average),
            "better_arm": None if evidence.better_arm is None else arms.labels[evidence.better_arm],
            "weighted_risk_reduction": asdict(found.following.reduction),
            "advice_interaction_p": found.following.interaction_p,
            "following_hazard_ratio": asdict(timed.hazard_ratio) if timed else None,
            "policy_value": {name: _interval(row, "value") for name, row in policies.items()},
            "gain_over_treating_all": _interval(policies[ALL], "gain"),
            "gain_over_treating_none": _interval(policies[NONE], "gain"),
            "rank_weighted_effect": asdict(found.area),
            "modifiers": found.modifiers,
            "subgroup_leads": found.leads,
            "endpoints_disagree": bool(evidence.conflict),
            "recommended": {label: int(advised.get(label, 0)) for label in arms.labels},
            "patients": len(self.patients),
            "inside_overlap": evidence.patients,
            "arm": {"column": arms.column, "0": arms.control, "1": arms.treated},
            "outcome": asdict(measure) | {"benefit_is_in": measure.quantity},
            "randomised": self.randomised,
            "method": self.model.method,
            "external": self.external,
            "covariates": self.model.needs,
            "excluded_columns": self.excluded,
            **self._summary_of(),
        }


def patient_table(
    comparison: Comparison, design: Design, advice: Advice, predicted: pd.DataFrame
) -> pd.DataFrame:
    own = {
        "arm": comparison.arm.astype(int),
        "propensity": design.propensity,
        "in_overlap": design.inside,
        "held_out_benefit": advice.benefit,
        "held_out_advice": advice.advised.astype(int),
    }
    return predicted.assign(**own).set_axis(comparison.study.outcome.patients)


def _interval(row: dict[Any, Any], name: str) -> dict[str, float]:
    return {"estimate": row[name], "low": row[f"{name}_low"], "high": row[f"{name}_high"]}
