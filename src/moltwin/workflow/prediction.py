"""Analyses that make a model, or judge or explain one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import moltwin as mt
from moltwin.errors import InputError
from moltwin.files import refuse_to_replace
from moltwin.workflow.work import Done, Work

MODEL = "model.mtw"


def search(
    work: Work, shared_with: Sequence[Path] = (), gene_sets: str | None = None, **options: Any
) -> Done:
    from moltwin.enrichment.collections import gene_sets_of
    from moltwin.report.search import search_folder
    from moltwin.report.verdict import search_verdict

    if gene_sets:
        gene_sets_of(gene_sets)  # a bad file must not wait for the search
    cohort, others = work.scored(options), [*map(work.read, shared_with)]
    with work.running(search_folder) as runner:
        result = mt.search(cohort, shared_with=others, runner=runner, **options)
        biology = mt.interpret(result, cohort, gene_sets, runner=runner) if gene_sets else None
        report = work.write(result, biology=biology)
    return Done(search_verdict(result), result.notes, report)


def panel(work: Work, shared_with: Sequence[Path] = (), **options: Any) -> Done:
    from moltwin.report.panels import panel_folder, panel_verdict

    cohort, others = work.pooled(options), [*map(work.read, shared_with)]
    with work.running(panel_folder) as runner:
        result = mt.panel(cohort, shared_with=others, runner=runner, **options)
        return Done(panel_verdict(result), result.notes, work.write(result))


def fit(
    work: Work, file: Path | None = None, shared_with: Sequence[Path] = (), **options: Any
) -> Done:
    from moltwin.storage.folder import workplace_of

    file = _new_model_file(work, file)
    cohort, others = work.scored(options), [*map(work.read, shared_with)]
    with (
        workplace_of(file, overwrite=work.overwrite) as folder,
        folder.running(work.runner) as runner,
    ):
        model = mt.fit(cohort, shared_with=others, runner=runner, **options)
        return _saved(work, model, file, model.details["notes"])


def recalibrate(work: Work, model: Path, file: Path | None = None, **options: Any) -> Done:
    from moltwin.saved import load_risk_model

    file, old = _new_model_file(work, file), load_risk_model(model)
    new = mt.recalibrate(old, work.named(), **options)
    return _saved(work, new, file, new.details["notes"][len(old.details["notes"]) :])


def _new_model_file(work: Work, file: Path | None) -> Path:
    """A command names the file; a step has a folder, which also gets the model's card."""
    file = file or (work.out or Path()) / MODEL
    refuse_to_replace(file, overwrite=work.overwrite)
    return file


def _saved(work: Work, model: "mt.Model", file: Path, notes: Sequence[str]) -> Done:
    from moltwin.report.verdict import describe_model

    model.save(file, overwrite=work.overwrite)
    return Done([describe_model(model)], notes, work.card(model))


def validate(work: Work, model: Path, **options: Any) -> Done:
    from moltwin.report.treatment import treatment_folder
    from moltwin.report.validation import validation_folder
    from moltwin.saved import load_risk_or_benefit_model

    loaded = load_risk_or_benefit_model(model)
    if isinstance(loaded, mt.BenefitModel):
        with work.running(partial(treatment_folder, model=False)) as runner:
            return _treated(work, mt.validate(loaded, work.named(), runner=runner, **options))
    with work.running(validation_folder) as runner:
        return _validated(work, mt.validate(loaded, work.named(), runner=runner, **options))


def cross_validate(work: Work, site: str | None = None, **options: Any) -> Done:
    from moltwin.cohort.pooling import COHORT
    from moltwin.report.validation import validation_folder

    pooled = work.pooled(options)
    if site is None and COHORT not in map(str.casefold, pooled.roles):
        raise InputError("Give two or more cohorts, or name the column of sites with --site.")
    with work.running(validation_folder) as runner:
        result = mt.validate_by_site(pooled, site or COHORT, runner=runner, **options)
        return _validated(work, result)


def _validated(work: Work, result: Any) -> Done:
    from moltwin.report.validation_verdict import validation_verdict

    return Done(validation_verdict(result), result.notes, work.write(result), result.table)


def explain(
    work: Work, model: Path, patient: str | None = None, where: str | None = None, **options: Any
) -> Done:
    import pandas as pd

    from moltwin.report.explanations import explanation_folder, explanation_verdict
    from moltwin.saved import load_risk_or_benefit_model

    loaded, cohort = load_risk_or_benefit_model(model), work.cohort().where(where)
    if isinstance(loaded, mt.BenefitModel):
        return _explain_benefit(work, loaded, cohort, patients=patient, **options)
    with work.running(explanation_folder) as runner:
        result = mt.explain(loaded, cohort, patients=patient, runner=runner, **options)
        report = work.write(result)
    base = f"Contributions add to a base {result.scale} of {result.base:.6g}."
    done = Done([*explanation_verdict(result), base], (), report, result.patients, digits=10)
    if patient is None:
        return done
    each = {id_: result.of(id_) for id_ in result.patients.index}
    return replace(done, table=pd.concat(each, names=[result.patients.index.name]).droplevel(1))


def _explain_benefit(
    work: Work, model: "mt.BenefitModel", cohort: "mt.Cohort", **options: Any
) -> Done:
    from moltwin.report.treatment import contribution_table, write_benefit_explanation
    from moltwin.report.treatment_verdict import describe_benefit_model

    shares = model.explain(cohort, runner=work.runner, **options)
    report = work.out and write_benefit_explanation(
        shares, model, work.out, overwrite=work.overwrite
    )
    return Done([describe_benefit_model(model)], (), report, contribution_table(shares), digits=8)


def card(work: Work, model: Path, validation: Sequence[Path] = ()) -> Done:
    from moltwin.report.model_card import card_facts
    from moltwin.saved import load_risk_model

    loaded = load_risk_model(model)
    page = work.card(loaded, validation)
    return Done(card_facts(loaded, validation).verdict, (), page)


def treatment(work: Work, **options: Any) -> Done:
    from moltwin.report.treatment import treatment_folder

    with work.running(treatment_folder) as runner:
        return _treated(work, mt.treatment(work.cohort(), runner=runner, **options))


def _treated(work: Work, result: "mt.TreatmentResult") -> Done:
    from moltwin.report.treatment_verdict import treatment_verdict

    return Done(treatment_verdict(result), result.notes, work.write(result), result.table, digits=8)
