"""Which files make up a cohort, and the format of each."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook

from moltwin.cohort import CLINICAL
from moltwin.cohort.names import plain, resolve
from moltwin.cohort.omissions import Omission
from moltwin.errors import InputError, some
from moltwin.readers.formats import known_formats
from moltwin.readers.paths import file_stem, place_of, relative
from moltwin.readers.study_file import (
    STUDY_FILE,
    SourceSection,
    StudyFile,
    beside,
    checked_settings,
    possible_path,
    settings_of,
)
from moltwin.readers.tables import open_table, sheet_names, table_name
from moltwin.readers.text import head, too_large
from moltwin.readers.tissues import NORMAL, owner_of_normals, without_tumour

TABLE = "table"
PROSE = "it is a description or a report, not data"
NO_TABLE = "the sheet is hidden, or holds no table of data"
IGNORED = "study.toml ignores it"
BY_PRODUCT = "it is a program's log, index or settings"
NOT_MADE = "`moltwin run` has not made it yet"
UNREMARKABLE = (PROSE, NO_TABLE, IGNORED, BY_PRODUCT)  # listed as omissions, but worth no note
MAX_FILES = 200_000

# These come as a file for each sample, so all of a folder's files are one source.
GATHERED = ("maf", "vcf", "seg", "fusions", "gdc-counts", "salmon", "kallisto")
_QUANTIFIERS = ("salmon", "kallisto")
_TRANSCRIPT_TABLE = re.compile(r".*(tx2gene|transcripts_to_genes).*|t2g", re.IGNORECASE)
_PROSE = re.compile(
    r"read_?me|licen[cs]e|notes(?!_(embedding|feature|score))|changelog|citation"
    r"|(gdc_)?manifest(_|$)|(data_)?dictionary|codebook"
)
_BY_PRODUCT = re.compile(
    r"(run|cmd)_info\.json|lib_format_counts\.json|abundance\.h5|aux_info|libParams|logs"
    r"|.*\.(log|tbi|csi|idx|md5)"
)
_MAIN_SHEET = re.compile(r"(sheet|tabelle|feuil|hoja|foglio|blad)_?1|data|tumou?rs?")


@dataclass(frozen=True, eq=False)
class Source:
    """Files that are read together, with what study.toml says of them. A step knows the `kind`."""

    paths: list[Path]
    format: str
    name: str
    section: SourceSection = field(default_factory=lambda: SourceSection(path=[]))
    settings: dict[str, Any] = field(default_factory=dict)
    kind: str | None = None

    @property
    def place(self) -> str:
        sheet = self.settings.get("sheet")
        return place_of(self.paths) + f", sheet {sheet!r}" * bool(sheet)


def reader_of(format_: str) -> Any:
    return open_table if format_ == TABLE else known_formats()[format_].read


def recognised(path: Path) -> str | None:
    """The format of a file or folder; `table` for any other table, and `a or b` if in doubt."""
    lines: list[str] = []
    if path.is_file():
        with suppress(InputError):  # binary, or damaged in a way that its reader will name
            lines = head(path)
    names = [
        name
        for name, kind in known_formats().items()
        # A folder may hold more than samples, so its files are judged one by one.
        if not (path.is_dir() and name in GATHERED) and kind.recognises(path, lines)
    ]
    return " or ".join(names) or (TABLE if path.is_file() and table_name(path) else None)


def sources_in_file(path: Path) -> tuple[list[Source], list[Omission]]:
    found = _Finder(path.parent, StudyFile())
    found.add([path], recognised(path) or TABLE)
    return found.sources, found.omissions


def study_file_in(folder: Path) -> Path:
    """Its study file in any letter case, or else where that would be."""
    found = (path for path in folder.iterdir() if _is_study(path))
    return max(found, default=folder / STUDY_FILE)


def sources_in_folder(
    folder: Path, study: StudyFile, origin: Path, fed: Mapping[str, Path] | None = None
) -> tuple[list[Source], list[Omission]]:
    """The sources that the study file at `origin` lists, the folder's other files, then the
    tables that its steps have `fed`: by default, those in its own folder of results.
    """
    found = _Finder(folder, study)
    found.taken.add((origin.resolve(), None))
    for section in study.source:
        try:
            found.declare(section)
        except InputError as error:
            raise InputError(f"{origin}, source {some(section.path, 1)}: {error}") from None
    for written in study.not_data():
        with suppress(ValueError, OSError, RuntimeError):  # `run` names what is wrong with it
            if (path := beside(folder, written).resolve()) != folder.resolve():
                found.taken.add((path, None))
    found.discover()
    found.feed(study.fed_tables(beside(folder, study.run.out)) if fed is None else fed)
    return found.sources, found.omissions


class _Finder:
    def __init__(self, folder: Path, study: StudyFile) -> None:
        self.folder = folder
        self.ignored = [name.replace("\\", "/").rstrip("/").casefold() for name in study.ignore]
        self.sources: list[Source] = []
        self.taken: set[tuple[Path, str | None]] = set()
        self.unused: dict[str, dict[str, None]] = {}  # a folder may be walked twice
        self.seen = 0
        if study.genes:
            self.taken.add((beside(folder, study.genes.hgnc).resolve(), None))

    @property
    def omissions(self) -> list[Omission]:
        return [Omission("file", str(self.folder), tuple(n), why) for why, n in self.unused.items()]

    def declare(self, section: SourceSection) -> None:
        paths = list(dict.fromkeys(p for written in section.path for p in self._matches(written)))
        if not paths:
            raise InputError("`path` is empty. Name a file.")
        if len(paths) == 1 and paths[0].is_dir() and not recognised(paths[0]):
            inside = [(p, f) for p, f in self._walk(paths[0]) if f != TABLE or section.format == f]
            paths = [p for p, f in inside if section.format in (None, f)] or paths
        format_ = section.format or recognised(paths[0])
        if format_ is None:
            raise InputError("its format is not recognised. Set `format`.")
        format_ = resolve("format", format_, [TABLE, *known_formats()])
        if format_ != TABLE and (section.holds or section.patients_in):
            raise InputError(f'`holds` and `patients_in` need format = "table", not {format_}.')
        types = dict.fromkeys(SourceSection.model_fields) | settings_of(reader_of(format_))
        settings = checked_settings(section.model_extra or {}, types)
        settings = {key: self._located(value) for key, value in settings.items()}
        self.add(paths, format_, section, settings)

    def _matches(self, written: str) -> list[Path]:
        path = beside(self.folder, written)
        if os.path.exists(path):  # noqa: PTH110 (Path.exists raises on impossible names)
            return [path]
        root = Path(path.anchor) if Path(written).is_absolute() else self.folder
        with suppress(ValueError, OSError):
            if matches := sorted(root.glob(str(path.relative_to(root)))):
                everything = "*" in self.ignored  # means all that is not listed
                kept = [p for p in matches if everything or not self._is_ignored(p)]
                return [p for p in kept if not _is_hidden(p)]
        raise InputError(f"there is no {str(path)!r}. Write it from study.toml's folder, with /.")

    def _located(self, value: Any) -> Any:
        if isinstance(value, list):
            return [*map(self._located, value)]
        if isinstance(value, Path):
            value = beside(self.folder, possible_path(str(value)))
            self.taken.add((value.resolve(), None))
        return value

    def discover(self) -> None:
        whole = recognised(self.folder)
        if whole and (self.folder.resolve(), None) not in self.taken:
            self.add([self.folder], whole)
        files = [] if whole else list(self._walk(self.folder))
        genes = [path for path, _ in files if _TRANSCRIPT_TABLE.fullmatch(_stem(path))]
        lacking = [s for s in self.sources if s.format in _QUANTIFIERS]
        lacking = [s for s in lacking if "transcripts" not in s.settings]
        if len(genes) != 1 or not (lacking or any(f in _QUANTIFIERS for _, f in files)):
            genes = []
        groups: dict[tuple[str, Path | None, bool], list[Path]] = {}
        for path, format_ in files:
            parts = [*path.relative_to(self.folder).parts[:-1], _stem(path)]
            if path in genes:
                continue
            if format_ == TABLE and len(parts) > 1:
                self._omit(path, "tables in sub-folders are read only if study.toml lists them")
            elif format_ in GATHERED:
                normal = any(owner_of_normals(part) is not None for part in parts)
                groups.setdefault((format_, None, normal), []).append(path)
            else:  # matrices, with such companions as a CLS file
                apart = path if format_ == TABLE or path.is_dir() else path.parent
                groups.setdefault((format_, apart, False), []).append(path)
        for (format_, _, normal), paths in groups.items():
            self.add(paths, format_, SourceSection(path=[], tissue=NORMAL if normal else None))
        for source in self.sources if genes else ():
            if source.format in _QUANTIFIERS:
                source.settings.setdefault("transcripts", genes[0])

    def feed(self, tables: Mapping[str, Path]) -> None:
        section = SourceSection(path=[], format=TABLE, holds="analyte", patients_in="rows")
        for name, path in tables.items():
            if path.is_file():
                self.sources.append(Source([path], TABLE, name, section, kind="pathology"))
            else:
                self._omit(path, NOT_MADE)

    def _walk(self, folder: Path) -> Iterator[tuple[Path, str]]:
        for path in sorted(folder.iterdir()):
            self.seen += 1
            if self.seen > MAX_FILES:
                raise too_large(self.folder, f"{MAX_FILES:,} files")
            if _is_hidden(path) or _is_study(path) or (path.resolve(), None) in self.taken:
                continue
            if self._is_ignored(path):
                self._omit(path, IGNORED)
            elif _BY_PRODUCT.fullmatch(path.name):
                self._omit(path, BY_PRODUCT)
            elif path.suffix.lower() == ".h5mu":
                self._omit(path, "it is a whole cohort; read it alone")
            elif path.is_file() and _PROSE.match(plain(_stem(path))):
                self._omit(path, PROSE)
            elif format_ := recognised(path):
                if format_ == TABLE and _is_hgnc(path):
                    self._omit(path, "it is HGNC's table; name it under [genes] in study.toml")
                else:
                    yield path, format_
            elif (path / "summary.json").is_file():
                self._omit(path, PROSE)
            elif path.is_dir() and _is_cohort(path):
                self._omit(path, "it holds a cohort of its own")
            elif path.is_dir() and not (path.is_symlink() and folder != self.folder):
                yield from self._walk(path)
            else:
                self._omit(path, "its format is not recognised")

    def add(
        self,
        paths: list[Path],
        format_: str,
        section: SourceSection | None = None,
        settings: dict[str, Any] | None = None,
    ) -> None:
        largest = max(paths, key=lambda path: path.stat().st_size)
        name = format_ if format_ in GATHERED and len(paths) > 1 else _stem(largest)
        source = Source(paths, format_, name, section or SourceSection(path=[]), settings or {})
        sheet = source.settings.get("sheet")
        for path in paths:
            if format_ == TABLE:
                self._add_table(replace(source, paths=[path], name=_stem(path)))
            others_remain = sheet and recognised(path) == TABLE
            self.taken.add((path.resolve(), sheet if others_remain else None))
        if format_ != TABLE:
            self.sources.append(source)

    def _add_table(self, source: Source) -> None:
        """A workbook's sheets are named as themselves, unless the file's name says more."""
        path, asked = source.paths[0], source.settings.get("sheet")
        if not (tables := sheet_names(path)):
            self.sources.append(source)
            return
        with CalamineWorkbook.from_path(path) as book:
            sheets = book.sheet_names
        for sheet in [resolve("sheet", asked, sheets, str(path))] if asked else sheets:
            if not asked and (path.resolve(), sheet) in self.taken:
                continue
            self.taken.add((path.resolve(), sheet))
            if not asked and (sheet not in tables or self._is_ignored(path, f"#{sheet}")):
                self._omit(path, IGNORED if sheet in tables else NO_TABLE, f"#{sheet}")
                continue
            is_main = _MAIN_SHEET.fullmatch(plain(sheet)) or tables == [sheet]
            name = source.name if is_main else sheet
            name = (
                f"{without_tumour(source.name)}_normal" if owner_of_normals(sheet) == "" else name
            )
            settings = source.settings | {"sheet": sheet}
            self.sources.append(replace(source, name=name, settings=settings))

    def _is_ignored(self, path: Path, sheet: str = "") -> bool:
        name = (relative(path, self.folder) + sheet).casefold()
        return any(name == pattern or fnmatchcase(name, pattern) for pattern in self.ignored)

    def _omit(self, path: Path, reason: str, sheet: str = "") -> None:
        self.unused.setdefault(reason, {})[relative(path, self.folder) + sheet] = None


def _stem(path: Path) -> str:
    return path.resolve().name if path.is_dir() else file_stem(path)


def _is_hidden(path: Path) -> bool:
    return path.name.startswith((".", "~$", "__MACOSX"))


def _is_study(path: Path) -> bool:
    return path.name.lower() == STUDY_FILE


def _is_cohort(folder: Path) -> bool:
    return any(
        _is_study(path) or (plain(_stem(path)) == CLINICAL and recognised(path) == TABLE)
        for path in folder.iterdir()
    )


def _is_hgnc(path: Path) -> bool:
    with suppress(InputError):
        return "".join(head(path, 1)).startswith("hgnc_id\tsymbol\t")
    return False
