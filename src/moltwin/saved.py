"""Opening a model file of any kind. Each import below registers the forms that a file may hold."""

from pathlib import Path

from moltwin import pathways  # noqa: F401
from moltwin.benefit import default, paper, setting  # noqa: F401
from moltwin.benefit.model import BenefitModel
from moltwin.errors import InputError
from moltwin.models.survival import hidden_nodes  # noqa: F401
from moltwin.prepare import components  # noqa: F401
from moltwin.prognosis.model import Model
from moltwin.staging.model import StagingModel
from moltwin.storage.archive import read_archive
from moltwin.subtyping import analyte  # noqa: F401
from moltwin.subtyping.model import SubtypeModel


def load(path: str | Path) -> Model | SubtypeModel | StagingModel | BenefitModel:
    """Open an `.mtw` file. Nothing in it is run as code."""
    model = read_archive(Path(path))
    if not isinstance(model, Model | SubtypeModel | StagingModel | BenefitModel):
        raise InputError(
            f"{path} holds no model. Give a file from fit, search, panel, subtypes, staging fit "
            "or treatment."
        )
    return model


def load_risk_or_benefit_model(path: str | Path) -> Model | BenefitModel:
    model = read_archive(Path(path))
    return model if isinstance(model, Model | BenefitModel) else load_risk_model(path)


def load_risk_model(path: str | Path) -> Model:
    """Open a model of survival or of a yes-or-no outcome."""
    model = read_archive(Path(path))
    if isinstance(model, BenefitModel):
        raise InputError(
            f"{path} holds a model of treatment benefit, and no risk model. Use it with predict, "
            "explain or validate; the report beside it describes it."
        )
    if not isinstance(model, Model):
        raise InputError(f"{path} holds no risk model. Give a file from fit, search or panel.")
    return model
