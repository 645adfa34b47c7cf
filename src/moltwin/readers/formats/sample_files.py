"""Assays that come as a file, or a folder, for each sample."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from moltwin.errors import InputError, some
from moltwin.readers.formats.small_tables import TOP_LINES
from moltwin.readers.paths import file_stem
from moltwin.readers.text import head

IsSample = Callable[[Sequence[str]], bool]

_DEPTH = 3
_TEXT_NAME = re.compile(r".*\.(tsv|csv|txt|tab|sf)(\.gz)?", re.IGNORECASE)
_PROGRAM_WORDS = re.compile(
    r"((^|[._-])(abundance|quants?|genes|kallisto|salmon|star|out|output|rna_seq"
    r"|(augmented_)?star_gene_counts)|[._-]?ReadsPerGene)+$",
    re.IGNORECASE,
)


def _text_files(folder: Path, depth: int = _DEPTH) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if not path.is_dir():
            if _TEXT_NAME.fullmatch(path.name):
                yield path
        elif depth > 1:
            yield from _text_files(path, depth - 1)


def _first_lines(path: Path) -> list[str]:
    try:
        return head(path, TOP_LINES)
    except InputError:
        if re.search(r"abundance|quant|counts|ReadsPerGene", path.name):
            raise  # a damaged sample must not vanish unseen
        return []


def sample_files(paths: Sequence[Path], is_sample: IsSample, what: str) -> list[Path]:
    """The samples' files among these paths and within these folders."""
    files = [file for path in paths for file in (_text_files(path) if path.is_dir() else [path])]
    found = [file for file in dict.fromkeys(files) if is_sample(_first_lines(file))]
    if not found:
        raise InputError(f"No {what} were found in {some(paths)}. Check the path and the format.")
    return found


def own_name(path: Path, programs_words: re.Pattern[str]) -> str:
    """A file's name without programs' words or, if nothing else is there, its folder's."""
    names = (programs_words.sub("", part) for part in reversed(path.absolute().parts))
    return next(filter(None, names))


def by_sample(files: Sequence[Path]) -> dict[str, Path]:
    """`S1` for `S1.sf`, `S1_abundance.tsv` and `S1/kallisto/abundance.tsv`."""
    named: dict[str, Path] = {}
    for file in files:
        name = own_name(file.with_name(file_stem(file)), _PROGRAM_WORDS)
        if (other := named.setdefault(name, file)) != file:
            raise InputError(
                f"{other} and {file} are both of sample {name!r}. "
                "Name each file, or its folder, after its sample."
            )
    return named


def count_matrix(
    files: Mapping[str, Path],
    read: Callable[[Path], pd.Series],
    ids: pd.Index,
    features: pd.Series,
) -> pd.DataFrame:
    """Samples x features, summing the `ids` of each feature and skipping those with none.

    `read` gives a file's counts by id, and all files must have the same ids. Only one file is held
    at a time.
    """
    codes, names = pd.factorize(features.to_numpy())
    values = np.empty((len(files), len(names)))
    first = next(iter(files.values()))
    for row, file in zip(values, files.values(), strict=True):
        counts = read(file)
        if not counts.index.equals(ids):
            odd = counts.index.symmetric_difference(ids)
            if len(odd) or counts.index.has_duplicates or ids.has_duplicates:
                raise InputError(
                    f"{file} and {first} do not list the same ids; they differ in "
                    f"{some(odd) or 'repeats'}. One is cut short, or was counted with another "
                    "reference: quantify all samples alike."
                )
            counts = counts[ids]
        if not (counts >= 0).all():
            raise InputError(
                f"{file} has no valid count for {some(counts.index[~(counts >= 0)])}. "
                "The file may be cut short; copy it again."
            )
        row[:] = np.bincount(codes + 1, counts.to_numpy(), len(names) + 1)[1:]
    return pd.DataFrame(values, index=pd.Index(list(files)), columns=names, copy=False)
