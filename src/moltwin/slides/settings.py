"""How slides are measured."""

import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal

from moltwin.errors import InputError, unknown_name
from moltwin.slides.pixels import checked_mpp

MATCHING = ("macenko", "reinhard", "none")
SAMPLED = 40  # tiles of a slide that has no regions; the paper had 41 regions a patient


@dataclass(frozen=True)
class Settings:
    """The arguments of `slide_features`."""

    mpp: float | None = None
    manifest: Path | None = None
    pattern: str | None = None
    regions: Path | None = None
    classes: tuple[str, ...] = ()
    tiles: int | Literal["all"] | None = None
    stain_matching: str = MATCHING[0]
    stain_reference: Path | None = None
    nuclei: Path | None = None
    nuclei_network: Path | None = None
    tumour_masks: Path | None = None
    tumour_network: Path | None = None
    qupath: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if self.mpp is not None:
            checked_mpp(self.mpp, "--mpp")
        if self.tiles not in (None, "all") and not (isinstance(self.tiles, int) and self.tiles > 0):
            raise InputError(f"--tiles is {self.tiles!r}. Give a whole number above 0, or all.")
        if self.stain_matching not in MATCHING:
            raise unknown_name("stain matching", self.stain_matching, MATCHING)
        if self.stain_matching == "reinhard" and not self.stain_reference:
            raise InputError("Reinhard's method needs an image to match. Give --stain-reference.")
        if self.stain_matching == "none" and self.stain_reference:
            raise InputError("--stain-reference has no use without matching. Omit it.")
        for pair in ("manifest pattern", "nuclei nuclei_network", "tumour_masks tumour_network"):
            if all(getattr(self, name) for name in pair.split()):
                raise InputError(f"Give {' or '.join(map(_option, pair.split()))}, not both.")
        for field in fields(self):
            if isinstance(path := getattr(self, field.name), Path) and not path.exists():
                raise InputError(f"{_option(field.name)}: there is no {path}. Check the path.")
        if self.pattern is not None:
            _check_pattern(self.pattern)

    @property
    def finds_tumour(self) -> bool:
        return bool(self.tumour_masks or self.tumour_network)


def _option(name: str) -> str:
    return "--" + name.replace("_", "-")


def _check_pattern(pattern: str) -> None:
    try:
        fault = "" if "patient" in re.compile(pattern).groupindex else "it has no group 'patient'"
    except (re.error, OverflowError, RecursionError) as error:
        fault = str(error)
    if fault:
        raise InputError(f"--pattern: {fault}. For P01_a.svs, write '(?P<patient>[^_]+)'.")
