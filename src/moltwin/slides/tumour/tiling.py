"""From a restained slide to a folder of tiles that `train` reads."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from filelock import FileLock
from skimage.segmentation import find_boundaries

from moltwin.arrays import Codes
from moltwin.cohort.question import listed
from moltwin.errors import InputError
from moltwin.files import move, together, write_text
from moltwin.slides.annotations import read_regions
from moltwin.slides.images import Box, open_slide, save_picture
from moltwin.slides.pixels import checked_mpp
from moltwin.slides.shapes import Drawing
from moltwin.slides.tissue import Ground, survey
from moltwin.slides.tumour.labels import DAB_THRESHOLD, Restain, Tile
from moltwin.storage.tables import to_csv, unguarded
from moltwin.tasks import Progress, Silent, derive_seed, stop_if_cancelled

LEAST_AGREEMENT = 0.2

_COLUMNS = ["id", "slide", "patient", "mpp", "x", "y", "tumour_fraction", "agreement"]
_LEAST_TISSUE, _IN_REGION = 0.1, 0.9
_SMALLEST_TILE, _LARGEST_TILE = 128, 1024
_KINDS = ("images", "masks")
_SHOWN, _OUTLINE = 8, (0, 200, 0)


@dataclass(frozen=True, eq=False)
class Labels:
    table: pd.DataFrame
    """This slide's rows of `index.csv`."""
    left_out: dict[str, int]
    """The number of tiles, by reason."""
    check: Path
    """A picture of some tiles over their registered restain, with the mask outlined."""


def make_labels(
    he: str | Path,
    ihc: str | Path,
    out: str | Path,
    *,
    patient: str | None = None,
    mpp: float | None = None,
    ihc_mpp: float | None = None,
    regions: str | Path | None = None,
    classes: str | Sequence[str] | None = None,
    threshold: float = DAB_THRESHOLD,
    tile_px: int = 256,
    tile_mpp: float = 1.0,
    tiles: int = 300,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Labels:
    """Add up to `tiles` of this slide's tissue, with their masks, to the folder `out`."""
    out, name, progress = Path(out), Path(he).stem.lstrip("."), progress or Silent()
    checked_mpp(tile_mpp, "--tile-mpp", "tumour")
    if not (_SMALLEST_TILE <= tile_px <= _LARGEST_TILE and tiles > 0 and 0 < threshold < 2):
        raise InputError(
            f"Give --tile-px from {_SMALLEST_TILE} to {_LARGEST_TILE}, --tiles above 0, and "
            f"--threshold as an optical density between 0 and 2, such as {DAB_THRESHOLD}."
        )
    if Path(he).resolve() == Path(ihc).resolve():
        raise InputError(f"{he} is given twice. Give the H&E, and then its IHC restain.")
    if name in _read_index(out).slide.to_numpy() and not overwrite:
        raise InputError(
            f"{out} already has tiles of a slide called {name!r}. Rename this one, or pass "
            "--overwrite to replace them."
        )
    he_slide, he_mpp = open_slide(Path(he), "tumour", mpp)
    ihc_slide, ihc_mpp = open_slide(Path(ihc), "tumour", ihc_mpp, fallback=mpp)
    drawing = read_regions(Path(regions), listed(classes)) if regions else None
    with progress.stage("Registering", 1):
        restain = Restain.of(he_slide, ihc_slide, he_mpp, ihc_mpp, tile_mpp)

    boxes = _tissue_boxes(restain, drawing, tile_px, tile_mpp)
    drawn = np.random.default_rng(derive_seed(seed, "tiles", name)).permutation(len(boxes))[:tiles]

    rows, shown, left_out = [], list[Tile](), Counter[str]()
    out.mkdir(parents=True, exist_ok=True)
    # A stopped run must leave no tile that the index does not tie to its patient.
    with TemporaryDirectory(prefix=".", dir=out) as staging:
        with progress.stage("Labelling tiles", len(drawn)) as advance:
            for box in (boxes[k] for k in drawn):
                stop_if_cancelled()
                tile = restain.tile(box, tile_mpp, threshold)
                advance(1)
                if tile is None or tile.agreement < LEAST_AGREEMENT:
                    left_out["unlike the restain" if tile else "outside the restain"] += 1
                    continue
                x, y = (round(edge * tile_mpp / he_mpp) for edge in box[:2])
                tile_id = f"{name}_x{x}_y{y}"
                for kind, picture in zip(_KINDS, (tile.he, tile.mask * np.uint8(255)), strict=True):
                    save_picture(picture, Path(staging, kind, f"{tile_id}.png"))
                measures = round(tile.mask.mean(), 3), round(tile.agreement, 3)
                rows.append((tile_id, name, patient or name, tile_mpp, x, y, *measures))
                shown = [*shown, tile][:_SHOWN]
        if not rows:
            raise InputError(
                f"No tile of {Path(he).name} could be matched in {Path(ihc).name}. Check the pixel "
                "sizes, and that both are scans of the same section, with the H&E first."
            )
        table = pd.DataFrame(rows, columns=_COLUMNS).sort_values(["y", "x"])
        _publish(Path(staging), out, table, name)
    check = out / "checks" / f"{name}.png"
    save_picture(np.hstack([_outlined(tile) for tile in shown]), check)
    return Labels(table.set_index("id"), dict(left_out), check)


def _tissue_boxes(restain: Restain, drawing: Drawing | None, side: int, mpp: float) -> list[Box]:
    tissue = survey(restain.overview, restain.overview_mpp, focus=False) == Ground.TISSUE
    overview, inside = Box(0, 0, tissue.shape[1], tissue.shape[0]), np.ones_like(tissue)
    if drawing is not None:
        inside = drawing.mask(overview, restain.overview_mpp / restain.he_mpp)
    boxes, zoom = [], mpp / restain.overview_mpp
    for box in restain.he.whole(mpp / restain.he_mpp).split(side):
        where = Box(*(int(edge * zoom) for edge in box)).within(overview)
        whole = box.shape == (side, side) and tissue[where].size > 0
        if whole and tissue[where].mean() > _LEAST_TISSUE and inside[where].mean() > _IN_REGION:
            boxes.append(box)
    if not boxes:
        raise InputError(
            f"{restain.he.path.name} has no whole tile of tissue {side * mpp:g} microns across"
            f"{'' if drawing is None else ' in its regions'}. Check --mpp, or lower --tile-px."
        )
    return boxes


def _outlined(tile: Tile) -> Codes:
    edge = find_boundaries(tile.mask, mode="inner")[..., None]
    pair = np.vstack([np.where(edge, _OUTLINE, image) for image in (tile.he, tile.ihc)])
    return np.pad(pair.astype(np.uint8), ((0, 0), (2, 2), (0, 0)), constant_values=255)


def _read_index(out: Path) -> pd.DataFrame:
    path = out / "index.csv"
    if not path.exists():
        return pd.DataFrame(columns=_COLUMNS)
    foreign = InputError(f"{path} is not as `slides tumour labels` left it. Choose another --out.")
    try:
        index = pd.read_csv(path, dtype=str, keep_default_na=False).map(unguarded)
    except ValueError as error:
        raise foreign from error
    if not set(_COLUMNS) <= set(index.columns):
        raise foreign
    return index


def _publish(staging: Path, out: Path, table: pd.DataFrame, name: str) -> None:
    """Replace the slide's rows and tiles. Other slides may be adding theirs."""
    with FileLock(out / ".index.lock"), together() as batch:
        index = _read_index(out)
        earlier = index.slide == name
        for kind, tile_id in itertools.product(_KINDS, index.id[earlier]):
            batch.old.append((out / kind / Path(f"{tile_id}.png").name).absolute())
        write_text(out / "index.csv", to_csv(pd.concat([index[~earlier], table.astype(str)])))
        for path in sorted(staging.glob("*/*.png")):
            move(path, out / path.relative_to(staging))
