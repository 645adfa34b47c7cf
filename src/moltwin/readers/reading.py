"""Reading every source of a cohort, and telling what each plain table holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from moltwin.cohort import CLINICAL
from moltwin.cohort.analyte import kind_from_name
from moltwin.cohort.names import plain
from moltwin.cohort.omissions import Omission
from moltwin.cohort.roles import is_outcome_name
from moltwin.cohort.tables import by_patient
from moltwin.errors import InputError, some
from moltwin.readers import table_contents as plain_tables
from moltwin.readers.contents import Contents
from moltwin.readers.formats import known_formats
from moltwin.readers.paths import relative
from moltwin.readers.samples import Register
from moltwin.readers.sources import GATHERED, TABLE, UNREMARKABLE, Source, reader_of
from moltwin.readers.study_file import StudyFile
from moltwin.readers.table_contents import Holding
from moltwin.readers.tables import SavedTable, Side, open_table


class Reading:
    """One reading of a cohort's files. `root` is its folder, or its only file.

    If `lenient`, a source or analyte that cannot be read is left out and its error kept in
    `faults`, so that `init` can describe the rest.
    """

    def __init__(
        self,
        root: Path,
        study: StudyFile,
        sources: list[Source],
        unused: list[Omission],
        *,
        lenient: bool = False,
    ) -> None:
        self.root, self.study, self.sources, self.lenient = root, study, sources, lenient
        self.register = Register(study.samples)
        self.contents: dict[Source, Contents] = {}
        self.layouts: dict[Source, tuple[Holding, Side]] = {}
        self.faults: dict[Source | str, str] = {}
        self.notes: list[str] = []
        self.omissions: list[Omission] = []
        self._wordy: list[str] = []  # analytes' tables that may be clinical
        for omission in unused:
            self._omit_files(omission)

    @contextmanager
    def attempt(self, subject: Source | str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if not self.lenient:
                raise
            self.faults.setdefault(subject, str(error))

    def read_sources(self) -> None:
        for source in self.sources:
            if source.format != TABLE:
                with self.attempt(source):
                    self._read_format(source)
        self._read_tables([source for source in self.sources if source.format == TABLE])

    def _read_format(self, source: Source) -> None:
        if source.format not in known_formats():
            raise InputError(
                f"{source.place} could be {source.format}. Set its `format` in study.toml."
            )
        self._keep(source, reader_of(source.format)(source.paths, **source.settings))

    def _keep(self, source: Source, contents: Contents) -> None:
        for assay in contents.assays.values():
            by_patient(assay.table.iloc[:, :0], source.place)  # ids are there, and distinct
        if source.format in GATHERED:  # no one file's name speaks for them all
            named = {key or assay.kind: assay for key, assay in contents.assays.items()}
            contents = replace(contents, assays=named)
        if contents.patients is not None:
            patients = by_patient(contents.patients, source.place)
            contents = replace(contents, patients=patients)
            self.register.add_patients(patients.index)
        if contents.samples is not None:
            is_sheet = source.format == TABLE and not contents.assays and contents.patients is None
            self.register.add_samples(contents.samples, source.place, is_sheet=is_sheet)
        self.register.add_assayed(i for a in contents.assays.values() for i in a.table.index)
        self.contents[source] = contents
        self.notes += contents.notes
        self.omissions += contents.omissions

    def _read_tables(self, sources: list[Source]) -> None:
        """Clinical tables and sample sheets first, since their ids tell how to read the rest."""
        opened = {}
        for source in sources:
            with self.attempt(source):
                opened[source] = open_table(source.paths[0], **source.settings)
        named = [s for s in sources if plain(s.name) == CLINICAL and not s.section.holds]
        if len(named) > 1:
            with self.attempt(named[1]):
                raise namesakes(named[0], named[1], CLINICAL)
        holdings = {
            source: source.section.holds
            or ("analyte" if source.section.analyte else None)
            or self._guess_holding(source, saved, has_clinical=bool(named))
            for source, saved in opened.items()
        }

        def turn(source: Source) -> tuple[bool, bool]:
            side = source.section.patients_in or plain_tables.side_by_names(opened[source])
            return holdings[source] == "analyte", side is None

        for source in sorted(opened, key=turn):
            with self.attempt(source):
                self._read_table(source, opened.pop(source), holdings[source])

    def _guess_holding(self, source: Source, saved: SavedTable, *, has_clinical: bool) -> Holding:
        """The first of several sheets takes its file's name, which may speak of another sheet."""
        own = plain_tables.guess_holding(source.name, saved, has_clinical=has_clinical)
        sheet = source.settings.get("sheet")
        if own == "analyte" and sheet and sum(s.paths == source.paths for s in self.sources) > 1:
            return plain_tables.guess_holding(sheet, saved, has_clinical=has_clinical)
        return own

    def _read_table(self, source: Source, saved: SavedTable, holding: Holding) -> None:
        place, guessed = source.place, not (source.section.holds or source.section.analyte)
        if guessed and not source.section.format:
            plain_tables.refuse_recased(saved, place)
        side = source.section.patients_in or plain_tables.patients_side(saved, self.register, place)
        if side is None:
            plain_tables.refuse_nameless(saved, place)
        table = saved.read(side or "rows")
        alone = self.root.is_file() and len(self.sources) == 1
        if holding == "analyte" and guessed:
            wordy = plain_tables.is_wordy(table)
            narrow = side != "columns" and table.shape[1] <= plain_tables.WIDEST_CLINICAL
            narrow &= table.columns.is_unique or kind_from_name(source.name) == "other"
            named = plain_tables.is_named_clinical(source.name)
            whole = wordy and len(self.sources) == 1 and any(map(is_outcome_name, table.columns))
            if (alone and narrow) or (wordy and (alone or named)) or whole:
                holding = "clinical"
            elif self._joins_clinical(source.name, table, side):
                holding = "clinical"
                self.notes.append(f"{place} is read as clinical columns; see `holds`.")
            elif plain_tables.is_annotation(table, side, self.register):
                reason = "it holds no values of the patients"
                sheet = source.settings.get("sheet")
                name = relative(source.paths[0], self.root) + (f"#{sheet}" if sheet else "")
                return self._omit_files(Omission("file", str(self.root), (name,), reason))
            elif wordy:
                self._wordy.append(place)
        if (
            holding == "clinical"
            and guessed
            and plain(source.name) != CLINICAL
            and plain_tables.lists_samples(table)
        ):
            holding = "samples"
        if side is None and not self.register.patients:
            unsure = holding == "analyte" or (alone and not plain_tables.looks_clinical(table))
            if unsure and table.size:
                raise plain_tables.side_unknown(saved, place)
        if holding == "clinical":
            contents = plain_tables.clinical_contents(table, place)
        elif holding == "samples":
            contents = plain_tables.sheet_contents(
                table, "" if side == "columns" else saved.id_name
            )
        else:
            id_name = "" if side == "columns" else saved.id_name
            contents = plain_tables.analyte_contents(table, source.name, place, id_name)
        self.layouts[source] = holding, side or "rows"
        notes = [*table.attrs.pop("notes", ()), *contents.notes]
        return self._keep(source, replace(contents, notes=notes))

    def _joins_clinical(self, name: str, table: pd.DataFrame, side: Side | None) -> bool:
        patients = self.register.patients
        if side == "columns" or not (
            table.index.str.casefold().isin(patients).any() if patients else side
        ):
            return False
        return plain_tables.is_history(name, table) or plain_tables.is_of_words(name, table)

    def _omit_files(self, omission: Omission) -> None:
        self.omissions.append(omission)
        if omission.reason not in UNREMARKABLE:
            self.notes.append(f"Not read, as {omission.reason}: {some(omission.names)}.")


def namesakes(first: Source, second: Source, name: str) -> InputError:
    return InputError(
        f"{first.place} and {second.place} are both {name!r}. Remove or rename one, or set "
        "their `analyte` in study.toml."
    )
