"""What Calamine does not tell of a workbook: its size, unworked formulas and padded numbers."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import fromstring
from xml.parsers.expat import ParserCreate
from zipfile import ZipFile, is_zipfile

from moltwin.errors import InputError
from moltwin.readers.grid import too_large

MAX_WORKBOOK_BYTES = 2 * 2**30
MAX_SHEET_CELLS = 50_000_000

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c (?>[^<>]*?r="([A-Z]{1,3})(\d{1,9})")[^<>]*+(?<!/)>')
_STYLE = re.compile(rb' s="(\d+)"')
# A program that writes a formula leaves its value to the next spreadsheet that opens the file.
_NO_VALUE = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")


def check_workbook(path: Path) -> None:
    """Calamine lays a sheet out in full, so that one far cell could exhaust the memory."""
    facts = path.stat()
    _check(path, facts.st_size, facts.st_mtime_ns)


@lru_cache(maxsize=16)
def _check(path: Path, size: int, _modified: int) -> None:
    limit = f"{MAX_WORKBOOK_BYTES >> 30} GB for a workbook, unpacked"
    if size > MAX_WORKBOOK_BYTES:
        raise too_large(path, limit)
    if not is_zipfile(path):
        return
    with ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise too_large(path, limit)
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                _check_sheet(_chunks(archive, name), path)
            elif name == "content.xml":
                with archive.open(name) as stream:
                    _check_open_document(stream, path)


def _check_extent(n_rows: int, n_columns: int, path: Path) -> None:
    if n_rows * n_columns > MAX_SHEET_CELLS:
        raise too_large(path, f"{MAX_SHEET_CELLS:,} cells in a sheet, up to its last one")


def _check_open_document(stream: IO[bytes], path: Path) -> None:
    """A row or cell may stand for any number like it. Those that are empty cost nothing."""
    row = column = width = 0

    def start(tag: str, facts: dict[str, str]) -> None:
        nonlocal row, column, width
        if tag == "table:table":
            row = width = 0
        elif tag == "table:table-row":
            row, column = row + abs(int(facts.get("table:number-rows-repeated", 1))), 0
        elif tag.endswith("table-cell"):
            column += abs(int(facts.get("table:number-columns-repeated", 1)))
            if any(name.startswith("office:") for name in facts):
                _check_extent(row, width := max(width, column), path)

    parser = ParserCreate()
    parser.StartElementHandler = start
    parser.ParseFile(stream)


def _check_sheet(chunks: Iterator[bytes], path: Path) -> None:
    n_rows = n_columns = 0
    for xml in chunks:
        cells = _FILLED_CELL.findall(xml)
        n_rows = max([n_rows, *map(int, {row for _, row in cells})])
        n_columns = max([n_columns, *map(_column_number, {letters for letters, _ in cells})])
        _check_extent(n_rows, n_columns, path)
        for formula in _NO_VALUE.finditer(xml):
            cell = _FILLED_CELL.match(xml, max(xml.rfind(b"<c ", 0, formula.start()), 0))
            if cell and b't="str"' not in cell[0]:
                raise InputError(
                    f"{path}: the formula in cell {(cell[1] + cell[2]).decode()} has never been "
                    "calculated. Open the workbook in a spreadsheet and save it."
                )


def padded_cells(path: Path, sheet: str) -> Iterator[tuple[int, int, int]]:
    """The row, column and digits of each cell whose format shows 7 as 007."""
    if not is_zipfile(path):
        return
    with ZipFile(path) as archive:
        if not {"xl/styles.xml", "xl/workbook.xml"} <= set(archive.namelist()):
            return

        def elements(name: str, pattern: str) -> list[dict[str, str]]:
            return [found.attrib for found in fromstring(archive.read(name)).iterfind(pattern)]

        digits = {
            form.get("numFmtId"): len(form["formatCode"])
            for form in elements("xl/styles.xml", "{*}numFmts/{*}numFmt")
            if re.fullmatch("00+", form.get("formatCode", ""))
        }
        if not digits:
            return
        styles = [digits.get(s.get("numFmtId")) for s in elements("xl/styles.xml", "{*}cellXfs/*")]
        padding = {str(number).encode(): width for number, width in enumerate(styles) if width}
        own = (s for s in elements("xl/workbook.xml", "{*}sheets/*") if s.get("name") == sheet)
        ids = [value for each in own for key, value in each.items() if key.endswith("}id")]
        links = elements("xl/_rels/workbook.xml.rels", "*")
        target = next((link["Target"] for link in links if link["Id"] in ids), "")
        for xml in _chunks(archive, target[1:] if target.startswith("/") else f"xl/{target}"):
            for cell in _FILLED_CELL.finditer(xml):
                if (style := _STYLE.search(cell[0])) and style[1] in padding:
                    yield int(cell[2]) - 1, _column_number(cell[1]) - 1, padding[style[1]]


def _chunks(archive: ZipFile, name: str) -> Iterator[bytes]:
    """Overlapping, so that each cell is whole in one."""
    with archive.open(name) as stream:
        xml = b""
        while chunk := stream.read(2**22):
            yield (xml := xml[-10_000:] + chunk)


def _column_number(letters: bytes) -> int:
    return int(sum((letter - ord("@")) * 26**power for power, letter in enumerate(letters[::-1])))
