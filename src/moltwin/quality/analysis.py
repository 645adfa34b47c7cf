"""The checks of a cohort's quality, run together."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from moltwin.cohort import cells
from moltwin.cohort.analyte import Analyte
from moltwin.cohort.characteristics import characteristics
from moltwin.cohort.cohort import CLINICAL, Cohort
from moltwin.cohort.exclusions import excluded_patients, outcome_if_any
from moltwin.cohort.omissions import Omission
from moltwin.cohort.outcomes import Continuous, Horizon, Outcome, Survival
from moltwin.cohort.predictors import Predictors, choose_predictors
from moltwin.cohort.question import Question
from moltwin.cohort.roles import Role
from moltwin.cohort.study import Study, choose_analytes
from moltwin.prepare.reasons import dropped_features
from moltwin.quality import batches
from moltwin.quality.outliers import outliers, repeats
from moltwin.quality.profiles import profile
from moltwin.quality.result import FollowUp, Quality
from moltwin.stats.inference import q_values
from moltwin.stats.kaplan_meier import kaplan_meier
from moltwin.storage.provenance import stated
from moltwin.tasks import fingerprint_of

MOST_CHARACTERISTICS = 100

_EFFECT_COLUMNS = [
    "analyte", "column", "batches", "patients", "variance_share", "component", "p_value",
]  # fmt: skip


def check_quality(
    cohort: Cohort, *, paper: bool = False, seed: int = 0, **question: Unpack[Question]
) -> Quality:
    """Look for what would mislead an analysis with the same options. No outcome is needed.

    Columns whose role is `site`, and the one named by `batch`, are tested as batches. With
    `paper`, the dropped features are those of the Molecular Twin paper's recipes.
    """
    question = cohort.asked(question)
    subgroup = cohort.where(question.get("where"))
    outcome, notes = outcome_if_any(subgroup, question)
    predictors = choose_predictors(subgroup, outcome, question)
    kept = subgroup.without_features(predictors.barred)
    chosen = choose_analytes(kept, predictors, question)
    analytes = {n: a for n, a in chosen.items() if isinstance(a, Analyte) and a.table.size}
    # These describe every patient, whether or not the outcome is recorded.
    everyone = Continuous("", "", (), pd.DataFrame({"value": 0.0}, kept.patients.sort_values()))
    study = Study(kept, everyone, predictors, analytes, [], [], question)

    labels = _batch_labels(kept, question, notes)
    found = _of_analytes(analytes, labels, seed)

    groupings = {("batch", column): own for column, own in labels.items()}
    groupings |= {("analyte", name): study.coverage[name] for name in found["profiles"]}
    links = [(*key, batches.outcome_p_value(outcome, g, seed)) for key, g in groupings.items()]
    described = list(dict.fromkeys([*predictors.baseline, *predictors.used]))
    if len(described) > MOST_CHARACTERISTICS:
        notes.append(f"Only the first {MOST_CHARACTERISTICS} clinical predictors are described.")
    table = characteristics(
        kept.clinical[described[:MOST_CHARACTERISTICS]],
        _event_groups(outcome),
        place=kept.source,
        seed=seed,
    )
    omissions = [
        *excluded_patients(cohort, subgroup, outcome, question),
        *cohort.omissions,
        *_excluded_columns(predictors),
        *_barred_features(subgroup, kept),
    ]
    filtered = _filtered(study, outcome or everyone, paper)
    settings = stated({**question, "paper": paper, "seed": seed})
    return Quality(
        outcome=outcome.description if outcome else None,
        with_outcome=len(outcome.patients) if outcome else 0,
        events=_events(outcome),
        follow_up=_follow_up(outcome),
        coverage=study.coverage,
        **found,
        batch_labels=labels,
        outcome_links=_with_q_values(pd.DataFrame(links, columns=["what", "name", "p_value"])),
        characteristics=table,
        omissions=omissions,
        filtered=filtered,
        notes=[*kept.notes, *notes],
        simulated=cohort.simulated,
        settings=settings,
        input_hashes=study.hashes,
        fingerprint=fingerprint_of("inspect", study.hashes, settings),
    )


def _of_analytes(
    analytes: dict[str, Analyte], labels: dict[str, pd.Series], seed: int
) -> dict[str, Any]:
    """The result's fields on the molecular analytes."""
    profiles, components, flagged, effects = {}, {}, [], []
    for name, analyte in analytes.items():
        if name == CLINICAL:
            continue
        profiles[name], matrix = profile(analyte)
        components[name] = batches.components(matrix, analyte.table.index, seed)
        scores = components[name].scores
        flagged += [(name, *row) for row in outliers(profiles[name])]
        if scores.empty:
            continue
        for patient, other in repeats(profiles[name], matrix, scores):
            flagged.append((name, patient, "repeat", f"almost the same values as {other}"))
        for column, all_labels in labels.items():
            if len(own := batches.testable(all_labels, scores.index)):
                effect = batches.batch_effect(matrix, scores, own)
                effects.append({"analyte": name, "column": column, **effect})
    return {
        "profiles": profiles,
        "components": components,
        "outliers": pd.DataFrame(flagged, columns=["analyte", "patient_id", "measure", "reason"]),
        "batch_effects": _with_q_values(pd.DataFrame(effects, columns=_EFFECT_COLUMNS)),
    }


def _batch_labels(cohort: Cohort, question: Question, notes: list[str]) -> dict[str, pd.Series]:
    named = [str(cohort.column(name).name)] if (name := question.get("batch")) else []
    sites = [column for column, role in cohort.roles.items() if role == Role.SITE]
    labels = {}
    for column in dict.fromkeys([*named, *sites]):
        own = cells.labels(cohort.clinical[column])
        if len(batches.testable(own, cohort.patients)):
            labels[column] = own
        elif column in named or own.nunique() > 1:
            notes.append(
                f"{column} is not tested as a batch: that needs two values, each held by "
                f"{batches.LEAST_IN_BATCH} patients or more."
            )
    return labels


def _filtered(study: Study, outcome: Outcome, paper: bool) -> list[Omission]:
    """Preparation sees only the patients who have the outcome."""
    cohort = study.cohort.take(outcome.patients)
    assays = {n: a for n, a in cohort.analytes.items() if n in study.analytes and a.table.size}
    return dropped_features(
        replace(study, cohort=cohort, outcome=outcome, analytes=assays), paper=paper
    )


def _with_q_values(tests: pd.DataFrame) -> pd.DataFrame:
    tests = tests.astype({"p_value": float}).dropna(subset="p_value").reset_index(drop=True)
    return tests.assign(q_value=q_values(tests["p_value"].to_numpy()))


def _events(outcome: Outcome | None) -> int | None:
    if outcome is None or isinstance(outcome, Continuous):
        return None
    return int(np.nansum(outcome.labels))


def _event_groups(outcome: Outcome | None) -> pd.Series | None:
    if outcome is None or isinstance(outcome, Continuous):
        return None
    labels = pd.Series(outcome.labels, outcome.patients)
    return labels.map({1: "Event", 0: "No event"})


def _follow_up(outcome: Outcome | None) -> FollowUp | None:
    if not isinstance(outcome, Survival | Horizon) or outcome.patients.empty:
        return None
    time, event = outcome.time, outcome.event
    reverse = kaplan_meier(time, ~event)
    return FollowUp(kaplan_meier(time, event), reverse.median, int((time == 0).sum()))


def _excluded_columns(predictors: Predictors) -> list[Omission]:
    reasons = predictors.excluded
    return [
        Omission("column", CLINICAL, tuple(n for n in reasons if reasons[n] == reason), reason)
        for reason in dict.fromkeys(reasons.values())
    ]


def _barred_features(before: Cohort, after: Cohort) -> list[Omission]:
    reason = "a copy of the outcome, or of a column that may not predict"
    lost = {
        name: analyte.table.columns.difference(after.analytes[name].table.columns)
        for name, analyte in before.analytes.items()
    }
    return [Omission("feature", name, tuple(own), reason) for name, own in lost.items() if len(own)]
