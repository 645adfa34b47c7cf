"""Finding a saved model's tables and columns in another cohort, and reading its features."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from moltwin.arrays import Mask, Singles
from moltwin.cohort import CLINICAL, Analyte, Cohort
from moltwin.cohort.analyte import kind_from_name
from moltwin.cohort.names import first_named, plain, resolve, respelling
from moltwin.errors import InputError, some
from moltwin.prepare.expected import Expected
from moltwin.prepare.leeway import Leeway
from moltwin.prepare.preparation import AnalyteInput
from moltwin.prepare.sources import batch_labels

_log = logging.getLogger(__name__)


def columns_needed(name: str, analyte: AnalyteInput) -> Mapping[str, list[str]]:
    return analyte.derivation.needs if analyte.derivation else {name: analyte.reads}


def source_tables(
    cohort: Cohort, needs: Mapping[str, list[str]], only: list[str]
) -> dict[str, Analyte]:
    """The cohort's table for each source that it has."""
    available = dict(cohort.analytes)
    for name, analyte in cohort.analytes.items():
        if analyte.totals.species:  # what was judged from this file must not reach a patient's risk
            table = analyte.table.drop(columns=analyte.totals.added, errors="ignore")
            scale = None if analyte.totals.scale_judged else analyte.scale
            available[name] = analyte = replace(analyte, table=table, scale=scale)
        if moved := {column: cohort.column(column) for column in analyte.moved}:
            available[name] = replace(analyte, table=analyte.table.join(pd.DataFrame(moved)))
    if cohort.roles:
        # A lone table is read as clinical, but can only be meant as the model's one analyte.
        lone = next(iter(needs)) if len(needs) == 1 and not available else CLINICAL
        available[lone] = Analyte(cohort.clinical, CLINICAL, source=cohort.source)
        if not cohort.analytes:  # one sheet may hold all the columns of a panel's analytes
            read = Counter(plain(name) for columns in needs.values() for name in columns)
            own = {name for name in map(plain, cohort.clinical.columns) if read[name] == 1}
            whole = [s for s, columns in needs.items() if own.issuperset(map(plain, columns))]
            available |= dict.fromkeys(whole, available[lone])
    elif len(needs) == len(available) == 1:
        (wanted,), (lone_analyte,) = needs, available.values()
        if lone_analyte.kind == "other":  # its file's name says nothing against it
            available = {wanted: lone_analyte}
    if only:
        available = {
            name: available[name] for name in (resolve("analyte", n, available) for n in only)
        }
    spelt = {s: s if s in available else first_named(available, [plain(s)]) for s in needs}
    if needs and not any(spelt.values()):
        raise InputError(
            f"The model reads {some(needs, 12)}, and the cohort has only {some(available, 12)}. "
            "Name each table as it was named in training."
        )
    absent = [source for source, name in spelt.items() if name is None]
    for source, (name, other) in product(absent, available.items()):
        table, place = other.table, other.source
        spare = name == CLINICAL or name not in spelt.values()
        alike = kind_from_name(name) in (kind_from_name(source), CLINICAL, "other")
        if spare and alike and table.columns.isin(needs[source]).sum() > len(needs[source]) / 2:
            raise InputError(
                f"{place} has the columns that the model reads from {source!r}, a table that the "
                f"cohort lacks. Save them as {source}.csv, or, if another assay, remove them."
            )
    return {source: available[name] for source, name in spelt.items() if name}


def with_columns(
    analyte: Analyte, columns: list[str], expected: Expected | None, impute: bool
) -> Analyte:
    """The analyte with the model's spelling of each column that it needs, if on its scale."""
    table, place = analyte.table, analyte.source
    if respelt := respelling(table.columns, columns):
        table = table.rename(columns=respelt)
    absent = [name for name in dict.fromkeys(columns) if name not in table.columns]
    analyte = replace(analyte, table=table)
    if expected:
        analyte = expected.matched(analyte)
        table = analyte.table
    if not absent:
        return analyte
    if analyte.absent_is_zero:
        if len(absent) == len(columns):
            _log.warning("%s has no call in any gene the model reads: %s.", place, some(absent))
        return replace(analyte, table=table.reindex(columns=columns, fill_value=0.0))
    total = len(set(columns))
    problem = f"{place} lacks {len(absent)} of the {total} columns the model reads: {some(absent)}."
    if analyte.absent_is_missing and len(absent) <= total / 2:
        _log.warning("%s They were not detected, and count as gaps.", problem)
        return replace(analyte, table=table.reindex(columns=columns))
    if len(absent) == total:
        raise InputError(f"{problem} Name the columns as they were named in training.")
    if not impute:
        raise InputError(f"{problem} Add them, or pass --impute-absent to use training medians.")
    _log.warning("%s They are filled from the training patients.", problem)
    if expected and expected.aligned and expected.stand_ins:
        return analyte  # a training value would pull on the alignment; `features_of` fills them
    stand_ins = expected.stand_ins if expected else {}
    filled = pd.DataFrame({name: stand_ins.get(name, np.nan) for name in absent}, table.index)
    # A patient with none of the columns still lacks the analyte.
    return replace(analyte, table=table.join(filled[table.filter(columns).notna().any(axis=1)]))


def batches_of(cohort: Cohort, column: str | None, impute: bool) -> NDArray[Any] | None:
    if column is None:
        return None
    if first_named(cohort.clinical.columns, [plain(column)]):
        return batch_labels(cohort, column)
    if not impute:
        raise InputError(
            f"The model adjusts for the batches in {column!r}, and the cohort has no such clinical "
            "column. Add it, or pass --impute-absent to leave the values unadjusted."
        )
    return np.full(len(cohort), "")


def features_of(
    name: str,
    analyte: AnalyteInput,
    cohort: Cohort,
    tables: Mapping[str, Analyte],
    batches: NDArray[Any] | None,
) -> tuple[Singles, Mask]:
    needs = columns_needed(name, analyte)
    if not needs.keys() <= tables.keys():
        nothing = np.zeros((len(analyte.columns), len(cohort)), dtype=np.float32)
        return nothing, np.zeros(len(cohort), dtype=bool)
    sources = {source: tables[source].table for source in needs}
    if analyte.derivation:
        table, place = analyte.derivation.transform(sources), name
    else:
        table, place = sources[name], tables[name].source
    absent = ~pd.Index(analyte.columns).isin(table.columns)
    readings = replace(analyte.read(table, cohort.patients, place), batches=batches)
    if (effects := analyte.conversion.effects) and batches is not None:
        new = readings.present & ~np.isin(batches, effects.batches)
        if new.any():
            message = "%s: %d patients are of no batch known from training, and are not adjusted."
            _log.warning(message, place, new.sum())
    if isinstance(leeway := analyte.conversion.alignment, Leeway):
        reference = readings.numbers[[readings.names.index(gene) for gene in analyte.reference]]
        if (moved := readings.present & (leeway.shares(reference) > 0.5)).any():
            message = "%s: %d patients are off the training scale; aligning them is less precise."
            _log.warning(message, place, moved.sum())
    for column, levels in analyte.levels.items():
        if unseen := sorted(set(readings.texts[column].tolist()) - {"", *levels}):
            message = "%s: %s in column %r were rare or unseen in training, and count as missing."
            _log.warning(message, place, some(unseen), column)
    values = analyte.transform(readings, readings.present)
    values[absent] = 0  # the training average
    return values, readings.present
