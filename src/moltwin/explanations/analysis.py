"""`explain`: what each feature and analyte adds to a patient's risk."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from moltwin.cohort import Analyte, Cohort, cells
from moltwin.cohort.names import respelling
from moltwin.cohort.question import listed
from moltwin.errors import InputError, unknown_name
from moltwin.explanations.contributions import owners_of, split_scores
from moltwin.explanations.result import LOG_HAZARD, LOG_ODDS, Explanation
from moltwin.models.survival.curves import Curves
from moltwin.prognosis.model import Model
from moltwin.prognosis.new_patients import source_tables
from moltwin.tasks import Runner, fingerprint_of


def explain(
    model: Model,
    cohort: Cohort,
    *,
    patients: str | Sequence[str] | None = None,
    analytes: str | Sequence[str] | None = None,
    impute_absent: bool = False,
    runner: Runner | None = None,
) -> Explanation:
    """Split each patient's risk into contributions that add up to it, from a stated base.

    They describe the model, not causes. Like the risk, they depend on that patient alone.

    Parameters
    ----------
    patients
        The ids to explain; everyone by default. No outcomes are needed.
    analytes, impute_absent
        As for `Model.predict`.
    """
    if not isinstance(model, Model):
        raise InputError("Give a risk model. One from `treatment` has its own `explain` method.")
    if patients is not None:
        cohort = cohort.take(patient_ids(cohort, patients))
    values, has = model.features(cohort, analytes=analytes, impute_absent=impute_absent)
    ids, inputs = cohort.patients, model.inputs
    names = pd.Index(list(inputs), dtype=object)
    blocks = np.repeat(np.arange(len(names)), [len(own.columns) for own in inputs.values()])
    columns = [column for own in inputs.values() for column in own.columns]
    labels = pd.MultiIndex.from_arrays([names[blocks], columns], names=["analyte", "feature"])
    # The levels of a category share their column's name, and so count as one feature.
    first = ~labels.duplicated().astype(bool)
    features = labels[first]
    present = np.array([has[name] for name in names], dtype=bool).reshape(-1, len(ids)).T
    owners = owners_of(features.get_indexer(labels), blocks, present)

    tables = source_tables(cohort, model.needs, listed(analytes))
    measured = {name: _measured(model, name, tables.get(name), ids) for name in names}
    fingerprint = fingerprint_of("explain", model, ids, values, present, measured)
    runner = (runner or Runner()).for_run(fingerprint)

    base, shares, method = split_scores(model.rule, values, owners, runner)
    zero, one = model.calibration.apply(np.array([0.0, 1.0]))
    shares = np.pad(shares * (one - zero), ((0, 0), (0, len(features) + len(names))))
    own, inferred, _ = np.split(shares, [len(features), len(features) + len(names)], axis=1)
    known = present[:, blocks[first]]
    numeric = np.array([not level for a in inputs.values() for level in a.feature_levels], bool)
    total = model.calibration.apply(model.rule.score(values, np.arange(len(ids))))
    return Explanation(
        model=model,
        scale=LOG_HAZARD if isinstance(model.calibration, Curves) else LOG_ODDS,
        method=method,
        base=float(zero + (one - zero) * base),
        total=pd.Series(total, ids),
        contributions=pd.DataFrame(np.where(known, own, np.nan), ids, features),
        unmeasured=pd.DataFrame(np.where(present, np.nan, inferred), ids, names),
        standardised=pd.DataFrame(
            np.where(known & numeric[first], values[first].T, np.nan), ids, features, dtype=float
        ),
        measured=measured,
        simulated=cohort.simulated or bool(model.details.get("simulated")),
        fingerprint=fingerprint,
    )


def patient_ids(cohort: Cohort, asked: str | Sequence[str]) -> list[str]:
    spelling = {patient.casefold(): patient for patient in cohort.patients}
    # An id may hold a comma.
    whole = isinstance(asked, str) and asked.casefold() in spelling
    given = [asked] if whole else listed(asked if isinstance(asked, str) else [*map(str, asked)])
    for patient in map(str, given or [""]):
        if patient.casefold() not in spelling:
            raise unknown_name("patient", patient, cohort.patients, cohort.source)
    return list(dict.fromkeys(spelling[str(patient).casefold()] for patient in given))


def _measured(model: Model, name: str, given: Analyte | None, ids: pd.Index) -> pd.DataFrame:
    """The values as the user gave them, under the model's names for them."""
    if given is None or model.inputs[name].derivation:
        return pd.DataFrame(index=ids)
    wanted = pd.Index(model.inputs[name].columns).unique()
    if name in model.totals:
        wanted = wanted.difference(model.totals[name].added, sort=False)
    table = given.table.rename(columns=respelling(given.table.columns, wanted))
    filler = 0.0 if given.absent_is_zero else np.nan
    table = table.reindex(columns=wanted, fill_value=filler).reindex(ids)
    for column, levels in model.inputs[name].levels.items():  # an unseen one counts as missing
        table[column] = table[column].where(cells.categories(table[column]).isin(levels))
    return table
