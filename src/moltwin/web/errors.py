"""Refusals, each with its status, and what may be logged of a failure."""

import traceback
from collections.abc import Mapping, Sequence
from typing import Any

from moltwin.errors import InputError
from moltwin.twins.database import Busy
from moltwin.twins.record import SharedIds, UnknownPatient


class NotFound(InputError):
    status = 404


class Conflict(InputError):
    status = 409


class TooLarge(InputError):
    status = 413


class QueueFull(InputError):
    status = 429


def status_of(error: InputError) -> int:
    of_the_store = {UnknownPatient: 404, SharedIds: 409, Busy: 409}
    return of_the_store.get(type(error), getattr(error, "status", 422))


def described(error: BaseException) -> str:
    """Its type and place in the code, but not its message, which may quote a patient's data."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [f"  {frame.filename}:{frame.lineno} in {frame.name}" for frame in frames[-12:]]
    return "\n".join([f"Unexpected {type(error).__name__} at", *places])


def in_words(faults: Sequence[Mapping[str, Any]], labels: Mapping[str, str] = {}) -> str:
    """The first of pydantic's complaints, without the value that it is about."""
    place = ".".join(str(key) for key in faults[0]["loc"] if key not in ("body", "query"))
    return f"{labels.get(place, place or 'The body')}: {faults[0]['msg']}."
