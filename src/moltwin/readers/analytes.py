"""From the assays of one or more sources to one analyte, with a row for each patient."""

from dataclasses import dataclass, field, replace
from functools import reduce

import pandas as pd

from moltwin.cohort import Analyte
from moltwin.cohort.lipid_names import are_lipids
from moltwin.cohort.omissions import Omission
from moltwin.cohort.scales import CALLS
from moltwin.cohort.tables import PATIENT_ID, all_numbers, spelt_as
from moltwin.errors import InputError, some
from moltwin.readers.contents import Assay, Merge
from moltwin.readers.features import merge_repeats, repair_dates, thresholded
from moltwin.readers.genes import GeneNames
from moltwin.readers.samples import NO_PATIENTS, ranked, refuse_unknown_rivals
from moltwin.readers.study_file import AnalyteSection, Rule, StudyFile
from moltwin.readers.subsets import subset
from moltwin.readers.tissues import NORMAL

_GENE_KINDS = ("snv", "indel", "cnv", "rna", "protein", "methylation")


@dataclass(frozen=True, eq=False)
class Piece:
    """One source's assay, and `Register.place`'s row for each of its samples."""

    assay: Assay
    placed: pd.DataFrame
    place: str


@dataclass(eq=False)
class Builder:
    """`reference` is each patient's date, for the rule `nearest`."""

    name: str
    study: StudyFile
    section: AnalyteSection
    genes: GeneNames | None
    reference: pd.Series | None
    notes: list[str] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)

    def build(self, pieces: list[Piece]) -> Analyte | None:
        """None if no sample is of a patient's tumour."""
        main = [at for at, p in enumerate(pieces) if (p.placed["tissue"] != NORMAL).any()]
        if not main:
            self._omit(pieces[0].placed["sample"], "there are only normal samples")
            return None
        kind = self.section.kind or _kind(pieces[main[0]].assay)
        scales = {piece.assay.scale for piece in pieces} - {None}
        place = " and ".join(dict.fromkeys(pieces[at].place for at in main))
        if len(scales) > 1 and not self.section.scale:
            raise InputError(
                f"{place} feed {self.name!r} on different scales, {some(sorted(map(str, scales)))}"
                ". Give each its own `analyte` in study.toml."
            )
        pieces = [replace(piece, assay=self._tidied(piece, kind)) for piece in pieces]
        rule = self._rule(kind)
        # Normals first, since the tumours then take over the table's memory.
        normal = self._by_patient(pieces, "first", place, normal=True)
        table = self._by_patient(pieces, rule, place, normal=False)
        if table is None:
            return None
        if not (normal is None or kind in CALLS or normal.columns.isin(table.columns).any()):
            raise InputError(
                f"{place} shares no features with its normal samples, which have "
                f"{some(normal.columns, 3)}. Name them alike, or set patients_in in study.toml."
            )
        scale = self.section.scale or next(iter(scales), None)
        if cuts := self.section.thresholds:
            table, scale = thresholded(table, cuts, place), "discrete"
            normal = None if normal is None else thresholded(normal, cuts, place)
            self._note(f"values are thresholded into losses and gains at {cuts}.")
        return Analyte(
            table,
            kind,
            normal,
            place,
            scale=scale,
            absent_is_zero=all(pieces[at].assay.absent_is_zero for at in main),
            absent_is_missing=all(pieces[at].assay.absent_is_missing for at in main),
            totals=pieces[main[0]].assay.totals,
        )

    def _rule(self, kind: str) -> Rule:
        rule = self.section.rule or self.study.samples.rule
        if rule == "nearest" and self.reference is None:
            raise InputError(
                "Rule nearest needs a date for each patient. Name its clinical column as "
                "nearest_to under [samples] in study.toml."
            )
        if rule != "union" or kind in CALLS:
            return rule
        if self.section.rule:
            raise InputError(
                f"{self.name} is of kind {kind}, and rule union is for {some(CALLS)}. Choose "
                "another rule or kind in study.toml."
            )
        return "primary"

    def _tidied(self, piece: Piece, kind: str) -> Assay:
        table = piece.assay.table.copy(deep=False)
        names = [str(name).strip() for name in table.columns]
        if kind in (*_GENE_KINDS, "other"):
            names, notes = repair_dates(names)
            self._note(*notes)
        if self.genes and self.study.genes and self.section.genes and kind in _GENE_KINDS:
            found = self.genes.translate(names, self.study.genes.to)
            changed = sum(old != new for old, new in zip(names, found.names, strict=True))
            self._note(
                f"{changed} of {len(names)} features were renamed by HGNC's table; it lacks "
                f"{len(found.unknown)}."
            )
            if found.ambiguous:
                self._note(f"ambiguous names were left alone: {some(found.ambiguous, 100)}.")
            names = found.names
        table.columns = pd.Index(names)
        how: Merge = piece.assay.merge
        if how == "highest" and kind in ("cnv", "methylation"):
            how = "extreme" if kind == "cnv" and piece.assay.scale != "linear" else "mean"
        elif self.section.scale == "counts":
            how = "sum"
        table, notes = merge_repeats(table, self.section.merge or how, piece.place)
        self._note(*notes)
        return replace(piece.assay, table=table)

    def _by_patient(
        self, pieces: list[Piece], rule: Rule, place: str, *, normal: bool
    ) -> pd.DataFrame | None:
        pieces = [p for p in pieces if ((p.placed["tissue"] == NORMAL) == normal).any()]
        if not pieces:
            return None
        if self.section.combine == "stack":
            return self._chosen(_stacked(pieces, rule), rule, place, normal)
        chosen = [self._chosen(piece, rule, piece.place, normal) for piece in pieces]
        tables = [table for table in chosen if table is not None]
        if not normal:
            self._note("a later source adds only the features that the earlier ones lack.")
        return reduce(_appended, tables) if tables else None

    def _chosen(self, piece: Piece, rule: Rule, place: str, normal: bool) -> pd.DataFrame | None:
        table, placed = piece.assay.table, piece.placed
        controls = placed["tissue"] == NO_PATIENTS
        if not normal:
            self._omit(placed["sample"][controls], "a control, cell line or xenograft")
        wanted = placed[((placed["tissue"] == NORMAL) == normal) & ~controls]
        if wanted.empty:
            return None
        samples = ranked(wanted, rule, self.reference, self.study.defaults.get("date_order"), place)
        if rule == "primary":
            refuse_unknown_rivals(samples, place)
        spare = samples["key"].duplicated()
        kept = samples[~spare].sort_index()
        if rule == "union" and spare.any():
            rows = all_numbers(table, place).iloc[samples.index]
            table = rows.groupby(samples["key"].to_numpy()).max().loc[kept["key"]]
            self._note(
                f"{samples['key'][spare].nunique()} patients have several samples; each feature "
                "is its highest count among them."
            )
        else:
            if spare.any():
                reason = f"another sample is the patient's, by the rule {rule}"
                self._omit(samples["sample"][spare], "a second normal" if normal else reason)
            if len(kept) < len(table):
                table = subset(table, kept.index.to_numpy(), 0, consume=not normal)
            later = kept["tissue"].isin(["metastasis", "recurrence"])
            if rule != "nearest" and later.any() and not later.all():
                self._note(
                    f"{later.sum()} patients have no primary tumour, so a metastasis or "
                    f"recurrence stands in: {some(kept['sample'][later])}."
                )
        table = table.copy(deep=False)
        table.index = pd.Index(kept["patient_id"].to_numpy(), name=PATIENT_ID)
        return table

    def _note(self, *sentences: str) -> None:
        self.notes += [f"In {self.name}, {sentence}" for sentence in sentences]

    def _omit(self, samples: pd.Series, reason: str) -> None:
        if count := len(samples):
            self.omissions.append(Omission("sample", self.name, tuple(samples), reason))
            self._note(f"{count} {'sample is' if count == 1 else 'samples are'} unused ({reason}).")


def _kind(assay: Assay) -> str:
    is_lipid = assay.kind == "other" and are_lipids([*map(str, assay.table.columns)])
    return "lipid" if is_lipid else assay.kind


def _appended(table: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    new = other.loc[:, ~other.columns.isin(table.columns)]
    return pd.concat([table, spelt_as(new, table.index)], axis="columns")


def _stacked(pieces: list[Piece], rule: Rule) -> Piece:
    """All the samples in one table."""
    if len(pieces) == 1:
        return pieces[0]
    placed = pd.concat([p.placed.assign(place=p.place) for p in pieces], ignore_index=True)
    twice = placed[placed.duplicated(["sample", "tissue"], keep=False)]
    if len(twice) and rule != "union":
        raise InputError(
            f"{' and '.join(twice['place'].unique())} both hold {some(twice['sample'].unique())}. "
            "In study.toml, give each its own `analyte` or `tissue`, or set the analyte's "
            'rule = "union" (mutations) or combine = "append" (further features).'
        )
    columns = pd.Index([name for p in pieces for name in p.assay.table.columns]).unique()
    tables = [
        p.assay.table.reindex(columns=columns, fill_value=0.0 if p.assay.absent_is_zero else None)
        for p in pieces
    ]
    return Piece(replace(pieces[0].assay, table=pd.concat(tables)), placed, pieces[0].place)
