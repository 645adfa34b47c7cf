"""Lists of genes, as people type, paste or save them."""

import re
from collections.abc import Iterable
from pathlib import Path

from moltwin.cohort.cells import MISSING
from moltwin.enrichment.typed_rows import NUMBER, gene_column, typed_rows
from moltwin.errors import InputError
from moltwin.readers.features import repair_dates

GeneList = str | Path | Iterable[str]

_TOP_ROWS = 20
_BETWEEN = re.compile(r"[\s,;\"'\[\]()\N{BULLET}“”\u2018\u2019]+|///")
_BULLET = re.compile(r"(\d+[.)]|[-*\N{BULLET}\N{EN DASH}])\s+")
_ORDINARY_WORD = re.compile(r"[A-Za-z][a-z]+[:.]?")


def genes_of(given: GeneList) -> list[str]:
    """From a file or as given, once each."""
    if isinstance(given, str | Path):
        return read_gene_list(given)
    return list(dict.fromkeys(str(gene).strip() for gene in given))


def read_gene_list(path: str | Path) -> list[str]:
    """The genes in a text file or workbook, once each and in the file's order.

    They may be one to a line or run together. Of a table, the column of genes is read. Titles,
    comments, bullets and numbers are left out, and genes that became dates are restored.
    """
    path = Path(path).expanduser()
    rows = typed_rows(path)
    if path.suffix.lower() == ".gmt":
        if len(rows) > 1:
            raise InputError(f"{path} holds {len(rows)} gene sets. Give a list of one set's genes.")
        rows = [row[2:] for row in rows]
    names = repair_dates([cell for cell in _gene_cells(rows) if cell])[0]
    cells = [[word for word in _words(name) if word.casefold() not in MISSING] for name in names]
    # Lower-case words are genes only where the list has nothing else.
    cells = [words for words in cells if words and not _is_prose(words)] or cells
    genes = list(dict.fromkeys(word for words in cells for word in words))
    if not genes:
        raise InputError(f"{path} holds no genes. Put one gene on each line.")
    return genes


def _gene_cells(rows: list[list[str]]) -> list[str]:
    """The column headed as genes or, without one, every cell that is no measurement."""
    headings = [
        (sum(map(bool, row)), -at, column)
        for at, row in enumerate(rows[:_TOP_ROWS])
        if (column := gene_column(row)) is not None
    ]
    if headings:
        width, above, column = max(headings)
        body = rows[1 - above :]
        if width > 1:
            # R leaves the heading off its row names.
            column += all(len(row) == len(rows[-above]) + 1 for row in body)
            return [row[column] for row in body if column < len(row)]
        rows = body
    numeric = [any(NUMBER.fullmatch(cell) for cell in row) for row in rows]
    if 2 * sum(numeric) < len(rows):
        return [cell for row in rows for cell in row]
    rows = [row for row, has_number in zip(rows, numeric, strict=True) if has_number]
    words = [next((c for c in row if c and not NUMBER.fullmatch(c)), "") for row in rows]
    if 2 * sum(word.casefold() not in MISSING for word in words) >= len(rows):
        return words
    return [cell for row in rows for cell in row if cell.isdigit()]  # Entrez ids


def _words(cell: str) -> list[str]:
    if bullet := _BULLET.match(cell):
        cell = cell[bullet.end() :]
    words = [word.rstrip(".") for word in _BETWEEN.split(cell.rpartition(": ")[2])]
    words = [word for word in words if word not in ("", "-", "and", "&")]
    return [word for word in words if not NUMBER.fullmatch(word)] or words


def _is_prose(words: list[str]) -> bool:
    return len(words) > 1 and any(_ORDINARY_WORD.fullmatch(word) for word in words)
