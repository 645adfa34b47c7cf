"""Time zero, last contact and death, and how long a patient has survived on a given date."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from typing import Any, Self

from moltwin.cohort.follow_up import MONTHS_PER
from moltwin.errors import InputError

ALIVE, ASSUMED_ALIVE, DEAD = "alive", "assumed alive", "dead"


def months_between(first: str, second: str) -> float:
    return (date.fromisoformat(second) - date.fromisoformat(first)).days * MONTHS_PER["days"]


def after(day: str, months: float) -> str:
    return (date.fromisoformat(day) + timedelta(round(months / MONTHS_PER["days"]))).isoformat()


@dataclass(frozen=True)
class Moment:
    """A prediction is for a patient alive `months` after time zero, with the results up to `date`.

    For one who had died by then, it is the prediction that stood at their last result.
    """

    date: str | None
    months: float
    status: str


@dataclass(frozen=True)
class FollowUp:
    """`months` run from time zero to death or last contact, and may be known without any date.

    If `assumed`, no time zero was given, and the first result's date stands for it.
    """

    time_zero: str | None
    assumed: bool
    last_contact: str | None
    died: str | None
    months: float | None
    dead: bool | None

    @classmethod
    def of(cls, facts: Mapping[str, Any], results: Sequence[str | None]) -> Self:
        zero, contact, died = map(facts.get, ("time_zero", "last_contact", "died"))
        months, dead = facts.get("months"), facts.get("dead")
        assumed = not zero and months is None and bool(results) and all(results)
        if assumed:
            zero = min(filter(None, [*results, contact, died]))
        if died:
            months, dead = months_between(zero, died) if zero else months if dead else None, True
        elif contact and not dead:
            dead = False
            months = max(months or 0.0, months_between(zero, contact)) if zero else months
        if zero and months is not None:
            end = after(zero, months)
            contact, died = (contact, end) if dead else (end, died)
        return cls(zero, assumed, contact, died, months, dead)

    def check(self) -> None:
        zero = None if self.assumed else self.time_zero
        dates = {"Time zero": zero, "Last contact": self.last_contact, "Death": self.died}
        known = [(name, day) for name, day in dates.items() if day]
        for (first, early), (second, late) in pairwise(known):
            if late < early:
                raise InputError(
                    f"{second} ({late}) is before {first.lower()} ({early}). Check both."
                )

    def moment(self, on: str | None, month: float | None, results: Sequence[str | None]) -> Moment:
        """Without a date or a month, it is the latest date in the record."""
        zero, dated = self.time_zero, [day for day in results if day]
        if month is not None:
            on = after(zero, month) if zero else None
        else:
            on = on or max(filter(None, [*dated, zero, self.last_contact, self.died]), default=None)
            month = max(months_between(zero, on), 0.0) if zero and on else self.months or 0.0
        if self.died and on:
            dead = on >= self.died
        else:
            dead = bool(self.dead) and month >= (self.months or 0)
        if dead:
            last = max((day for day in dated if day < (self.died or "")), default=None)
            return Moment(on, max(months_between(zero, last), 0.0) if zero and last else 0.0, DEAD)
        seen = month <= (self.months or 0) + MONTHS_PER["days"] / 2
        return Moment(on, month, ALIVE if seen else ASSUMED_ALIVE)
