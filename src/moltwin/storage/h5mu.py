"""Cohorts as MuData files.

The clinical table is `obs`, and each analyte is a modality. What MuData has no place for is kept
under `uns`: kinds, scales, roles, normal samples, the default question and the notes on reading.
"""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any, cast

import pandas as pd
from pydantic import BaseModel

from moltwin.cohort import Analyte, Cohort
from moltwin.cohort.analyte import Scale, Totals, kind_from_name
from moltwin.cohort.cells import is_numeric
from moltwin.cohort.omissions import Omission
from moltwin.cohort.question import Question
from moltwin.cohort.tables import merged
from moltwin.errors import InputError, require_known_format
from moltwin.files import refuse_to_replace, replacing
from moltwin.storage import hdf5

FORMAT_VERSION = 1
_KEY = "moltwin"


@contextmanager
def _mudata() -> Iterator[Any]:
    """The library, imported late because it is slow, and without its warnings about its future."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import mudata

        yield mudata


class _Stored(BaseModel):
    """What a file from another tool lacks has its default."""

    patients: list[str] | None = None
    kinds: dict[str, str] = {}
    scales: dict[str, Scale | None] = {}
    absent_is_zero: list[str] = []
    absent_is_missing: list[str] = []
    totals: dict[str, Totals] = {}
    roles: dict[str, str] = {}
    question: dict[str, str | int | float | list[str] | None] = {}
    notes: list[str] = []
    omissions: list[tuple[Any, str, tuple[str, ...], str]] = []
    simulated: bool = False


def read_h5mu(path: Path) -> Cohort:
    with hdf5.opened(path, "a MuData"), _mudata() as mudata:
        data = mudata.read_h5mu(path)
        stored = json.loads(data.uns.get(_KEY, "{}"))
        require_known_format(stored.get("version", 1), FORMAT_VERSION, path)
        return _cohort(data, _Stored.model_validate(stored), path)


def _cohort(data: Any, stored: _Stored, path: Path) -> Cohort:
    for totals in stored.totals.values():
        totals.check()
    clinical = data.obs
    analytes = {}
    for name, modality in data.mod.items():
        # MuData repeats the modalities' own annotations in obs, under a prefix.
        clinical = clinical.drop(columns=[f"{name}:{c}" for c in modality.obs], errors="ignore")
        own = modality.obs
        if modality.n_vars and modality.X is not None:
            kind = stored.kinds.get(name, kind_from_name(name))
            normal = modality.uns.get("normal")
            values = hdf5.dense(modality.X, modality.shape, path)
            table = pd.DataFrame(values, modality.obs_names, modality.var_names)
            if name.casefold() == "clinical":
                own = own.join(table[table.columns.difference(own.columns)])
            else:
                normal = None if normal is None else normal.T
                scale, place = stored.scales.get(name), f"{path}, modality {name!r}"
                analytes[name] = Analyte(
                    table,
                    kind,
                    normal,
                    place,
                    scale=scale,
                    absent_is_zero=name in stored.absent_is_zero,
                    absent_is_missing=name in stored.absent_is_missing,
                    totals=stored.totals.get(name, Totals()),
                )
        clinical = merged(clinical, own[~own.index.duplicated()], f"{path}, modality {name!r}")
    return Cohort(
        clinical if stored.patients is None else clinical.loc[stored.patients],
        analytes,
        roles=stored.roles,
        question=cast(Question, stored.question),
        notes=stored.notes,
        omissions=[Omission(*fields) for fields in stored.omissions],
        source=str(path),
        simulated=stored.simulated,
    )


def write_h5mu(cohort: Cohort, path: str | Path, *, overwrite: bool = False) -> None:
    """Save a cohort as one file, which `read` and other MuData tools open."""
    path = Path(path)
    refuse_to_replace(path, overwrite=overwrite)
    if cohort.derived:
        raise InputError("Derived analytes are methods, not data: save the cohort without them.")
    clinical = pd.DataFrame(
        {
            name: column
            if is_numeric(column) or column.dtype == "category"
            else column.map(str, na_action="ignore").astype("category")
            for name, column in cohort.clinical.items()
        },
        index=cohort.patients,
    )
    with _mudata() as mudata:
        from anndata import AnnData

        # An empty modality keeps the patients who have no assay.
        modalities = {"clinical": AnnData(obs=pd.DataFrame(index=cohort.patients))}
        for name, analyte in cohort.analytes.items():
            normal = {} if analyte.normal is None else {"normal": analyte.normal.T}
            modalities[name] = AnnData(analyte.table, uns=normal)
        data = mudata.MuData(modalities)
        data.obs = clinical.loc[data.obs_names]
        data.uns[_KEY] = json.dumps(
            {
                "version": FORMAT_VERSION,
                "patients": list(cohort.patients),
                "kinds": {name: analyte.kind for name, analyte in cohort.analytes.items()},
                "scales": {name: analyte.scale for name, analyte in cohort.analytes.items()},
                "absent_is_zero": [n for n, a in cohort.analytes.items() if a.absent_is_zero],
                "absent_is_missing": [n for n, a in cohort.analytes.items() if a.absent_is_missing],
                "totals": {n: asdict(a.totals) for n, a in cohort.analytes.items()},
                "roles": cohort.roles,
                "question": cohort.question,
                "notes": cohort.notes,
                "omissions": [astuple(omission) for omission in cohort.omissions],
                "simulated": cohort.simulated,
            }
        )
        with replacing(path) as temporary:
            data.write(temporary)
