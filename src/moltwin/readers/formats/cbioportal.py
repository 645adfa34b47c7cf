"""A cBioPortal study folder: which of its profiles become analytes, and under what names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from moltwin.cohort.analyte import Scale, kind_from_name
from moltwin.cohort.names import plain
from moltwin.cohort.omissions import Omission
from moltwin.errors import InputError, some, unknown_name
from moltwin.readers.contents import Assay, Contents, Format
from moltwin.readers.formats import cbioportal_tables as tables
from moltwin.readers.formats.call_files import short_barcode
from moltwin.readers.formats.categorical import present, renamed, tally
from moltwin.readers.formats.cbioportal_files import (
    Profile,
    case_list,
    find_panels,
    find_profiles,
    panel_names,
)
from moltwin.readers.formats.maf import maf_calls, stated_samples
from moltwin.readers.formats.seg import read_seg
from moltwin.readers.formats.variants import Counting, Panels, count_variants, event_assay
from moltwin.readers.text import head

_GENE_COPIES = ("cnv", "cnv_log2", "cnv_linear")
_SCALES: dict[str, Scale] = {"cnv": "discrete", "cnv_log2": "log"}
_NORMALS = re.compile(r"(?<!ref)_normals?(_|\.|$)")
_MARKS = ("meta_study.txt", "data_clinical_sample*.txt", "data_clinical_patient*.txt")
_LFS_POINTER = "version https://git-lfs"


def read_cbioportal(
    paths: Sequence[Path],
    *,
    profiles: list[str] | None = None,
    genes: Path | None = None,
    classes: list[str] | None = None,
    germline: bool = False,
) -> Contents:
    """A study's clinical tables and its best profile of each kind.

    Parameters
    ----------
    profiles
        The stable ids of further profiles to read, each as an analyte of that name.
    genes
        As in `read_seg`.
    classes, germline
        As in `read_maf`.
    """
    if len(paths) != 1 or not paths[0].is_dir():
        raise InputError(f"{some(paths)} is not one cBioPortal study. Give the study's folder.")
    study = _Study(paths[0])
    found = find_profiles(study.folder)
    chosen = study.choose(found, profiles or [], with_segments=genes is not None)
    if not chosen:
        raise InputError(
            f"{study.folder} has no data file of a cBioPortal study. Download it again."
        )
    study.matrix = chosen.pop("panels", None)
    patients = samples = None
    if profile := chosen.pop("patients", None):
        patients = tables.clinical_table(profile.path, "patient_id")
    if profile := chosen.pop("samples", None):
        samples = tables.clinical_table(profile.path, "sample_id")
        study.samples = set(samples.index)
    assays: dict[str, Assay] = {}
    if profile := chosen.pop("mutations", None):
        assays |= study.mutations(profile, Counting(classes, germline))
    for name, profile in chosen.items():
        if profile.role == "cnv_seg":
            segments = read_seg([profile.path], genes=genes)
            assays[name] = segments.assays["cnv"]
            study.notes += segments.notes
            study.omissions += segments.omissions
        else:
            assays[name] = (study.fusions if profile.role == "fusion" else study.levels)(profile)
    return Contents(assays, patients, samples, study.notes, study.omissions)


def _rank(profile: Profile) -> tuple[bool, bool, int, int]:
    """Measured values before z-scores, sequencing before arrays, then the most samples."""
    calls = profile.meta.get("datatype", "").upper() == "DISCRETE" and profile.role != "cnv"
    sequenced = "seq" in f"{profile.name} {profile.path.name}".lower() and profile.role == "rna"
    width = max(line.count("\t") for line in head(profile.path, 2))
    return calls or profile.is_z_score, not sequenced, -width, len(profile.name)


def _why_not(profile: Profile) -> str:
    if profile.meta and not profile.path.is_file():
        return "a meta file names it, but it is not in the folder"
    if not profile.role:
        kind = profile.meta.get("genetic_alteration_type")
        if kind in ("GENERIC_ASSAY", "GENESET_SCORE"):
            return "a derived or generic profile, read only if `profiles` names it"
        return "not a kind of data that is read" if profile.meta else "no meta file names it"
    top = "".join(head(profile.path, 5))
    if top.startswith(_LFS_POINTER):
        return "a Git LFS pointer in place of the data; run `git lfs pull`"
    if _NORMALS.search(profile.path.name.lower()) and not profile.is_z_score:
        return "normal tissue"
    return "" if top.strip() else "empty"


@dataclass
class _Study:
    folder: Path
    matrix: Profile | None = None
    samples: set[str] = field(default_factory=set)
    inferred: dict[str, set[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)

    def choose(
        self, found: list[Profile], extra: list[str], with_segments: bool
    ) -> dict[str, Profile]:
        """The profiles to read, by their analytes' names. The rest become omissions."""
        reasons = {profile.path: _why_not(profile) for profile in found}
        chosen: dict[str, Profile] = {}
        for profile in sorted((p for p in found if not reasons[p.path]), key=_rank):
            best = chosen.setdefault(profile.role, profile)
            if best.path != profile.path:
                reasons[profile.path] = (
                    f"{best.path.name} stands for it, unless `profiles` names it"
                )
        if "cnv_seg" in chosen and not with_segments and chosen.keys() & _GENE_COPIES:
            reasons[chosen.pop("cnv_seg").path] = "copy number is read by gene from another file"
        named = {profile.name: profile for profile in found if profile.path.is_file()}
        for name in extra:
            if name not in named:
                raise unknown_name("profile", name, named, str(self.folder))
            if reasons[named[name].path]:
                taken = plain(name) in chosen
                chosen[plain(name) + "_2" * taken], reasons[named[name].path] = named[name], ""
        files = defaultdict(list)
        for path, reason in reasons.items():
            files[reason].append(path.name)
        self.omissions += [
            Omission("file", str(self.folder), tuple(names), why)
            for why, names in files.items()
            if why
        ]
        return dict(sorted(chosen.items()))

    def _profiled(self, profile: Profile, calls: pd.DataFrame) -> tuple[list[str], Panels]:
        """The samples in which calls were sought, and their panels. Shortens the calls' ids."""
        calls["sample"] = renamed(calls["sample"], lambda name: short_barcode(name, self.samples))
        named = panel_names(profile, self.matrix)
        listed = case_list(self.folder, profile.role) or stated_samples(profile.path) or list(named)
        if not listed:
            self.notes.append(
                f"{profile.path}: the study does not list the samples profiled, so those with no "
                "call count as not profiled."
            )
        listed = [short_barcode(name, self.samples) for name in listed]
        samples = sorted({*present(calls["sample"]), *listed})
        return samples, self._completed(find_panels(self.folder, profile, named, samples), calls)

    def _completed(self, panels: Panels, calls: pd.DataFrame) -> Panels:
        """Most downloads lack their panels' files. A gene called on a panel was surely on it."""
        unknown = panels.members(panels.of_sample).items()
        for name, samples in ((k, v) for k, v in unknown if k not in panels.genes):
            if name not in self.inferred:
                self.notes.append(
                    f"{self.folder} has no file for the gene panel {name}, so its genes are taken "
                    "to be those with a call in one of its samples. Add the file to be exact."
                )
            called = present(calls["gene"][calls["sample"].isin(samples)])
            self.inferred.setdefault(name, set()).update(called)
        return replace(panels, genes={**self.inferred, **panels.genes})

    def mutations(self, profile: Profile, counting: Counting) -> dict[str, Assay]:
        # A study's calls are curated, and the portal shows them whatever their FILTER.
        calls = maf_calls(profile.path, with_filter=False)
        samples, panels = self._profiled(profile, calls)
        assays, notes = count_variants(calls, samples, counting, panels, str(profile.path))
        self.notes += notes
        return assays

    def fusions(self, profile: Profile) -> Assay:
        calls = tables.structural_calls(profile.path)
        samples, panels = self._profiled(profile, calls)
        calls = calls[calls["counted"]]
        table = panels.applied(tally(calls["sample"], calls["gene"], samples))
        return event_assay(table, "fusion", exhaustive=not panels.of_sample)

    def levels(self, profile: Profile) -> Assay:
        if profile.role == "cnv" and tables.is_long(profile.path):
            table = tables.long_matrix(profile.path, case_list(self.folder, "cnv"))
        else:
            table, nameless = tables.matrix(profile)
            if nameless:
                self.notes.append(
                    f"{profile.path}: {nameless} rows name no gene, and are left out."
                )
        if profile.role == "cnv":
            named = panel_names(profile, self.matrix)
            panels = find_panels(self.folder, profile, named, list(table.index))
            if panels.of_sample:
                rows, columns = (table.abs() > 0).to_numpy().nonzero()
                calls = pd.DataFrame({"sample": table.index[rows], "gene": table.columns[columns]})
                table = self._completed(panels, calls.astype("category")).applied(table)
        logged = profile.is_z_score or profile.meta.get("datatype") == "LOG2-VALUE"
        scale = "log" if logged else _SCALES.get(profile.role)
        return Assay(table, kind_from_name(profile.role or profile.name), scale)


def _recognises(path: Path, lines: Sequence[str]) -> bool:
    return path.is_dir() and any(any(path.glob(mark)) for mark in _MARKS)


FORMAT = Format("cbioportal", _recognises, read_cbioportal)
