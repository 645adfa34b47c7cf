"""Gene sets: reading GMT files, and finding their genes among a table's columns."""

import csv
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import chain, count, pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from moltwin.arrays import Indices
from moltwin.errors import InputError, some
from moltwin.readers.text import open_text

GeneSets = str | Path | Mapping[str, Iterable[str]]
Sets = dict[str, list[str]]

MIN_GENES = 3

_FORM = "Each line of a GMT file is a set's name, a description and its genes, with tabs between."


def read_gmt(path: str | Path) -> dict[str, list[str]]:
    """Each set's genes, once each and in the file's order. The file may be gzipped."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Give a GMT file of gene sets.")
    sets: dict[str, list[str]] = {}
    for number, cells in enumerate(_rows(path), 1):
        name, *rest = [cell.strip() for cell in cells] or [""]
        genes = [gene for gene in rest[1:] if gene]
        if name.startswith("#") or not (genes or (name and sets)):
            continue  # a comment, an empty row or a title
        if fault := _fault(name, rest, genes):
            raise InputError(f"{path}, line {number}: {fault}. {_FORM}")
        if name in sets:
            raise InputError(
                f"{path}, line {number}: there is already a set called {name[:80]!r}. "
                "Rename one, or merge them."
            )
        sets[name] = list(dict.fromkeys(genes))
    if not sets:
        raise InputError(f"{path} holds no gene sets. {_FORM}")
    return sets


def _rows(path: Path) -> list[list[str]]:
    try:
        with open_text(path) as stream:
            # Line by line, so that a stray quote cannot swallow the sets after it.
            return [next(csv.reader([line], delimiter="\t")) for line in stream]
    except csv.Error as error:
        raise InputError(f"{path} is not a GMT file ({error}). {_FORM}") from error


def _fault(name: str, rest: list[str], genes: list[str]) -> str | None:
    if not name:
        return "the set has no name"
    if not rest:
        return "there are no tabs"
    if any("\t" in cell for cell in (name, *rest)):
        return "a quotation mark is not closed"
    if "." in (text := "".join(genes)) and not text.strip("+-.0123456789eENA"):
        return "these are measurements, not genes"
    return None


def as_sets(gene_sets: GeneSets) -> Sets:
    """The sets in a GMT file, or a copy of those in a mapping."""
    if isinstance(gene_sets, str | Path):
        return read_gmt(gene_sets)
    if not gene_sets or any(isinstance(genes, str) for genes in gene_sets.values()):
        raise InputError("Give gene sets as a GMT file, or as {'name': ['GENE1', 'GENE2', ...]}.")
    return {str(name): list(dict.fromkeys(map(str, genes))) for name, genes in gene_sets.items()}


def locate_genes(genes: set[str], columns: Iterable[str]) -> dict[str, int]:
    """The position of each gene that is found. A gene must be a column's whole name.

    Letter case is ignored unless either side spells the name in two ways, as Reactome does with
    the human `TAT` and the viral `tat`.
    """
    positions = dict(zip(columns, count()))
    if unmatched := genes.difference(positions):
        wanted = set(map(str.casefold, unmatched))
        alike = [name for name in positions if name.casefold() in wanted]
        spellings = Counter(map(str.casefold, [*unmatched, *alike]))
        spare = {name.casefold(): positions[name] for name in alike if name not in genes}
        positions |= {
            gene: spare[key]
            for gene in unmatched
            if (key := gene.casefold()) in spare and spellings[key] == 2
        }
    return {gene: positions[gene] for gene in genes if gene in positions}


def respelt(table: pd.DataFrame, genes: list[str]) -> pd.DataFrame:
    """The table with its columns in the letter case of `genes`."""
    names = table.columns.tolist()
    for gene, position in locate_genes(set(genes), names).items():
        names[position] = gene
    return table.set_axis(names, axis="columns")


def match_genes(sets: Mapping[str, list[str]], columns: Iterable[str]) -> dict[str, Indices]:
    """The positions of each set's genes among the columns, once each."""
    lists = sets.values()
    codes, genes = pd.factorize(np.fromiter(chain(*lists), object), use_na_sentinel=False)
    names, owners = list(map(str, genes)), np.repeat(np.arange(len(lists)), list(map(len, lists)))
    positions = locate_genes(set(names), columns)
    at = np.array([positions.get(name, -1) for name in names], dtype=np.intp)[codes]
    kept = (at >= 0) & ~pd.Index(at * len(lists) + owners).duplicated()
    at, ends = at[kept], np.bincount(owners[kept], minlength=len(lists)).cumsum().tolist()
    return {str(n): at[a:b] for n, (a, b) in zip(sets, pairwise([0, *ends]), strict=True)}


def require_matches(sets: Mapping[str, list[str]], columns: Collection[str], place: str) -> None:
    """Refuse a table in which no set could be scored."""
    exact = set(columns)
    if any(len(exact.intersection(genes)) >= MIN_GENES for genes in sets.values()):
        return
    if all(len(found) < MIN_GENES for found in match_genes(sets, columns).values()):
        raise InputError(
            f"{place}: no gene set has {MIN_GENES} genes among the columns. The sets name genes "
            f"such as {some(max(sets.values(), key=len)[:3])}, and the columns are "
            f"{some(columns, 3)}. Use the same kind of identifier in both."
        )
