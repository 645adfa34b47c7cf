"""A table that says whose each slide is, and perhaps its pixel size."""

from pathlib import Path
from typing import NamedTuple

from moltwin.cohort import cells
from moltwin.cohort.names import first_named
from moltwin.errors import InputError, some
from moltwin.readers.raw_table import cell_text
from moltwin.readers.samples import PATIENT_NAMES
from moltwin.readers.tables import open_table, read_table
from moltwin.slides.pixels import checked_mpp

_SLIDE_NAMES = (
    "file", "file_name", "path", "file_path", "slide_file", "slide_path", "slide", "slide_name",
    "slide_id", "image", "image_name", "image_id",
)  # fmt: skip
_MPP_NAMES = (
    "mpp", "microns_per_pixel", "um_per_pixel", "pixel_size", "pixel_size_um", "pixel_size_μm",
)  # fmt: skip


class Row(NamedTuple):
    slide: str
    patient_id: str
    mpp: float | None


def read_manifest(path: Path) -> list[Row]:
    header = open_table(path).raw.layout.header
    slide, patient = first_named(header, _SLIDE_NAMES), first_named(header, PATIENT_NAMES)
    if slide is None or patient is None:
        raise InputError(
            f"{path} has the columns {some(header)}. Call two of them 'slide' and 'patient_id'."
        )
    table = read_table(path, id_column=slide)
    if table.columns.has_duplicates or patient not in table:
        raise InputError(f"{path} needs one column of patient ids. Give each column its own name.")
    sizes = [float("nan")] * len(table)
    if name := first_named(table.columns, _MPP_NAMES):
        sizes = cells.as_numbers(table[name], "number", str(path)).tolist()
    rows = []
    for given, owner, mpp in zip(table.index, map(cell_text, table[patient]), sizes, strict=True):
        if not (given and owner.strip()):
            gap = f"slide {given!r} has no patient" if given else f"patient {owner!r} has no slide"
            raise InputError(f"{path}: {gap}. Fill it in, or delete the row.")
        size = checked_mpp(mpp, f"{path}, slide {given!r}") if mpp == mpp else None
        rows.append(Row(given.replace("\\", "/").removeprefix("./"), owner.strip(), size))
    return rows
