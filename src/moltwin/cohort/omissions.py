"""What was left out on the way to an analysis, and why."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Omission:
    """Some things of one file or analyte, all left out for one reason."""

    what: Literal["patient", "sample", "column", "feature", "file"]
    place: str
    names: tuple[str, ...]
    reason: str


def features_left_out(place: object, names: Iterable[str], reason: str) -> list[Omission]:
    left_out = tuple(dict.fromkeys(names))
    return [Omission("feature", str(place), left_out, reason)] if left_out else []
