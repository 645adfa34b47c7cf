"""A sentence on a saved model of any kind."""

from moltwin.benefit.model import BenefitModel
from moltwin.prognosis.model import Model
from moltwin.report.staging_verdict import describe_staging_model
from moltwin.report.treatment_verdict import describe_benefit_model
from moltwin.report.verdict import describe_model
from moltwin.staging.model import StagingModel
from moltwin.subtyping.model import SubtypeModel


def describe_saved(model: Model | SubtypeModel | StagingModel | BenefitModel) -> str:
    if isinstance(model, BenefitModel):
        return describe_benefit_model(model)
    if isinstance(model, StagingModel):
        return describe_staging_model(model)
    if isinstance(model, Model):
        return describe_model(model)
    from moltwin.report.subtypes import describe_subtype_model  # which loads Matplotlib

    return describe_subtype_model(model)
