"""Shared data as it travels to workers."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from moltwin.tasks.pools import MOST_KEPT


def pack(content: Any) -> bytes:
    """Plain pickle could not send a model that the user defined in a script."""
    return bytes(cloudpickle.dumps(content))


@dataclass(eq=False)
class Parcel:
    shared: Any
    packed: Any
    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    delivered: dict[Any, Any] = field(default_factory=dict)  # by worker


class Parcels:
    """The data that was shared most lately. Each object is packed once, so it must not change."""

    def __init__(self, post: Callable[[bytes], Any] = bytes) -> None:
        self._post = post
        self.kept: list[Parcel] = []

    def of(self, shared: Any) -> Parcel:
        others = [parcel for parcel in self.kept if parcel.shared is not shared]
        own = [parcel for parcel in self.kept if parcel.shared is shared]
        parcel = own[0] if own else Parcel(shared, self._post(pack(shared)))
        self.kept = [parcel, *others][:MOST_KEPT]
        return parcel

    def forget(self, worker: Any) -> None:
        for parcel in self.kept:
            parcel.delivered.pop(worker, None)
