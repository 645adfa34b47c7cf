"""Genes x samples as numbers alone, with the genes and the samples listed in files beside it."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from moltwin.errors import InputError
from moltwin.readers.contents import Assay, Contents, Format
from moltwin.readers.formats.several import together
from moltwin.readers.formats.small_tables import cells_of
from moltwin.readers.paths import file_stem, files_beside
from moltwin.readers.text import head, open_text

_ROLE = re.compile(r"(.*?)s?[._-]?(data|matrix|genes|samples)", re.IGNORECASE)
_NUMBERS = re.compile(r"[-+.\deE]+(\s+[-+.\deE]+){2,}\s*")
_HEADINGS = re.compile(r"(name|id|gene|probe|sample|symbol)s?([ _.]?(id|name|symbol))?", re.I)


def read_bare_matrix(
    paths: Sequence[Path], *, genes: Path | None = None, samples: Path | None = None
) -> Contents:
    """`X_data.txt` goes with `X_genes.txt` and `X_samples.txt`, whose second column is a class."""
    matrices = [path for path in paths if _role(path)[1] not in ("genes", "samples")]
    if not matrices:
        raise InputError(f"{paths[0]} only lists names. Give the matrix that it belongs to.")
    found = {}
    for path in matrices:
        with open_text(path) as stream:
            try:
                values = np.loadtxt(stream, ndmin=2)
            except ValueError as error:
                if isinstance(error, InputError | UnicodeError):
                    raise
                cause = str(error).partition(";")[0]
                raise InputError(f"{path} is not a full matrix of numbers: {cause}") from None
        features = _listed(genes, path, "genes", len(values))
        columns = _listed(samples, path, "samples", values.shape[1])
        table = pd.DataFrame(values.T, columns.index, features.index, copy=False)
        classes = columns.to_frame("class").dropna(axis="columns", how="all")
        found[path] = Contents({"": Assay(table, "rna")}, samples=classes)
    return together(found)


def _role(path: Path) -> tuple[str, str]:
    """The set of files that this one belongs to, and its part in it."""
    found = _ROLE.fullmatch(stem := file_stem(path).lower())
    return (found[1], found[2]) if found else (stem.removesuffix("s"), "data")


def _listed(given: Path | None, matrix: Path, what: str, count: int) -> pd.Series:
    """The second cell of each line, by its first."""
    near = (path for path in files_beside(matrix, "*") if _role(path) == (_role(matrix)[0], what))
    if (path := given or next(near, None)) is None:
        raise InputError(
            f"{matrix} holds only numbers, with no header and no names. Add them, or list its "
            f"{what} in a file, one to a line, and name that with `{what}` in study.toml."
        )
    with open_text(path) as stream:
        lines = [cells_of(line) for line in stream if line.strip("\0 \t\n")]  # NULs pad some
    if lines and _HEADINGS.fullmatch(lines[0][0]):
        del lines[0]
    if len(lines) != count:
        raise InputError(
            f"{path} lists {len(lines)} {what}, but {matrix} has {count}. Genes are its rows and "
            "samples its columns, and a list has one to a line."
        )
    return pd.Series([[*line, None][1] for line in lines], [line[0] for line in lines], object)


def _is_bare(lines: Sequence[str]) -> bool:
    top = lines[:5]
    is_even = len({len(line.split()) for line in top}) == 1
    return len(top) > 1 and is_even and all(map(_NUMBERS.fullmatch, top))


def _recognises(path: Path, lines: Sequence[str]) -> bool:
    name, role = _role(path)
    if role not in ("genes", "samples") or not path.is_file():
        return _is_bare(lines)
    matrices = files_beside(path, "*.txt", "*.txt.gz", "*.tsv", "*.tsv.gz")
    return any(
        _role(m) in ((name, "data"), (name, "matrix")) and _is_bare(head(m, 5)) for m in matrices
    )


FORMAT = Format("bare-matrix", _recognises, read_bare_matrix)
