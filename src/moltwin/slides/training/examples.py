"""Labelled images: a folder with `images/ID.*`, `masks/ID.*` and perhaps `index.csv`."""

import csv
import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from moltwin.arrays import Codes
from moltwin.errors import InputError, some, unknown_name
from moltwin.slides.images import lit, reading

_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp"}


@dataclass(frozen=True, eq=False)
class Example:
    name: str
    rgb: Codes
    mask: NDArray[np.int32]
    mpp: float
    facts: Mapping[str, str] = field(default_factory=dict)
    """Its row of `index.csv`, under lower-case names."""

    @property
    def digest(self) -> str:
        """Of the pixels, so that a renamed training image is still known."""
        return hashlib.blake2b(self.rgb.tobytes(), digest_size=8).hexdigest()


def read_examples(
    folder: str | Path,
    mpp: float | None = None,
    *,
    having: Sequence[str] | None = None,
    without: Sequence[str] | None = None,
) -> list[Example]:
    """The folder's examples, by name. `mpp` serves those that have none in the index.

    `having` and `without` choose by the index, each as `COLUMN=A,B`.
    """
    folder = Path(folder)
    images, masks = _files(folder / "images"), _files(folder / "masks")
    index = _index(folder / "index.csv").reindex(list(images)).fillna("")
    index["id"] = index.index
    chosen = pd.Series(True, index.index)
    for choice in having or ():
        chosen &= _matches(index, choice, folder)
    for choice in without or ():
        chosen &= ~_matches(index, choice, folder)
    if not chosen.any():
        raise InputError(f"No image in {folder} is left. Loosen --having or --without.")
    if bare := [name for name in index.index[chosen] if name not in masks]:
        raise InputError(
            f"{folder / 'masks'} has no mask for {some(bare)}. Name each as its image."
        )
    examples = []
    for name in index.index[chosen]:
        facts = {column: str(index[column][name]) for column in index.columns}
        rgb, mask = _pair(images[name], masks[name])
        size = _pixel_size(facts.get("mpp") or mpp, images[name])
        examples.append(Example(name, rgb, mask, size, facts))
    return examples


def _files(folder: Path) -> dict[str, Path]:
    paths = [p for p in sorted(folder.glob("[!.]*")) if p.suffix.lower() in _SUFFIXES]
    if not paths:
        raise InputError(
            f"{folder} holds no pictures. Give a folder with images/ID.png and masks/ID.png."
        )
    if len({path.stem for path in paths}) < len(paths):
        raise InputError(f"Files in {folder} differ only in their endings. Keep one of each.")
    return {path.stem: path for path in paths}


def _index(path: Path) -> pd.DataFrame:
    if not path.exists():
        return pd.DataFrame()
    try:
        index = pd.read_csv(path, sep=None, engine="python", dtype=str, encoding="utf-8-sig")
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path} cannot be read: {error}. Save it as UTF-8 CSV.") from error
    index = index.dropna(how="all").fillna("").map(str.strip)
    index.columns = index.columns.str.strip().str.lower()
    if "id" not in index or not index.columns.is_unique or not index["id"].is_unique:
        raise InputError(f"{path} needs an id column, and each image and column named once.")
    return index.set_index("id")


def _matches(index: pd.DataFrame, choice: str, folder: Path) -> "pd.Series[bool]":
    column, equals, values = (part.strip() for part in choice.partition("="))
    if not equals:
        raise InputError(f"Write {choice!r} as COLUMN=A,B, such as split=test.")
    if column.lower() not in index:
        raise unknown_name("column", column, index.columns, str(folder / "index.csv"))
    cells = index[column.lower()].str.lower()
    wanted = [value.strip().lower() for value in values.split(",")]
    for value in wanted:
        if value not in cells.to_numpy():
            raise unknown_name(column, value, cells.unique(), str(folder / "index.csv"))
    return cells.isin(wanted)


def _pixel_size(value: str | float | None, image: Path) -> float:
    if value is None:
        raise InputError(
            f"The pixel size of {image} is unknown. Give --mpp, or an mpp column in index.csv."
        )
    size = float(pd.to_numeric(str(value).replace(",", "."), errors="coerce"))
    if not 0 < size < math.inf:
        raise InputError(f"{image}: {value!r} is no pixel size. Give microns, such as 0.25.")
    return size


def _pair(image: Path, mask: Path) -> tuple[Codes, NDArray[np.int32]]:
    with reading(image), Image.open(image) as colours:
        rgb = np.array(lit(colours.convert("RGB"), image))
    with reading(mask), Image.open(mask) as marks:
        labels = np.array(marks)
    if labels.ndim == 3 and (labels[..., :3] == labels[..., :1]).all():
        labels = labels[..., 0]
    if labels.ndim != 2 or labels.min() < 0 or (labels != labels.round()).any():
        raise InputError(f"{mask} is no mask. Save one channel of whole numbers, 0 for background.")
    if labels.shape != rgb.shape[:2]:
        raise InputError(f"{mask} is not the size of {image}. Export both at one scale.")
    return rgb, labels.astype(np.int32)
