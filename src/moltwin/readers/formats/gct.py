"""The matrices of GenePattern and GSEA: GCT 1.2 and 1.3, and text with a description column."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import pandas as pd

from moltwin.cohort.analyte import kind_from_name
from moltwin.cohort.names import resolve
from moltwin.errors import InputError
from moltwin.readers.contents import Assay, Contents, Format
from moltwin.readers.formats.annotations import placed
from moltwin.readers.formats.classes import read_classes
from moltwin.readers.formats.several import together
from moltwin.readers.formats.small_tables import cells_of, is_count
from moltwin.readers.grid import misaligned
from moltwin.readers.margins import are_totals
from moltwin.readers.paths import file_stem, files_beside
from moltwin.readers.program_tables import read_matrix
from moltwin.readers.text import head, open_text

_SIZES = {"#1.2": 2, "#1.3": 4}  # how many numbers each version declares
_TEXT_HEADERS = (["name", "description"], ["gene", "name"])
_ABSENT = "-666"  # among the annotations of GCT 1.3


def read_gct(
    paths: Sequence[Path], *, classes: Path | None = None, feature_column: str | None = None
) -> Contents:
    """`classes` is a CLS file; one named like the matrix is found. Features are by first column."""
    matrices = [path for path in paths if not _is_cls(path)]
    if not matrices:
        raise InputError(f"{paths[0]} names no samples. Give the matrix that it belongs to.")
    given = [path for path in paths if _is_cls(path)]
    found = {}
    for path in matrices:
        labels, values, described = _matrix(path)
        labels = labels.loc[:, ~labels.columns.duplicated()]
        column = resolve("column", feature_column or labels.columns[0], labels.columns, str(path))
        values.columns = pd.Index(labels[column].where(labels[column] != "", labels.iloc[:, 0]))
        values = values.rename_axis(columns=None)
        samples, notes = placed(described, path.name)
        alone = given[0] if len(matrices) == len(given) == 1 else None
        if cls := classes or _classes_of(path) or alone:
            samples = pd.concat([samples, read_classes(cls, samples.index)], axis="columns")
            notes.append(f"{path.name}: the samples' classes are from {cls.name}.")
        kind = kind_from_name(file_stem(path))
        assay = Assay(values, "rna" if kind in ("other", "clinical") else kind)
        found[path] = Contents({"": assay}, None, samples if samples.shape[1] else None, notes)
    return together(found)


def _matrix(path: Path) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The features' annotations, the values, and the samples' annotations."""
    top = [cells_of(line) for line in head(path, 3)] + [[""]] * 3
    if not top[0][0].startswith("#"):
        labels, values = read_matrix(path, labels=2)
        ids = labels.iloc[:, 0]
        named = (labels != "").any(axis="columns").to_numpy()
        genes = named & ~are_totals(list(ids), of_patients=False)
        return labels[genes], values.loc[:, genes], pd.DataFrame(index=values.index)
    sizes = " ".join(top[1]).split()
    if len(sizes) != _SIZES.get(top[0][0]) or not all(map(is_count, sizes)):
        raise InputError(
            f"{path} must begin with #1.2 and a line with its numbers of rows and samples, or with "
            "#1.3 and those and the numbers of row and column annotations."
        )
    rows, n_samples, n_labels, n_described = [*map(int, sizes), 1, 0][:4]
    header, names = top[2][: 1 + n_labels], pd.Index(top[2][1 + n_labels :])
    with open_text(path) as stream:
        lines = [cells_of(line) for line in islice(stream, 3, 3 + min(n_described, 10**6))]
        counted = sum(bool(line.strip()) for line in stream)
    if (counted, len(names)) != (rows, n_samples):
        raise InputError(
            f"{path} declares {rows} rows and {n_samples} samples, but has {counted} and "
            f"{len(names)}. If it was edited, correct its second line; if not, copy it again."
        )
    padded = {line[0]: (line[len(header) :] + [""] * n_samples)[:n_samples] for line in lines}
    described = pd.DataFrame(padded, index=names, dtype=object)
    if n_described:
        labels, values = _below_annotations(path, 3 + n_described, len(header), n_samples)
    else:
        labels, values = read_matrix(path, skip=2, labels=len(header))
    if len(values) != n_samples:
        raise misaligned(path, "its header has stray quotes")
    labels = labels.set_axis(header, axis="columns")
    return labels, values.set_axis(names), described.mask(described == _ABSENT)


def _below_annotations(
    path: Path, skip: int, n_labels: int, n_samples: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    width = n_labels + n_samples
    with open_text(path) as stream:
        for number, line in enumerate(islice(stream, skip, None), skip + 1):
            if line.strip() and not line.rstrip().count("\t") < width <= line.count("\t") + 1:
                raise InputError(f"{path}: line {number} does not have {width} cells. Correct it.")
    with open_text(path) as stream:
        try:
            table = pd.read_csv(
                stream,
                sep="\t",
                header=None,
                skiprows=skip,
                usecols=range(width),
                converters=dict.fromkeys(range(n_labels), str),
                dtype=dict.fromkeys(range(n_labels, width), float),
                na_values=["na"],
            )
        except ValueError as error:
            raise InputError(f"{path}: a value is no number ({error}). Correct it.") from error
    table = table[table[0] != ""]
    return table.iloc[:, :n_labels], table.iloc[:, n_labels:].T


def _is_cls(path: Path) -> bool:
    return path.name.lower().endswith((".cls", ".cls.gz"))


def _classes_of(matrix: Path) -> Path | None:
    """`Leukemia.cls` for `Leukemia.gct` or `Leukemia_hgu95av2.txt`."""
    fitting = [
        path
        for path in files_beside(matrix, "*.cls", "*.cls.gz")
        if re.match(rf"{re.escape(file_stem(path))}($|[._-])", file_stem(matrix), re.IGNORECASE)
    ]
    return max(fitting, key=lambda path: len(file_stem(path)), default=None)


def _recognises(path: Path, lines: Sequence[str]) -> bool:
    if _is_cls(path) or path.name.lower().endswith((".gct", ".gct.gz")):
        return path.is_file()
    header = cells_of(lines[0].lower()) if lines else [""]
    return header[0] in _SIZES or (header[:2] in _TEXT_HEADERS and len(header) > 3)


FORMAT = Format("gct", _recognises, read_gct)
