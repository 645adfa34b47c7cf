"""The tables of a Genomic Data Commons clinical download, whichever its layout."""

import io
import re
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from moltwin.cohort import cells
from moltwin.errors import InputError, some
from moltwin.readers.formats.small_tables import text_table, top_of
from moltwin.readers.paths import file_stem, files_beside
from moltwin.readers.text import open_binary, open_text, too_large

CASE = "case_submitter_id"
CASE_NAMES = ("cases.submitter_id", CASE, "submitter_id")  # by layout, newest first
TABLES = ("clinical", "follow_up", "pathology_detail", "exposure", "family_history")
MAX_TABLE_BYTES = 512 * 2**20
MAX_MEMBERS = 1000

_ABSENT = ("'--", "--", "")


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith((".tar.gz", ".tgz", ".tar"))


def field_names(header: Sequence[str]) -> list[str]:
    """Names as in the layout of 2019 to 2025. Later ones have a prefix, as `diagnoses.`."""
    case = next((name for name in CASE_NAMES if name in header), None)
    return [CASE if name == case else re.sub(r"^[a-z_]+\.(?=[a-z])", "", name) for name in header]


def read_gdc_tables(paths: Sequence[Path]) -> dict[str, pd.DataFrame]:
    """Each table's rows as text, indexed by case. The tables beside `clinical.tsv` are read too."""
    files = []
    for path in paths:
        if path.is_dir():
            files += files_beside(path / "_", *(f"{name}.tsv*" for name in TABLES))
        elif is_archive(path):
            files.append(path)
        else:
            files += [path, *files_beside(path, *(f"{name}.tsv*" for name in TABLES[1:]))]
    found: dict[str, list[pd.DataFrame]] = {}
    for file in dict.fromkeys(files):
        for name, text, place in _members(file) if is_archive(file) else [_whole(file)]:
            if name == "clinical" or text.strip().count("\n"):  # the others are often empty
                found.setdefault(name, []).append(_records(text.split("\n"), place))
    if "clinical" not in found:
        raise InputError(
            f"{some(paths)} holds no clinical.tsv. Download the clinical TSV from the GDC portal."
        )
    return {name: pd.concat(parts) for name, parts in found.items()}


def _whole(file: Path) -> tuple[str, str, str]:
    with open_text(file) as stream:
        text = stream.read(MAX_TABLE_BYTES + 1)
    if len(text) > MAX_TABLE_BYTES:
        raise too_large(file, f"{MAX_TABLE_BYTES >> 20} MB for a clinical table")
    name = file_stem(file).lower()
    return name if name in TABLES else "clinical", text, str(file)


def _members(archive: Path) -> Iterator[tuple[str, str, str]]:
    """Nothing is written to disk, so the members' paths and links can do no harm."""
    try:
        with open_binary(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as members:
            total = 0
            for count, member in enumerate(members, 1):
                total += member.size
                if total > MAX_TABLE_BYTES or count > MAX_MEMBERS:
                    limit = f"{MAX_TABLE_BYTES >> 20} MB and {MAX_MEMBERS} files, unpacked"
                    raise too_large(archive, limit)
                name = Path(member.name).name.removesuffix(".tsv")
                if name in TABLES and member.isfile():
                    content = (members.extractfile(member) or io.BytesIO()).read()
                    yield name, content.decode("utf-8-sig"), f"{archive}, {name}.tsv"
            while stream.read(2**16):  # gzip's checksum is at the very end
                pass
    except (tarfile.TarError, UnicodeError) as error:
        raise InputError(
            f"{archive} is truncated or not a GDC archive ({error}). Download it again."
        ) from error


def _records(lines: list[str], place: str) -> pd.DataFrame:
    table = text_table(lines[top_of(lines, *CASE_NAMES).skip :], place)
    table.columns = pd.Index(field_names(list(table.columns)))
    if CASE not in table:
        raise InputError(f"{place} has no {CASE} column, so it is not a GDC clinical table.")
    # Where a treatment and its diagnosis share a field, the diagnosis comes first.
    table = table.loc[:, ~table.columns.duplicated()].set_index(CASE)
    return table.mask(table.isin(_ABSENT)).dropna(axis="columns", how="all")


def texts(table: pd.DataFrame, name: str) -> pd.Series:
    """A field in lower case, and empty where the row or the layout lacks it."""
    if name not in table:
        return pd.Series("", index=table.index)
    return table[name].fillna("").str.lower()


def numbers(table: pd.DataFrame, name: str) -> pd.Series:
    column = texts(table, name).rename(name)
    return pd.Series(cells.as_numbers(column, "number", "The GDC clinical table"), table.index)
