"""What a patient's pathology reports say: their stage, and an analyte for models of findings."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from moltwin.cohort import CLINICAL
from moltwin.cohort.names import plain
from moltwin.errors import InputError
from moltwin.pathology.extraction import extract_reports
from moltwin.pathology.result import Extraction
from moltwin.pathology.sources import Report
from moltwin.staging.cases import read_cases
from moltwin.staging.columns import Columns
from moltwin.staging.stage import stage
from moltwin.twins.reading import NARROW, THIS_PATIENT
from moltwin.twins.record import REPORT, VALUES, Entry
from moltwin.twins.samples import Samples, cohort_of, samples_of


def extracted(results: Sequence[Entry]) -> Extraction | None:
    reports = [Report(THIS_PATIENT, e.text, e.name) for e in results if e.kind == REPORT]
    return extract_reports(reports[::-1]) if reports else None  # of two as full, the later stands


def with_findings(results: list[Entry], needs: Mapping[str, list[str]]) -> list[Entry]:
    """The reports stand for an absent table whose features are their findings."""
    has = {CLINICAL, *(entry.key for entry in results if entry.sample)}
    absent = [name for name, own in needs.items() if plain(name) not in has and len(own) <= NARROW]
    extraction = extracted(results) if absent else None
    if extraction is None or (analyte := extraction.analyte).table.empty:
        return results
    _, sample, _ = next(samples_of(analyte, clears=True))
    last = max(k for k, entry in enumerate(results) if entry.kind == REPORT) + 1
    found = [
        replace(results[last - 1], kind=VALUES, name=name, sample=sample)
        for name in absent
        if 2 * sample.layout.index.isin(needs[name]).sum() >= len(needs[name])
    ]
    return [*results[:last], *found, *results[last:]]


def stage_of(extraction: Extraction | None, samples: Samples) -> dict[str, Any] | None:
    """From the reports or, without any, from clinical values such as size_mm and nodes_positive."""
    if extraction:
        (own,) = extraction.patients
        staged = own.stage.summary() if own.stage else {"ajcc8": None, "tnmor": None, "notes": []}
        flags = [f"{name}: {flag}." for name, flag in own.flags.items()]
        findings = {name: value for name, value in own.values.items() if value is not None}
        notes = [*own.notes, *staged["notes"], *flags]
        return staged | {"source": "reports", "findings": findings, "notes": notes}
    with suppress(InputError):  # the values may be of another cancer
        columns = Columns(cohort_of({THIS_PATIENT: samples}, [CLINICAL]), {})
        if not (columns.of("n") or columns.of("nodes_positive")):
            return None
        case = read_cases(columns, None, {})
        t, n, ajcc8, left_out = case.iloc[0]
        if t and n:
            found = stage(t, n)
            found = (
                replace(found, tnmor_candidates=(), outside_tnmor=(left_out,))
                if left_out
                else found
            )
            notes = ["It is staged as a pancreatic cancer, by the 8th edition."]
            staged = replace(found, ajcc8=ajcc8).summary()
            return staged | {"source": "clinical values", "findings": {}, "notes": notes}
    return None
