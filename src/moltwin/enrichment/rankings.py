"""Genes with a score each, from a `.rnk` file or a table of differential expression."""

from itertools import islice, zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from moltwin.cohort.cells import category, number
from moltwin.cohort.names import first_named, resolve
from moltwin.enrichment.typed_rows import NUMBER, gene_column, typed_rows
from moltwin.errors import InputError, some
from moltwin.readers.decimals import settle
from moltwin.readers.features import repair_dates

_RATIOS = ("fold_change", "fc", "hazard_ratio", "hr", "odds_ratio", "ratio")
# In order of preference: a test statistic allows for each gene's noise.
_SCORES = (
    "score", "rank_metric", "stat", "statistic", "t", "d", "z", "z_score", "signal_to_noise",
    "log2_fold_change", "log_fc", "log2_fc", "avg_log2_fc", "log_fold_change", "correlation",
    *_RATIOS,
)  # fmt: skip
_BEST_WHEN_LOW = (
    "p", "p_value", "p_val", "padj", "p_adj", "adj_p_val", "p_val_adj", "fdr", "q", "q_value",
    "q_val",
)  # fmt: skip


def read_ranking(path: str | Path, score: str | None = None) -> tuple[pd.Series, list[str]]:
    """Each row's score, by gene, and notes. `score` names its column, where there are several."""
    path = Path(path).expanduser()
    rows = typed_rows(path)
    if all(len(row) == 1 for row in rows):  # typed with spaces between
        rows = [row[0].split() for row in rows]
    header, body = _parted(rows)
    if not body:
        raise InputError(
            f"{path} has no scores. Put a gene and its score on each line; a list of genes alone "
            "goes to --genes."
        )
    table = list(zip_longest(*body, fillvalue=""))
    header += [""] * (len(table) - len(header))
    filled = [at for at, cells in enumerate(table) if any(cells)]
    numeric = [at for at in filled if _mostly_numbers(table[at])]
    genes = gene_column(header[: len(table)])
    if genes is None:
        genes = next((at for at in filled if at not in numeric), filled[0])
    columns = {header[at] or f"column {at + 1}": at for at in numeric if at != genes}
    name = _score_column(columns, score, path)
    names, notes = repair_dates(table[genes])
    scores = _numbers(pd.Series(table[columns[name]], names, dtype=object), name, path)
    if first_named([name], _RATIOS) and (scores.dropna() > 0).all():
        scores = pd.Series(np.log2(scores))
        notes.append(f"{name!r} is a ratio, so its logarithm is the score.")
    elif len(columns) > 1:
        notes.append(f"the score is the column {name!r}; --score chooses another.")
    if header[genes] and gene_column(header) is None:
        notes.append(f"the line of {some([header[genes]])} is taken for the header.")
    named = [category(gene) != "" for gene in names]
    if not any(named):
        raise InputError(f"{path} names no genes. Put a gene and its score on each line.")
    return scores[named], [f"In {path.name}, {note}" for note in notes]


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


def _mostly_numbers(cells: tuple[str, ...]) -> bool:
    known = list(islice(filter(category, cells), 500))
    return 2 * sum(map(_is_number, known)) > len(known)


def _parted(rows: list[list[str]]) -> tuple[list[str], list[list[str]]]:
    """The header, if there is one, and the rows of genes; titles and footnotes go."""
    rows = [row for row in rows if len(row) > 1]
    filled = [sum(map(bool, row)) for row in rows]
    start = next(
        (at for at, row in enumerate(rows) if filled[at] > 1 and any(map(_is_number, row[1:]))),
        len(rows),
    )
    above = [at for at in range(start) if any(map(category, rows[at][1:]))]
    body = [row for row, count in zip(rows[start:], filled[start:], strict=True) if count > 1]
    if not (above and body):
        return [], body
    header = rows[max(reversed(above), key=filled.__getitem__)]
    # R leaves the heading off its row names.
    shifted = all(len(row) == len(header) + 1 for row in body) and any(row[-1] for row in body)
    return [""] * shifted + header, [row for row in body if row != header]


def _score_column(columns: dict[str, int], wanted: str | None, path: Path) -> str:
    if wanted:
        name = resolve("column of numbers", wanted, columns, str(path))
    elif len(columns) == 1:
        name = next(iter(columns))
    elif not (name := first_named(columns, _SCORES) or ""):
        raise InputError(
            f"{path} has the columns of numbers {some(columns, 12)}. Name one with --score."
            if columns
            else f"{path} has no column of numbers. Put a gene and its score on each line."
        )
    if first_named([name], _BEST_WHEN_LOW):
        raise InputError(
            f"{path}: {name!r} would put the weakest genes first, and has no direction. Rank by a "
            "signed statistic or a log fold change."
        )
    return name


def _numbers(cells: pd.Series, name: str, path: Path) -> pd.Series:
    values = pd.to_numeric(cells, errors="coerce").astype(float)
    odd = values.isna().to_numpy()
    if odd.any():
        has_points = any("." in cell for cell in cells)
        notation = settle(((name, cell) for cell in cells), "\t" if has_points else ";", str(path))
        read = [number(notation.plain(c).lower()) if category(c) else np.nan for c in cells]
        if None in read:
            gene, cell = cells.index[read.index(None)], cells.iloc[read.index(None)]
            raise InputError(
                f"{path}: {gene[:60]!r} has {cell[:60]!r} in {name!r}. Write a number, or leave "
                "the cell empty."
            )
        values = pd.Series(read, cells.index, dtype=float)
    return values


def one_score_each(scores: pd.Series) -> tuple[pd.Series, list[str]]:
    """Without empty scores, and with the mean for a gene that has several; and notes."""
    try:
        scores = scores.set_axis(scores.index.astype(str).str.strip()).astype(float)
    except (TypeError, ValueError):
        raise InputError("A ranking is a series of numbers, indexed by gene.") from None
    if len(endless := scores.index[np.isinf(scores.to_numpy())]):
        raise InputError(f"The scores of {some(endless)} are infinite. Give finite ones, or none.")
    known, notes = scores.dropna().sort_values(), []
    merged = known.groupby(level=0).mean()
    if len(known) < len(scores):
        notes.append(f"{len(scores) - len(known):,} genes have no score, and are left out.")
    if len(merged) < len(known):
        repeated = sorted(set(known.index[known.index.duplicated()]))
        notes.append(f"Genes on several rows have the mean of their scores: {some(repeated)}.")
    return merged, notes
