"""Whose each sample is, and which one stands for a patient who has several."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from moltwin.cohort import cells
from moltwin.cohort.dates import as_days, is_dated
from moltwin.cohort.names import plain
from moltwin.errors import InputError, some
from moltwin.readers.study_file import Rule, SamplesSection
from moltwin.readers.tissues import NORMAL, tissue_of

PLACING = ("patient_id", "tissue", "date")
PATIENT_NAMES = (
    "patient_id", "patient", "patient_identifier", "patient_no", "patient_number", "patient_code",
    "subject_id", "individual_id", "individual", "donor_id", "participant_id", "case_id",
    "subject", "donor", "participant", "case",
)  # fmt: skip
NO_PATIENTS = "control"
PATTERN, SHEET, BARCODE, ITSELF = "the pattern", "a sample sheet", "TCGA barcodes", "their ids"

_BARCODE = re.compile(
    r"(TCGA[-._]\w\w[-._][A-Z\d]{4}|TARGET[-._]\d\d[-._][A-Z\d]{6})"
    r"(?:[-._](\d\d)[A-Z]?(?:[-._].*)?)?",
    re.IGNORECASE,
)
_SAMPLE_TYPES = {
    **dict.fromkeys((1, 3, 5, 8, 9), "primary"),
    **dict.fromkeys((2, 4, 40), "recurrence"),
    **dict.fromkeys((6, 7), "metastasis"),
    **dict.fromkeys(range(10, 20), NORMAL),
}
_WITH_TISSUE = re.compile(r"(?=.*\)$)(.+) \((.+)\)")  # as from a row of tissues above the header
_PREFERENCE = {"primary": 0, "recurrence": 2, "metastasis": 3, "blood": 4}
_UNSTATED = 1
_KNOWN = (*_PREFERENCE, NORMAL, NO_PATIENTS)


class Place(NamedTuple):
    """`word` is the tissue as it was written, unless study.toml explains it."""

    patient_id: str | None
    tissue: str | None
    date: Any
    by: str
    word: str | None = None


def is_sample_barcode(name: str) -> bool:
    match = _BARCODE.fullmatch(name)
    return bool(match and match[2])


def is_barcode(name: str) -> bool:
    return bool(_BARCODE.fullmatch(name))


class Register:
    """All that is known of patients and samples, whatever the letter case of their ids."""

    def __init__(self, rules: SamplesSection) -> None:
        self.patients: set[str] = set()
        self._pattern = re.compile(rules.pattern) if rules.pattern else None
        self._tissues = {word.strip().casefold(): t for word, t in rules.tissues.items()}
        self._sheets: dict[str, Place] = {}
        self._files: dict[str, Place] = {}
        self._assayed: set[str] = set()

    def add_patients(self, ids: Iterable[str]) -> None:
        self.patients.update(patient.casefold() for patient in ids)

    def add_assayed(self, ids: Iterable[str]) -> None:
        self._assayed.update(str(sample).casefold() for sample in ids)

    def add_samples(self, samples: pd.DataFrame, place: str, *, is_sheet: bool) -> None:
        known = self._sheets if is_sheet else self._files
        for sample, new in self._places(samples, SHEET if is_sheet else "their file"):
            old = known.setdefault(sample, new)
            if is_sheet and str(old.patient_id).casefold() != str(new.patient_id).casefold():
                raise InputError(
                    f"{place}: sample {sample!r} belongs to both {old.patient_id!r} and "
                    f"{new.patient_id!r}. Give each sample an id of its own."
                )

    def knows(self, sample: str) -> bool:
        found = self._place(sample, None)
        listed = any(sample.casefold() in ids for ids in (self._sheets, self._files, self._assayed))
        return listed or str(found.patient_id).casefold() in self.patients

    def place(self, samples: Iterable[str], own: pd.DataFrame | None = None) -> pd.DataFrame:
        """A row for each sample: its `sample` id, `patient_id`, `tissue` and `date`, and `by` what.

        `own` is what the samples' file says of them.
        """
        told = {} if own is None else dict(self._places(own, "their file"))
        rows = []
        for name in samples:
            key = name.casefold()
            listed = self._sheets.get(key) or self._files.get(key)
            if not (listed and self._is_another_patient(listed, key)):
                rows.append((name, *self._place(name, told.get(key))))
            elif key in told and told[key].patient_id:
                rows.append((name, *told[key]))
            else:
                raise InputError(
                    f"{name!r} is both a patient's id and that of a sample of patient "
                    f"{listed.patient_id!r}. Give samples ids that no patient has, or list each "
                    "table's patients in a patient_id column."
                )
        return pd.DataFrame(rows, columns=["sample", *Place._fields], dtype=object)

    def _is_another_patient(self, listed: Place, key: str) -> bool:
        owner = str(listed.patient_id).casefold()
        return owner != key and {owner, key} <= self.patients

    def _places(self, samples: pd.DataFrame, by: str) -> list[tuple[str, Place]]:
        rows = samples.loc[:, samples.columns.isin(PLACING)].reindex(columns=PLACING)
        return [
            (str(name).casefold(), self._stated(_text(patient), tissue, _text(date), by))
            for name, patient, tissue, date in rows.itertuples()
        ]

    def _place(self, sample: str, own: Place | None) -> Place:
        stated = [self._sheets.get(sample.casefold())]
        is_patient = sample.casefold() in self.patients
        tagged = _WITH_TISSUE.fullmatch(sample)
        if tagged and not (is_patient or own or stated[0]) and tissue_of(tagged[2]):
            bare = self._place(tagged[1], None)
            return self._stated(bare.patient_id, tagged[2], bare.date, bare.by)
        if self._pattern and not is_patient and (match := self._pattern.fullmatch(sample)):
            part = match.groupdict().get
            stated.append(self._stated(part("patient"), part("tissue"), part("date"), PATTERN))
        implied = [own, None if is_patient else self._files.get(sample.casefold())]
        if match := _BARCODE.fullmatch(sample):
            code = _SAMPLE_TYPES.get(int(match[2]), NO_PATIENTS) if match[2] else None
            dashed = re.sub(r"[._]", "-", match[1])  # R writes dots for dashes
            implied += [Place(name, code, None, BARCODE) for name in (dashed, match[1])]
        implied.append(itself := Place(sample, None, None, ITSELF))
        named = [p for p in implied if p and p.patient_id and not is_sample_barcode(p.patient_id)]
        listed = [p for p in named if str(p.patient_id).casefold() in self.patients]
        owner = next((p for p in (*stated, *listed, *named) if p and p.patient_id), itself)
        places = [p for p in (*stated, *implied) if p]
        tissues = sorted((p.tissue for p in places if p.tissue), key=lambda t: t not in _KNOWN)
        date = next((p.date for p in places if p.date), None)
        by = ITSELF if owner.patient_id == sample else owner.by
        word = next((p.word for p in places if p.word), None)
        return Place(owner.patient_id, next(iter(tissues), None), date, by, word)

    def _stated(self, patient: str | None, tissue: object, date: Any, by: str) -> Place:
        """Its tissue is one of those known, or else the word as it was written."""
        word = _text(tissue) if cells.category(tissue) else None
        if word is None or word.casefold() in self._tissues:
            return Place(patient, word and self._tissues[word.casefold()], date, by)
        return Place(patient, tissue_of(word) or word, date, by, word)


def _text(value: Any) -> str | None:
    return cells.as_written(value) or None


def ranked(
    placed: pd.DataFrame, rule: Rule, reference: pd.Series | None, order: str | None, place: str
) -> pd.DataFrame:
    """The samples sorted so that each patient's first stands for them; `key` names the patient.

    With `nearest`, `reference` holds each patient's date. Otherwise, and on a tie, the order is
    primary tumour, unstated, recurrence, metastasis, blood; then the earliest date; then by id.
    """
    keys = placed.assign(key=placed["patient_id"].str.casefold(), distance=0.0, day=0.0)
    keys["rank"] = [_PREFERENCE.get(tissue, _UNSTATED) for tissue in placed["tissue"]]
    rivals = keys[keys["key"].duplicated(keep=False)]
    dates = [rivals["date"].set_axis(rivals["sample"])]
    if rule == "nearest" and reference is not None:
        wanted = reference.set_axis(reference.index.str.casefold()).reindex(rivals["key"])
        dates.append(wanted)
        if len(rivals) and dates[0].isna().all():
            raise InputError(
                f"{place}: rule nearest needs the samples' dates. Add a date column to the "
                "sample sheet, or a date group to the pattern."
            )
    if dates[0].notna().any():
        day, *target = _comparable(dates, order, place)
        keys.loc[rivals.index, "day"] = day
        if target:
            keys.loc[rivals.index, "distance"] = np.abs(day - target[0])
    keys["natural"] = [re.sub(r"\d+", lambda m: m[0].zfill(12), name) for name in placed["sample"]]
    # Among TCGA's normals, solid tissue (11) is the tumour's counterpart and blood (10) is not.
    keys["blood"] = [bool((m := _BARCODE.fullmatch(s)) and m[2] == "10") for s in placed["sample"]]
    return keys.sort_values(["distance", "rank", "day", "blood", "natural"], kind="stable")


def _comparable(columns: list[pd.Series], order: str | None, place: str) -> list[np.ndarray]:
    """Dates as days, or else numbers as they are."""
    if any(map(is_dated, columns)):
        return [days.to_numpy() for days in as_days(columns, order, place)]
    return [cells.as_numbers(column, "number", place) for column in columns]


def refuse_unknown_rivals(samples: pd.DataFrame, place: str) -> None:
    """Of samples that rank alike but are described differently, the first might be the normal.

    So it might where only the user's pattern or sheet groups them, and nothing describes them.
    """
    best = samples[samples["rank"] == samples.groupby("key")["rank"].transform("min")]
    for _, own in best[best["key"].duplicated(keep=False)].groupby("key", sort=False):
        words = own["word"].dropna().unique()
        kinds = {re.sub(r"[\d_]", "", plain(word)) or word for word in words}  # T1 and T2 are alike
        undated = own["date"].isna().all() and own["by"].isin([PATTERN, SHEET]).any()
        unstated = own["tissue"].isna()
        if len(kinds) > 1 or (unstated.any() and (undated or not unstated.all())):
            called = f", called {some(words)}" if len(words) else ""
            raise InputError(
                f"{place}: patient {own['patient_id'].iloc[0]!r} has the samples "
                f"{some(own['sample'])}{called}, and it is unclear which is the primary tumour. "
                "Give each a tissue in the sample sheet or pattern, explain other words with "
                'tissues = { WORD = "normal" } under [samples] in study.toml, or set '
                'rule = "first" there if any will do.'
            )


def tissue_notes(name: str, placed: pd.DataFrame) -> list[str]:
    """How the words that set an analyte's samples apart were taken, where that may surprise."""
    words, notes = placed["word"], []
    if len(normal := words[placed["tissue"] == NORMAL].dropna()):
        notes.append(f"In {name}, {len(normal)} samples are normal: {some(normal.unique())}.")
    if words.nunique() > 1 and len(odd := words[~placed["tissue"].isin(_KNOWN)].dropna()):
        notes.append(
            f"In {name}, samples called {some(odd.unique())} may stand for the tumour. If they are "
            'not, set tissues = { WORD = "normal" } under [samples] in study.toml.'
        )
    return notes


def suggest_pattern(samples: Iterable[str], patients: set[str]) -> str | None:
    """A pattern for ids such as `P01-T`, that are a patient's id and an ending."""
    names = list(samples)
    for separator in ("-", "_", r"\.", " ", ""):
        ending = rf"[^{separator}]+" if separator else r"[A-Za-z]+\d*"
        pattern = rf"(?P<patient>.+?){separator}(?P<tissue>{ending})"
        matches = [re.fullmatch(pattern, name) for name in names]
        if sum(bool(m and m["patient"].casefold() in patients) for m in matches) > len(names) / 2:
            return pattern
    return None
