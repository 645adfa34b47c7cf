"""CLS files: the class, or some numbers, for each sample of a matrix, in the matrix's order."""

from pathlib import Path

import pandas as pd

from moltwin.errors import InputError, some
from moltwin.readers.formats.small_tables import is_count
from moltwin.readers.text import open_text


def read_classes(path: Path, samples: pd.Index) -> pd.DataFrame:
    """Phenotypes are what is to be predicted, so they are named as outcomes."""
    with open_text(path) as stream:
        lines = [line.strip() for line in stream if line.strip()]
    if lines and lines[0].lower() == "#numeric":
        columns = _numeric(lines[1:], path)
    else:
        columns = {"class": _categorical(lines, path)}
    for column in columns.values():
        if len(column) != len(samples):
            raise InputError(
                f"{path} has {len(column)} labels, but its matrix has {len(samples)} samples. "
                "Give the CLS file that was made for this matrix."
            )
    return pd.DataFrame({name: c.to_numpy() for name, c in columns.items()}, index=samples)


def _numeric(lines: list[str], path: Path) -> dict[str, pd.Series]:
    columns = {}
    for block in "\n".join(["", *lines]).split("\n#")[1:]:
        name, _, values = block.partition("\n")
        try:
            numbers = ["nan" if value.upper() == "NA" else value for value in values.split()]
            columns[f"{name.strip()} outcome"] = pd.Series([*map(float, numbers)], dtype=float)
        except ValueError as error:
            raise InputError(f"{path}: {name!r} must hold only numbers ({error}).") from None
    return columns


def _categorical(lines: list[str], path: Path) -> pd.Series:
    sizes = lines[0].split() if len(lines) > 2 else []
    if len(sizes) != 3 or not all(map(is_count, sizes)) or not lines[1].startswith("#"):
        raise InputError(
            f"{path} is not a CLS file. It needs a line such as '38 2 1', a line of class names "
            "such as '# ALL AML', and a line with each sample's label."
        )
    names, labels = lines[1][1:].split(), " ".join(lines[2:]).split()
    seen = list(dict.fromkeys(labels))
    if (len(labels), len(names)) != (int(sizes[0]), int(sizes[1])) or len(seen) > len(names):
        raise InputError(
            f"{path} declares {sizes[0]} samples in {sizes[1]} classes, but has {len(labels)} "
            f"labels of {len(seen)} sorts, and {len(names)} class names. Correct the file."
        )
    if set(seen) <= set(names):
        return pd.Series(labels)
    # GSEA gives the first name to the first label that appears, and GenePattern to label 0.
    numbered = all(map(is_count, seen))
    if len(seen) < len(names) or (numbered and seen != sorted(seen, key=int)):
        raise InputError(
            f"{path}: the labels appear in the order {some(seen)}, so programs disagree on which "
            f"is {names[0]!r}. Write the class names themselves as the labels."
        )
    return pd.Series(labels).map(dict(zip(seen, names, strict=True)))
