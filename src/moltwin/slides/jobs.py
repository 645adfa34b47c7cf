"""The tasks of a run. Tiles go to disk as they finish, so memory holds one patient at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.recfunctions import require_fields

from moltwin.arrays import Codes
from moltwin.errors import InputError
from moltwin.slides.features import FEATURES, summarise
from moltwin.slides.images import Box
from moltwin.slides.listing import Entry
from moltwin.slides.planning import Plan, Stains, plan_slide
from moltwin.slides.result import SlideView
from moltwin.slides.settings import Settings
from moltwin.slides.sources import MARGIN, Source, as_jpeg, opened
from moltwin.slides.tiles import (
    MAP_CELL,
    OUTLINE,
    Method,
    Records,
    Tile,
    counted_once,
    inside,
    measure_tile,
)
from moltwin.slides.tissue import Ground
from moltwin.tasks import WorkerError
from moltwin.tasks.checkpoints import Checkpoints

_CLOSE_UP = 720  # pixels
_MAP_ACROSS = 500  # cells across a slide's maps that its overview can show
_AREAS = {
    "tissue_mm2": [Ground.TISSUE, Ground.TUMOUR],
    "tumour_mm2": [Ground.TUMOUR],
    "pen_mm2": [Ground.PEN],
    "blur_mm2": [Ground.BLUR],
}
AREAS = tuple(_AREAS)


def paths_in(record: Entry | Settings) -> dict[str, Any]:
    """Its files and folders, by paths that do not depend on where a worker was started."""
    return {name: own.absolute() for name, own in vars(record).items() if isinstance(own, Path)}


@dataclass(frozen=True)
class Job:
    """`state` is a digest of all that decides the slide's tiles, which are kept in `folder`."""

    entry: Entry
    state: str
    folder: Path

    def source(self, method: Method) -> Source:
        # Or a worker without the files would leave a good slide out.
        paths = [*paths_in(self.entry).values(), *paths_in(method.settings).values()]
        if unseen := [path for path in paths if not path.exists()]:
            raise WorkerError(
                f"A worker cannot see {unseen[0]}. Keep the slides, and the files that go with "
                "them, at one path that all machines share."
            )
        return opened(self.entry, method.settings.classes, self.state)

    def load(self, box: Box) -> Tile | None:
        tile: Tile | None = Checkpoints(self.folder, self.state).load(str(tuple(box)))
        return tile

    def save(self, box: Box, tile: Tile) -> None:
        Checkpoints(self.folder, self.state).save(str(tuple(box)), tile)


@dataclass(frozen=True, eq=False)
class Patient:
    """`features` is None if no nucleus was kept."""

    features: pd.Series | None
    facts: dict[str, dict[str, Any]]
    views: dict[str, SlideView]


def plan(method: Method, job: Job) -> Plan | str:
    """The slide's plan, or why it has none."""
    try:
        return plan_slide(job.source(method), method.settings, method.networks()[0])
    except InputError as error:
        return str(error)


def measure(method: Method, work: tuple[Job, Box, Stains | None]) -> Tile | str:
    """The tile's measurements, or why it has none."""
    job, box, stains = work
    try:
        return measure_tile(job.source(method), box, stains, method)
    except InputError as error:
        return str(error)


def gather(method: Method, slides: Sequence[tuple[Job, Plan]]) -> Patient:
    """The nuclei of all a patient's slides are pooled.

    Tiles are loaded once for their places and once for their features, which are then held once.
    """
    facts, views, chosen = {}, {}, []
    for job, planned in slides:
        source, name = job.source(method), job.entry.name
        seen, maps, pixels = [], {}, np.zeros(len(Ground))
        for box in planned.tiles:
            tile = _stored(job, box)
            seen.append(require_fields(tile.nuclei, OUTLINE))
            maps[box], pixels = tile.ground.copy(), pixels + tile.pixels
        counts = counted_once(seen)
        found = [nuclei[own] for nuclei, own in zip(seen, counts, strict=True)]
        chosen += [(job, box, own) for box, own in zip(planned.tiles, counts, strict=True)]
        views[name] = view = _view(source, planned, maps, found, method.settings.qupath)
        facts[name] = {
            "tiles": len(maps),
            "tiles_available": planned.available,
            "stains_matched": planned.stains is not None,
            "regions": sum(not shape.excluded for shape in view.regions),
            "nuclei": sum(int(nuclei["kept"].sum()) for nuclei in found),
            "nuclei_found": sum(map(len, found)),
            **{area: pixels[kinds].sum() * source.mpp**2 / 1e6 for area, kinds in _AREAS.items()},
        }
    total, end = sum(own["nuclei"] for own in facts.values()), 0
    values = np.empty((total, len(FEATURES)), np.float32, order="F")
    for job, box, own in chosen:
        nuclei = _stored(job, box).nuclei
        rows = nuclei["features"][own & nuclei["kept"]]
        values[end : end + len(rows)] = rows
        end += len(rows)
    table = pd.DataFrame(values, columns=list(FEATURES), copy=False)
    return Patient(summarise(table) if total else None, facts, views)


def _stored(job: Job, box: Box) -> Tile:
    if (tile := job.load(box)) is None:
        raise InputError(f"Files were removed from {job.folder} during the run. Run it again.")
    return tile


def _view(
    source: Source, planned: Plan, maps: dict[Box, Codes], found: list[Records], every: bool
) -> SlideView:
    """The close-up is of the tile that holds the middle nucleus, from sparse tiles to dense.

    Every slide's view is held until the report is written, so it has only what will be drawn.
    """
    counts = np.array([nuclei["kept"].sum() for nuclei in found])
    order = np.argsort(counts, kind="stable")
    middle = order[np.searchsorted(counts[order].cumsum(), counts.sum() / 2)]
    tile = planned.tiles[middle]
    box = _close_up(found[middle], tile.grown(round(MARGIN / source.mpp), source.whole))
    nuclei = np.concatenate(found)
    shown = inside(np.column_stack([nuclei["x"], nuclei["y"]]), box, 0)
    step = max(max(source.whole.shape) // (MAP_CELL * _MAP_ACROSS), 1)
    return SlideView(
        source.whole,
        source.scale,
        source.mpp,
        list(source.regions.shapes) if source.regions else [],
        {
            own: cells if own == tile else cells[::step, ::step].copy()
            for own, cells in maps.items()
        },
        nuclei[shown],
        planned.overview,
        as_jpeg(source.read(box)),
        box,
        nuclei if every else None,
    )


def _close_up(nuclei: Records, limit: Box) -> Box:
    """Around the kept nuclei, since the middle of a tile may be glass."""
    kept, half = nuclei[nuclei["kept"]], _CLOSE_UP // 2
    centre = [np.median(kept[axis]) for axis in "xy"] if len(kept) else limit[:2]
    x, y = np.clip(centre, np.add(limit[:2], half), np.subtract(limit[2:], half)).astype(int)
    return Box(x, y, x, y).grown(half, limit)
