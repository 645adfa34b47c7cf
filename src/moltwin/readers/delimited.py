"""CSV and TSV files."""

from pathlib import Path

from moltwin.arrays import Mask
from moltwin.errors import InputError
from moltwin.readers.decimals import likely_mark
from moltwin.readers.grid import Grid
from moltwin.readers.layout import find_layout
from moltwin.readers.raw_table import TOP_LINES, RawTable
from moltwin.readers.scanner import read_grid
from moltwin.readers.text import head, open_text

_SPELT_OUT = {"tab": "\t", "\\t": "\t", "space": " "}


def open_delimited(
    path: Path, *, separator: str | None, header_row: int | None, encoding: str | None
) -> RawTable:
    if separator is not None:
        separator = _SPELT_OUT.get(separator, separator)
        if (
            len(separator) != 1
            or not separator.isascii()
            or separator.isalnum()
            or (separator in '"\r\n.+-')
        ):
            raise InputError(
                f'{path}: {separator!r} cannot be the separator. Give one such as "," or "tab".'
            )
    lines = [line + "\n" for line in head(path, TOP_LINES + (header_row or 0), encoding)]
    if any("\0" in line for line in lines):
        raise InputError(
            f"{path} has NUL characters, so it is not UTF-8 text or is damaged. Save it as "
            "'CSV UTF-8', or set `encoding` in study.toml."
        )
    layout = find_layout(lines, str(path), separator, header_row)

    def load(verbatim: Mask, mark: str) -> Grid:
        with open_text(path, encoding) as stream:
            skip, by = layout.lines_before_data, layout.separator
            return read_grid(stream, path, skip=skip, separator=by, verbatim=verbatim, mark=mark)

    cells = (cell for row in layout.top[:60] for cell in row[:200])
    return RawTable(str(path), layout, load, likely_mark(cells, layout.separator))
