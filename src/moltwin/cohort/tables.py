"""The checks that every patients x columns table passes on its way into a cohort."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from moltwin.arrays import Floats
from moltwin.cohort import cells
from moltwin.cohort.agreement import disagreeing
from moltwin.cohort.names import first_named, id_column, plain
from moltwin.cohort.roles import Role, role_by_name
from moltwin.errors import InputError, some

PATIENT_ID = "patient_id"
_LARGEST = 1e30  # leaves room to compute in single precision
_COPIED_CELLS = 5_000_000  # a larger table shares its memory with the one given


def by_patient(table: pd.DataFrame, place: str) -> pd.DataFrame:
    """Index by unique text ids, taken from an id column if the index does not hold them."""
    table = table.copy(deep=table.size <= _COPIED_CELLS)
    table.columns = pd.Index([str(name).strip() for name in table.columns], dtype=object)
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()].unique()
        raise InputError(
            f"{place}: more than one column is called {some(repeated)}. Rename or merge them."
        )
    unnamed_numbers = table.index.name is None and pd.api.types.is_integer_dtype(table.index)
    if unnamed_numbers and (name := id_column(table.columns)):
        table = table.set_index(name)
    if len(table) == 0:
        raise InputError(f"{place}: the table has no patients. Add a row for each, or remove it.")
    ids = pd.Index([_id_text(value) for value in table.index], name=PATIENT_ID)
    if (ids == "").any():
        raise InputError(
            f"{place}: data row {np.argmax(ids == '') + 1} has no patient id. "
            "Fill it in, or delete the row."
        )
    repeated_ids = ids.str.casefold().duplicated()
    if repeated_ids.any():
        raise InputError(
            f"{place}: duplicate patients; there is more than one row for "
            f"{some(ids[repeated_ids].unique())}. Keep one row per patient."
        )
    table.index = ids
    return table


def _id_text(value: object) -> str:
    if isinstance(value, float):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None or value is pd.NA else str(value).strip()


def spelt_as(table: pd.DataFrame, patients: Iterable[str]) -> pd.DataFrame:
    """The same values, not a copy, with each id in the letter case that `patients` give it."""
    spelling, view = {patient.casefold(): patient for patient in patients}, table.copy(deep=False)
    view.index = pd.Index([spelling.get(i.casefold(), i) for i in table.index], name=PATIENT_ID)
    return view


def merged(clinical: pd.DataFrame, more: pd.DataFrame, place: str) -> pd.DataFrame:
    """Add clinical columns found elsewhere. One that is already there has its gaps filled."""
    clinical = clinical.copy()
    for name, column in more.reindex(clinical.index).items():
        own = first_named(clinical.columns, [plain(str(name))])
        if own is None:
            clinical[name] = column
            continue
        ours, theirs = cells.categories(clinical[own]), cells.categories(column)
        gaps = (ours == "") & (theirs != "")
        fills = bool(gaps.any())
        # Values that fill gaps must be in the same code; a repeated outcome must mean the same.
        compared = fills or role_by_name(plain(own)) == Role.OUTCOME
        if compared and len(differing := disagreeing(ours, theirs, any_code=not fills)):
            raise InputError(
                f"{place}: column {name!r} differs from the clinical table's for "
                f"{some(differing)}. Keep it in one table only."
            )
        if fills:
            values = np.where(gaps, column.astype(object), clinical[own].astype(object))
            clinical[own] = pd.Series(values, index=clinical.index).infer_objects()
    return clinical


def all_numbers(table: pd.DataFrame, place: str) -> pd.DataFrame:
    """The table as finite numbers and NaN."""
    is_number = np.array([dtype.kind in "fiub" for dtype in table.dtypes], dtype=bool)
    if set(table.dtypes) == {np.dtype(float)}:
        values = table.to_numpy()  # with no copy
    elif is_number.all():
        values = table.to_numpy(dtype=float, na_value=np.nan)
    else:
        values = np.empty(table.shape)
        values[:, is_number] = table.loc[:, is_number].to_numpy(dtype=float, na_value=np.nan)
        for position in np.flatnonzero(~is_number).tolist():
            values[:, position] = cells.as_numbers(table.iloc[:, position], "number", place)
    _refuse_infinite(values, table, place)
    return pd.DataFrame(values, index=table.index, columns=table.columns, copy=False)


def _refuse_infinite(values: Floats, table: pd.DataFrame, place: str) -> None:
    high, low = (f.reduce(values, axis=None, initial=0) for f in (np.fmax, np.fmin))  # no copies
    if max(high, -low) > _LARGEST:
        infinite = abs(values) > _LARGEST
        row, column = np.argwhere(infinite)[0]
        raise InputError(
            f"{place}: column {table.columns[column]!r} is infinite ({values[row, column]}) for "
            f"patient {table.index[row]!r}; infinite cells in all: {infinite.sum()}. If this is "
            "the logarithm of zero, add a small count before taking it, or leave the cell empty."
        )
