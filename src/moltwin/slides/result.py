"""What was measured on a folder of slides."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from moltwin.arrays import Codes, Floats
from moltwin.slides.images import Box
from moltwin.slides.settings import Settings
from moltwin.slides.shapes import Shape
from moltwin.slides.tiles import DIRECTIONS, Records

FEW_NUCLEI = 100  # below this, the 1st and 99th percentiles are the extremes


@dataclass(frozen=True, eq=False)
class SlideView:
    """What is needed to draw a slide. Places are on a grid of `scale` slide pixels and `mpp`.

    `maps` holds each tile's `Ground`. `overview` and `close_up` are JPEG files. `nuclei` are those
    of the close-up; `all_nuclei` are kept only for QuPath.
    """

    whole: Box
    scale: float
    mpp: float
    regions: list[Shape]
    maps: Mapping[Box, Codes]
    nuclei: Records
    overview: bytes
    close_up: bytes
    close_up_box: Box
    all_nuclei: Records | None


def outlines(nuclei: Records) -> Floats:
    """Nuclei x corners x (x, y), on the grid."""
    corners = (nuclei["x"] + 1j * nuclei["y"])[:, None] + nuclei["reach"] * DIRECTIONS
    return np.stack([corners.real, corners.imag], axis=-1)


@dataclass(frozen=True, eq=False)
class SlideFeatures:
    """
    Parameters
    ----------
    table
        The analyte: patients x 819 features.
    patients, slides
        Counts, areas and tumour fractions. A slide that was left out has a `problem`.
    groups, comparisons
        Each patient's groups, and tests of the fractions between them, if they were asked for.
    """

    table: pd.DataFrame
    patients: pd.DataFrame
    slides: pd.DataFrame
    views: Mapping[str, SlideView]
    settings: Settings
    notes: list[str]
    input_hashes: Mapping[str, str]
    fingerprint: str
    versions: Mapping[str, str]
    groups: Mapping[str, pd.Series] = field(default_factory=dict)
    comparisons: pd.DataFrame | None = None

    @property
    def describes(self) -> str:
        whole = "all nuclei in the regions"
        return "nuclei under the tumour mask" if self.settings.finds_tumour else whole

    @property
    def left_out(self) -> dict[str, str]:
        return {str(name): why for name, why in self.slides["problem"].items() if why}

    def summary(self) -> dict[str, Any]:
        settings = asdict(self.settings)
        return {
            "describes": self.describes,
            "patients": len(self.table),
            "features": self.table.shape[1],
            "slides": len(self.slides) - len(self.left_out),
            "nuclei": int(self.patients["nuclei"].sum()),
            "left_out": self.left_out,
            "notes": self.notes,
            "settings": {k: v.name if isinstance(v, Path) else v for k, v in settings.items()},
            "input_hashes": dict(self.input_hashes),
            "versions": dict(self.versions),
        }
