"""Judging a locked model of treatment benefit in another cohort."""

from contextlib import suppress
from copy import copy
from dataclasses import replace

import numpy as np

from moltwin.arrays import Mask
from moltwin.benefit.arms import Arms, Values
from moltwin.benefit.comparison import NO_UNIT, Comparison, in_two_arms, require_enough
from moltwin.benefit.covariates import label
from moltwin.benefit.default.nuisance import cross_fit
from moltwin.benefit.design import Compared, Design
from moltwin.benefit.evaluation import Advice, Evaluation
from moltwin.benefit.explanation import explained_in_part
from moltwin.benefit.imbalance import with_known_confounders
from moltwin.benefit.measure import MONTHS, Measure, is_welcome
from moltwin.benefit.model import BenefitModel
from moltwin.benefit.result import TreatmentResult, patient_table
from moltwin.cohort import CLINICAL, Cohort, Question, Study, Survival, cells
from moltwin.cohort.names import first_named, plain
from moltwin.cohort.roles import Role
from moltwin.errors import InputError, some
from moltwin.storage.provenance import stated
from moltwin.tasks import Runner, fingerprint_of
from moltwin.validation.coverage import MOST_ABSENT, MOST_IMPUTED
from moltwin.validation.endpoint import study_for
from moltwin.validation.sample import Cohorts, named


def validate_benefit(
    model: BenefitModel,
    cohorts: Cohorts,
    question: Question,
    *,
    arm: str | None,
    treated: Values,
    control: Values,
    randomised: bool,
    horizon: float | None,
    impute_absent: bool,
    seed: int,
    runner: Runner,
) -> TreatmentResult:
    """The rule is unchanged. Only the models that make this cohort's arms alike are fitted here."""
    given = named(cohorts)
    if len(given) != 1:
        raise InputError(
            "A model of treatment benefit is validated in one cohort at a time, since each has its "
            "own arms and allocation. Run validate once for each, with its own --out."
        )
    ((name, cohort),) = given.items()
    column = _arm_column(model, cohort, arm)
    admitted = copy(cohort)
    admitted.roles = {**cohort.roles, column: Role.PREDICTOR}
    study = study_for(model, admitted, question)
    arms = _arms(model, study, column, treated, control)
    study, in_arm_1 = in_two_arms(study, arms)

    here = cohort.take(study.outcome.patients)
    seen = model.training.seen[0].find(here, study.outcome)[0]
    if seen.all():
        raise InputError(
            f"All {len(here)} patients of {name} were seen in training, so it can say nothing new "
            "of the model. Give a cohort of other patients."
        )
    x, present = model.covariates.read(here, analytes=question.get("analytes"), impute_absent=True)
    absent = _absent(model, here, present, name, impute=impute_absent)
    comparison = Comparison(study, arms, in_arm_1, model.measure, randomised)
    comparison = comparison.narrowed(~seen, "were not seen in training")
    known = np.any(list(present.values()), axis=0)[~seen]
    comparison = comparison.narrowed(known, "have some of the covariates")
    require_enough(comparison.study, comparison.arm, arms)
    comparison = with_known_confounders(comparison, _clinical_columns(model, here))
    study = comparison.study
    rows = here.patients.get_indexer(study.outcome.patients)
    x, present = x[rows], {analyte: has[rows] for analyte, has in present.items()}
    measure = _measure(model, study, comparison.arm, horizon)
    comparison = replace(comparison, measure=measure)

    own = {"arm": column, "treated": arms.treated, "control": arms.control, "horizon": horizon}
    asked = {**question, **own, "randomised": randomised, "seed": seed}
    settings = stated(asked)
    benefit = model.rule.benefit(x)
    fingerprint = fingerprint_of("validate", settings, study.hashes, benefit)
    compared = Compared.of(comparison, model.covariates, x)
    runner = runner.for_run(fingerprint)
    advice = Advice(benefit, model.rule.recommends(x), np.zeros(len(x), dtype=np.intp))
    here = cohort.take(study.outcome.patients)
    measured = model.covariates.measured(here)
    nuisance = cross_fit(compared.trial, seed, runner)
    design = Design.of(compared, nuisance.prognosis)
    notes = [*study.notes, *absent, *design.notes]
    if measure != model.measure:
        notes.append(
            f"The rule was learned from {model.measure.quantity}, and is judged here by "
            f"{measure.quantity}."
        )
    return TreatmentResult(
        replace(model, arms=arms),
        measure,
        randomised,
        Evaluation.of(comparison, compared.trial, design, nuisance, advice, measured),
        patient_table(
            comparison, design, advice, replace(model, arms=arms).advise(here, x, present)
        ),
        explained_in_part(model.rule, model.covariates, x, here, runner),
        {},
        [*study.flow, ("are inside the overlap", int(design.inside.sum()))],
        name,
        notes=notes + compared.notes,
        simulated=cohort.simulated,
        settings=settings,
        input_hashes=study.hashes,
        fingerprint=runner.fingerprint,
    )


def _arm_column(model: BenefitModel, cohort: Cohort, arm: str | None) -> str:
    if not arm and not first_named(cohort.roles, [plain(model.arms.column)]):
        raise InputError(
            f"{cohort.source} has no column {model.arms.column!r}, which held the arms in "
            "training. Name this cohort's with --arm."
        )
    return str(cohort.column(arm or model.arms.column).name)


def _arms(model: BenefitModel, study: Study, name: str, treated: Values, control: Values) -> Arms:
    """Other spellings are never paired with the model's arms by guesswork."""
    column, trained = study.cohort.column(name), model.arms
    if treated is not None or control is not None:
        return Arms.of(column, treated, control, study.cohort.source)
    if trained.read(column).nunique() < 2 <= cells.categories(column.dropna()).nunique():
        raise InputError(
            f"{study.cohort.source}: column {name!r} holds {some(column.dropna().unique())}, and "
            f"the model's arms are {some(trained.treated)} and {some(trained.control)}. Say which "
            "are theirs with --treated and --control."
        )
    return replace(trained, column=name)


def _clinical_columns(model: BenefitModel, cohort: Cohort) -> list[str]:
    """The cohort's own names for the model's."""
    names = (first_named(cohort.roles, [plain(name)]) for name in model.needs.get(CLINICAL, []))
    return [name for name in names if name]


def _absent(
    model: BenefitModel, cohort: Cohort, present: dict[str, Mask], name: str, *, impute: bool
) -> list[str]:
    """A note on the covariates that the cohort lacks, unless too much rests on them."""
    tables, covariates = model.covariates.measured(cohort), model.covariates
    empty = covariates.gaps(cohort, present).all()
    lacking = [
        label(analyte, column)
        for analyte, column in covariates.columns.unique()
        if (analyte == CLINICAL and empty[column])
        or (not covariates.inputs[analyte].derivation and column not in tables.get(analyte, ()))
    ]
    if not lacking:
        return []
    share = sum(map(model.importance.__getitem__, lacking)) / (sum(model.importance.values()) or 1)
    problem = f"{name} lacks {some(lacking)}, which carry {share:.0%} of the model's SHAP values."
    # Unless the effect varied in training, no recommendation rests on a covariate.
    if share > (MOST_IMPUTED if impute or not model.evidence.varies else MOST_ABSENT):
        remedy = ", or pass --impute-absent to use training medians" * (share <= MOST_IMPUTED)
        raise InputError(f"{problem} Add them, or train again without them (--exclude){remedy}.")
    return [f"{problem} They are filled from the training patients."]


def _measure(model: BenefitModel, study: Study, arm: Mask, horizon: float | None) -> Measure:
    """The model's own where this cohort allows it, in the model's direction."""
    trained, outcome = model.measure, study.outcome
    # Training times of no stated unit were read as they stood, and so are these.
    as_they_stand = trained.time_unit == NO_UNIT and study.question.get("time_unit") == MONTHS
    unit = NO_UNIT if as_they_stand else MONTHS
    own = Measure.of(outcome, arm, None, horizon, unit)
    if (own.kind, own.outcome) != (trained.kind, trained.outcome) and not _renamed(own, trained):
        return own
    own = replace(own, higher_is_better=trained.higher_is_better)
    if horizon is None and isinstance(outcome, Survival) and unit == trained.time_unit:
        with suppress(InputError):
            own = replace(own, horizon=Measure.of(outcome, arm, None, trained.horizon).horizon)
    return own


def _renamed(own: Measure, trained: Measure) -> bool:
    """Whether an outcome of the same kind has a name that gives no direction of its own."""
    return own.kind == trained.kind and (own.horizon is not None or is_welcome(own.outcome) is None)
