"""The analytes to cluster, their patients, and a column of known labels."""

from collections.abc import Mapping, Sequence
from functools import reduce

import pandas as pd

from moltwin.cohort import CLINICAL, Analyte, Cohort, cells
from moltwin.cohort.analyte import kind_from_name
from moltwin.cohort.exclusions import outcome_if_any
from moltwin.cohort.names import plain, resolve
from moltwin.cohort.predictors import choose_predictors
from moltwin.cohort.question import listed
from moltwin.errors import InputError, some
from moltwin.groups.labels import MOST_GROUPS
from moltwin.subtyping.settings import MIN_PATIENTS, MOST_PATIENTS


def as_analyte(cohort: Cohort, names: list[str]) -> Cohort:
    """A lone table is read as clinical. Its measurements become an analyte, of the first name."""
    name = next((name for name in names if plain(name) != CLINICAL), "values")
    used = choose_predictors(cohort, outcome_if_any(cohort, cohort.question)[0], {}).used
    table = cohort.clinical[used].select_dtypes("number")
    if table.columns.empty:
        raise InputError(f"{cohort.source} has no numbers to cluster. Add a table such as rna.csv.")
    rest = cohort.clinical.drop(columns=table.columns)
    return Cohort(
        rest,
        {name: Analyte(table, kind_from_name(name), source=cohort.source)},
        roles={column: cohort.roles[column] for column in rest.columns},
        question=cohort.question,
        notes=cohort.notes,
        source=cohort.source,
        simulated=cohort.simulated,
    )


def analytes_to_cluster(cohort: Cohort, names: str | Sequence[str] | None) -> dict[str, Analyte]:
    """The only analyte needs no name, and one also answers to its kind if no other does."""
    wanted, analytes = listed(names), cohort.analytes
    if not wanted and len(analytes) > 1:
        raise InputError(f"Name what to cluster with --analyte: any of {some(analytes, 20)}.")
    if CLINICAL in map(plain, wanted):
        raise InputError(f"Subtypes are found in an assay. Choose from {some(analytes, 20)}.")
    chosen = set()
    for name in wanted:
        alike = [key for key, analyte in analytes.items() if analyte.kind == plain(name)]
        chosen.add(alike[0] if len(alike) == 1 else resolve("analyte", name, analytes))
    return {name: analyte for name, analyte in analytes.items() if name in chosen or not wanted}


def shared_patients(analytes: Mapping[str, Analyte]) -> pd.Index:
    """Those who have every analyte, sorted so that the order of rows does not matter."""
    return reduce(pd.Index.intersection, (a.table.index for a in analytes.values())).sort_values()


def with_any(cohort: Cohort, analytes: Mapping[str, Analyte]) -> pd.Index:
    """Those who have any of the analytes, in the cohort's order."""
    some_assay = reduce(pd.Index.union, (a.table.index for a in analytes.values()))
    return cohort.patients[cohort.patients.isin(some_assay)]


def patients_to_cluster(analytes: Mapping[str, Analyte]) -> pd.Index:
    patients = shared_patients(analytes)
    if not MIN_PATIENTS <= len(patients) <= MOST_PATIENTS:
        remedy = "Narrow the cohort with --where, and assign the rest with predict."
        raise InputError(
            f"Subtypes need {MIN_PATIENTS} to {MOST_PATIENTS:,} patients with "
            f"{' and '.join(analytes)}, and the cohort has {len(patients):,}. "
            f"{'Add patients.' if len(patients) < MIN_PATIENTS else remedy}"
        )
    return patients


def known_labels(cohort: Cohort, name: str) -> pd.Series:
    """A clinical column of labels, with one spelling for each and without its blanks."""
    column = cohort.column(name)
    labels = cells.labels(column)
    if not 1 <= labels.nunique() <= MOST_GROUPS:
        raise InputError(
            f"{column.name!r} has {labels.nunique()} different values in {cohort.source}. "
            f"Give --labels a column of at most {MOST_GROUPS} groups."
        )
    return labels
