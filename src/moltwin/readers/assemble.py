"""One cohort from what its sources hold: a clinical table, and analytes by patient."""

import re
from dataclasses import replace
from typing import Any

import pandas as pd

from moltwin.cohort import CLINICAL, Analyte, Cohort
from moltwin.cohort.analyte import kind_from_name
from moltwin.cohort.cohort import NORMAL_SUFFIX
from moltwin.cohort.names import first_named, plain, resolve
from moltwin.cohort.roles import Role, role_of
from moltwin.cohort.tables import PATIENT_ID
from moltwin.errors import InputError, some
from moltwin.readers.analytes import Builder, Piece
from moltwin.readers.clinical import joined, of_patients, reference_dates
from moltwin.readers.genes import read_hgnc
from moltwin.readers.reading import Reading, namesakes
from moltwin.readers.samples import PLACING, suggest_pattern, tissue_notes
from moltwin.readers.sources import Source
from moltwin.readers.study_file import AnalyteSection, beside
from moltwin.readers.tissues import NORMAL, owner_of_normals, without_tumour

_LATER_TABLE = re.compile(r"follow_?ups?|outcomes?")


class Assembly(Reading):
    def __init__(self, *arguments: Any, lenient: bool = False) -> None:
        super().__init__(*arguments, lenient=lenient)
        self.placed: dict[str, pd.DataFrame] = {}  # each analyte's samples
        self.feeds: dict[Source, list[str]] = {}
        self.pattern: str | None = None  # one that would match ids which do not match now

    def cohort(self) -> Cohort:
        self.read_sources()
        clinical, place = self._clinical()
        analytes = self._analytes(clinical)
        if clinical is None and not analytes:
            raise InputError(
                f"{self.root} holds no data that can be read. Add clinical.csv and a table or a "
                f"recognised file for each analyte. {' '.join(self.notes)}".strip()
            )
        return self._checked(
            clinical,
            analytes,
            roles=self._later_roles(clinical) | self.study.roles,
            question=self.study.defaults,
            notes=dict.fromkeys(self.notes),
            omissions=self.omissions,
            source=place,
        )

    def _checked(
        self, clinical: pd.DataFrame | None, analytes: dict[str, Analyte], **more: Any
    ) -> Cohort:
        try:
            return Cohort(clinical, analytes, **more)
        except InputError as error:
            if not str(error).startswith(tuple(f"{place}: column" for place in self._wordy)):
                raise
            hint = 'If the table is clinical, set holds = "clinical" for it in study.toml.'
            raise InputError(f"{error} {hint}") from None

    def _clinical(self) -> tuple[pd.DataFrame | None, str]:
        """Every table of patients, then the clinical columns of each patient's own sample."""
        order = sorted(self.contents, key=lambda s: (plain(s.name) != CLINICAL, s.place))
        parts = [(s.place, t) for s in order if (t := self.contents[s].patients) is not None]
        for source in order:
            samples = self.contents[source].samples
            if samples is not None and not samples.columns.isin(PLACING).all():
                with self.attempt(source):
                    main = parts[0][1] if parts else None
                    table = of_patients(samples, self.register, self.study, main, source.place)
                    parts.append((source.place, table))
        parts = [(place, table) for place, table in parts if len(table)]
        if not parts:
            lone = self.root.is_file()
            return None, str(self.root) if lone else f"{self.root} (which has no clinical.csv)"
        (first, clinical), *others = parts
        for place, table in others:
            with self.attempt(CLINICAL):
                clinical = joined(clinical, first, table, place)
        self.register.add_patients(clinical.index)
        return clinical, first

    def _later_roles(self, clinical: pd.DataFrame | None) -> dict[str, Role]:
        """What only a separate table of follow-up holds is a later fact, whatever it is called."""
        later: set[str] = set()
        earlier: set[str] = set()
        for source, contents in self.contents.items():
            if contents.patients is not None:
                names = later if _LATER_TABLE.fullmatch(plain(source.name)) else earlier
                names.update(map(plain, contents.patients.columns))
        if clinical is None or not earlier:
            return {}
        only = later - earlier - set(map(plain, self.study.roles))
        found = [
            n
            for n in clinical.columns
            if plain(n) in only and role_of(n, clinical[n]) == Role.PREDICTOR
        ]
        if found:
            self.notes.append(f"{some(found)} came with the follow-up, and so do not predict.")
        return dict.fromkeys(found, Role.OUTCOME)

    def _analytes(self, clinical: pd.DataFrame | None) -> dict[str, Analyte]:
        pieces = self._pieces()
        unmade = self.study.fed_tables(self.root).keys() - pieces.keys()
        sections = {
            resolve("analyte", name, pieces, "study.toml"): section
            for name, section in self.study.analyte.items()
            if section.model_fields_set  # `init` writes empty ones, which a new name outdates
            and name not in unmade
        }
        named = self.study.genes
        genes = read_hgnc(beside(self.root, named.hgnc)) if named else None
        analytes, reference = {}, reference_dates(self.study, clinical)
        for name in list(pieces):
            self.placed[name] = pd.concat([piece.placed for piece in pieces[name]])
            self.notes += tissue_notes(name, self.placed[name])
            section = sections.get(name, AnalyteSection())
            builder = Builder(name, self.study, section, genes, reference)
            with self.attempt(name):
                self._refuse_unmatched(pieces[name], clinical)
                if analyte := builder.build(pieces.pop(name)):
                    if self.lenient:
                        self._checked(clinical, {name: analyte})
                    analytes[name] = analyte
            self.notes += builder.notes
            self.omissions += builder.omissions
        return analytes

    def _refuse_unmatched(self, pieces: list[Piece], clinical: pd.DataFrame | None) -> None:
        """Where a pattern would match the ids, say which. `Cohort` refuses the other cases."""
        patients = self.register.patients
        for piece in pieces if clinical is not None else ():
            ids = piece.placed[PATIENT_ID]
            if not ids.str.casefold().isin(patients).any() and (
                pattern := suggest_pattern(ids, patients)
            ):
                self.pattern = self.pattern or pattern
                raise InputError(
                    f"{piece.place} shares no patient ids with the clinical table: {some(ids, 3)} "
                    f"look like samples. Set pattern = '{pattern}' under [samples] in study.toml, "
                    "or add samples.csv with sample_id, patient_id and tissue."
                )

    def _pieces(self) -> dict[str, list[Piece]]:
        """Each analyte's assays. Only study.toml joins sources, other than normals to tumours."""
        claims: dict[str, list[tuple[Source, str]]] = {}
        normals = []
        for source in [source for source in self.sources if source in self.contents]:
            for key in self.contents[source].assays:
                name = self._name(source, key)
                owner = owner_of_normals(name)
                if owner is not None or source.section.tissue == NORMAL:
                    normals.append((source, key, name if owner is None else owner))
                else:
                    claims.setdefault(name, []).append((source, key))
        pieces: dict[str, list[Piece]] = {}
        for name, rivals in claims.items():
            as_one = len(rivals) == 1 or any(source.section.analyte for source, _ in rivals)
            holders: dict[str, Source] = {}
            for source, key in rivals:
                own = name if as_one or not key else _own_name(source.name, key)
                with self.attempt(source):
                    if not as_one and (other := holders.setdefault(own, source)) is not source:
                        raise namesakes(other, source, own)
                    pieces.setdefault(own, []).append(self._piece(source, key, own, None))
        for source, key, owner in normals:
            with self.attempt(source):
                stem = owner_of_normals(source.name) or source.name
                wanted = [plain(owner), plain(_own_name(stem, owner))]
                tumour = first_named(pieces, wanted) or next(
                    (n for n in pieces if without_tumour(n) in wanted), None
                )
                if tumour is None:
                    raise InputError(
                        f"{source.place} holds normal samples for {owner!r}, but there is no "
                        "such analyte. Add it, or rename this table."
                    )
                pieces[tumour].append(self._piece(source, key, tumour, NORMAL))
        self.contents = {s: replace(c, assays={}) for s, c in self.contents.items()}  # frees them
        return pieces

    def _name(self, source: Source, key: str) -> str:
        given, keys = source.section.analyte, self.contents[source].assays
        if isinstance(given, dict):
            given = {resolve("assay", k, keys, source.place): name for k, name in given.items()}
            return given.get(key, key or source.name)
        if given:
            return given if len(keys) == 1 else f"{given}_{key}"
        return key or re.sub("[+,]", "_", source.name)  # these two separate analytes' names

    def _piece(self, source: Source, key: str, name: str, tissue: str | None) -> Piece:
        contents = self.contents[source]
        assay = contents.assays[key]
        if source.kind:
            assay = replace(assay, kind=source.kind)
        elif assay.kind == "other" and kind_from_name(name) != CLINICAL:
            assay = replace(assay, kind=kind_from_name(name))
        placed = self.register.place(map(str, assay.table.index), contents.samples)
        if tissue := tissue or source.section.tissue:
            placed = placed.assign(tissue=tissue, word=None)
        self.feeds.setdefault(source, []).append(name + NORMAL_SUFFIX * (tissue == NORMAL))
        return Piece(assay, placed, source.place)


def _own_name(file: str, key: str) -> str:
    """The name of an assay whose usual one is taken: `plasma_protein`, from plasma.tsv."""
    stem = plain(file)
    return stem if plain(key) in stem.split("_") else f"{stem}_{key}"
