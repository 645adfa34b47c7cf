"""Recognising patients again from salted digests, with no id or value stored.

Whatever could be guessed has a digest so short that many wrong guesses match it too. Such digests
prove little of one patient, and count as evidence only when more match than chance allows.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest
from typing import Self

import numpy as np
from scipy.special import bdtrc

from moltwin.arrays import Indices, Mask
from moltwin.cohort import Cohort, Outcome
from moltwin.prognosis import patient_keys as keys
from moltwin.storage.objects import require, storable

# One wrong guess in so many matches.
_ID_ODDS, _CHECK_ODDS, _ROW_ODDS = 16_384, 16, 64
_MEASUREMENT_DIGESTS = 2**32
_LEVEL = 1e-4  # of taking strangers for the same patients
_VARIED = 0.03  # the most that two patients' follow-up may agree, or a check would disclose it
_MOST_TWINS = 0.15
_ROW_COLUMNS = 8


def _digests(salt: str, texts: Iterable[str], size: int) -> Indices:
    hashes = (hashlib.blake2b(f"{salt}|{text}".encode(), digest_size=8).digest() for text in texts)
    return np.array([int.from_bytes(each) % size for each in hashes], dtype=np.intp)


def _coincidence(texts: list[str]) -> float:
    """The chance that two patients have the same text."""
    pairs = sum(count * (count - 1) for count in Counter(texts).values())
    return pairs / max(len(texts) * (len(texts) - 1), 1)


def _beyond_chance(hits: Mask, chance: float) -> bool:
    return bool(hits.any() and bdtrc(hits.sum() - 1, len(hits), min(chance, 1.0)) < _LEVEL)


@storable("measurement_digests")
@dataclass(frozen=True, eq=False)
class Measured:
    columns: list[str]
    digests: Indices


@storable("seen_patients")
@dataclass(frozen=True, eq=False)
class Seen:
    """Each array is sorted by digest, so none can be paired with another.

    Attributes
    ----------
    ids
        A digest of each id, and within it a check: of the follow-up if `timed`, and otherwise of
        the values in `columns`. Two patients share what is checked with chance `coincidence`.
    measured
        Digests of numbers that are too many to guess.
    rows
        Where those are lacking, digests of `columns` and the follow-up. The share `twins` of the
        patients had the same as another.
    """

    salt: str
    ids: Indices
    timed: bool
    columns: list[str]
    coincidence: float
    measured: list[Measured]
    rows: Indices
    twins: float

    def check(self) -> None:
        require(self.ids.ndim == self.rows.ndim == 1 and len(self.ids), "patient digests")

    @classmethod
    def of(cls, cohort: Cohort, outcome: Outcome | None, needs: Mapping[str, list[str]]) -> Self:
        """Of all in the cohort. Only the columns in `needs` are sure to be met again."""
        names, follow_up = keys.ids(cohort), keys.follow_up(cohort, outcome)
        in_turn = filter(None, chain.from_iterable(zip_longest(*needs.values())))
        columns: list[str] = list(islice(in_turn, _ROW_COLUMNS))
        values = keys.values(cohort, columns)
        everything = repr(sorted(zip(names, follow_up, values, strict=True)))
        salt = hashlib.sha256(everything.encode()).hexdigest()[:16]

        measured, told = [], set[str]()
        for own, patients in keys.telling_columns(cohort, needs):
            texts = [
                t for each in keys.measurements(cohort, own)[:1] for t in each.filter(patients)
            ]
            measured.append(Measured(own, np.unique(_digests(salt, texts, _MEASUREMENT_DIGESTS))))
            told.update(patients)
        rows = list(map("{}|{}".format, values, follow_up))
        twins = sum(count for count in Counter(rows).values() if count > 1) / len(rows)
        if len(told) > 0.9 * len(cohort) or twins > _MOST_TWINS:
            rows = []
        timed = _coincidence(follow_up) <= _VARIED
        checked = follow_up if timed else values
        seen = cls(
            salt,
            np.zeros(len(names), dtype=np.intp),
            timed,
            columns,
            _coincidence(checked),
            measured,
            np.unique(_digests(salt, rows, _ROW_ODDS * len(names))),
            twins,
        )
        return replace(seen, ids=np.sort(seen._id_digests(names, checked)))

    def find(self, cohort: Cohort, outcome: Outcome | None) -> tuple[Mask, Mask]:
        """Which of the cohort's patients were seen, and which others only share an id."""
        seen = np.zeros(len(cohort), dtype=bool)
        for own in self.measured:
            for texts in keys.measurements(cohort, own.columns):
                same = np.isin(_digests(self.salt, texts, _MEASUREMENT_DIGESTS), own.digests)
                seen |= cohort.patients.isin(texts.index[same])
        names, follow_up = keys.ids(cohort), keys.follow_up(cohort, outcome)
        values = keys.values(cohort, self.columns)
        checked = follow_up if self.timed else values
        digests = self._id_digests(names, checked)
        named = np.isin(digests // _CHECK_ODDS, self.ids // _CHECK_ODDS)
        agrees, unique = np.isin(digests, self.ids), keys.distinctive(names)
        if _beyond_chance(named[unique], 1 / _ID_ODDS):
            seen |= named & unique
        seen |= agrees & unique

        # If some namesakes are the same people, so are those whose follow-up has moved on.
        doubtful = named & ~seen
        alike = max(self.coincidence, _coincidence(checked))
        mostly = (seen & named).any() and 2 * agrees[doubtful].sum() > doubtful.sum()
        if mostly or _beyond_chance(agrees[doubtful], alike + (1 - alike) / _CHECK_ODDS):
            seen |= named
        rows = list(map("{}|{}".format, values, follow_up))
        # A small training set may have had no twins by luck.
        twins = max(self.twins, len(self.ids) * _coincidence(rows))
        same = np.isin(_digests(self.salt, rows, _ROW_ODDS * len(self.ids)), self.rows)
        if _beyond_chance(same[~seen], 1 / _ROW_ODDS + 2 * twins + 2 / len(self.ids)):
            seen |= same
        return seen, named & ~seen & _beyond_chance(named & ~seen, 1 / _ID_ODDS)

    def _id_digests(self, names: list[str], checked: list[str]) -> Indices:
        checks = _digests(self.salt, map("{}|{}".format, names, checked), _CHECK_ODDS)
        return _CHECK_ODDS * _digests(self.salt, names, _ID_ODDS * len(self.ids)) + checks
