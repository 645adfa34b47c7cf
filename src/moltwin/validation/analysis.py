"""`validate`: does a locked model hold in other cohorts?"""

from collections.abc import Sequence
from typing import Unpack

from moltwin.cohort import Question
from moltwin.cohort.question import listed
from moltwin.prognosis.model import Model
from moltwin.tasks import Runner
from moltwin.validation.assembly import Extras, assemble
from moltwin.validation.result import Validation
from moltwin.validation.rivals import against_local_clinical
from moltwin.validation.sample import Cohorts, samples_of


def validate(
    model: Model,
    cohorts: Cohorts,
    *,
    marker: str | None = None,
    lower_is_worse: bool = False,
    by: str | Sequence[str] | None = None,
    horizon: float | None = None,
    impute_absent: bool = False,
    seed: int = 0,
    runner: Runner | None = None,
    **question: Unpack[Question],
) -> Validation:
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
    seed
        For the folds of the clinical baseline; nothing else is random.
    question
        The options of `Question`. The endpoint is the model's own unless they name another.
    """
    samples, skipped = samples_of(model, cohorts, question, impute_absent=impute_absent)
    clinical = [against_local_clinical(sample, seed, runner or Runner()) for sample in samples]
    extras = Extras(marker, lower_is_worse, listed(by), horizon)
    settings = {**question, "impute_absent": impute_absent, "seed": seed}
    return assemble(samples, clinical, skipped, extras, settings)
