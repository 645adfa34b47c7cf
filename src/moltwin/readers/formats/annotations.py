"""From a depositor's free-form description of samples to a table that places them."""

import re

import numpy as np
import pandas as pd

from moltwin.cohort import cells
from moltwin.cohort.names import first_named, plain, resolve
from moltwin.readers.samples import PATIENT_NAMES
from moltwin.readers.tissues import (
    NORMAL,
    PRIMARY,
    TISSUE_NAMES,
    tissue_columns,
    tissue_of,
    tissues_in,
)

_OF_THE_PATIENT = ("disease_state", "disease")  # "metastatic" here may describe a primary sample
_TISSUE_NAMES = (*TISSUE_NAMES, "compartment", "source_name", *_OF_THE_PATIENT)
_RESERVED = {"patient_id": "given_patient_id", "tissue": "tissue_name", "date": "sample_date"}
_PLAIN_NUMBER = re.compile(r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_MOST_GROUPS, _MOST_SAMPLES_EACH = 3, 12


def typed(column: pd.Series) -> pd.Series:
    """Placeholders made missing, and numbers if that is all there is; `007` stays text."""
    if column.dtype != object:
        return column
    known = column.where(cells.categories(column) != "")
    if all(_PLAIN_NUMBER.fullmatch(str(value)) for value in known.dropna().unique()):
        return known.astype(float)
    return known


def patient_column(table: pd.DataFrame) -> str | None:
    return first_named(table.columns, PATIENT_NAMES)


def placed(
    table: pd.DataFrame, place: str, patient: str | None = None, tissue: str | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """The samples as `Contents` has them, and notes on how patients and tissues were told.

    `patient` and `tissue` name the columns that tell; each is looked for if None, and not if "".
    """
    notes, placing = [], {}
    name = resolve("column", patient, table.columns, place) if patient else patient_column(table)
    if name and patient != "":
        ids = table[name].astype(object).where(cells.categories(table[name]) != "")
        if patient or _are_people(ids):
            ids = ids.map(cells.as_written, na_action="ignore")
            placing["patient_id"] = np.where(ids.isna(), table.index, ids)
            table = table.drop(columns=name)
            notes.append(f"{place}: samples belong to the patients named in {name!r}.")
    named = [resolve("column", tissue, table.columns, place)] if tissue else []
    for name in tissue_columns(table, _TISSUE_NAMES) if tissue is None else named:
        words = table[name].astype(object).where(cells.categories(table[name]) != "")
        if plain(name) in _OF_THE_PATIENT:
            words = words.where(words.map(tissue_of) == NORMAL)
        told = tissues_in(words)
        differ = words.groupby(placing.get("patient_id", table.index)).nunique().max() > 1
        if tissue or differ or (len(told) > 1 and told != {PRIMARY, None}):
            placing["tissue"] = words.to_numpy()
            counts = ", ".join(f"{n} {word}" for word, n in words.value_counts().head().items())
            notes.append(f"{place}: {name!r} gives the tissue ({counts}); see `tissue_column`.")
            break
    columns = {_RESERVED.get(plain(str(n)), n): typed(column) for n, column in table.items()}
    return pd.DataFrame(placing | columns, index=table.index), notes


def _are_people(ids: pd.Series) -> bool:
    """`subject: healthy` names a group, not a person."""
    numbered = all(re.search(r"\d", str(id_)) for id_ in ids.dropna())
    fewest = max(0 if numbered else _MOST_GROUPS, ids.count() / _MOST_SAMPLES_EACH)
    return ids.nunique() > fewest or ids.nunique() == len(ids)
