"""The cells of a small file about genes, which may have no header and need not be square."""

import csv
import re
from itertools import islice
from pathlib import Path
from unicodedata import normalize

from moltwin.cohort.names import first_named
from moltwin.errors import InputError, some
from moltwin.readers.grid import too_large
from moltwin.readers.margins import are_totals
from moltwin.readers.raw_table import cell_text
from moltwin.readers.tables import sheet_names
from moltwin.readers.text import open_text
from moltwin.readers.workbook import sheet_cells
from moltwin.storage.tables import unguarded

MAX_ROWS = 1_000_000

# In order of preference, where a table has several.
_GENE_COLUMNS = (
    "gene_symbol", "gene_symbols", "hugo_symbol", "hgnc_symbol", "symbol", "symbols", "gene_name",
    "gene_names", "external_gene_name", "gene", "genes", "gene_list", "feature", "gene_id",
    "ensembl_gene_id", "ensembl_id", "entrez_id", "entrez_gene_id", "protein", "probe", "probe_id",
    "name", "id",
)  # fmt: skip
NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?([.,]?\d[\d.,]*(e[-+]?\d+)?%?|inf(inity)?)", re.I)


def typed_rows(path: Path) -> list[list[str]]:
    """Without empty rows, totals, and comments that start with `#`."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")
    if sheets := sheet_names(path):
        if len(sheets) > 1:
            raise InputError(f"{path} has several tables: {some(sheets)}. Save one by itself.")
        rows = [list(map(cell_text, row)) for row in sheet_cells(path, sheets[0])[1]]
    else:
        rows = _text_rows(path)
    rows = [[unguarded(normalize("NFKC", cell).strip()) for cell in row] for row in rows]
    rows = [row for row in rows if any(row)]
    totals = are_totals([row[0] for row in rows], of_patients=False)
    return [row for row, is_total in zip(rows, totals, strict=True) if not is_total]


def _text_rows(path: Path) -> list[list[str]]:
    with open_text(path) as stream:
        lines = list(islice(stream, MAX_ROWS + 1))
    if len(lines) > MAX_ROWS:
        raise too_large(path, f"{MAX_ROWS:,} rows")
    lines = [line for line in lines if line.strip() and not line.startswith(("#", "sep=", "```"))]
    # A comma comes last, since it may be a decimal mark.
    marks = (mark for mark in "\t;|," if 2 * sum(mark in line for line in lines) >= len(lines))
    separator = next(marks, "\t")
    if separator == "|" and all("," in line for line in lines):  # ids such as TP53|7157
        separator = ","
    try:
        # Line by line, so that a stray quote cannot swallow the genes after it.
        return [next(csv.reader([line], delimiter=separator)) for line in lines]
    except csv.Error as error:
        raise InputError(f"{path} cannot be read ({error}). Put one gene on each line.") from error


def gene_column(row: list[str]) -> int | None:
    """The place of a heading such as `Gene symbol`."""
    name = first_named(row, _GENE_COLUMNS)
    return None if name is None else row.index(name)
