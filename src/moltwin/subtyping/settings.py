"""The options of a search for subtypes, and the sizes that it allows."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from moltwin.cohort.names import resolve
from moltwin.errors import InputError

METHODS = {
    "nmf": "consensus NMF",
    "consensus": "resampling consensus clustering",
    "snf": "similarity network fusion",
}
RANKS, FEATURES = "2-6", 1500
MIN_PATIENTS, MOST_PATIENTS = 12, 10_000
MOST_RANK, MOST_RUNS = 12, 1000

_MIN_RUNS = 5
_RUNS = {"nmf": 30, "consensus": 100, "snf": 50}


def least_size(patients: int) -> int:
    """The fewest patients who make a subtype."""
    return max(4, math.ceil(0.02 * patients))


def _read_ranks(given: str | Iterable[int]) -> set[int]:
    text = given if isinstance(given, str) else ",".join(map(str, given))
    ranks = set[int]()
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,3})\s*(?:(?:-|\u2013|:|\.\.|to)\s*(\d{1,3})\s*)?", part)
        low, high = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 2 <= low <= high <= MOST_RANK:
            raise InputError(
                f"--ranks is {text[:60]!r}. Give numbers from 2 to {MOST_RANK}, such as 2-6 or 2,3."
            )
        ranks.update(range(low, high + 1))
    return ranks


@dataclass(frozen=True)
class Settings:
    method: str
    ranks: tuple[int, ...]
    k: int | None
    runs: int
    max_features: int

    @classmethod
    def of(
        cls,
        method: str,
        ranks: str | Iterable[int],
        k: int | None,
        runs: int | None,
        max_features: int,
    ) -> Self:
        method = resolve("method", method, METHODS)
        runs = _RUNS[method] if runs is None else runs
        if k is not None and not 2 <= k <= MOST_RANK:
            raise InputError(f"--k is {k}. Give 2 to {MOST_RANK}, or omit it to have it chosen.")
        if not _MIN_RUNS <= runs <= MOST_RUNS:
            raise InputError(f"--runs is {runs}. Give {_MIN_RUNS} to {MOST_RUNS}.")
        if max_features < 2:
            raise InputError(f"--max-features is {max_features}. Give 2 or more.")
        surveyed = _read_ranks(ranks) | ({k} if k else set())
        return cls(method, tuple(sorted(surveyed)), k, runs, max_features)
