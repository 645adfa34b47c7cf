"""What a cBioPortal study folder says of its files: profiles, case lists and gene panels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from moltwin.errors import InputError, some
from moltwin.readers.formats.small_tables import split
from moltwin.readers.formats.variants import Panels
from moltwin.readers.paths import is_possible_name
from moltwin.readers.program_tables import read_columns
from moltwin.readers.text import head, open_text

# The role of a file, by a pattern for its meta file's `genetic_alteration_type/datatype/stable_id`,
# and by one for its usual name after `data_`, for downloads that lack the meta file.
_ROLES = {
    "patients": ("CLINICAL/PATIENT_ATTRIBUTES/.*", "(bcr_)?clinical_(data_)?patients?"),
    "samples": ("CLINICAL/(SAMPLE|MIXED).*", "(bcr_)?clinical(_(data_)?samples?)?"),
    "panels": ("GENE_PANEL_MATRIX/.*", "gene_(panel_)?matrix"),
    "mutations": ("MUTATION_EXTENDED/.*", "mutations(_extended)?"),
    "fusion": ("STRUCTURAL_VARIANT/.*|FUSION/.*", "sv|structural_variants|fusions"),
    "cnv": ("COPY_NUMBER_ALTERATION/DISCRETE.*", "cna(_discrete)?"),
    "cnv_log2": ("COPY_NUMBER_ALTERATION/LOG2-VALUE/.*", "log2_?cna|cna_log2"),
    "cnv_linear": ("COPY_NUMBER_ALTERATION/CONTINUOUS/.*", "linear_cna"),
    "cnv_seg": ("COPY_NUMBER_ALTERATION/SEG/.*", r"cna_hg\d\d"),
    "mirna": ("MRNA_EXPRESSION/.*/mirna.*", "(expression_)?mirna.*"),
    "rna": ("MRNA_EXPRESSION/.*", "(mrna|rna_seq|expression).*"),
    "rppa": ("PROTEIN_LEVEL/.*/rppa.*", "rppa.*"),
    "protein": ("PROTEIN_LEVEL/.*", "protein.*"),
    "methylation": ("METHYLATION/.*|GENERIC_ASSAY/LIMIT-VALUE/methylation.*", "methylation.*"),
}  # fmt: skip
_CASE_LISTS = {
    "mutations": ("_sequenced", "all_cases_with_mutation_data"),
    "cnv": ("_cna", "all_cases_with_cna_data"),
    "fusion": ("_sv", "all_cases_with_sv_data"),
}
_PANEL_COLUMNS = {
    "mutations": ("mutations",),
    "cnv": ("cna", "gistic"),
    "fusion": ("structural_variants", "sv"),
}
_NO_PANEL = re.compile(r"|na|n/a|w[xeg]s(/w[xeg]s)?", re.IGNORECASE)
_META = re.compile(r"meta[_.-].*|.*[_.-]meta(_.*)?\.txt", re.IGNORECASE)
_NOT_DATA = re.compile(
    r"\.|case_lists$|gene_panels$|licen[cs]e|readme|.*\.(toml|ya?ml)$", re.IGNORECASE
)


@dataclass(frozen=True)
class Profile:
    """A data file, with its meta file's fields. The role is empty for one that is not read."""

    path: Path
    role: str
    meta: dict[str, str]

    @property
    def name(self) -> str:
        return self.meta.get("stable_id") or _stem(self.path)

    @property
    def is_z_score(self) -> bool:
        return self.meta.get("datatype", "").upper() == "Z-SCORE" or "zscore" in _stem(self.path)


def _stem(path: Path) -> str:
    return path.name.lower().removeprefix("data_").partition(".")[0]


def _entries(path: Path) -> dict[str, str]:
    with open_text(path) as stream:
        pairs = (line.partition(":") for line in stream)
        return {key.strip(): value.strip() for key, colon, value in pairs if colon}


def _inside(folder: Path, path: Path, named_by: Path) -> Path:
    if not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(
            f"{named_by} leads to {str(path)!r}, outside the study folder. Move the file into it."
        )
    return path


def _files(folder: Path, within: Path) -> Iterator[Path]:
    for path in sorted(within.iterdir()) if within.is_dir() else ():
        if path.is_file() and not path.name.startswith("."):
            yield _inside(folder, path, path)


def _role(text: str, by: int) -> str:
    matches = (role for role, how in _ROLES.items() if re.fullmatch(how[by], text, re.IGNORECASE))
    return next(matches, "")


def _is_panel(path: Path) -> bool:
    named = "panel" in path.name.lower() and path.suffix.lower() == ".txt" and path.is_file()
    return named and any(line.startswith("gene_list:") for line in head(path, 10))


def find_profiles(folder: Path) -> list[Profile]:
    """Every data file that the meta files name, and then those that they do not."""
    files = list(_files(folder, folder))
    profiles = []
    for path in files:
        meta = _entries(path) if _META.fullmatch(path.name) else {}
        if name := meta.get("data_filename"):
            if not is_possible_name(f"{name}.gz"):
                raise InputError(f"{path}: no file can be called {some([name])}. Correct it.")
            data = folder / name
            packed = folder / f"{name}.gz"
            _inside(folder, data, path)
            if not data.exists() and packed.is_file():
                data = _inside(folder, packed, path)
            keys = ("genetic_alteration_type", "datatype", "stable_id")
            profiles.append(Profile(data, _role("/".join(meta.get(k, "") for k in keys), 0), meta))
    described = {profile.path for profile in profiles}
    roles = {profile.role for profile in profiles if profile.path.is_file()}
    for path in sorted(set(folder.iterdir()) - described):
        if not (_META.fullmatch(path.name) or _NOT_DATA.match(path.name) or _is_panel(path)):
            usual = path.name.lower().startswith("data_") and path in files
            profile = Profile(path, _role(_stem(path), 1) if usual else "", {})
            profiles.append(replace(profile, role="") if profile.role in roles else profile)
    return profiles


def case_list(folder: Path, role: str) -> list[str] | None:
    """The samples profiled for mutations, copy number or fusions, if the study lists them."""
    ending, category = _CASE_LISTS[role]
    lists = [_entries(path) for path in _files(folder, folder / "case_lists")]
    for entries in lists:
        if entries.get("stable_id") == entries.get("cancer_study_identifier", "") + ending:
            return entries.get("case_list_ids", "").split()
    for entries in lists:
        if entries.get("case_list_category") == category:
            return entries.get("case_list_ids", "").split()
    return None


def panel_names(profile: Profile, matrix: Profile | None) -> dict[str, str]:
    """What the panel matrix gives each sample for this profile, but for `NA`."""
    if matrix is None:
        return {}
    headings = split(head(matrix.path, 1)[0])
    wanted = (profile.name.casefold(), *_PANEL_COLUMNS.get(profile.role, ()))
    column = next((h for name in wanted for h in headings[1:] if h.casefold() == name), None)
    if column is None:
        return {}
    table = read_columns(matrix.path, columns=[headings[0], column])
    pairs = ((sample.strip(), panel.strip()) for sample, panel in table.to_numpy())
    return {sample: panel for sample, panel in pairs if panel.upper() not in ("", "NA", "N/A")}


def find_panels(
    folder: Path, profile: Profile, named: dict[str, str], samples: list[str]
) -> Panels:
    """The panels of a profile's samples, from `panel_names` or else its meta file."""
    names = {sample: named.get(sample, profile.meta.get("gene_panel", "")) for sample in samples}
    of_sample = {sample: name for sample, name in names.items() if not _NO_PANEL.fullmatch(name)}
    files = [*_files(folder, folder), *_files(folder, folder / "gene_panels")]
    panels = [_entries(path) for path in files if _is_panel(path)]
    return Panels(of_sample, {p.get("stable_id", ""): p["gene_list"].split() for p in panels})
