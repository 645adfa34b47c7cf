"""One patient's values of one analyte: as stored, as merged over time, and as a cohort."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Mask
from moltwin.cohort import CLINICAL, Analyte, Cohort, cells
from moltwin.cohort.analyte import Scale
from moltwin.cohort.names import plain, respelling
from moltwin.cohort.roles import Role, role_by_name
from moltwin.cohort.tables import PATIENT_ID

_MOST_DECIMALS = 6
_ROWS_AT_ONCE = 500
_EMPTY = Cohort(pd.DataFrame(index=["nobody"]), source="The clinical record")


@dataclass(frozen=True, eq=False)
class Layout:
    """What the rows of one table share, stored once. The fields are those of `Analyte`.

    With `clears`, an empty cell replaces an earlier value; without, it says nothing.
    """

    columns: list[str]
    kind: str
    clears: bool = True
    scale: Scale | None = None
    absent_is_zero: bool = False
    absent_is_missing: bool = False

    @cached_property
    def index(self) -> pd.Index:
        return pd.Index(self.columns, dtype=object)

    @cached_property
    def text(self) -> str:
        return json.dumps({name: getattr(self, name) for name in self.__dataclass_fields__})

    @cached_property
    def digest(self) -> bytes:
        return digest_of(self.text.encode())


def digest_of(*parts: bytes) -> bytes:
    return hashlib.blake2b(b"\0".join(parts), digest_size=16).digest()


@dataclass(frozen=True, eq=False)
class Sample:
    """A number for each column of the layout, or NaN; a clinical column may have a text instead."""

    layout: Layout
    numbers: Floats
    texts: dict[str, str] = field(default_factory=dict)

    @property
    def known(self) -> Mask:
        known: Mask = ~np.isnan(self.numbers)
        return known | self.layout.index.isin(list(self.texts)) if self.texts else known

    def values(self) -> dict[str, float | str | None]:
        pairs = zip(self.layout.columns, self.numbers.tolist(), strict=True)
        return {name: None if value != value else value for name, value in pairs} | self.texts

    def then(self, later: "Sample") -> "Sample":
        """With the later values in place of these, under these names."""
        if later.layout.absent_is_zero:  # a new list of calls also says what was not found
            return later
        renamed = respelling(later.layout.columns, self.layout.columns)
        given = later.known | later.layout.clears
        names = pd.Index([renamed.get(name, name) for name in later.layout.columns])[given]
        columns = self.layout.index.append(names.difference(self.layout.index, sort=False))
        numbers = np.append(self.numbers, np.full(len(columns) - len(self.numbers), np.nan))
        numbers[columns.get_indexer(names)] = later.numbers[given]
        texts = {name: text for name, text in self.texts.items() if name not in names}
        texts |= {renamed.get(name, name): text for name, text in later.texts.items()}
        # What is said of the scale comes from the table that gave most of the values.
        about = later.layout if 2 * len(names) > len(columns) else self.layout
        return Sample(replace(about, columns=list(columns)), numbers, texts)


Samples = Mapping[str, Sample]  # by the analyte's plain name


def samples_of(analyte: Analyte, *, clears: bool) -> Iterator[tuple[str, Sample, bytes]]:
    """Each patient's id, sample and packed numbers."""
    table = analyte.table
    about = (analyte.scale, analyte.absent_is_zero, analyte.absent_is_missing)
    layout = Layout(list(table.columns), analyte.kind, clears, *about)
    wordy = [name for name, dtype in table.dtypes.items() if dtype.kind not in "fiu"]
    words = {
        str(name): np.where(cells.categories(table[name]) == "", "", table[name].map(str))
        for name in wordy
    }
    table = table.assign(**dict.fromkeys(words, np.nan)) if words else table
    ids = list(table.index)
    for start in range(0, len(ids), _ROWS_AT_ONCE):
        rows = table.iloc[start : start + _ROWS_AT_ONCE].to_numpy(dtype=float, na_value=np.nan)
        rows = np.where(np.isnan(rows), np.nan, rows + 0.0)  # one bit pattern for each value
        for at, (numbers, blob) in enumerate(zip(rows, packed(rows), strict=True), start):
            texts = {name: column[at] for name, column in words.items() if column[at]}
            yield ids[at], Sample(layout, numbers, texts), blob


def packed(rows: Floats) -> Iterator[bytes]:
    """Without loss: as the narrowest whole numbers that hold a few decimals, or else as floats.

    Each row begins with its type, such as `i2`, and a byte for its decimals.
    """
    known, decimals, coded = rows[~np.isnan(rows)], 0, rows.astype("<f8")
    for tried in range(_MOST_DECIMALS + 1):
        scale = 10.0**tried
        if all((np.round(own * scale) / scale == own).all() for own in (known[:50], known)):
            largest = np.abs(known).max(initial=0) * scale
            if size := next((n for n in (1, 2, 4) if largest < 2 ** (8 * n - 1) - 1), None):
                gap = -(2.0 ** (8 * size - 1))
                whole = np.nan_to_num(np.round(rows * scale), nan=gap)
                decimals, coded = tried, whole.astype(f"<i{size}")
            break
    else:
        if (rows.astype("<f4") == rows).sum() == len(known):
            coded = rows.astype("<f4")
    head = coded.dtype.str[1:].encode() + bytes([decimals])
    return (head + row.tobytes() for row in coded)


def unpacked(blob: bytes) -> Floats:
    coded = np.frombuffer(blob, "<" + blob[:2].decode(), offset=3)
    numbers: Floats = coded.astype(float) / 10.0 ** blob[2]
    if coded.dtype.kind == "i":
        numbers[coded == -(1 << (8 * coded.itemsize - 1))] = np.nan
    return numbers


def table_of(samples: Mapping[str, Sample]) -> pd.DataFrame:
    """A row for each patient."""
    groups: dict[Layout, list[str]] = {}
    for patient, sample in samples.items():
        groups.setdefault(sample.layout, []).append(patient)
    parts = [
        pd.DataFrame(np.array([samples[id_].numbers for id_ in ids]), ids, layout.index)
        for layout, ids in groups.items()
    ]
    table = pd.concat(parts).reindex(list(samples)) if len(parts) > 1 else parts[0]
    wordy = dict.fromkeys(name for sample in samples.values() for name in sample.texts)
    if not wordy:
        return table
    words: dict[str, list[Any]] = {
        name: [s.texts.get(name, n) for s, n in zip(samples.values(), table[name], strict=True)]
        for name in wordy
    }
    return pd.concat([table.drop(columns=list(words)), pd.DataFrame(words, table.index)], axis=1)


@lru_cache(4096)
def _role(name: str) -> Role:
    return role_by_name(plain(name)) or Role.PREDICTOR


def cohort_of(people: Mapping[str, Samples], tables: Sequence[str]) -> Cohort:
    """These tables, under these names. `Cohort`'s slow checks were passed on the way in."""
    cohort = copy(_EMPTY)
    cohort.analytes = {}
    ids = pd.Index(list(people), dtype=object, name=PATIENT_ID)
    cohort.clinical = pd.DataFrame(index=ids)
    for name in tables:
        key = plain(name)
        if not (own := {id_: each[key] for id_, each in people.items() if key in each}):
            continue
        table, about = table_of(own), next(iter(own.values())).layout
        if key == CLINICAL:
            cohort.clinical = table.reindex(ids)
        else:
            flags = (about.absent_is_zero, about.absent_is_missing)
            if about.absent_is_zero and len({s.layout for s in own.values()}) > 1:
                table = table.fillna(0.0)
            cohort.analytes[name] = Analyte(table, about.kind, None, name, (), about.scale, *flags)
    cohort.roles = {name: _role(name) for name in cohort.clinical.columns}
    return cohort
