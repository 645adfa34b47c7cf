"""A reviewer's corrections: a table of `patient_id`, `field` and `value`."""

from collections.abc import Collection
from pathlib import Path

from moltwin.cohort.names import resolve
from moltwin.errors import InputError, unknown_name
from moltwin.pathology.fields.organ import ELSEWHERE, PANCREAS
from moltwin.pathology.mentions import Value
from moltwin.pathology.patients import FIELDS
from moltwin.pathology.sources import read_rows
from moltwin.staging.ajcc import category
from moltwin.staging.findings import checked

Corrections = dict[str, dict[str, Value | None]]

CORRECTABLE = (*FIELDS, "mor")


def read_corrections(path: Path, patients: Collection[str]) -> Corrections:
    """By patient and field. An empty value clears the field."""
    try:
        rows = read_rows(path, {"field": ["field"], "value": ["value"]})
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    known, corrections = {name.casefold(): name for name in patients}, Corrections()
    for number, row in rows:
        try:
            if (name := row["patient_id"].strip()).casefold() not in known:
                raise unknown_name("report for patient", name, patients)
            field = resolve("field", row["field"].strip(), CORRECTABLE)
            value, own = (
                _value(field, row["value"]),
                corrections.setdefault(known[name.casefold()], {}),
            )
            if own.setdefault(field, value) != value:
                raise InputError(f"{field} of {name!r} is corrected twice. Keep one of the rows.")
        except InputError as error:
            raise InputError(f"{path}, row {number}: {error}") from error
    return corrections


def _value(field: str, cell: str) -> Value | None:
    if not (cell := cell.strip()):
        return None
    if field.endswith("_reported"):
        return category(field[0].upper(), cell) or f"{field[0].upper()}X"
    if field == "organ":
        return resolve("organ", cell, (PANCREAS, ELSEWHERE))
    if field in ("site", "procedure"):
        return cell.lower()
    value: Value = checked("lvi" if field == "metastasis" else field, cell)
    return value
