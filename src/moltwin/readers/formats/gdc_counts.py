"""The Genomic Data Commons' STAR gene counts, a file for each sample, and its sample sheet."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from moltwin.cohort.names import resolve
from moltwin.cohort.omissions import Omission, features_left_out
from moltwin.errors import InputError, some
from moltwin.readers.contents import Assay, Contents, Format
from moltwin.readers.formats.sample_files import by_sample, count_matrix, sample_files
from moltwin.readers.formats.small_tables import text_table, top_of
from moltwin.readers.paths import files_beside
from moltwin.readers.text import head, open_text
from moltwin.readers.tissues import tissue_of

_STRANDS = {"unstranded": "unstranded", "first": "stranded_first", "second": "stranded_second"}
_SHEET_COLUMNS = ("File ID", "File Name", "Case ID", "Sample ID")
_SHEET_NAME = "*sample_sheet*"
_SUMMARY_ROWS = ("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def read_gdc_counts(
    paths: Sequence[Path],
    *,
    sample_sheet: Path | None = None,
    strand: Literal["unstranded", "first", "second"] = "unstranded",
    ensembl_ids: bool = False,
) -> Contents:
    """Reads per gene, by symbol or with `ensembl_ids` by id. The sheet names the samples."""
    column = _STRANDS[resolve("strand", strand, _STRANDS)]
    found = sample_files(paths, _is_counts, "STAR gene counts")
    sheets = [sample_sheet] if sample_sheet else _sheets_near(paths)
    notes, omissions, samples = [], [], None
    if sheets:
        files, samples = _from_sheets(found, sheets)
        listed = set(files.values())
        if unlisted := tuple(file.name for file in found if file not in listed):
            omissions.append(Omission("file", str(sheets[0]), unlisted, "not in the sample sheet"))
    else:
        files = by_sample(found)
        if any(_UUID.fullmatch(name) for name in files):
            notes.append(
                "The STAR counts are named by GDC file ids, which match no patient. Put the "
                "cart's sample sheet beside them, or set `sample_sheet` in study.toml."
            )
    first = next(iter(files.values()))
    genes = _rows(first, column, "gene_name")
    ids = genes.index.to_series()
    names = ids.str.replace(r"\.\d+$", "", regex=True)
    if "gene_name" in genes and not ensembl_ids:
        names = genes["gene_name"].where(genes["gene_name"] != "", names)
    summary, copy = ids.isin(_SUMMARY_ROWS), ids.str.endswith("_PAR_Y")
    omissions += features_left_out(first, ids[summary], "a summary of reads, not a gene")
    omissions += features_left_out(first, ids[copy], "the masked Y copy of a gene counted on X")
    # Genes that share a symbol stay apart here, so that their merging is reported with the rest.
    kept = ~(summary | copy)
    counts = count_matrix(
        files, lambda file: _rows(file, column)[column], genes.index, ids.where(kept)
    )
    counts.columns = pd.Index(names[kept & ~ids.duplicated()].to_numpy())
    return Contents({"": Assay(counts, "rna", "counts", "sum")}, None, samples, notes, omissions)


def _rows(file: Path, column: str, *more: str) -> pd.DataFrame:
    top = top_of(head(file), column)
    if top.names[0] in (column, *more):
        raise InputError(f"{file} does not start with the genes' ids. Download it again.")
    columns = [top.names[0], column, *(name for name in more if name in top.names)]
    return top.columns(file, columns, [column]).set_index(columns[0])


def _sheets_near(paths: Sequence[Path]) -> list[Path]:
    inside = [sheet for path in paths if path.is_dir() for sheet in path.glob(_SHEET_NAME)]
    near = [*paths, *inside, *files_beside(paths[0], _SHEET_NAME)]
    return [p for p in dict.fromkeys(near) if p.is_file() and _is_sheet(head(p, 1))]


def _from_sheets(
    found: Sequence[Path], sheets: Sequence[Path]
) -> tuple[dict[str, Path], pd.DataFrame]:
    listed = {}
    for sheet in sheets:
        with open_text(sheet) as stream:
            table = text_table(stream, sheet)
        if absent := [name for name in _SHEET_COLUMNS if name not in table]:
            raise InputError(f"{sheet} lacks {some(absent)}. Download the cart's sample sheet.")
        for row in table.to_dict("records"):
            listed[row["File ID"]] = listed[row["File Name"].removesuffix(".gz")] = row
    files: dict[str, Path] = {}
    samples = {}
    for file in found:
        entry = listed.get(file.name.removesuffix(".gz")) or listed.get(file.parent.name)
        if entry is None:
            continue
        # A library pooled from several samples lists them all.
        cases = {case.strip() for case in entry["Case ID"].split(",")}
        if len(cases) > 1:
            raise InputError(f"{file} pools the cases {some(sorted(cases))}. Remove the file.")
        name = entry["Sample ID"].split(",")[0]
        if name in files:  # another aliquot
            name = f"{name}-{entry['File ID']}"
        words = " ".join(
            entry.get(c, "") for c in ("Sample Type", "Tissue Type", "Tumor Descriptor")
        )
        files[name] = file
        samples[name] = {"patient_id": cases.pop(), "tissue": tissue_of(words)}
    if not files:
        raise InputError(
            f"{sheets[0]} lists none of the count files, such as {found[0].name!r}. "
            "Download the sample sheet of the same cart, and keep the files' names."
        )
    return files, pd.DataFrame.from_dict(samples, orient="index")


def _is_counts(lines: Sequence[str]) -> bool:
    return set(_STRANDS.values()) <= set(top_of(lines, "unstranded").names)


def _is_sheet(lines: Sequence[str]) -> bool:
    return set(_SHEET_COLUMNS) <= set(top_of(lines[:1], "File ID").names)


def _recognises(path: Path, lines: Sequence[str]) -> bool:
    if _is_sheet(lines):
        return any("star_gene_counts" in line for line in lines)
    return _is_counts(lines)


FORMAT = Format("gdc-counts", _recognises, read_gdc_counts)
