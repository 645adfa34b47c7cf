"""The genes and effects that annotation programs write into a VCF's INFO column."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from moltwin.readers.formats.small_tables import is_count

# From a record's INFO, REF and ALTs to (the number of an ALT, from 1; gene; effect).
Annotator = Callable[[str, str, Sequence[str]], Iterator[tuple[int, str, str]]]

_INFO = re.compile(r'##INFO=<ID=([^,]+),.*Description="(.*)"')
_SNPEFF_FIELDS = ("Allele", "Consequence", "IMPACT", "SYMBOL", "Gene")
_ANNOVAR_SEMICOLON = r"\x3b"


def find_annotator(header: Sequence[str]) -> Annotator | None:
    """The reader for VEP's, SnpEff's, Funcotator's or ANNOVAR's fields, in that order."""
    described = {match[1]: match[2] for line in header if (match := _INFO.match(line))}
    for key, description in described.items():
        fields = [*map(str.strip, description.partition("Format:")[2].strip(" '").split("|"))]
        if "Consequence" in fields and {"SYMBOL", "Gene"} & set(fields):
            return _transcript_reader(key, fields)
    if "ANN" in described:
        return _transcript_reader("ANN", _SNPEFF_FIELDS)
    fields = described.get("FUNCOTATION", "").split("|")
    fields = [field.rpartition("_")[2] for field in fields]
    if {"hugoSymbol", "variantClassification"} <= set(fields):
        return partial(
            _funcotator, fields.index("hugoSymbol"), fields.index("variantClassification")
        )
    tables = [key.removeprefix("ExonicFunc.") for key in described if key.startswith("ExonicFunc.")]
    if tables:
        return partial(_annovar, min(tables, key=lambda table: not table.startswith("refGene")))
    return None


def info_value(info: str, key: str) -> str:
    return f";{info}".partition(f";{key}=")[2].partition(";")[0]


def _transcript_reader(key: str, fields: Sequence[str]) -> Annotator:
    wanted = ("Allele", "ALLELE_NUM", "SYMBOL", "Gene", "Consequence")
    places = [fields.index(name) if name in fields else -1 for name in wanted]
    last = max(places)

    def read(info: str, ref: str, alts: Sequence[str]) -> Iterator[tuple[int, str, str]]:
        numbers = _allele_numbers(ref, alts, trimmed=fields is not _SNPEFF_FIELDS)
        for entry in info_value(info, key).split(","):
            cells = [*entry.split("|", last + 1), ""]
            if len(cells) > last + 1:
                allele, stated, symbol, gene, effect = (cells[place] for place in places)
                number = int(stated) if is_count(stated) else numbers.get(allele, 0)
                yield 1 if len(alts) == 1 else number, symbol or gene, effect

    return read


def _allele_numbers(ref: str, alts: Sequence[str], trimmed: bool) -> dict[str, int]:
    """VEP drops the first base from the alleles of an indel, if they all share it."""
    numbers = {alt: number for number, alt in enumerate(alts, 1)}
    bases = [alt for alt in alts if alt != "*"]
    if (
        trimmed
        and {len(alt) for alt in bases} != {len(ref)}
        and all(a[:1] == ref[:1] for a in bases)
    ):
        return numbers | {alt[1:] or "-": numbers[alt] for alt in bases}
    return numbers


def _funcotator(
    gene: int, effect: int, info: str, ref: str, alts: Sequence[str]
) -> Iterator[tuple[int, str, str]]:
    for number, allele in enumerate(info_value(info, "FUNCOTATION").split(","), 1):
        for transcript in allele.split("#"):
            cells = transcript.strip("[]").split("|")
            if len(cells) > max(gene, effect):
                yield number, cells[gene], cells[effect]


def _annovar(
    table: str, info: str, ref: str, alts: Sequence[str]
) -> Iterator[tuple[int, str, str]]:
    for number, allele in enumerate(info.split("ALLELE_END"), 1):
        region, genes, change = (
            info_value(allele, f"{key}.{table}").replace(_ANNOVAR_SEMICOLON, ";")
            for key in ("Func", "Gene", "ExonicFunc")
        )
        for gene in filter(None, genes.split(";")):
            yield number, gene, f"{region};{change}"
