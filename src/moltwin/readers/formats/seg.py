"""Segments of copy number, averaged over each gene."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from moltwin.arrays import Floats
from moltwin.cohort.analyte import Scale
from moltwin.cohort.omissions import Omission
from moltwin.errors import InputError, some
from moltwin.readers.contents import Assay, Contents, Format
from moltwin.readers.formats.call_files import samples_of_files
from moltwin.readers.formats.genome import (
    CHROMOSOMES,
    PLACE_FIELDS,
    build_of,
    checked_places,
    read_genes,
)
from moltwin.readers.formats.records import Header, find_header, read_fields
from moltwin.readers.formats.small_tables import split
from moltwin.readers.paths import place_of
from moltwin.readers.text import head

_FIELDS = PLACE_FIELDS | {
    "sample": ("ID", "sample", "sample_id", "sample_name", "Tumor_Sample_Barcode", "GDC_Aliquot",
               "GDC_Aliquot_ID"),
    "value": ("seg.mean", "Segment_Mean", "log2", "log2_ratio", "mean_log2_copy_ratio", "seg.cn",
              "logR"),
    "copies": ("Copy_Number", "total_copy_number", "total_cn", "tcn", "cn"),
}  # fmt: skip
_BIN = 5_000_000
_STRIDE = 1e9  # longer than any chromosome, so that all of them fit on one axis


def read_seg(paths: Sequence[Path], *, genes: Path | None = None) -> Contents:
    """The mean of the segments over each gene, weighted by the bases that they cover.

    Parameters
    ----------
    genes
        A BED file, GTF or table of coordinates on the segments' build. Without it, the features
        are bins of 5 Mb.
    """
    place = place_of(paths)
    files = {path: _segments(path, name) for path, name in samples_of_files(paths).items()}
    scales = {scale for _, scale in files.values()}
    if len(scales) > 1:
        raise InputError(f"{place} mixes log ratios with numbers of copies. Read them apart.")
    segments = pd.concat([table for table, _ in files.values()])
    builds = {path: build_of(table, path) for path, (table, _) in files.items()}
    if genes is None:
        regions = _bins(segments)
        notes = [f"{place} is averaged in 5 Mb bins. For genes, set `genes` to a BED or GTF file."]
    else:
        regions, notes = read_genes(genes), []
        builds[genes] = build_of(regions, genes)
        if None in builds.values():
            notes.append(
                f"Check that {place} and {genes} are on one genome build; neither shows it."
            )
    known = {build: path for path, build in builds.items() if build}
    if len(known) > 1:
        sides = " and ".join(f"{path} is on {build}" for build, path in known.items())
        raise InputError(f"{sides}. Use a gene table and segments of one genome build.")
    table = _means(segments, regions)
    covered = table.notna().any()
    if not covered.any():
        raise InputError(
            f"{place}: no segment covers a gene. Its chromosomes are "
            f"{some(segments['chromosome'].unique())}, and the genes' are "
            f"{some(regions['chromosome'].unique())}. Name them alike."
        )
    bare = Omission("feature", place, tuple(table.columns[~covered]), "no segment covers it")
    assay = Assay(table.loc[:, covered], "cnv", scales.pop(), absent_is_missing=True)
    return Contents({"cnv": assay}, notes=notes, omissions=[bare] if bare.names and genes else [])


def _header(path: Path) -> Header:
    """By its names or else, as IGV defines the format, the first four columns and the last."""
    lines = head(path, 4000)  # GATK puts a line for each contig on top
    top = next((at for at, line in enumerate(lines) if line.strip() and line[0] not in "#@"), 0)
    header = find_header(lines[: top + 10], _FIELDS, PLACE_FIELDS)
    if header and {"value", "copies"} & header.headings.keys():
        leading = (
            {} if header.first in ("", *header.headings.values()) else {"sample": header.first}
        )
        return replace(header, headings=leading | header.headings)
    skip, separator = (header.skip, header.separator) if header else (top, "\t")
    cells = split(lines[skip].strip(), separator) if lines else []
    if len(cells) < 5 or cells[2].isdecimal() or (header and header.headings["start"] != cells[2]):
        raise InputError(
            f"{path} has no header of segments. Name its columns ID, chrom, loc.start, loc.end "
            "and seg.mean."
        )
    fields = ("sample", *PLACE_FIELDS, "value")
    return Header(skip, separator, dict(zip(fields, [*cells[:4], cells[-1]], strict=True)))


def _segments(path: Path, name: str) -> tuple[pd.DataFrame, Scale]:
    table = read_fields(path, _header(path), numbers=("start", "end", "value", "copies"))
    scale: Scale = "log" if "value" in table else "linear"
    table["value"] = table["value" if scale == "log" else "copies"]
    table["sample"] = table["sample"].astype(str) if "sample" in table else name
    table = checked_places(table, path, "sample")
    if len(faulty := table[np.isinf(table["value"]) | (table["sample"] == "")]):
        row = faulty.iloc[0]
        raise InputError(
            f"{path}: the segment of {row['sample']!r} at {row['chromosome']}:{row['start']:.0f} "
            f"has the value {row['value']}. Give it a sample, and a finite value or NA."
        )
    if table["value"].isna().all():
        raise InputError(f"{path} has no segment with a value. Check that it is complete.")
    return table[["sample", *PLACE_FIELDS, "value"]].dropna(), scale


def _bins(segments: pd.DataFrame) -> pd.DataFrame:
    ends = segments.groupby("chromosome")["end"].max().reindex(CHROMOSOMES).dropna()
    rows = [
        (f"chr{name}:{start // 10**6}-{(start + _BIN) // 10**6}Mb", name, start + 1, start + _BIN)
        for name, end in ends.items()
        for start in range(0, int(min(end, _STRIDE)), _BIN)
    ]
    return pd.DataFrame(rows, columns=["gene", *PLACE_FIELDS])


def _means(segments: pd.DataFrame, regions: pd.DataFrame) -> pd.DataFrame:
    """Samples x genes. A gene on several rows, such as its exons, pools them."""
    chromosomes = pd.Index(pd.concat([segments["chromosome"], regions["chromosome"]]).unique())

    def spans(table: pd.DataFrame) -> Floats:
        offsets = _STRIDE * chromosomes.get_indexer(pd.Index(table["chromosome"]))
        return np.array([table["start"] - 1 + offsets, table["end"] + offsets], dtype=float)

    gene_of_row, genes = pd.factorize(regions["gene"])
    wanted = spans(regions)
    order = np.argsort(wanted[0])  # which makes the look-ups several times quicker
    wanted, gene_of_row = wanted[:, order], gene_of_row[order]
    edges, values = spans(segments), segments["value"].to_numpy()
    samples = segments.groupby("sample").indices
    means = np.full((len(samples), len(genes)), np.nan)
    for mean, rows in zip(means, samples.values(), strict=True):
        total, bases = (
            np.bincount(gene_of_row, _integrals(edges[:, rows], heights, wanted), len(genes))
            for heights in (values[rows], np.ones(len(rows)))
        )
        np.divide(total, bases, out=mean, where=bases > 0.5)
    # Rounding gives a gene inside one segment that segment's own value.
    return pd.DataFrame(means.round(6, out=means), pd.Index(list(samples)), genes, copy=False)


def _integrals(edges: Floats, heights: Floats, wanted: Floats) -> Floats:
    """The area under steps, which may overlap, between each wanted start and end."""
    order = np.argsort(edges.ravel())
    points = edges.ravel()[order]
    levels = np.concatenate([heights, -heights])[order].cumsum()
    areas = np.concatenate([[0], (levels[:-1] * np.diff(points)).cumsum()])
    before, after = np.interp(wanted, points, areas)
    return np.asarray(after - before)


def _recognises(path: Path, lines: Sequence[str]) -> bool:
    named = path.name.lower().removesuffix(".gz").endswith((".seg", ".cbs", ".cns"))
    header = find_header(lines[:10], _FIELDS, PLACE_FIELDS)
    if header is None or "classification" in lines[header.skip].lower():  # a MAF with copy numbers
        return named
    return named or bool({"value", "copies"} & header.headings.keys())


FORMAT = Format("seg", _recognises, read_seg)
