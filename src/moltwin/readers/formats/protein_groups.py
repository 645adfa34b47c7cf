"""What the outputs of mass-spectrometry programs have in common."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from moltwin.cohort.omissions import features_left_out
from moltwin.errors import InputError, some
from moltwin.readers.contents import Assay, Contents
from moltwin.readers.margins import are_totals

_RUN_SUFFIX = re.compile(r"(\.(raw|d|dia|mzml|mzxml|wiff2?|scan|gz|osw|tsv)){1,9}$", re.IGNORECASE)
_DECOY = r"(?i)(?:\d+/)?(?:decoy_|rev_|reverse_)"
_CONTAMINANT = r"(?i)(?:\d+/)?(?:(?:sp\|)?(?:con_|cont_|contam_|crap-)|irt(?:_|$|-kit))"
CONTAMINANT = "a contaminant; `contaminants` keeps it"
DECOY = "a decoy"


def run_name(path: str) -> str:
    """`S1` for `D:\\data\\S1.raw`, whichever system wrote it."""
    return _RUN_SUFFIX.sub("", re.split(r"[\\/]", path.rstrip("\\/"))[-1])


def has_run_suffix(name: str) -> bool:
    return bool(_RUN_SUFFIX.search(name))


def by_run(values: pd.DataFrame, path: Path) -> pd.DataFrame:
    names = values.index.map(run_name)
    if names.has_duplicates:
        raise InputError(
            f"{path}: the runs {some(values.index[names.duplicated(keep=False)])} have the same "
            "file name. Name each after its sample."
        )
    return values.set_axis(names)


def accession(group: str) -> str:
    """The leading protein of `P1;P2`, `sp|P1|NAME_HUMAN` or OpenSWATH's `1/sp|P1|NAME_HUMAN`."""
    leading = re.sub(r"^\d+/", "", group.partition(";")[0])
    return uniprot[1] if (uniprot := re.match(r"(?:sp|tr)\|([^|]+)", leading)) else leading


def protein_contents(
    path: Path,
    values: pd.DataFrame,
    genes: pd.Series | None = None,
    *,
    contaminants: bool,
    flagged: Mapping[str, pd.Series] | None = None,
    notes: tuple[str, ...] = (),
) -> Contents:
    """Samples x protein groups, named by leading gene or else accession, with zeros missing.

    `genes` and the masks in `flagged`, which are keyed by reason, follow the groups' order.
    """
    groups = pd.Series(values.columns, dtype=object)
    names = groups.map(accession)
    if genes is not None:
        leading = pd.Series([gene.partition(";")[0] for gene in genes], dtype=object)
        names = leading.where(leading != "", names)
    unfit = {DECOY: groups.str.match(_DECOY), CONTAMINANT: groups.str.match(_CONTAMINANT)}
    unfit["a row of totals, or without an id"] = (groups == "") | are_totals(
        list(groups), of_patients=False
    )
    for reason, mask in (flagged or {}).items():
        unfit[reason] = unfit.get(reason, False) | mask.reset_index(drop=True)
    if contaminants:
        del unfit[CONTAMINANT]
    kept = np.ones(len(groups), dtype=bool)
    omissions = []
    for reason, mask in unfit.items():
        omissions += features_left_out(path, groups[mask & kept].map(accession), reason)
        kept &= ~mask.to_numpy(dtype=bool)
    if not (kept.any() and len(values)):
        raise InputError(f"{path} has no protein left to read. Check the search that made it.")
    table = values.loc[:, kept].set_axis(pd.Index(names[kept]), axis="columns")
    table = table.rename_axis(index=None, columns=None)
    assay = Assay(table.mask(table == 0), "protein", "linear", absent_is_missing=True)
    return Contents({"": assay}, notes=list(notes), omissions=omissions)
