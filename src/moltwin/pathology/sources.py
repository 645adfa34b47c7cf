"""Reports from text files, PDFs, JSON lines and tables, or folders of them."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from moltwin.cohort.names import first_named, id_column
from moltwin.errors import InputError, some
from moltwin.storage.tables import unguarded

MAX_CHARACTERS = 1_000_000
MAX_FILE_BYTES = 500 * 2**20
MAX_PAGES = 500

SUFFIXES = (".txt", ".pdf", ".jsonl", ".csv", ".tsv")
_TEXT_NAMES = ("text", "report_text", "report", "pathology_report", "full_text", "content")
_TCGA_FILE = re.compile(r"TCGA-\w\w-\w{4}(?=\.)")
_TITLE_LINES = 20

Paths = str | Path | Iterable[str | Path]


@dataclass(frozen=True)
class Report:
    """`problem` says why the text could not be had; `patient_id` may then be empty too."""

    patient_id: str
    text: str
    source: str = ""
    problem: str = ""
    note: str = ""


def read_reports(paths: Paths) -> list[Report]:
    """Read files, and all such files below each folder.

    A `.txt` or `.pdf` is one report, and its name is the patient's id. A `.jsonl`, `.csv` or
    `.tsv` has `patient_id` and `text` for each. A file that cannot be read gives a `Report` with a
    `problem`, so that it does not lose the rest.
    """
    files = _files([paths] if isinstance(paths, str | Path) else paths)
    folders = Counter(name for name, _ in {(f.stem.casefold(), f.resolve().parent) for f in files})
    reports: list[Report] = []
    for file in files:
        is_one = file.suffix.lower() in (".txt", ".pdf")
        barcode = _TCGA_FILE.match(file.name)
        name = barcode[0] if barcode else file.stem
        if folders[file.stem.casefold()] > 1:  # p1/report.txt and p2/report.txt are two patients
            name = f"{file.resolve().parent.name}/{name}"
        try:
            reports += [_whole_file(name, file)] if is_one else [*_listed(file)]
        except InputError as error:
            reports.append(Report(name if is_one else "", "", str(file), str(error)))
    return reports


def _files(paths: Iterable[str | Path]) -> list[Path]:
    files: list[Path] = []
    for path in (Path(path).expanduser() for path in paths):
        if path.is_dir():
            results = [marker.parent for marker in path.rglob(".moltwin")]
            found = [
                file
                for file in sorted(path.rglob("*"))
                if file.suffix.lower() in SUFFIXES
                and not any(part.startswith(".") for part in file.relative_to(path).parts)
                and not any(map(file.is_relative_to, results))
                and file.is_file()
            ]
            if not found:
                raise InputError(f"{path} holds no reports. Give files ending in {some(SUFFIXES)}.")
            files += found
        elif path.is_file():
            files.append(path)
        else:
            raise InputError(f"{path}: there is no such file or folder. Check the path.")
    return list({file.resolve(): file for file in files}.values())


def _whole_file(name: str, path: Path) -> Report:
    text = _text(path)
    pages = text.split("\f") if path.suffix.lower() == ".pdf" else []
    blank = [number for number, page in enumerate(pages, 1) if not page.strip()]
    note = f"the pages {some(blank)} have no text. If they are scans, run OCR." * bool(blank)
    return Report(name, text, str(path), note=note)


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"the file is past the limit of {MAX_FILE_BYTES >> 20} MB. Split it.")
        text = _pdf_text(path) if path.suffix.lower() == ".pdf" else path.read_text("utf-8-sig")
    except UnicodeError:
        text = "\0"
    except OSError as error:
        raise InputError(f"the file cannot be opened ({error.strerror}).") from error
    if "\0" in text:
        raise InputError("the file is not UTF-8 text. Save it as UTF-8.")
    return text


def _pdf_text(path: Path) -> str:
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(path) as document:
            if len(document) > MAX_PAGES:
                raise InputError(f"the PDF is past the limit of {MAX_PAGES} pages. Split it.")
            pages = [page.get_textpage().get_text_bounded() for page in document]
    except pypdfium2.PdfiumError as error:
        raise InputError("the file is no PDF, or is damaged or locked. Save it again.") from error
    if not any(page.strip() for page in pages):
        raise InputError(
            "the PDF has no text layer, so it is probably a scan. Run OCR on it first."
        )
    # PDFium marks a hyphen that ends a line with a control character.
    return re.sub("[\0\x02\ufffe]", "", "\n\f".join(pages).replace("\r\n", "\n"))


def _listed(path: Path) -> Iterator[Report]:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"this kind of file is not read. Give one of {some(SUFFIXES)}.")
    if path.suffix.lower() != ".jsonl":
        rows = read_rows(path, {"text": _TEXT_NAMES})
        yield from (_report(row, f"{path}, row {number}") for number, row in rows)
        return
    for number, line in enumerate(_text(path).split("\n"), 1):
        if line.strip():
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            yield _report(record, f"{path}, line {number}")


def _report(record: object, source: str) -> Report:
    if not isinstance(record, dict):
        return Report("", "", source, "this is not a JSON object. Write one on each line.")
    id_name = "patient_id" if "patient_id" in record else id_column(record)
    text_name = "text" if "text" in record else first_named(record, _TEXT_NAMES)
    name, text = record.get(id_name), record.get(text_name)
    name = str(name).strip() if isinstance(name, str | int) else ""
    name, text = (
        words.encode(errors="replace").decode() if isinstance(words, str) else ""
        for words in (name, text)
    )  # JSON can spell half a character, which could not be written out
    if not name or not text_name:
        return Report(name, "", source, f"it has no {'text' if name else 'patient_id'}. Add one.")
    return Report(name, text, source)


def read_rows(path: Path, columns: Mapping[str, Sequence[str]]) -> list[tuple[int, dict[str, str]]]:
    """`patient_id` and the `columns`, each under any of its names, with each row's number.

    Unlike a cohort's tables, these hold cells of many lines and are never numbers.
    """
    text = _text(path)
    lines = text.split("\n", _TITLE_LINES)[:_TITLE_LINES]
    for skipped, line in enumerate(lines):
        for separator in ",;\t|":
            header = [name.strip() for name in next(csv.reader([line[:5000]], delimiter=separator))]
            found = {"patient_id": id_column(header)}
            found |= {name: first_named(header, others) for name, others in columns.items()}
            if all(found.values()):
                body = text[sum(len(title) + 1 for title in lines[:skipped]) :]
                places = {name: header.index(str(given)) for name, given in found.items()}
                return [
                    (skipped + number, {name: unguarded(row[k]) for name, k in places.items()})
                    for number, row in enumerate(_cells(body, separator), 1)
                    if any(map(str.strip, row)) and [*map(str.strip, row)] != header
                ]
    raise InputError(f"no header names the columns {some(['patient_id', *columns])}. Add them.")


def _cells(text: str, separator: str) -> list[list[str]]:
    try:
        table = pd.read_csv(
            io.StringIO(text),
            sep=separator,
            header=None,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
        )
    except pd.errors.ParserError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise InputError(f"the rows do not line up ({cause}). Put quotes around text.") from error
    return table.fillna("").to_numpy().tolist()  # type: ignore[no-any-return]
