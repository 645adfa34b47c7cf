"""OpenSWATH's peak groups as PyProphet or TRIC exports them, and mapDIA's protein table."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from moltwin.cohort.omissions import features_left_out
from moltwin.errors import InputError, some
from moltwin.readers.contents import Contents, Format
from moltwin.readers.formats.protein_groups import by_run, protein_contents
from moltwin.readers.formats.several import together
from moltwin.readers.formats.small_tables import top_of
from moltwin.readers.text import head

_PRECURSOR, _PROTEIN = "transition_group_id", "ProteinName"
_NEEDED = (_PRECURSOR, _PROTEIN, "filename", "decoy", "Intensity", "m_score")
_Q_VALUES = ("m_score", "m_score_peptide_global", "m_score_protein_global")
_SHARED = r"^(?!1/)\d+/|;"  # `2/P1/P2` or `P1;P2`
_MAPDIA_COUNTS = ("nFragment", "nPeptide")


def read_openswath(
    paths: Sequence[Path], *, q_value: float = 0.01, contaminants: bool = False
) -> Contents:
    """In each run, the summed intensity of the identified precursors that are a protein's own."""
    peaks = pd.concat([_identified(path, q_value) for path in paths], ignore_index=True)
    shared = peaks[_PROTEIN].str.contains(_SHARED)
    amounts = peaks[~shared].groupby(["filename", _PROTEIN])["Intensity"].sum().unstack()
    note = (
        f"{paths[0].name}: each protein is the sum of its precursors with q-values up to "
        f"{q_value:g}; decoys are left out."
    )
    contents = protein_contents(
        paths[0], by_run(amounts, paths[0]), contaminants=contaminants, notes=(note,)
    )
    reason = "peptides shared between proteins"
    contents.omissions.extend(features_left_out(paths[0], peaks[_PROTEIN][shared], reason))
    return contents


def _identified(path: Path, q_value: float) -> pd.DataFrame:
    top = top_of([] if path.suffix == ".osw" else head(path), _PRECURSOR)
    header = top.names
    if absent := [name for name in _NEEDED if name not in header]:
        raise InputError(
            f"{path} is not a table of scored peak groups: it lacks {some(absent, 6)}. Score it "
            "with PyProphet, and give the TSV file from `pyprophet export`."
        )
    q_values = [name for name in _Q_VALUES if name in header]
    run = "align_origfilename" if "align_origfilename" in header else "filename"
    ranks = [name for name in ["peak_group_rank"] if name in header and run == "filename"]
    numbers = ["Intensity", *q_values, *ranks]
    texts = [run, _PRECURSOR, _PROTEIN, "decoy"]
    rows = top.columns(path, texts + numbers, numbers=numbers, categories=texts)
    passed = (rows[q_values] <= q_value).all(axis="columns") & (rows[ranks] == 1).all(axis=1)
    rows = rows[passed & rows["decoy"].isin(["0", "0.0", "False", "FALSE", "false"])]
    best = rows.sort_values("m_score", kind="stable").drop_duplicates([run, _PRECURSOR])
    best = best[[run, _PROTEIN, "Intensity"]].astype({run: object, _PROTEIN: object})
    return best.rename(columns={run: "filename"})


def read_mapdia(paths: Sequence[Path], *, contaminants: bool = False) -> Contents:
    """`protein_level.txt`, in which a zero stands for a protein that was not seen."""
    found = {}
    for path in paths:
        if not _is_mapdia(path, lines := head(path)):
            raise InputError(f"{path} is not mapDIA's table of proteins. Give protein_level.txt.")
        _, values = top_of(lines, *_MAPDIA_COUNTS).matrix(path, 1)
        values = values.drop(index=list(_MAPDIA_COUNTS), errors="ignore")
        found[path] = protein_contents(path, by_run(values, path), contaminants=contaminants)
    return together(found)


def _is_openswath(path: Path, lines: Sequence[str]) -> bool:
    return path.suffix == ".osw" or {_PROTEIN, "Intensity"} <= set(top_of(lines, _PRECURSOR).names)


def _is_mapdia(path: Path, lines: Sequence[str]) -> bool:
    header = top_of(lines, *_MAPDIA_COUNTS).names
    return header[0] == "Protein" and header[-1] in _MAPDIA_COUNTS and "Peptide" not in header


FORMATS = (
    Format("openswath", _is_openswath, read_openswath),
    Format("mapdia", _is_mapdia, read_mapdia),
)
