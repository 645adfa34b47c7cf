"""kallisto's and salmon's estimated reads per transcript, summed to genes as tximport does."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from moltwin.cohort.omissions import features_left_out
from moltwin.errors import InputError, some
from moltwin.readers.contents import Assay, Contents, Format
from moltwin.readers.formats.sample_files import by_sample, count_matrix, sample_files
from moltwin.readers.formats.small_tables import rows_of, top_of
from moltwin.readers.text import head, open_text

# The columns of ids and of reads, then another that tells the program.
_KALLISTO = ("target_id", "est_counts", "eff_length")
_SALMON = ("Name", "NumReads", "EffectiveLength")
_VERSION = r"^(ENS[A-Z]*\d+|[NX][MR]_\d+)\.\d+"
_SYMBOL_HEADER = re.compile(r".*(gene.?name|symbol|ext.?gene).*", re.IGNORECASE)
_MOST_COLUMNS = 100  # of a table of transcripts, that are searched
_GENCODE_SYMBOL = 5  # transcript|gene|havana gene|havana transcript|transcript name|gene name|...


def read_kallisto(paths: Sequence[Path], *, transcripts: Path | None = None) -> Contents:
    """`abundance.tsv` files. `transcripts` is a table of each transcript's gene."""
    return _read(paths, _KALLISTO, "kallisto abundance tables", transcripts)


def read_salmon(paths: Sequence[Path], *, transcripts: Path | None = None) -> Contents:
    """`quant.sf` files. `transcripts` is a table of each transcript's gene."""
    return _read(paths, _SALMON, "salmon quant.sf tables", transcripts)


def _has(columns: Sequence[str], lines: Sequence[str]) -> bool:
    return set(columns) <= set(top_of(lines, columns[1]).names)


def _read(paths: Sequence[Path], columns: Sequence[str], what: str, table: Path | None) -> Contents:
    def reads(file: Path) -> pd.Series:
        rows = top_of(head(file), columns[1]).columns(file, columns[:2], columns[1:2])
        return rows.set_index(columns[0])[columns[1]]

    found = sample_files(paths, partial(_has, columns), what)
    # salmon writes quant.genes.sf beside quant.sf when it is given genes.
    files = by_sample([file for file in found if ".genes." not in file.name] or found)
    first = next(iter(files.values()))
    first_reads = reads(first)
    ids = first_reads.index.to_series()
    fields = ids.str.split("|")
    if table:
        genes = _genes_in(table, fields.str[0])
        note = f"Transcripts' reads were summed to genes by {table.name}."
        if first_reads[genes.isna()].sum() > first_reads.sum() / 2 or genes.isna().all():
            raise InputError(
                f"{table} lacks the transcripts with most of the reads in {first}, such as "
                f"{some(ids[genes.isna()], 3)}. Use the table of the reference that was indexed."
            )
    elif (ids.str.count(r"\|") >= _GENCODE_SYMBOL).any():
        genes = fields.str[_GENCODE_SYMBOL].fillna(ids)
        note = "Transcripts' reads were summed to the genes named in their GENCODE ids."
    else:
        genes = ids
        note = (
            "The features are transcripts, not genes, since nothing names their genes. To sum "
            "them, set `transcripts` in study.toml to a table of transcripts and genes."
        )
    counts = count_matrix(files, reads, first_reads.index, genes)
    return Contents(
        {"": Assay(counts, "rna", "counts", "sum")},
        notes=[] if ".genes." in first.name else [note],
        omissions=features_left_out(table, ids[genes.isna()], "a transcript with no gene"),
    )


def _genes_in(path: Path, transcripts: pd.Series) -> pd.Series:
    """Each transcript's gene, by symbol if the table has one. Versions are ignored."""

    def unversioned(ids: pd.Series) -> pd.Series:
        return ids.str.replace(_VERSION, r"\1", regex=True)

    with open_text(path) as stream:
        table = pd.DataFrame(row[:_MOST_COLUMNS] for row in rows_of(stream, path)).fillna("")
    if table.shape[1] < 2:
        raise InputError(f"{path} needs two columns: transcripts, and their genes.")
    wanted = unversioned(transcripts)
    matches = [unversioned(table[column]).isin(wanted).sum() for column in table]
    keys = unversioned(table[matches.index(max(matches))])
    others = [column for column, count in enumerate(matches) if count < max(*matches, 1)] or [1]
    symbols = [column for column in others if _SYMBOL_HEADER.fullmatch(table[column][0])]
    named = [column for column in others if "gene" in table[column][0].lower()]
    # With no header, the columns are as kallisto's t2g.txt has them: transcript, gene, symbol.
    symbol = table[(symbols or named or others[1:2] or others)[0]]
    genes = symbol.where(symbol != "", table[(named or others)[0]]).set_axis(pd.Index(keys))
    genes = genes[(genes != "") & genes.index.isin(wanted)]
    torn = genes.groupby(level=0).nunique() > 1
    if torn.any():
        raise InputError(
            f"{path} gives more than one gene for {some(torn.index[torn])}. Keep one row for each."
        )
    return wanted.map(genes[~genes.index.duplicated()])


FORMATS = (
    Format("kallisto", lambda path, lines: _has(_KALLISTO, lines), read_kallisto),
    Format("salmon", lambda path, lines: _has(_SALMON, lines), read_salmon),
)
