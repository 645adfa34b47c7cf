"""The tasks of a run. Tiles go to disk as they finish, so memory holds one patient at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.recfunctions import require_fields

from moltwin.errors import InputError
from moltwin.slides.features import FEATURES, summarise
from moltwin.slides.images import Box
from moltwin.slides.listing import Entry
from moltwin.slides.planning import Plan, Stains, plan_slide
from moltwin.slides.result import SlideView
from moltwin.slides.sources import MARGIN, Source, as_jpeg, opened
from moltwin.slides.tiles import OUTLINE, Method, Records, Tile, counted_once, measure_tile
from moltwin.slides.tissue import Ground
from moltwin.tasks.checkpoints import Checkpoints

_CLOSE_UP = 720  # pixels
_AREAS = {
    "tissue_mm2": [Ground.TISSUE, Ground.TUMOUR],
    "tumour_mm2": [Ground.TUMOUR],
    "pen_mm2": [Ground.PEN],
    "blur_mm2": [Ground.BLUR],
}
AREAS = tuple(_AREAS)


@dataclass(frozen=True)
class Job:
    """`state` is a digest of all that decides the slide's tiles, which are kept in `folder`."""

    entry: Entry
    state: str
    folder: Path

    def source(self, method: Method) -> Source:
        return opened(self.entry, method.settings.classes, self.state)

    def load(self, box: Box) -> Tile | None:
        record = Checkpoints(self.folder, self.state).load(str(tuple(box)))
        return None if record is None else Tile.unpacked(record)

    def save(self, box: Box, tile: Tile) -> None:
        Checkpoints(self.folder, self.state).save(str(tuple(box)), tile.packed())


@dataclass(frozen=True, eq=False)
class Patient:
    """`features` is None if no nucleus was kept."""

    features: pd.Series | None
    facts: dict[str, dict[str, Any]]
    views: dict[str, SlideView]


def plan(method: Method, job: Job) -> Plan | str:
    """The slide's plan, or why it has none."""
    try:
        return plan_slide(job.source(method), method.settings)
    except InputError as error:
        return str(error)


def measure(method: Method, work: tuple[Job, Box, Stains | None]) -> str:
    """Why the tile cannot be measured; empty if it has been."""
    job, box, stains = work
    try:
        job.save(box, measure_tile(job.source(method), box, stains, method))
    except InputError as error:
        return str(error)
    return ""


def gather(method: Method, slides: Sequence[tuple[Job, Plan]]) -> Patient:
    """The nuclei of all a patient's slides are pooled."""
    values, facts, views = [], {}, {}
    for job, planned in slides:
        source, name = job.source(method), job.entry.name
        tiles = {box: _stored(job, box) for box in planned.tiles}
        seen = [tile.nuclei for tile in tiles.values()]
        counts = counted_once(seen)
        own = [n["features"][c & n["kept"]] for n, c in zip(seen, counts, strict=True)]
        found = [require_fields(n[c], OUTLINE) for n, c in zip(seen, counts, strict=True)]
        areas = np.sum([tile.pixels for tile in tiles.values()], axis=0) * source.mpp**2 / 1e6
        facts[name] = {
            "tiles": len(tiles),
            "tiles_available": planned.available,
            "stains_matched": planned.stains is not None,
            "regions": sum(not s.excluded for s in source.regions.shapes) if source.regions else 0,
            "nuclei": sum(map(len, own)),
            "nuclei_found": sum(map(len, found)),
            **{column: areas[kinds].sum() for column, kinds in _AREAS.items()},
        }
        views[name] = _view(source, planned, tiles, found)
        values += own
        del tiles, seen, own
    table = pd.DataFrame(np.concatenate(values), columns=list(FEATURES), copy=False)
    del values
    return Patient(summarise(table) if len(table) else None, facts, views)


def _stored(job: Job, box: Box) -> Tile:
    if (tile := job.load(box)) is None:
        raise InputError(f"Files were removed from {job.folder} during the run. Run it again.")
    return tile


def _view(source: Source, planned: Plan, tiles: dict[Box, Tile], found: list[Records]) -> SlideView:
    """The close-up is of the tile that holds the middle nucleus, from sparse tiles to dense."""
    counts = np.array([nuclei["kept"].sum() for nuclei in found])
    order = np.argsort(counts, kind="stable")
    tile = planned.tiles[order[np.searchsorted(counts[order].cumsum(), counts.sum() / 2)]]
    x, y = (tile.left + tile.right) // 2, (tile.top + tile.bottom) // 2
    box = Box(x, y, x, y).grown(
        _CLOSE_UP // 2, tile.grown(round(MARGIN / source.mpp), source.whole)
    )
    return SlideView(
        source.whole,
        source.scale,
        source.mpp,
        list(source.regions.shapes) if source.regions else [],
        {box: own.ground.copy() for box, own in tiles.items()},
        np.concatenate(found),
        planned.overview,
        as_jpeg(source.read(box)),
        box,
    )
