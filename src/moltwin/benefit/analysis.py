"""`treatment`: who gains from which of two treatments?"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Unpack

from moltwin.benefit.arms import Arms, Values
from moltwin.benefit.comparison import NO_UNIT, Comparison, in_any_unit, in_two_arms
from moltwin.benefit.covariates import Covariates, Encoder
from moltwin.benefit.design import Compared, Design
from moltwin.benefit.eligibility import with_covariates
from moltwin.benefit.evaluation import Evaluation
from moltwin.benefit.explanation import explained_in_part
from moltwin.benefit.imbalance import with_known_confounders
from moltwin.benefit.learning import DEFAULT, METHODS, learn_and_hold_out
from moltwin.benefit.measure import Measure
from moltwin.benefit.model import BenefitModel
from moltwin.benefit.result import TreatmentResult, patient_table
from moltwin.cohort import CLINICAL, Cohort, Question, Study, define_study
from moltwin.cohort.names import resolve
from moltwin.cohort.question import listed
from moltwin.cohort.roles import Role
from moltwin.prognosis.training_record import TrainingRecord
from moltwin.storage.provenance import stated
from moltwin.tasks import Runner, fingerprint_of
from moltwin.version import versions

_UNINFORMATIVE = "nearly constant, nearly always missing, or a copy of another covariate"


def treatment(
    cohort: Cohort,
    *,
    arm: str,
    randomised: bool = False,
    covariates: str | Sequence[str] | None = None,
    better: str | None = None,
    treated: Values = None,
    control: Values = None,
    horizon: float | None = None,
    method: str = DEFAULT,
    seed: int = 0,
    runner: Runner | None = None,
    **question: Unpack[Question],
) -> TreatmentResult:
    """Estimate each patient's benefit of arm 1 over arm 0, and judge that out of fold.

    Parameters
    ----------
    arm
        The clinical column of the treatment that each patient had.
    randomised
        Whether chance alone decided the arms. Otherwise they are adjusted for the covariates.
    covariates
        Clinical columns, features or whole analytes; by default, all that were known beforehand.
    better
        `high` or `low` values of the outcome; by default, as its name says.
    treated, control
        The values of `arm` that are arm 1 and arm 0, where the default does not suit.
    horizon
        For a time to event, the month up to which time without it is counted.
    method
        `default`, or the `a-step`, `s-step` or `h-step` of Saad et al. (Nat Commun, 2025).
    question
        The options of `Question`.
    """
    method, named = resolve("method", method, METHODS), listed(covariates)
    study, unit = in_any_unit(lambda asked: _study(cohort, arm, asked), question, horizon)
    arms = Arms.of(study.cohort.column(arm), treated, control, cohort.source)
    study, in_arm_1 = in_two_arms(study, arms)
    study = with_covariates(study, arms.column, in_arm_1, named, randomised=randomised)
    measure = Measure.of(study.outcome, in_arm_1, better, horizon, unit)
    comparison = Comparison(study, arms, in_arm_1, measure, randomised)
    clinical = study.predictors.used if CLINICAL in study.analytes else []
    comparison = with_known_confounders(comparison, clinical)
    study = comparison.study
    measure = Measure.of(study.outcome, comparison.arm, better, horizon, unit)
    comparison = replace(comparison, measure=measure)

    own = {"arm": arm, "randomised": randomised, "covariates": named or None, "better": better}
    own |= {"treated": arms.treated, "control": arms.control, "horizon": horizon}
    settings = stated({**cohort.asked(question), **own, "method": method, "seed": seed})
    fingerprint = fingerprint_of("treatment", settings, study.hashes)

    encoder = Encoder.of(comparison, seed)
    inputs, x, notes = encoder.locked(study.cohort)
    compared = Compared.of(comparison, inputs, x)
    runner = (runner or Runner()).for_run(fingerprint)
    learned = learn_and_hold_out(compared, encoder, inputs.shares, method, seed, runner)
    design = Design.of(compared, learned.nuisance.prognosis)
    measured = inputs.measured(study.cohort)
    evaluation = Evaluation.of(
        comparison, compared.trial, design, learned.nuisance, learned.advice, measured
    )
    explanation = explained_in_part(learned.rule, inputs, x, study.cohort, runner)
    used = versions()
    model = BenefitModel(
        method,
        arms,
        measure,
        randomised,
        inputs,
        learned.rule,
        compared.by_covariates,
        evaluation.evidence,
        {str(name): size for name, size in explanation.importance.items()},
        TrainingRecord.of(study, design.inside, inputs.needs, learned.advice.benefit),
        {"patients": len(x), "simulated": cohort.simulated, "seed": seed, "versions": used},
    )
    present = {name: study.coverage[name].to_numpy() for name in inputs.inputs}
    notes += compared.notes
    return TreatmentResult(
        model,
        measure,
        randomised,
        evaluation,
        patient_table(comparison, design, learned.advice, model.advise(study.cohort, x, present)),
        explanation,
        _excluded(study, inputs),
        [*study.flow, ("are inside the overlap", int(design.inside.sum()))],
        notes=[*study.notes, *_reading_notes(comparison, better), *notes, *design.notes],
        simulated=cohort.simulated,
        settings=settings,
        input_hashes=study.hashes,
        fingerprint=runner.fingerprint,
    )


def _study(cohort: Cohort, arm: str, question: Question) -> Study:
    """The arm counts as a predictor here, so that a lack of covariates gets its own message."""
    admitted = copy(cohort)
    admitted.roles = {**cohort.roles, str(cohort.column(arm).name): Role.PREDICTOR}
    return define_study(admitted, question)


def _excluded(study: Study, inputs: Covariates) -> dict[str, str]:
    kept = inputs.needs.get(CLINICAL, [])
    dropped = [name for name in study.predictors.used if name not in kept]
    lost = [name for name in study.analytes if name not in (CLINICAL, *inputs.inputs)]
    dropped = dropped if CLINICAL in study.analytes else []
    return study.predictors.excluded | dict.fromkeys(dropped + lost, _UNINFORMATIVE)


def _reading_notes(comparison: Comparison, better: str | None) -> list[str]:
    measure, outcome = comparison.measure, comparison.study.outcome
    notes = []
    if measure.time_unit == NO_UNIT:
        notes.append(
            f"{outcome.columns[-1]!r} has no stated unit, so benefits are in its own. With "
            "--time-unit they are in months."
        )
    if better is None and comparison.study.question.get("outcome"):
        taken, other = ("Higher", "low") if measure.higher_is_better else ("Lower", "high")
        notes.append(
            f"{taken} is taken as better for {measure.quantity}. If not, pass --better {other}."
        )
    return notes
