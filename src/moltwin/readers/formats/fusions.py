"""Fusion calls from STAR-Fusion and Arriba."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from moltwin.cohort.omissions import Omission
from moltwin.errors import InputError
from moltwin.readers.contents import Contents, Format
from moltwin.readers.formats.call_files import samples_of_files, with_sequenced
from moltwin.readers.formats.categorical import tally
from moltwin.readers.formats.lists import distinct, read_list
from moltwin.readers.formats.records import find_header, read_records
from moltwin.readers.formats.variants import event_assay
from moltwin.readers.paths import place_of
from moltwin.readers.text import head

_FIELDS = {
    "sample": ("sample_id", "sample", "tumor_id", "Tumor_Sample_Barcode"),
    "pair": ("FusionName", "fusion_name"),
    "junction": ("JunctionReadCount", "JunctionReads"),
    "spanning": ("SpanningFragCount", "SpanningFrags"),
    "gene1": ("gene1",),
    "gene2": ("gene2",),
    "split1": ("split_reads1",),
    "split2": ("split_reads2",),
    "mates": ("discordant_mates",),
    "confidence": ("confidence",),
}
_STAR_FUSION = ("pair", "junction", "spanning")
_ARRIBA = ("gene1", "gene2", "split1", "split2", "mates")
_READS = (*_STAR_FUSION[1:], *_ARRIBA[2:])
_CONFIDENCES = ("low", "medium", "high")
_FILE_NAME = re.compile(r"fusion_predictions.*\.tsv|(^|[._-])fusions\.tsv", re.IGNORECASE)
_UNFILTERED = re.compile("discarded|preliminary", re.IGNORECASE)


def read_fusions(
    paths: Sequence[Path],
    *,
    known: Path | None = None,
    sequenced: Path | None = None,
    confidence: Literal["low", "medium", "high"] = "low",
) -> Contents:
    """The reads that support each pair of genes, named `5'--3'`.

    Parameters
    ----------
    known
        A list of the pairs to keep.
    sequenced
        A list of every sample, for a table that holds many and so omits those with no call.
    confidence
        The least that an Arriba call needs.
    """
    place = place_of(paths)
    rejects = tuple(path.name for path in paths if _UNFILTERED.search(path.name))
    names = samples_of_files([path for path in paths if path.name not in rejects])
    if not names:
        raise InputError(f"{place} holds only candidates that the caller did not accept.")
    files, samples = [], set()
    for path, name in names.items():
        calls, found = _calls(path, name, _CONFIDENCES[: _CONFIDENCES.index(confidence)])
        files.append(calls.groupby(["sample", "pair"])["reads"].sum().astype(float))
        samples.update(found)
    # Two files on one sample, from two callers or in full and abridged, count the same reads.
    reads = pd.concat(files).groupby(level=[0, 1]).max().reset_index()
    rows, pairs = reads["sample"].astype("category"), reads["pair"].astype("category")
    table = tally(rows, pairs, with_sequenced(samples, sequenced), reads["reads"].to_numpy())
    omissions = [Omission("file", place, rejects, "candidates that the caller did not accept")]
    if known is not None:
        wanted = distinct(_known_pair(known, cells) for cells in read_list(known))
        others = tuple(table.columns.difference(wanted))
        omissions.append(Omission("feature", place, others, f"not listed in {known.name}"))
        table = table.reindex(columns=wanted, fill_value=0.0)
    assay = event_assay(table, "fusion", exhaustive=known is None)
    return Contents({"fusion": assay}, omissions=[each for each in omissions if each.names])


def _calls(path: Path, name: str, doubtful: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    """The `sample`, `pair` and `reads` of each call, and the samples that the file speaks for."""
    lines = head(path)
    if not "".join(lines).strip():
        return pd.DataFrame(columns=["sample", "pair", "reads"]), [name]
    needed = _ARRIBA if find_header(lines, _FIELDS, _ARRIBA[:2]) else _STAR_FUSION
    fields = {key: _FIELDS[key] for key in (*needed, "sample", "confidence")}
    rows = read_records(path, fields, needed, numbers=_READS)
    header = find_header(lines, fields, needed)
    if header and "sample" not in rows and header.first not in header.headings.values():
        raise InputError(
            f"{path} starts with a column that no caller writes, {header.first!r}. Name it Sample "
            "if it holds samples, or remove it."
        )
    rows = rows[rows[needed[0]] != ""]
    if needed is _ARRIBA:
        ends = zip(rows["gene1"], rows["gene2"], strict=True)
        pairs = [f"{_nearest(left)}--{_nearest(right)}" for left, right in ends]
    else:
        pairs = list(rows["pair"])
    reads = rows[[key for key in needed if key in _READS]].sum(axis=1, skipna=False)
    samples = rows["sample"].astype(str) if "sample" in rows else name
    calls = pd.DataFrame({"sample": samples, "pair": pairs, "reads": reads})
    if len(faulty := calls["pair"][~(reads >= 0) | (calls["sample"] == "")]):
        raise InputError(f"{path}: {faulty.iloc[0]!r} lacks a read count or a sample. Fill it in.")
    found = distinct(calls["sample"]) if "sample" in rows else [name]
    return (calls[~rows["confidence"].isin(doubtful)] if "confidence" in rows else calls), found


def _nearest(genes: str) -> str:
    """For a breakpoint between genes, Arriba writes both with their distances: `A(120),B(3400)`."""
    around = re.findall(r"(?<![^,()])([^,()]+)\((\d{1,15})\)", genes)
    return min(around, key=lambda gene: int(gene[1]))[0] if around else genes


def _known_pair(path: Path, cells: Sequence[str]) -> str:
    """A single hyphen is tried last, since genes such as NKX2-1 have one."""
    for genes in (re.split(r"--|::|_|\s+", cells[0]), cells[:2], cells[0].split("-")):
        if len(genes) == 2 and all(genes):
            return "--".join(genes)
    raise InputError(f"{path}: {cells[0]!r} is not two genes. Write a pair as EML4--ALK.")


def _recognises(path: Path, lines: Sequence[str]) -> bool:
    if not "".join(lines).strip():
        return bool(_FILE_NAME.search(path.name))
    return any(find_header(lines[:10], _FIELDS, needed) for needed in (_STAR_FUSION, _ARRIBA))


FORMAT = Format("fusions", _recognises, read_fusions)
