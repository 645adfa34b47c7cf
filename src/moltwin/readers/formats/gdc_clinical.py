"""A Genomic Data Commons clinical download, as one row for each patient.

The download mixes facts known at diagnosis with later ones, under hundreds of names. Only fields
known to be of the first sort are kept, so a field that the GDC adds cannot leak an outcome.
"""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from moltwin.cohort.endpoints import MONTHS_PER
from moltwin.cohort.names import resolve
from moltwin.cohort.omissions import Omission
from moltwin.errors import some
from moltwin.readers.contents import Contents, Format
from moltwin.readers.formats.annotations import typed
from moltwin.readers.formats.gdc_records import (
    CASE,
    CASE_NAMES,
    TABLES,
    field_names,
    is_archive,
    numbers,
    read_gdc_tables,
    texts,
)
from moltwin.readers.formats.small_tables import top_of
from moltwin.readers.paths import file_stem

# Our name, then the GDC's fields that may hold it, in order of preference.
_OF_THE_CASE = {
    "study": ("project_id",),
    "sex": ("sex_at_birth", "gender"),
    "race": ("race",),
    "ethnicity": ("ethnicity",),
    "cause_of_death": ("cause_of_death",),
    "smoking": ("tobacco_smoking_status",),
    "pack_years": ("pack_years_smoked",),
    "alcohol_history": ("alcohol_history",),
}
_OF_THE_TUMOUR = {
    "stage": ("ajcc_pathologic_stage", "tumor_stage"),
    "t_stage": ("ajcc_pathologic_t",),
    "n_stage": ("ajcc_pathologic_n",),
    "m_stage": ("ajcc_pathologic_m",),
    "grade": ("tumor_grade",),
    "histology": ("primary_diagnosis",),
    "location": ("tissue_or_organ_of_origin",),
    "margin": ("residual_disease",),
    "diagnosis_year": ("year_of_diagnosis",),
    "nodes_positive": ("lymph_nodes_positive",),
    "nodes_examined": ("lymph_nodes_tested",),
    "size_cm": ("tumor_largest_dimension_diameter",),
    "lymphatic_invasion": ("lymphatic_invasion_present",),
    "vascular_invasion": ("vascular_invasion_present",),
    "perineural_invasion": ("perineural_invasion_present",),
}
# Other cancers' stages and grades, which keep the GDC's names.
_AT_DIAGNOSIS = re.compile(
    r"(?!.*regression)\w+_(stage|grade|risk_group|(clinical|pathologic)_[tnm])"
    r"|gleason_(score|grade_group)|laterality|prior_(malignancy|treatment)|clark_level"
    r"|synchronous_malignancy|metastasis_at_diagnosis|breslow_thickness|ulceration_indicator"
    r"|child_pugh_classification|ishak_fibrosis_score|eln_risk_classification|tumor_focality"
    r"|international_prognostic_index|fab_morphology_code"
)
_LATER_DISEASE = "recurr|progress|metasta|relapse|subsequent|secondary|post"
_TREATMENTS = {
    "treatment_drugs": "pharmaceutical|chemo|immuno|targeted|hormone",
    "treatment_radiation": "radiation|brachy",
}
_CONTACTS = ("days_to_last_follow_up", "days_to_last_known_disease_status", "days_to_follow_up")
_ALSO_USED = (
    *_CONTACTS, "vital_status", "days_to_death", "age_at_diagnosis", "age_at_index",
    "treatment_type", "treatment_or_therapy", "relative_with_cancer_history",
)  # fmt: skip
_MOSTLY = 0.8


def read_gdc_clinical(paths: Sequence[Path], *, keep: Sequence[str] = ()) -> Contents:
    """Survival, and what was known at diagnosis. `keep` names more of the GDC's fields."""
    tables = read_gdc_tables(paths)
    clinical, place = tables["clinical"], str(paths[0])
    cases = clinical.index.unique().rename("patient_id")
    index_rows = _index_diagnosis(clinical)
    pathology = _pathology_of(index_rows, tables.get("pathology_detail", clinical.iloc[:0, :0]))
    of_case = _first_values([clinical, tables.get("exposure")], cases)
    of_tumour = _first_values([index_rows, pathology], cases)

    survival, notes = _survival(tables, cases)
    age = (numbers(of_tumour, "age_at_diagnosis") / 365.25).round(2)
    columns = {**survival, "age": age.fillna(numbers(of_case, "age_at_index"))}
    used = set(_ALSO_USED)
    others = {name: (name,) for name in of_tumour.columns if _AT_DIAGNOSIS.fullmatch(name)}
    for table, fields in ((of_case, _OF_THE_CASE), (of_tumour, _OF_THE_TUMOUR | others)):
        for name, choices in fields.items():
            if present := [field for field in choices if field in table and field not in used]:
                columns[name] = typed(
                    pd.concat([table[f] for f in present]).groupby(level=0).first()
                )
                used.update(present)
    if (family := tables.get("family_history")) is not None:
        columns["family_history"] = _any_yes(texts(family, "relative_with_cancer_history"))
    initial = index_rows[~texts(index_rows, "initial_disease_status").str.contains(_LATER_DISEASE)]
    for name, words in _TREATMENTS.items():
        given = initial[texts(initial, "treatment_type").str.contains(words)]
        columns[name] = _any_yes(texts(given, "treatment_or_therapy"))

    fields_found = list(dict.fromkeys(name for table in tables.values() for name in table.columns))
    for name in (resolve("field with values", name, fields_found, place) for name in keep):
        own = name in clinical or name in of_tumour
        source = of_tumour if own else _first_values(list(tables.values()), cases)
        columns[name] = typed(source.reindex(columns=[name])[name].astype(object))
        used.add(name)
    patients = pd.DataFrame({name: column.reindex(cases) for name, column in columns.items()})
    empty = [name for name in patients if name not in survival and patients[name].isna().all()]
    unused = tuple(name for name in fields_found if name not in used)
    reason = "a GDC field not known to describe the time of diagnosis; `keep` reads it"
    return Contents(
        patients=patients.drop(columns=empty),
        notes=notes,
        omissions=[Omission("column", place, unused, reason)] if unused else [],
    )


def _index_diagnosis(clinical: pd.DataFrame) -> pd.DataFrame:
    """The rows, one for each treatment, of the diagnosis for which each case was enrolled."""
    flag = texts(clinical, "diagnosis_is_primary_disease")
    sort = texts(clinical, "classification_of_tumor")
    days = numbers(clinical, "days_to_diagnosis").abs().fillna(0)
    another = (flag == "false") | (sort.str.contains(f"{_LATER_DISEASE}|prior") & (days > 0))
    rows = clinical
    doubt = np.select([flag == "true", another, sort == "primary"], [0, np.nan, 1], 2)
    # Diagnoses that tie are told apart by all that we keep of them, so that two are never mixed.
    facts = [field for fields in _OF_THE_TUMOUR.values() for field in fields if field in clinical]
    which = clinical.groupby([CASE, *facts], dropna=False, sort=False).ngroup()
    ranks = pd.DataFrame({"doubt": doubt, "days": days, "which": which})
    for key in ranks:
        best = (ranks[key] == ranks[key].groupby(level=0).transform("min")).to_numpy()
        rows, ranks = rows[best], ranks[best]
    return rows


def _pathology_of(diagnoses: pd.DataFrame, details: pd.DataFrame) -> pd.DataFrame:
    if "diagnosis_id" in diagnoses and "diagnosis_id" in details:
        return details[details["diagnosis_id"].isin(diagnoses["diagnosis_id"])]
    if details.empty:
        return details
    # Without ids to join on: TCGA numbers every diagnosis but the primary one.
    another = texts(details, "diagnosis_submitter_id").str.contains(r"_diagnosis\d")
    return details[~(another | texts(details, "timepoint_category").str.contains(_LATER_DISEASE))]


def _first_values(tables: Sequence[pd.DataFrame | None], cases: pd.Index) -> pd.DataFrame:
    """For each case and field, the first value in any of the tables."""
    rows = pd.concat([table for table in tables if table is not None and len(table)] or tables[:1])
    return rows.groupby(level=0).first().reindex(cases)


def _any_yes(answers: pd.Series) -> pd.Series:
    said = pd.Series(answers[answers.isin(["yes", "no"])], dtype=object)
    return said.groupby(level=0).max()


def _survival(
    tables: dict[str, pd.DataFrame], cases: pd.Index
) -> tuple[dict[str, pd.Series], list[str]]:
    """The time of death for deaths and of the latest contact otherwise, with what contradicts."""

    def latest(*fields: str) -> pd.Series:
        days = pd.concat([numbers(table, field) for table in tables.values() for field in fields])
        return pd.Series(days.groupby(level=0).max(), cases)

    status = texts(tables["clinical"], "vital_status")
    death, contact = latest("days_to_death"), latest(*_CONTACTS)
    said_dead = pd.Series(cases.isin(status.index[status == "dead"]), index=cases)
    alive = ~said_dead & cases.isin(status.index[status == "alive"])
    dead = said_dead | (~alive & death.notna())
    days = death.where(dead, contact.where(alive))
    faults = {
        "have no vital status, so no outcome": ~dead & ~alive,
        "have a day of death but no vital status, and count as dead": dead & ~said_dead,
        "are dead with no day of death, so their time is missing": dead & death.isna(),
        "are alive with no day of contact, so their time is missing": alive & contact.isna(),
        "are alive with a day of death, and count as alive at last contact": alive & death.notna(),
        "have a contact after death; the day of death stands": dead & (contact > death),
        "have negative follow-up, so their time is missing": days < 0,
    }
    notes = [
        f"{who.sum()} GDC patients {fault}: {some(cases[who], 10)}."
        for fault, who in faults.items()
        if who.any()
    ]
    if alive.any() and contact[alive].isna().mean() >= _MOSTLY:
        notes.append(
            "Nearly every survivor lacks a time. Newer GDC downloads hold it in follow_up.tsv: "
            "give the whole archive, or keep that file beside clinical.tsv."
        )
    months = days.where(days >= 0) * MONTHS_PER["days"]
    return {"os_months": months, "os_event": dead.astype(float).where(dead | alive)}, notes


def _recognises(path: Path, lines: Sequence[str]) -> bool:
    if is_archive(path):
        return path.name.lower().startswith("clinical")
    fields = set(field_names(top_of(lines, *CASE_NAMES).names))
    if not {CASE, "case_id", "project_id"} <= fields:
        return False
    # A table to which somebody added their own outcome is theirs, and is read as it stands.
    if any(name.lower().startswith("os") for name in fields):
        return False
    return file_stem(path).lower() in TABLES[1:] or {"vital_status", "days_to_death"} <= fields


FORMAT = Format("gdc-clinical", _recognises, read_gdc_clinical)
