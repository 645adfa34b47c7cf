"""DIA-NN's matrices of protein groups or genes, and its long report."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from moltwin.cohort.cells import is_numeric
from moltwin.cohort.omissions import Omission
from moltwin.errors import InputError, some
from moltwin.readers.contents import Contents, Format
from moltwin.readers.formats.protein_groups import by_run, has_run_suffix, protein_contents
from moltwin.readers.formats.several import together
from moltwin.readers.formats.small_tables import Top, top_of
from moltwin.readers.text import head

_LABELS = (
    "Protein.Group", "Protein.Ids", "Protein.Names", "Genes", "First.Protein.Description",
    "N.Sequences", "N.Proteotypic.Sequences",
)  # fmt: skip
# The files of one search, best first.
_OUTPUTS = (".pg_matrix", ".gg_matrix", ".unique_genes_matrix", "", ".pr_matrix", ".stats")
_REPORT = ("Run", "Protein.Group", "Genes", "PG.MaxLFQ", "Q.Value")
_Q_VALUES = ("Q.Value", "PG.Q.Value", "Global.PG.Q.Value")


def read_diann(
    paths: Sequence[Path],
    *,
    q_value: float = 0.01,
    accessions: bool = False,
    contaminants: bool = False,
) -> Contents:
    """Protein amounts, by gene or with `accessions` by protein. `q_value` filters a report."""
    best: dict[Path, Path] = {}
    for path in sorted(paths, key=lambda path: _OUTPUTS.index(_output(path))):
        best.setdefault(path.with_name(_search_name(path)), path)
    found = {}
    for path in best.values():
        top = _top(path, [] if path.suffix == ".parquet" else head(path))
        header = top.names
        if "Run" in header:
            values, genes = _from_report(path, top, q_value)
        elif "Precursor.Id" in header or header[0] not in _LABELS:
            raise InputError(f"{path} does not hold proteins. Give DIA-NN's pg_matrix.tsv.")
        else:
            labels, values = top.matrix(path, sum(name in _LABELS for name in header))
            labels = labels.loc[:, ~labels.columns.duplicated()]
            genes = labels.get("Genes", labels.iloc[:, 0])
        found[path] = protein_contents(
            path, by_run(values, path), None if accessions else genes, contaminants=contaminants
        )
    contents = together(found)
    if spare := tuple(path.name for path in paths if path not in found):
        reason = "another output of a DIA-NN search that was read"
        contents.omissions.append(Omission("file", str(paths[0].parent), spare, reason))
    return contents


def _output(path: Path) -> str:
    return next((output for output in _OUTPUTS if output and output in path.name), "")


def _search_name(path: Path) -> str:
    return path.name.partition(_output(path) or path.suffixes[0] if path.suffixes else "/")[0]


def _from_report(path: Path, top: Top, q_value: float) -> tuple[pd.DataFrame, pd.Series]:
    header = top.names
    if absent := [name for name in _REPORT if name not in header]:
        raise InputError(f"{path} lacks {some(absent)}. Give DIA-NN's report or pg_matrix.tsv.")
    q_values = [name for name in _Q_VALUES if name in header]
    columns = [*_REPORT[:4], *q_values]
    if path.suffix == ".parquet":
        from moltwin.readers.parquet import read_parquet  # slow to import

        rows = read_parquet(path, columns)
        if set(rows) != set(columns) or not all(is_numeric(rows[c]) for c in columns[3:]):
            raise InputError(f"{path} is damaged, or has text for numbers. Copy it again.")
        rows = rows.fillna({"Genes": ""})
    else:
        rows = top.columns(path, columns, numbers=columns[3:], categories=columns[:3])
    rows = rows[(rows[q_values] <= q_value).all(axis="columns") & (rows["Protein.Group"] != "")]
    # Every precursor of a group repeats the group's amount.
    amounts = rows.groupby(["Run", "Protein.Group"], observed=True)["PG.MaxLFQ"].max().unstack()
    genes = rows.groupby("Protein.Group", observed=True)["Genes"].first()[amounts.columns]
    return amounts.astype(float).rename(index=str, columns=str), genes


def _top(path: Path, lines: Sequence[str]) -> Top:
    if path.suffix != ".parquet" or not path.is_file():
        return top_of(lines, "Protein.Group", "Genes", "Precursors.Identified")
    import pyarrow.parquet

    try:
        return Top(list(pyarrow.parquet.read_schema(path).names) or [""])
    except (OSError, ValueError):
        return Top([""])  # reading it as a plain table names the fault


def _recognises(path: Path, lines: Sequence[str]) -> bool:
    header = _top(path, lines).names
    if path.suffix == ".parquet":
        return "PG.MaxLFQ" in header
    if header[0] == "Genes":
        return bool(_output(path)) or has_run_suffix(header[-1])
    if _output(path) == ".stats":
        return "Precursors.Identified" in header
    return header[0] == "Protein.Group" or {"Run", "Protein.Group"} <= set(header)


FORMAT = Format("diann", _recognises, read_diann)
