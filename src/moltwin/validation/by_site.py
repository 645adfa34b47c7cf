"""Leaving out each cohort or site in turn: would a model from the others hold there?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np

from moltwin.cohort import Cohort, Horizon, Question, cells, define_study
from moltwin.cohort.pooling import COHORT
from moltwin.cohort.question import listed
from moltwin.errors import InputError, some
from moltwin.models.registry import kinds_named
from moltwin.prognosis.fitting import fit
from moltwin.prognosis.problem import Problem
from moltwin.tasks import Runner, Silent, fingerprint_of
from moltwin.validation.assembly import Extras, assemble
from moltwin.validation.result import Validation
from moltwin.validation.rivals import against_trained_clinical, clinical_problem
from moltwin.validation.sample import Sample, require_events

MOST_SITES = 200


def validate_by_site(
    cohort: Cohort,
    site: str = COHORT,
    *,
    model: str | None = None,
    marker: str | None = None,
    lower_is_worse: bool = False,
    by: str | Sequence[str] | None = None,
    horizon: float | None = None,
    seed: int = 0,
    runner: Runner | None = None,
    **question: Unpack[Question],
) -> Validation:
    """For each value of the clinical column `site`, `fit` on the others and `validate` on it.

    A site with too few events to be scored is still trained on, as are patients of no site. The
    other parameters are those of `fit` and `validate`.
    """
    site, runner = str(cohort.column(site).name), runner or Runner()
    asked = cohort.asked(question)
    asked["exclude"] = [*listed(asked.get("exclude")), site]
    study = define_study(cohort, asked, binary="binary" in kinds_named(model))
    empty = replace(study, analytes={})
    outcome = Problem.of(empty, paper=False, complete_cases=False, seed=seed).outcome
    if not asked.get("outcome"):  # or each training set might choose another
        named = f"{outcome.months:.12g}m" if isinstance(outcome, Horizon) else outcome.name
        asked["endpoint"] = named
    column = study.cohort.column(site)
    keys = cells.categories(column)
    spellings = cells.labels(column).groupby(keys).first()
    if not 2 <= len(spellings) <= MOST_SITES:
        raise InputError(
            f"{cohort.source}: column {site!r} holds {len(spellings)} sites, and from 2 to "
            f"{MOST_SITES} are needed. Name another with --site, or give several cohorts."
        )

    extras = Extras(marker, lower_is_worse, listed(by), horizon)
    fingerprint = fingerprint_of("cross-validate", site, model, extras, seed, study.identity)
    runner = runner.for_run(fingerprint)
    samples, clinical, skipped, faults = [], [], {}, []
    baseline, quiet = clinical_problem(study, seed), replace(runner, progress=Silent())
    with runner.progress.stage("Leaving out each site", len(spellings)) as advance:
        for key, name in spellings.items():
            inside = (keys == key).to_numpy()
            try:
                require_events(outcome.take(np.flatnonzero(inside)), name)
                require_events(
                    outcome.take(np.flatnonzero(~inside)), f"the sites other than {name}"
                )
            except InputError as error:
                skipped[name] = str(error)
                advance(1)
                continue
            try:
                others = cohort.take(outcome.patients[~inside])
                others.notes = ()  # the result has them once, and each fit would log them again
                fitted = fit(others, model=model, seed=seed, runner=quiet, **asked)
                own = study.narrowed(inside, f"are of {name}")
                sample = Sample.of(name, fitted, own, cohort, analytes=[], impute_absent=True)
            except InputError as error:
                skipped[name] = str(error)
                faults.append(str(error))
            else:
                samples.append(sample)
                clinical.append(against_trained_clinical(sample, baseline, np.flatnonzero(~inside)))
            advance(1)
    if not samples:
        few = f"No site in {site!r} has enough events to be scored: {some(skipped)}. Merge sites."
        raise InputError(faults[0] if faults else few)
    result = assemble(
        samples, clinical, skipped, extras, {**question, "seed": seed}, fingerprint, site
    )
    unplaced = int((keys == "").sum())
    notes = [f"{unplaced} patients have no {site}, and were only trained on."] * bool(unplaced)
    return replace(result, notes=[*result.notes, *notes], input_hashes=study.hashes)
