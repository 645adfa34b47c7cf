"""`fit_staging`: derive stages from T, N and morphology, and test them against TNM."""

from collections.abc import Mapping, Sequence
from typing import Unpack

import numpy as np
import pandas as pd

from moltwin.cohort import Cohort
from moltwin.cohort.question import Question, listed
from moltwin.cohort.resampling import default_cv, make_plan
from moltwin.cohort.roles import Role
from moltwin.errors import InputError, some
from moltwin.markers.setting import survival_study
from moltwin.staging import ajcc, tnmor
from moltwin.staging.cases import NO_CATEGORY, read_cases
from moltwin.staging.columns import Columns
from moltwin.staging.comparison import HORIZONS, METRICS, Trial, in_order, pairs_of_stages
from moltwin.staging.derivation import Patients, derive
from moltwin.staging.features import choose_features
from moltwin.staging.merging import MOST_STAGES
from moltwin.staging.model import StagingModel, places
from moltwin.staging.result import StagingFit, gain_over
from moltwin.staging.spellings import MORPHOLOGY, STAGING
from moltwin.staging.subgroups import LANDMARK, compare_subgroups, subgroup_labels
from moltwin.staging.tables import cell_table, feature_table
from moltwin.stats.discrimination import concordance
from moltwin.tasks import Runner, Task, fingerprint_of
from moltwin.version import versions

LEAST_PATIENTS, LEAST_EVENTS = 40, 20
_ENOUGH_EVENTS = 100

Names = str | Sequence[str] | None


def fit_staging(
    cohort: Cohort,
    *,
    features: Names = None,
    keep: Names = None,
    columns: Mapping[str, str] | None = None,
    edition: int | None = None,
    stages: int = 5,
    by: Names = None,
    cv: str | pd.Series | None = None,
    seed: int = 0,
    runner: Runner | None = None,
    **question: Unpack[Question],
) -> StagingFit:
    """Derive a TNMor-like system, and compare it with AJCC 8 on patients it was not derived from.

    Parameters
    ----------
    features
        The candidates for Mor: findings, columns, `ANALYTE.FEATURE` or whole analytes. By default,
        those of `lvi`, `pni`, `grade`, `appearance` and `necrosis` that the cohort has.
    keep
        Features that enter Mor without being screened.
    columns
        The column of a finding whose name is not recognised, as in `{"size": "dim1"}`.
    edition
        The AJCC edition of reported T and N; judged from their values by default.
    stages
        The most stages to form.
    by
        Columns whose subgroups are compared too; adjuvant therapy by default.
    cv
        Such as `5x3`, or each patient's fold.
    question
        The options of `Question`. The endpoint is always the time to an event.
    """
    if edition is not None:
        ajcc.require_edition(edition)
    if stages not in range(2, MOST_STAGES + 1):
        raise InputError(f"--stages is {stages}. Give a whole number from 2 to {MOST_STAGES}.")
    study, outcome = survival_study(cohort, question)
    found = Columns(study.cohort, columns or {}, listed(study.question.get("analytes")))
    judged: dict[str, str] = {}
    cases = read_cases(found, edition, judged)
    inside = cases["left_out"].isna().to_numpy()
    left_out, cases = cases["left_out"].dropna(), cases[inside]
    time, event = outcome.time[inside], outcome.event[inside]
    _require_enough(found, left_out, len(time), int(event.sum()))

    roles, excluded = study.cohort.roles, study.predictors.excluded
    barred = {name: why for name, why in excluded.items() if roles[name] != Role.EMPTY}
    forced = choose_features(found, listed(keep), barred) if listed(keep) else []
    candidates = choose_features(found, listed(features), barred)
    candidates += [feature for feature in forced if feature not in candidates]
    if not candidates:
        raise InputError(
            f"{cohort.source}: no column holds any of {some(MORPHOLOGY)}. Name the morphological "
            f"features with --features, or add the table of `reports extract`. "
            + " ".join(dict.fromkeys(found.notes))
        )
    values = pd.DataFrame({f.name: f.find(found) for f in candidates}).to_numpy(float)[inside]
    kept = np.array([feature in forced for feature in candidates])
    patients = Patients(candidates, values, kept, places(cases), time, event, stages)
    labels = subgroup_labels(found, listed(by))
    cv = default_cv(len(time), int(event.sum())) if cv is None else cv
    plan = make_plan(cv, cases.index, event.astype(float), seed)

    own = {
        "features": listed(features), "keep": listed(keep), "columns": found.named,
        "edition": edition, "stages": stages, "by": list(labels), "cv": plan.name,
    }  # fmt: skip
    settings = {k: v for k, v in sorted({**study.question, **own}.items()) if v} | {"seed": seed}
    runner = (runner or Runner()).for_run(fingerprint_of("staging", settings, study.hashes, plan))
    everyone = np.arange(len(time))
    tasks = [Task("all", everyone), *(Task(s.name, plan.train(s)) for s in plan.splits)]
    final, *folds = runner.map_resumable(derive, patients, tasks, "Deriving stages")

    trial = Trial.of(patients, plan, folds)
    comparison = trial.compare(np.ones(len(time), bool))
    adds = all(gain_over(comparison, over).low > 0 for over in ("ajcc8", "without_mor"))
    details = {"patients": len(time), "events": int(event.sum()), "outcome": outcome.description}
    details |= {"seed": seed, "versions": versions()}
    mor = final.fit.mor
    model = StagingModel(
        mor, final.tables[0] + 1, found.named, judged, edition, adds and bool(mor), details
    )
    staged = cases.drop(columns="left_out").assign(
        mor_score=mor.scores(values[:, final.fit.chosen], mor.usual) if mor else np.nan,
        mor=np.take(tnmor.MOR_CLASSES, final.cells[2]) if mor else None,
        stage=final.stages(everyone)[0] + 1,
        fitted=trial.stages(model.n_stages),
        time=time,
        event=event.astype(int),
    )
    landmark = study.question.get("landmark") or LANDMARK
    landmarks = {n: landmark for n in labels if roles.get(n) == Role.TREATMENT}
    table = feature_table(patients, final.fit, [fold.fit for fold in folds])
    notes = [*study.notes, *dict.fromkeys(found.notes), *_cautions(staged, table, comparison)]
    return StagingFit(
        model=model,
        features=table,
        cut_point=final.fit.cut_point,
        horizon=final.fit.horizon,
        cells=cell_table(patients, final),
        comparison=comparison,
        subgroups=compare_subgroups(trial, staged, labels, landmarks, seed),
        log_rank=pairs_of_stages(staged, seed),
        patients=staged,
        apparent=concordance(staged["stage"], time, event).estimate,
        left_out=left_out,
        columns={k: v for k, v in found.used.items() if k in STAGING or k in table.index},
        outcome=outcome.description,
        flow=[*study.flow, ("are within TNMor, with T and N", len(time))],
        notes=notes,
        simulated=cohort.simulated,
        settings=settings,
        input_hashes=study.hashes,
        fingerprint=runner.fingerprint,
    )


def _require_enough(found: Columns, left_out: pd.Series, patients: int, events: int) -> None:
    if patients >= LEAST_PATIENTS and events >= LEAST_EVENTS:
        return
    place = found.cohort.source
    for letter, measure in (("t", "size"), ("n", "nodes_positive")):
        if not found.used.keys() & {letter, measure}:
            raise InputError(
                f"{place}: no column holds {letter.upper()} or {measure}. Name one with --column "
                f"{measure}=NAME or --column {letter}=NAME, or add the table of `reports extract`."
            )
    counts = left_out.value_counts()
    raise InputError(
        f"{place}: {patients} patients with {events} events can be staged, too few to derive "
        f"stages; at least {LEAST_PATIENTS} with {LEAST_EVENTS} events are needed."
        + "".join(f" Left out, {count}: {reason}." for reason, count in counts.items())
        + " Add tumour size and positive nodes." * (NO_CATEGORY in counts)
        + "".join(f" {note}" for note in dict.fromkeys(found.notes))
    )


def _cautions(staged: pd.DataFrame, features: pd.DataFrame, comparison: pd.DataFrame) -> list[str]:
    notes = []
    if (events := staged["event"].sum()) < _ENOUGH_EVENTS:
        notes.append(
            f"With {events} events, only a large gain could be shown, and the stages would change "
            f"with other patients. The paper had {tnmor.TRAINING_PATIENTS:,} patients."
        )
    follow_up = (
        staged["time"].to_numpy(),
        staged["event"].to_numpy(bool),
        staged["stage"].to_numpy(),
    )
    later = range(2, staged["stage"].max() + 1)
    if pairs := [f"{k - 1} and {k}" for k in later if not in_order(*follow_up, k - 1, k)]:
        notes.append(
            f"Even in these patients, survival is out of order between stages {'; '.join(pairs)}. "
            "Fewer --stages may suit them."
        )
    for months, metric in zip(HORIZONS, METRICS[1:], strict=True):
        if metric not in set(comparison["metric"]):
            notes.append(
                f"There is no AUC at {months} months: too few patients had the event by then, or "
                "are still followed."
            )
    for name, known in features.loc[features["weight"].notna(), "patients"].items():
        if known < len(staged):
            notes.append(f"{name} is missing for {len(staged) - known}, who are given its mean.")
    runaway = features["p_value"].notna() & features["hazard_ratio"].isna()
    if runaway.any():
        notes.append(
            f"{some(features.index[runaway])} separates those with the event from the rest, so "
            "has no hazard ratio."
        )
    return notes
