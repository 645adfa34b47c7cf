"""One clinical table from several, some of which describe samples."""

import pandas as pd

from moltwin.cohort.names import resolve
from moltwin.cohort.tables import PATIENT_ID, merged, spelt_as
from moltwin.errors import InputError, some
from moltwin.readers.samples import NO_PATIENTS, PLACING, Register, ranked
from moltwin.readers.study_file import StudyFile
from moltwin.readers.tissues import NORMAL


def joined(clinical: pd.DataFrame, first: str, table: pd.DataFrame, place: str) -> pd.DataFrame:
    """Add the patients and columns of `table`, from `place`, to those from `first`."""
    table = spelt_as(table, clinical.index)
    new = table.index.difference(clinical.index, sort=False)
    if len(new) == len(table):
        raise InputError(
            f"{place} shares no patient ids with {first}: its ids are {some(table.index, 3)}, "
            f"against {some(clinical.index, 3)}. Write them the same way, or add a sample sheet "
            "or ignore one in study.toml."
        )
    return merged(clinical.reindex(clinical.index.append(new).rename(PATIENT_ID)), table, place)


def of_patients(
    samples: pd.DataFrame,
    register: Register,
    study: StudyFile,
    clinical: pd.DataFrame | None,
    place: str,
) -> pd.DataFrame:
    """The clinical columns of the sample that stands for each patient."""
    placed = register.place(map(str, samples.index), samples)
    tumours = placed[~placed["tissue"].isin([NORMAL, NO_PATIENTS])]
    rule = study.samples.rule if placed["date"].notna().any() else "primary"
    reference, order = reference_dates(study, clinical), study.defaults.get("date_order")
    kept = ranked(tumours, rule, reference, order, place).drop_duplicates("key").sort_index()
    own = samples.iloc[kept.index].drop(columns=[*PLACING], errors="ignore")
    return own.set_axis(pd.Index(kept[PATIENT_ID].to_numpy()))


def reference_dates(study: StudyFile, clinical: pd.DataFrame | None) -> pd.Series | None:
    """Each patient's date, for the rule `nearest`."""
    if not (name := study.samples.nearest_to) or clinical is None:
        return None
    return clinical[resolve("column", name, clinical.columns, "nearest_to in study.toml")]
