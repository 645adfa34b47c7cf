"""Finding patients, a page at a time."""

from typing import Any

from moltwin.errors import InputError
from moltwin.twins.database import Session
from moltwin.twins.record import REFERENCE, REPORT, VALUES, Record, read_records
from moltwin.twins.typed import patient_key

MOST_ROWS = 100_000


def page_of(session: Session, search: str, offset: int, limit: int) -> dict[str, Any]:
    if not (0 <= offset < 2**31 and 1 <= limit <= MOST_ROWS):
        raise InputError(f"Give an offset of zero or more, and a limit from 1 to {MOST_ROWS:,}.")
    matching, key = "FROM patients WHERE instr(key, ?)", patient_key(search)
    (total,) = session.sql.execute(f"SELECT count(*) {matching}", (key,)).fetchone()
    query = f"SELECT id {matching} ORDER BY key LIMIT ? OFFSET ?"
    ids = [id_ for (id_,) in session.sql.execute(query, (key, limit, offset))]
    rows = [_row(record) for record in read_records(session, ids, values=False)]
    return {"total": total, "offset": offset, "limit": limit, "patients": rows}


def _row(record: Record) -> dict[str, Any]:
    follow_up = record.follow_up
    return {
        "patient": record.patient,
        "analytes": sorted({entry.name for entry in record.standing(VALUES)}),
        "reports": len(record.standing(REPORT)),
        "last_result": max((e.date for e in record.results() if e.date), default=None),
        "time_zero": follow_up.time_zero,
        "months": follow_up.months,
        "dead": follow_up.dead,
        "reference": bool(record.standing(REFERENCE)),
    }
