"""Annotated Variant Call Format files.

Lines are split here: the htslib bindings have no Windows wheels, open files past moltwin's limits,
and leave the annotations, which are most of the work, as text.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path

import pandas as pd

from moltwin.errors import InputError, some
from moltwin.readers.contents import Contents, Format
from moltwin.readers.formats.call_files import is_placeholder, samples_of_files
from moltwin.readers.formats.categorical import stacked
from moltwin.readers.formats.effects import effects
from moltwin.readers.formats.small_tables import is_count
from moltwin.readers.formats.variants import CALL_FIELDS, Counting, Panels, count_variants, fails
from moltwin.readers.formats.vcf_annotations import Annotator, find_annotator, info_value
from moltwin.readers.paths import place_of
from moltwin.readers.text import open_text

_FIXED = 9  # columns before the first sample's
_TYPES = dict.fromkeys(CALL_FIELDS, "category") | {"position": "float"}
_TYPES |= dict.fromkeys(("indel", "germline", "filtered"), "bool")
_BASES = re.compile("[ACGTN]+", re.IGNORECASE)
_DECLARED = {
    "tumour": re.compile(r"##tumou?r_sample=(\S+)|##PEDIGREE=<.*Derived=([^,>]+)"),
    "normal": re.compile(r"##normal_sample=(\S+)|##PEDIGREE=<.*Original=([^,>]+)"),
}
# VarScan's SS and VarDict's STATUS.
_INHERITED = {"1", "3", "Germline", "StrongLOH", "LikelyLOH"}

Call = tuple[str, str, str, int, str, str, bool, bool, bool]


@dataclass(frozen=True)
class _Layout:
    """A file's width, the sample in each tumour column, and its normal columns."""

    width: int
    tumours: dict[int, str]
    normals: list[int]


def read_vcf(
    paths: Sequence[Path],
    *,
    tumour: list[str] | None = None,
    normal: list[str] | None = None,
    panel: Path | None = None,
    classes: list[str] | None = None,
    germline: bool = False,
    filtered: bool = False,
) -> Contents:
    """Counts of SNVs and of indels in each gene. The other settings are those of `read_maf`.

    Parameters
    ----------
    tumour, normal
        The names of these columns, in which `*` stands for any text, if the header does not say.
    """
    tables, found = [], set[str]()
    for path, name in samples_of_files(paths).items():
        with open_text(path) as stream:
            lines = enumerate((line.rstrip("\n") for line in stream), 1)
            header = _header(path, lines)
            annotator = find_annotator(header)
            if annotator is None:
                raise InputError(
                    f"{path} is not annotated, so it does not say which gene a variant is in or "
                    "what it does. Run VEP (with --vcf), SnpEff, Funcotator or ANNOVAR on it, or "
                    "convert it with vcf2maf."
                )
            layout = _layout(path, name, header, tumour, normal)
            found.update(layout.tumours.values())
            calls = list(_file_calls(path, lines, layout, annotator))
        tables.append(pd.DataFrame(calls, columns=list(CALL_FIELDS)).astype(_TYPES))
    samples, place = sorted(found), place_of(paths)
    counting, panels = Counting(classes, germline, filtered), Panels.from_file(panel, samples)
    assays, notes = count_variants(stacked(tables), samples, counting, panels, place)
    return Contents(assays, notes=notes)


def _header(path: Path, lines: Iterator[tuple[int, str]]) -> list[str]:
    header = []
    for _, line in lines:
        header.append(line.strip())
        if line.startswith("#CHROM\t"):
            return header
        if line.strip() and not line.startswith("#"):
            break
    raise InputError(f"{path} has no #CHROM line with tabs above its records. Copy the whole VCF.")


def _layout(
    path: Path, name: str, header: list[str], tumour: list[str] | None, normal: list[str] | None
) -> _Layout:
    columns = header[-1].split("\t")
    samples = columns[_FIXED:]
    if not samples:
        return _Layout(_FIXED - 1, {_FIXED: name}, [])
    normals = _columns("normal", normal, samples, header)
    others = [sample for sample in samples if sample not in normals]
    tumours = [s for s in _columns("tumour", tumour, samples, header) if s not in normals]
    if not tumours and tumour is None and (normals or len(samples) == 1):
        tumours = others
    if not tumours:
        raise InputError(
            f"{path} does not say which of {some(samples)} is a tumour. Set `tumour` and `normal` "
            'in study.toml, such as tumour = ["*_T"], or tumour = ["*"] if all are tumours.'
        )
    if normal is None and not normals and (unplaced := [s for s in others if s not in tumours]):
        raise InputError(
            f"{path}: {some(unplaced)} is neither a tumour nor a normal. Name it in `normal`, so "
            "that germline calls are left out, or set normal = []."
        )
    if len(tumours) > 1 and len(normals) > 1:
        raise InputError(
            f"{path} has several tumours and several normals, and does not pair them. Split it "
            "into a file for each patient or, if all its calls are somatic, set normal = []."
        )
    named = {columns.index(s, _FIXED): name if is_placeholder(s) else s for s in tumours}
    return _Layout(len(columns), named, [columns.index(s, _FIXED) for s in normals])


def _columns(
    role: str, given: list[str] | None, samples: list[str], header: list[str]
) -> list[str]:
    """The samples that the setting names, or else the header does."""
    if given is not None:
        return [s for s in samples if s in given or any(fnmatchcase(s, name) for name in given)]
    declared = {m[1] or m[2] for line in header if (m := _DECLARED[role].match(line))}
    return [s for s in samples if s in declared or s.casefold() in (role, role.replace("ou", "o"))]


def _file_calls(
    path: Path, lines: Iterator[tuple[int, str]], layout: _Layout, annotator: Annotator
) -> Iterator[Call]:
    records = annotated = 0
    for number, line in lines:
        if not line.strip():
            continue
        cells = line.split("\t")
        if len(cells) < layout.width or not is_count(cells[1]):
            raise InputError(
                f"{path}, line {number}: this is not a record of {layout.width} columns with a "
                "position in the second. If the file was cut short, copy it again."
            )
        annotations = list(annotator(cells[7], cells[3], cells[4].split(",")))
        records, annotated = records + 1, annotated + bool(annotations)
        yield from _record_calls(cells, layout, annotations)
    if records and not annotated:
        raise InputError(f"{path} declares annotations, but no record has one. Annotate it again.")


def _record_calls(
    cells: list[str], layout: _Layout, annotations: list[tuple[int, str, str]]
) -> Iterator[Call]:
    """One call for each tumour, allele that it carries, and gene."""
    terms: dict[tuple[int, str], set[str]] = {}
    for number, gene, effect in annotations:
        if "intergenic" not in effects(effect):
            terms.setdefault((number, gene), set()).add(effect)
    if not terms:
        return
    ref, alts, info = cells[3], cells[4].split(","), cells[7]
    normal = {allele for at in layout.normals for allele in _alleles(_fields(cells, at))}
    inherited = info_value(info, "SS") in _INHERITED or info_value(info, "STATUS") in _INHERITED
    for at, sample in layout.tumours.items():
        fields = _fields(cells, at)
        carried = _alleles(fields)
        if len(layout.tumours) == 1 and carried <= {0} and _is_called_anyway(fields, info):
            carried = set(range(1, len(alts) + 1))
        failed = fails(cells[6]) or fails(fields.get("FT", ""))
        for (number, gene), found in terms.items():
            if number in carried and 0 < number <= len(alts) and _BASES.fullmatch(alts[number - 1]):
                alt, germline = alts[number - 1], inherited or number in normal
                position, old, new = _trimmed(int(cells[1]), ref.upper(), alt.upper())
                effect = "&".join(sorted(found))
                yield (
                    sample,
                    gene,
                    effect,
                    position,
                    old,
                    new,
                    len(old) != len(new),
                    germline,
                    failed,
                )


def _fields(cells: list[str], column: int) -> dict[str, str]:
    if column >= len(cells):
        return {}
    return dict(zip(cells[_FIXED - 1].split(":"), cells[column].split(":"), strict=False))


def _alleles(fields: dict[str, str]) -> set[int]:
    alleles = fields.get("GT", "").replace("|", "/").split("/")
    return {int(allele) for allele in alleles if is_count(allele)}


def _is_called_anyway(fields: dict[str, str], info: str) -> bool:
    """Strelka writes no genotype, and Pindel writes 0/0 for a somatic call at a low share."""
    return "GT" not in fields or fields.get("SS") == "2" or "SOMATIC" in info.split(";")


def _trimmed(position: int, ref: str, alt: str) -> tuple[int, str, str]:
    """Without the bases that both share, so that callers' padding does not make two variants."""
    end = _n_shared(ref[::-1], alt[::-1])
    ref, alt = ref[: len(ref) - end], alt[: len(alt) - end]
    start = _n_shared(ref, alt)
    return position + start, ref[start:], alt[start:]


def _n_shared(first: str, second: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second)))


def _recognises(path: Path, lines: Sequence[str]) -> bool:
    named = path.name.lower().endswith((".vcf", ".vcf.gz", ".vcf.bgz"))
    return named or any(line.startswith("##fileformat=VCF") for line in lines[:1])


FORMAT = Format("vcf", _recognises, read_vcf)
