"""Short lists of samples, genes or pairs of genes."""

import re
from collections.abc import Iterable
from pathlib import Path

from moltwin.cohort.names import first_named
from moltwin.errors import InputError
from moltwin.readers.text import open_text

_HEADINGS = (
    "sample", "samples", "sample_id", "tumor_sample_barcode", "id", "patient", "patient_id",
    "gene", "genes", "hugo_symbol", "symbol", "gene_symbol", "gene_name", "gene1", "gene_a",
    "fusion", "fusions", "fusion_name", "pair",
)  # fmt: skip
_KEYED_LIST = re.compile(r"^(?:case_list_ids|gene_list):(.*)", re.MULTILINE)


def read_list(path: Path) -> list[list[str]]:
    """The cells of each row of a short list, without its heading or comments."""
    with open_text(path) as stream:
        text = stream.read()
    if keyed := _KEYED_LIST.search(text):  # a cBioPortal case list or gene panel
        rows = [[name] for name in keyed[1].split()]
    else:
        lines = (re.split(r"[\t,;]", line) for line in text.splitlines())
        rows = [[cell.strip().strip('"') for cell in cells] for cells in lines]
        rows = [cells for cells in rows if cells[0] and not cells[0].startswith("#")]
        headings = [at for at, cells in enumerate(rows[:10]) if first_named(cells[:1], _HEADINGS)]
        rows = rows[headings[0] + 1 :] if headings else rows
    if not rows:
        raise InputError(f"{path} lists nothing. Write one name on each line.")
    return rows


def read_names(path: Path) -> list[str]:
    """A list's first column, or the cells of one long row."""
    rows = read_list(path)
    across = len(rows) == 1 and len(rows[0]) > 2
    return distinct(filter(None, rows[0]) if across else (cells[0] for cells in rows))


def distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
