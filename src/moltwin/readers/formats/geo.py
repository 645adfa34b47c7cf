"""GEO series matrices: what is said of each sample, then a table of probes x samples."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from moltwin.cohort.names import plain, resolve
from moltwin.cohort.omissions import features_left_out
from moltwin.errors import InputError, some
from moltwin.readers.contents import Assay, Contents, Format
from moltwin.readers.formats.annotations import placed
from moltwin.readers.formats.platforms import probe_genes
from moltwin.readers.formats.several import together
from moltwin.readers.formats.small_tables import cells_of
from moltwin.readers.paths import files_beside
from moltwin.readers.program_tables import read_matrix
from moltwin.readers.text import open_text

Fields = dict[str, list[list[str]]]  # a field may have many lines, each with a cell per sample

_KINDS = {
    "expression|rna": "rna", "methylation": "methylation", "protein": "protein",
    "genome variation": "cnv",
}  # fmt: skip
_PLATFORM_FILE = re.compile(r"GPL\d+(\D.*)?|GSE\d+_family\.soft.*", re.IGNORECASE)
_PAIR = re.compile(r"(?=[^:=]*?[A-Za-z])((?:\s*+[^:=\s])++)\s*[:=]\s*+(.*)")
# A colon that is followed by a space, and outside brackets, as in `status (0: alive, 1: dead): 1`.
_KEYED = re.compile(r"((?:\s*+(?:[^:(\[\s]|\([^()]*\)|\[[^\[\]]*\]))++)\s*:(?: ++|$)(.*)")


def read_geo(
    paths: Sequence[Path],
    *,
    platform: Path | None = None,
    gene_column: str | None = None,
    several_genes: Literal["drop", "first"] = "drop",
    sample_column: str | None = None,
    patient_column: str | None = None,
    tissue_column: str | None = None,
) -> Contents:
    """
    Parameters
    ----------
    platform, gene_column
        The probes' annotation and its column of genes. One beside the matrix is found by its name.
    several_genes
        What becomes of a probe that matches more than one gene.
    sample_column, patient_column, tissue_column
        The characteristics that name samples (in place of accessions), patients and tissues.
    """
    resolve("choice for several_genes", several_genes, ("drop", "first"))
    found = {}
    for path in [path for path in paths if not _PLATFORM_FILE.fullmatch(path.name)] or paths:
        fields, skip, rows = _scan(path)
        described, notes = _described(fields, path)
        accessions = described.index
        if sample_column:
            described = _named_by(described, sample_column, path)
        samples, placing = placed(described, path.name, patient_column, tissue_column)
        found[path] = contents = Contents(samples=samples, notes=notes + placing)
        if not rows:
            contents.notes.append(_no_values(fields, path))
            continue
        _, values = read_matrix(path, skip=skip, rows=rows)
        if not values.index.equals(accessions):
            raise InputError(
                f"{path}: the table's columns are not the samples of !Sample_geo_accession. "
                "Download the file again."
            )
        values.index = samples.index
        series = " ".join(_cells(fields, "Series_type")[:1]).lower()
        kind = next((kind for words, kind in _KINDS.items() if re.search(words, series)), "other")
        accession = "".join(_cells(fields, "Sample_platform_id")[:1])
        near = _platform_beside(path, accession) if kind == "rna" else None
        if annotation := platform or near:
            genes = probe_genes(annotation, accession, gene_column)
            values = _by_gene(values, genes, several_genes, annotation, contents)
        elif kind == "rna":
            contents.notes.append(
                f"{path.name}: the features are the probes of {accession}. For genes, put that "
                "platform's annotation beside it, or set `platform` in study.toml."
            )
        contents.assays[""] = Assay(values, kind)
    return together(found)


def _scan(path: Path) -> tuple[Fields, int, int]:
    """The fields, the number of lines above the table's header, and the number of its rows."""
    fields: Fields = {}
    skip = 0
    with open_text(path) as stream:
        for line in stream:
            skip += 1
            name, *values = cells_of(line)
            if name == "!series_matrix_table_begin":
                break
            fields.setdefault(name.removeprefix("!"), []).append(values)
        if "Sample_geo_accession" not in fields:
            raise InputError(
                f"{path} has no !Sample_geo_accession line. Give GEO's series_matrix.txt.gz file."
            )
        rows = -1
        for line in stream:
            if line.startswith(("!series_matrix_table_end", '"!series_matrix_table_end')):
                return fields, skip, max(rows, 0)
            rows += bool(line.strip())
    raise InputError(f"{path} ends before !series_matrix_table_end. Download it again.")


def _cells(fields: Fields, name: str) -> list[str]:
    return [cell for line in fields.get(name, []) for cell in line]


def _described(fields: Fields, path: Path) -> tuple[pd.DataFrame, list[str]]:
    accessions = pd.Index(fields["Sample_geo_accession"][0], name="sample_id")
    spellings: dict[str, str] = {}

    def channel(number: int) -> list[dict[str, str]]:
        samples: list[dict[str, str]] = [{} for _ in accessions]
        sources = fields.get(f"Sample_source_name_ch{number}", [])
        for line in sources + fields.get(f"Sample_characteristics_ch{number}", []):
            for sample, cell in zip(samples, line, strict=False):
                for key, value in [("source_name", cell)] if line in sources else _pairs(cell):
                    key = spellings.setdefault(plain(key), key)
                    if sample.setdefault(key, value) != value:
                        sample[key] += f"; {value}"
        return samples

    notes, first, second = [], channel(1), channel(2)
    if any(second):
        varies = [any(sample != samples[0] for sample in samples) for samples in (first, second)]
        if varies[0] != varies[1]:
            first = first if varies[0] else second
            fact = f"channel {1 + varies[0]} is the same throughout, so the other describes samples"
        else:
            for ours, theirs in zip(first, second, strict=True):
                ours |= {f"{key} ch2" if key in ours else key: theirs[key] for key in theirs}
            fact = "where both give a characteristic, the second's ends in 'ch2'"
        notes.append(f"{path.name} has two channels; {fact}. Ratios are read as deposited.")
    table = pd.DataFrame(first, index=accessions, dtype=object)
    if len(titles := _cells(fields, "Sample_title")) == len(table):
        table["title_id"] = titles  # titles often tell the outcome, so they must not predict
    return table, notes


def _pairs(cell: str) -> list[tuple[str, str]]:
    """`key: value`, or several of them in one cell as older records have."""
    for separator in ";,":
        parts = [_KEYED.fullmatch(part.strip()) for part in cell.strip("; ").split(separator)]
        if len(parts) > 1 and all(part and _PAIR.match(part[0]) for part in parts):
            return [(part[1], part[2]) for part in parts if part]
    if pair := _KEYED.fullmatch(cell) or _PAIR.fullmatch(cell):
        return [(pair[1], pair[2])]
    return [("characteristics", cell)] if cell else []


def _named_by(table: pd.DataFrame, column: str, path: Path) -> pd.DataFrame:
    column = "title_id" if plain(column) == "title" else column
    names = table[resolve("characteristic", column, table.columns, str(path))]
    if (unfit := names.isna() | names.duplicated()).any():
        raise InputError(
            f"{path}: {column!r} is missing or repeated for {some(table.index[unfit])}, so it "
            "cannot name the samples. Choose another `sample_column`."
        )
    return table.assign(geo_accession=table.index).set_axis(pd.Index(names, name="sample_id"))


def _no_values(fields: Fields, path: Path) -> str:
    files = [address.rpartition("/")[2] for address in _cells(fields, "Series_supplementary_file")]
    return (
        f"{path.name} describes its samples but has no matrix of values, as is usual for "
        f"sequencing. Download the series' supplementary file{f' ({some(files)})' if files else ''}"
        " into the same folder. If its columns are not GSM accessions, set `sample_column` to the "
        'characteristic that names them, such as "title".'
    )


def _platform_beside(path: Path, accession: str) -> Path | None:
    series = path.name.replace("-", "_").partition("_")[0]
    if not re.fullmatch(r"GPL\d+", accession):
        return None
    found = files_beside(path, f"{accession}[!0-9]*") or files_beside(
        path, f"{series}_family.soft*"
    )
    return next(iter(found), None)


def _by_gene(
    values: pd.DataFrame,
    genes: dict[str, tuple[str, ...]],
    several: str,
    annotation: Path,
    contents: Contents,
) -> pd.DataFrame:
    probes = values.columns
    counts = pd.Series([len(genes.get(probe, ())) for probe in probes], index=probes)
    if probes.isin(genes).mean() < 0.5 or not counts.any():
        raise InputError(
            f"{annotation} gives no gene for most probes, such as {some(probes[counts == 0], 3)}. "
            "Check that it is this series' platform, and its `gene_column`."
        )
    kept = counts == 1 if several == "drop" else counts > 0
    contents.notes.append(f"{kept.sum()} probes were named by their genes in {annotation.name}.")
    for names, reason in (
        (probes[counts == 0], "a probe with no gene"),
        (probes[(counts > 0) & ~kept], "a probe of several genes; see `several_genes`"),
    ):
        contents.omissions.extend(features_left_out(annotation, names, reason))
    return values.loc[:, kept.to_numpy()].rename(columns=lambda probe: genes[probe][0])


def _recognises(path: Path, lines: Sequence[str]) -> bool:
    if _PLATFORM_FILE.fullmatch(path.name):
        return path.is_file() and bool(files_beside(path, "*series_matrix*"))
    return bool(lines) and cells_of(lines[0])[0].startswith(("!Series_", "!Sample_"))


FORMAT = Format("geo", _recognises, read_geo)
