"""Which samples a set of call files speaks for."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from moltwin.errors import InputError, some
from moltwin.readers.formats.lists import read_names
from moltwin.readers.formats.sample_files import own_name

_CALLER_WORDS = (
    r"gz|bgz|vcf|maf|tsv|txt|csv|seg|cns|cbs|somatic|snvs?|snps?|indels?|vep|ann|annotated|snpeff"
    r"|funcotated|hg\d\d_multianno|filtered|pass|mutect2?|strelka2?|varscan2?|pindel|freebayes"
    r"|calls?|called|variants|results?|out|output|arriba|star[-_]?fusion|fusions?|predictions"
    r"|abridged|coding_effect|outdir"
)
_CALLER_ENDING = re.compile(rf"(?:(?:^|[._-])(?:{_CALLER_WORDS}))+$", re.IGNORECASE)
_TCGA_ID = re.compile(r"TCGA-\w\w-\w{4}")
_TCGA_LENGTHS = (12, 15, 16)  # of the ids of a patient, a sample and a vial


def is_placeholder(sample: str) -> bool:
    """Whether this is what callers write for the tumour of every patient."""
    return sample.casefold() in ("tumor", "tumour", "sample", "sample1")


def samples_of_files(paths: Sequence[Path]) -> dict[Path, str]:
    """The sample that each file is named after. Several files may be of one."""
    namesakes = defaultdict(list)
    for path in paths:
        namesakes[own_name(path, _CALLER_ENDING), path.name].append(path)
    samples: dict[Path, str] = {}
    for (name, _), files in namesakes.items():
        # Files of one name, such as P1/wes/tumour.vcf and P2/wes/tumour.vcf, are not one sample.
        levels = zip(*(file.absolute().parts for file in files), strict=False)
        folders = next((level for level in levels if len(set(level)) > 1), [name] * len(files))
        samples |= dict(zip(files, folders, strict=True))
    return samples


def with_listed(called: Collection[str], listed: Collection[str]) -> list[str]:
    """The samples with calls, and those listed that are not one of them by a shorter barcode."""
    covered = {form for sample in called for form in _forms(sample)}
    return sorted({*called, *(sample for sample in listed if sample not in covered)})


def with_sequenced(called: Collection[str], sequenced: Path | None) -> list[str]:
    """As `with_listed`. Ids spelt another way in the list would pass for samples with no call."""
    if sequenced is None:
        return sorted(called)
    listed = set(read_names(sequenced))
    if unlisted := sorted(sample for sample in called if listed.isdisjoint(_forms(sample))):
        raise InputError(
            f"{sequenced} lacks {some(unlisted)}, which have calls; it has {some(sorted(listed))}. "
            "List every sequenced sample, spelt as in the calls."
        )
    return with_listed(called, listed)


def short_barcode(sample: str, known: Collection[str]) -> str:
    """The longest leading part of a TCGA barcode that is `known`, or else the id as it is."""
    return max((form for form in _forms(sample) if form in known), key=len, default=sample)


def _forms(sample: str) -> list[str]:
    return [sample, *(sample[:n] for n in _TCGA_LENGTHS if _TCGA_ID.match(sample))]
