"""`validate`: does a locked model hold in other cohorts?"""

from collections.abc import Sequence
from typing import Any, Unpack, overload

from moltwin.benefit.arms import Values
from moltwin.benefit.model import BenefitModel
from moltwin.benefit.result import TreatmentResult
from moltwin.cohort import Question
from moltwin.cohort.question import listed
from moltwin.errors import InputError
from moltwin.prognosis.model import Model
from moltwin.tasks import Runner, fingerprint_of
from moltwin.validation.assembly import Extras, assemble
from moltwin.validation.benefit import validate_benefit
from moltwin.validation.result import Validation
from moltwin.validation.rivals import against_local_clinical
from moltwin.validation.sample import Cohorts, samples_of


@overload
def validate(model: Model, cohorts: Cohorts, **options: Any) -> Validation: ...
@overload
def validate(model: BenefitModel, cohorts: Cohorts, **options: Any) -> TreatmentResult: ...
def validate(  # type: ignore[misc]
    model: Model | BenefitModel,
    cohorts: Cohorts,
    *,
    marker: str | None = None,
    lower_is_worse: bool = False,
    by: str | Sequence[str] | None = None,
    horizon: float | None = None,
    impute_absent: bool = False,
    arm: str | None = None,
    treated: Values = None,
    control: Values = None,
    randomised: bool = False,
    seed: int = 0,
    runner: Runner | None = None,
    **question: Unpack[Question],
) -> Validation | TreatmentResult:
    """Judge a model, unchanged, on the patients that it has not seen.

    Parameters
    ----------
    cohorts
        One cohort, a list, or a dictionary by name. Several are pooled by random effects.
    marker
        A clinical column or a feature, such as `ca19_9`, to compare the model with. Higher values
        are taken as worse, unless `lower_is_worse`.
    by
        Clinical columns whose levels are subgroups.
    horizon
        The month at which survival is judged; by default a usual one that the follow-up supports.
    impute_absent
        Do without absent columns that carry up to half of the model's weight, not only a tenth.
    arm, treated, control, randomised
        For a model from `treatment`, which takes one cohort; the arms are its own unless named.
    seed
        For the folds of the clinical baseline or of the outcome models; nothing else is random.
    question
        The options of `Question`. The endpoint is the model's own unless they name another.
    """
    if isinstance(model, BenefitModel):
        if marker or by or lower_is_worse:
            raise InputError("--marker and --by are for risk models. Leave them out.")
        return validate_benefit(
            model,
            cohorts,
            question,
            arm=arm,
            treated=treated,
            control=control,
            randomised=randomised,
            horizon=horizon,
            impute_absent=impute_absent,
            seed=seed,
            runner=runner or Runner(),
        )
    if arm or treated or control or randomised:
        raise InputError("--arm and its options are for models from treatment. Leave them out.")
    samples, skipped = samples_of(model, cohorts, question, impute_absent=impute_absent)
    extras = Extras(marker, lower_is_worse, listed(by), horizon)
    settings = {**question, "impute_absent": impute_absent, "seed": seed}
    inputs = [(sample.name, sample.study.identity, sample.values) for sample in samples]
    fingerprint = fingerprint_of("validate", model, inputs, skipped, extras, impute_absent, seed)
    runner = (runner or Runner()).for_run(fingerprint)
    clinical = [against_local_clinical(s, seed, runner.within(s.name)) for s in samples]
    return assemble(samples, clinical, skipped, extras, settings, fingerprint)
