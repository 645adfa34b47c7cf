"""What every result records of how it was made."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from moltwin.version import versions


def stated(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that have a value, in order of name, so that a run has one fingerprint."""
    return {name: options[name] for name in sorted(options) if options[name] is not None}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """`settings` are a dictionary or a dataclass. `fingerprint` tells one run from another."""

    notes: list[str]
    simulated: bool
    settings: Any
    input_hashes: dict[str, str]
    fingerprint: str
    versions: dict[str, str] = field(default_factory=versions)

    def _summary_of(self, *names: str) -> dict[str, Any]:
        """These attributes, and then those with which every summary ends."""
        names += ("notes", "simulated", "input_hashes", "versions")
        settings = self.settings if isinstance(self.settings, dict) else asdict(self.settings)
        return {name: getattr(self, name) for name in names} | {"settings": settings}
