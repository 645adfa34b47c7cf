"""Mutation Annotation Format: a row for each variant of each tumour."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from moltwin.cohort.omissions import Omission
from moltwin.errors import InputError
from moltwin.readers.contents import Contents, Format
from moltwin.readers.formats.call_files import (
    is_placeholder,
    samples_of_files,
    with_listed,
    with_sequenced,
)
from moltwin.readers.formats.categorical import constant, each, present, renamed, stacked
from moltwin.readers.formats.records import find_header, read_records
from moltwin.readers.formats.variants import CALL_FIELDS, Counting, Panels, count_variants, fails
from moltwin.readers.paths import place_of
from moltwin.readers.text import head

_FIELDS = {
    "sample": ("Tumor_Sample_Barcode", "Tumour_Sample_Barcode"),
    "gene": ("Hugo_Symbol",),
    "effect": ("Variant_Classification",),
    "type": ("Variant_Type",),
    "position": ("Start_Position",),
    "ref": ("Reference_Allele",),
    "alt": ("Tumor_Seq_Allele2",),
    "other_alt": ("Tumor_Seq_Allele1",),
    "status": ("Mutation_Status",),
    "validation": ("Validation_Status",),
    "filter": ("FILTER",),
}
_SUBSTITUTION = re.compile(r"[sdtom]n[pv]|substitution", re.IGNORECASE)
_INDEL = re.compile(r"ins|del|frame_?shift|in_?frame(?<!start_inframe)", re.IGNORECASE)
_NOT_SOMATIC = ("germline", "loh")
_REFUTED = ("none", "wildtype", "invalid", "redacted")
_SEQUENCED = "#sequenced_samples:"


def read_maf(
    paths: Sequence[Path],
    *,
    sequenced: Path | None = None,
    panel: Path | None = None,
    classes: list[str] | None = None,
    germline: bool = False,
    filtered: bool = False,
) -> Contents:
    """Counts of SNVs and of indels in each gene.

    Parameters
    ----------
    sequenced
        A list of every sample sequenced. Those with no row are then zero, not missing.
    panel
        A list of the genes sequenced, if not the whole exome.
    classes
        The variant classes that count; non-silent ones by default.
    germline, filtered
        Whether germline calls, and calls that failed a filter, count too.
    """
    files = {path: maf_calls(path) for path in paths}
    if len(paths) > 1:
        for path, name in samples_of_files(paths).items():
            if all(map(is_placeholder, present(files[path]["sample"]))):
                files[path]["sample"] = constant(name, files[path].index)
    empty = tuple(path.name for path, calls in files.items() if calls.empty)
    calls = stacked(list(files.values()))
    stated = [sample for path in paths for sample in stated_samples(path)]
    samples = with_listed(with_sequenced(present(calls["sample"]), sequenced), stated)
    place = place_of(paths)
    if not samples:
        raise InputError(f"{place} has no variants. List the samples in a `sequenced` file.")
    counting = Counting(classes, germline, filtered)
    assays, notes = count_variants(
        calls, samples, counting, Panels.from_file(panel, samples), place
    )
    if sequenced or stated:
        return Contents(assays, notes=notes)
    notes.append(
        f"{place}: a sample with no row counts as not sequenced. If some were sequenced and have "
        "no variant, list all the samples in a `sequenced` file."
    )
    omissions = [Omission("file", place, empty, "no variants, so it names no sample")]
    return Contents(assays, notes=notes, omissions=omissions if empty else [])


def stated_samples(path: Path) -> list[str]:
    """The sequenced samples, where a comment above the header lists them."""
    lines = (line for line in head(path, 20) if line.startswith(_SEQUENCED))
    return [sample for line in lines for sample in line.removeprefix(_SEQUENCED).split()]


def maf_calls(path: Path, with_filter: bool = True) -> pd.DataFrame:
    """The file's rows, with the fields of `CALL_FIELDS`."""
    rows = read_records(path, _FIELDS, ("sample", "gene", "effect"), numbers=("position",))
    if not {"type", "ref"} & set(rows):
        raise InputError(
            f"{path} cannot tell SNVs from indels. Add Variant_Type, or Reference_Allele and "
            "Tumor_Seq_Allele2."
        )
    for field in _FIELDS.keys() - set(rows):
        rows[field] = np.nan if field == "position" else constant("", rows.index)
    nameless = each(rows["sample"], lambda name: not name)
    if nameless.any():
        lost = rows["gene"][nameless & each(rows["effect"], bool)]
        if len(lost):
            raise InputError(
                f"{path}: a variant in {lost.iloc[0]!r} has no Tumor_Sample_Barcode. Fill it in."
            )
        rows = rows[~nameless].copy()
    rows["alt"] = _variant_allele(rows)
    rows["indel"] = _is_indel(rows)
    status = renamed(rows["status"], str.casefold)
    rows["germline"] = each(status, _NOT_SOMATIC.__contains__)
    rows["filtered"] = (
        (each(rows["filter"], fails) & with_filter)
        | each(status, _REFUTED.__contains__)
        | each(rows["validation"], lambda text: text.casefold() in _REFUTED[1:])
    )
    return pd.DataFrame({field: rows[field] for field in CALL_FIELDS}, copy=False)


def _variant_allele(rows: pd.DataFrame) -> pd.Series:
    """The second tumour allele, or the first where the second is blank or the reference."""
    columns = [rows[field].cat for field in ("ref", "alt", "other_alt")]
    alleles = pd.Index(["", *(text for column in columns for text in column.categories)]).unique()
    ref, second, first = (column.set_categories(alleles).cat.codes.to_numpy() for column in columns)
    codes = np.where((second == ref) | (second == 0), first, second)
    return pd.Series(pd.Categorical.from_codes(codes, alleles), rows.index)


def _is_indel(rows: pd.DataFrame) -> np.ndarray:
    """By Variant_Type or, where that does not say, by the alleles' lengths or else the class."""
    indel = each(rows["type"], lambda text: bool(_INDEL.search(text)))
    untyped = ~indel & ~each(rows["type"], lambda text: bool(_SUBSTITUTION.fullmatch(text)))
    rest = rows[untyped]
    ref, alt = (each(rest[field], _length, int) for field in ("ref", "alt"))
    by_class = each(rest["effect"], lambda text: bool(_INDEL.search(text)))
    indel[untyped] = np.where((ref < 0) | (alt < 0), by_class, ref != alt)
    return indel


def _length(allele: str) -> int:
    return -1 if allele in ("", "NA") else len(allele.strip("-"))


def _recognises(path: Path, lines: Sequence[str]) -> bool:
    named = path.name.lower().removesuffix(".gz").endswith(".maf")
    return named or find_header(lines[:20], _FIELDS, ("sample", "effect")) is not None


FORMAT = Format("maf", _recognises, read_maf)
