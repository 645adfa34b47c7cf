"""AnnData files of bulk samples."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from moltwin.cohort.analyte import kind_from_name
from moltwin.cohort.names import resolve
from moltwin.errors import InputError
from moltwin.readers.contents import Assay, Contents, Format
from moltwin.readers.formats import annotations
from moltwin.readers.formats.several import together
from moltwin.storage import hdf5

MAX_SAMPLES = 50_000

_CELL_BARCODE = re.compile(r"[ACGT]{12}")
_MOST_SAMPLES_EACH = 20


def read_h5ad(
    paths: Sequence[Path],
    *,
    layer: str = "X",
    feature_column: str | None = None,
    patient_column: str | None = None,
    tissue_column: str | None = None,
) -> Contents:
    """One matrix (`X`, `raw` or a layer), with `obs` as the samples' clinical columns."""
    found = {}
    for path in paths:
        obs, var, values = _parts(path, layer, patient_column)
        names = var.index.to_series()
        if feature_column:
            given = var[resolve("column of var", feature_column, var.columns, str(path))]
            names = given.astype(object).where(given.notna() & (given != ""), names)
        obs.index = obs.index.astype(str)
        table = pd.DataFrame(values, obs.index, pd.Index([*map(str, names)]), copy=False)
        samples, notes = annotations.placed(obs, path.name, patient_column, tissue_column)
        kind = kind_from_name(path.stem)
        assay = Assay(table, "rna" if kind in ("other", "clinical") else kind)
        found[path] = Contents({"": assay}, None, samples if samples.shape[1] else None, notes)
    return together(found)


def _parts(path: Path, layer: str, patient: str | None) -> tuple[pd.DataFrame, pd.DataFrame, Any]:
    """Only what is needed is read, and the matrix only once its size is known to be fit."""
    with hdf5.opened(path, "an AnnData") as file:
        from anndata.io import read_elem

        places = {"X": "X", "raw": "raw/X"}
        places |= {name: f"layers/{name}" for name in file.get("layers", ())}
        present = [name for name, place in places.items() if place in file]
        obs = read_elem(file["obs"])
        place = places[resolve("layer", layer, present, str(path))]
        _refuse_cells(obs, patient, path)
        var = read_elem(file["raw/var" if place == "raw/X" else "var"])
        hdf5.require_room(shape := (len(obs.index), len(var.index)), path)
        matrix = hdf5.dense(read_elem(file[place]), shape, path)
        return obs, var, matrix.astype(np.float64, copy=False)


def _refuse_cells(obs: pd.DataFrame, patient: str | None, path: Path) -> None:
    """Cells taken for patients would put one person on both sides of every fold."""
    column = patient if patient in obs else annotations.patient_column(obs)
    each = obs[column].astype(object).value_counts().median() if column else 1
    barcodes = sum(bool(_CELL_BARCODE.search(str(name))) for name in obs.index[:1000])
    signs = {
        f"it has {len(obs)} rows, past the limit of {MAX_SAMPLES}": len(obs) > MAX_SAMPLES,
        "its rows are named by cell barcodes": barcodes > min(len(obs), 1000) / 2,
        f"it has about {each:g} rows for each {column}": each > _MOST_SAMPLES_EACH,
    }
    if sign := next((sign for sign, seen in signs.items() if seen), None):
        raise InputError(
            f"{path} looks like single cells: {sign}. Sum each sample's cells first, as "
            "scanpy.get.aggregate does, and save that."
        )


FORMAT = Format("anndata", lambda path, lines: path.suffix.lower() == ".h5ad", read_h5ad)
