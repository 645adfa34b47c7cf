"""Translating between the names and ids of human genes, by HGNC's complete set."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import pandas as pd

from moltwin.cohort.names import resolve
from moltwin.errors import InputError, some
from moltwin.readers.program_tables import read_columns
from moltwin.readers.text import head

GeneId = Literal["symbol", "ensembl", "entrez", "uniprot"]

_COLUMN_OF = {
    "symbol": "symbol", "ensembl": "ensembl_gene_id", "entrez": "entrez_id",
    "uniprot": "uniprot_ids",
}  # fmt: skip
_ALIAS = "alias_symbol"
# A name is looked up in this order, so an approved symbol is never taken for another's alias.
_COLUMNS = (*_COLUMN_OF.values(), "hgnc_id", "prev_symbol", _ALIAS)
_VERSIONED = re.compile(
    r"(ENSG\d{11})(?:\.\d+)?(?:_\d+)?(?:_PAR_Y)?|([A-Z]\d[A-Z\d]{3}\d(?:[A-Z\d]{4})?)-\d+"
)


@dataclass(frozen=True)
class Translation:
    """`names` has one entry for each name given; those in the two lists are left as they were."""

    names: list[str]
    ambiguous: list[str]
    unknown: list[str]


class GeneNames:
    """An HGNC table; see `read_hgnc`."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._cells = {column: table[column].tolist() for column in _COLUMNS}
        self._genes: dict[str, dict[str, set[int]]] = {}
        for column, cells in self._cells.items():
            self._genes[column] = defaultdict(set)
            for gene, cell in enumerate(cells):
                for name in _parts(cell):
                    self._genes[column][name.upper()].add(gene)

    def translate(self, names: Iterable[str], to: GeneId = "symbol") -> Translation:
        """Each name as a `symbol`, or an `ensembl`, `entrez` or `uniprot` id.

        Names may be any of those, versioned or not, or previous symbols or aliases. An alias is
        ambiguous if two genes share it, or if its gene is also there under another name.
        """
        targets = self._cells[_COLUMN_OF[resolve("gene id", to, get_args(GeneId))]]
        found = [(name, *self._find(name)) for name in map(str, names)]
        claims: dict[int, set[str]] = defaultdict(set)
        for name, genes, _ in found:
            if len(genes) == 1:
                claims[min(genes)].add(name)
        result = Translation([], [], [])
        for name, genes, is_alias in found:
            options = _parts(targets[min(genes)]) if len(genes) == 1 else []
            taken = is_alias and len(claims[min(genes)]) > 1
            if len(genes) > 1 or len(options) > 1 or taken:
                result.ambiguous.append(name)
            elif not options:
                result.unknown.append(name)
            result.names.append(options[0] if len(options) == 1 and not taken else name)
        return result

    def _find(self, name: str) -> tuple[set[int], bool]:
        """The genes that a name may mean, and whether only as an alias."""
        key = name.strip().upper()
        if versioned := _VERSIONED.fullmatch(key):
            key = versioned[1] or versioned[2]
        for column in _COLUMNS:
            if genes := self._genes[column].get(key):
                return genes, column == _ALIAS
        # A protein group, P04637;P04637-2, or TCGA's TP53|7157.
        if len(members := re.split(r"[;|]", key)) > 1:
            return set().union(*(self._find(member)[0] for member in members)), False
        return set(), False


def _parts(cell: str) -> list[str]:
    return [part for part in cell.strip('"').split("|") if part]


def read_hgnc(path: str | Path) -> GeneNames:
    """Read `hgnc_complete_set.txt`, from genenames.org or `moltwin download hgnc`."""
    path = Path(path).expanduser()
    header = "".join(head(path, 1)).split("\t")
    if absent := [column for column in _COLUMNS if column not in header]:
        raise InputError(
            f"{path} lacks the columns {some(absent, 7)}. Give HGNC's tab-separated "
            "hgnc_complete_set.txt."
        )
    return GeneNames(read_columns(path, columns=_COLUMNS))
