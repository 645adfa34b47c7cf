"""Which slides a folder holds, whose they are, and the files that go with each."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from moltwin.errors import InputError, some
from moltwin.readers.samples import NO_PATIENTS, Register
from moltwin.readers.sources import MAX_FILES
from moltwin.readers.study_file import SamplesSection
from moltwin.readers.text import too_large
from moltwin.readers.tissues import NORMAL
from moltwin.slides.annotations import DRAWING_SUFFIXES
from moltwin.slides.images import SUFFIXES
from moltwin.slides.manifest import Row, read_manifest
from moltwin.slides.masks import RASTER_SUFFIXES
from moltwin.slides.settings import Settings

_MANIFESTS = ("manifest.csv", "manifest.tsv", "manifest.xlsx")
_NO_SLIDES = re.compile(r"\..*|__MACOSX|masks?|labels?|thumbnails?", re.IGNORECASE)


@dataclass(frozen=True)
class Entry:
    """A slide, named by its path within the folder. `problem` says why it is left out."""

    name: str
    path: Path
    patient_id: str = ""
    mpp: float | None = None
    regions: Path | None = None
    nuclei: Path | None = None
    tumour: Path | None = None
    problem: str = ""

    @property
    def stem(self) -> str:
        return self.name.removesuffix(self.path.suffix)


def list_slides(source: Path, settings: Settings) -> list[Entry]:
    """The slides in a folder and those below it, or one slide."""
    if not source.exists():
        raise InputError(f"{source}: there is no such folder or file. Give a folder of slides.")
    folder = source if source.is_dir() else source.parent
    others = {p.resolve() for p in (settings.nuclei, settings.tumour_masks) if p}
    files = list(_files(folder, others)) if source.is_dir() else [source]
    entries = [
        Entry(path.relative_to(folder).as_posix(), path)
        for path in files
        if path == source or (path.suffix.lower() in SUFFIXES and path.resolve() not in others)
    ]
    own = (p for p in files if p.parent == folder and p.name.lower() in _MANIFESTS)
    if manifest := settings.manifest or (None if settings.pattern else next(own, None)):
        entries = _by_manifest(entries, read_manifest(manifest), folder, manifest)
        entries = [entry for entry in entries if source in (folder, entry.path)]
    else:
        entries = _by_name(entries, settings.pattern)
    if not entries:
        raise InputError(f"{source} holds no slides. Their names end in {' '.join(SUFFIXES)}.")
    spelling: dict[str, str] = {}
    entries = [
        replace(e, patient_id=spelling.setdefault(e.patient_id.casefold(), e.patient_id))
        for e in entries
    ]
    beside = files if source.is_dir() else sorted(folder.iterdir())
    return _with_companions(entries, folder, beside, settings)


def _files(folder: Path, skipped: Collection[Path] = ()) -> Iterator[Path]:
    seen = 0
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (seen := seen + len(folders) + len(names)) > MAX_FILES:
            raise too_large(folder, f"{MAX_FILES:,} files")
        here = Path(parent)
        folders[:] = sorted(
            name
            for name in folders
            if not (_NO_SLIDES.fullmatch(name) or (here / name / ".moltwin").exists())
            and (here / name).resolve() not in (*skipped, here.resolve(), *here.resolve().parents)
        )
        yield from (here / name for name in sorted(names) if not name.startswith("."))


def _key(name: str) -> str:
    """macOS and spreadsheets spell accents and spaces in their own ways."""
    return unicodedata.normalize("NFKC", name).casefold()


def _by_manifest(
    entries: list[Entry], rows: list[Row], folder: Path, manifest: Path
) -> list[Entry]:
    called = defaultdict(list)
    for entry in entries:
        # TCGA adds a UUID to each slide's barcode.
        for name in {*map(_key, (entry.path.name, entry.path.stem, entry.path.stem.split(".")[0]))}:
            called[name].append(entry)
    listed: dict[str, Entry] = {}
    for row in rows:
        wanted = _key(row.slide)
        named = called.get(wanted.rpartition("/")[2], [])
        # A path may start above the folder, but P1/a.svs is never P2/a.svs.
        found = (
            [e for e in named if wanted in (_key(e.name), _key(e.stem))]
            or [e for e in named if wanted.endswith((f"/{_key(e.name)}", f"/{_key(e.stem)}"))]
            or called.get(wanted, [])
        )
        if len(found) > 1:
            raise InputError(
                f"{manifest}: {row.slide!r} could be any of {some(e.name for e in found)}. "
                "Write its path within the folder."
            )
        entry = found[0] if found else Entry(row.slide, folder / row.slide)
        entry = replace(entry, patient_id=row.patient_id, mpp=row.mpp)
        if listed.setdefault(entry.name, entry) != entry:
            raise InputError(f"{manifest} has two different rows for {entry.name!r}. Keep one.")
    unlisted = "It is not in the manifest."
    rest = [replace(entry, problem=unlisted) for entry in entries if entry.name not in listed]
    return sorted([*listed.values(), *rest], key=lambda entry: entry.name)


def _by_name(entries: list[Entry], pattern: str | None) -> list[Entry]:
    stems = [entry.stem if pattern else entry.path.stem for entry in entries]
    counts = Counter(stem.casefold() for stem in stems)
    if twins := [e.name for e, s in zip(entries, stems, strict=True) if counts[s.casefold()] > 1]:
        raise InputError(
            f"The slides {some(twins)} share their names, so it is unclear whose they are. "
            "Remove any copies, or give --pattern or --manifest."
        )
    if pattern:
        return [_matched(entry, pattern) for entry in entries]
    placed = Register(SamplesSection()).place(stems)
    primary = set(placed["patient_id"][placed["tissue"] == "primary"].str.casefold())
    named = []
    for entry, patient, tissue in zip(entries, placed["patient_id"], placed["tissue"], strict=True):
        other = tissue in (NORMAL, NO_PATIENTS) or (
            tissue in ("recurrence", "metastasis") and patient.casefold() in primary
        )
        problem = f"Its name says {tissue}, not primary tumour. A manifest can include it."
        named.append(replace(entry, patient_id=patient, problem=problem * other))
    return named


def _matched(entry: Entry, pattern: str) -> Entry:
    match = re.match(pattern, entry.path.stem) or re.match(pattern, entry.stem)
    if match and (patient := (match["patient"] or "").strip()):
        return replace(entry, patient_id=patient)
    return replace(entry, problem="Its name does not match --pattern.")


def _with_companions(
    entries: list[Entry], folder: Path, beside: list[Path], settings: Settings
) -> list[Entry]:
    masks = (*DRAWING_SUFFIXES, *RASTER_SUFFIXES)
    taken = {entry.path.resolve() for entry in entries}
    stems = Counter(entry.path.stem.casefold() for entry in entries)
    # A .json beside a slide is more often a scanner's record than a drawing.
    drawn = DRAWING_SUFFIXES if settings.regions else tuple(set(DRAWING_SUFFIXES) - {".json"})
    for field, given, suffixes in (
        ("nuclei", settings.nuclei, masks),
        ("tumour", settings.tumour_masks, masks),
        ("regions", settings.regions, drawn),
    ):
        if given and given.is_file():
            if sum(not entry.problem for entry in entries) > 1:
                raise InputError(f"{given} is one file for several slides. Give a folder.")
            entries = [replace(entry, **{field: given}) for entry in entries]  # type: ignore[arg-type]
            taken.add(given.resolve())
        elif given or field == "regions":
            files = [p for p in (_files(given) if given else beside) if p.resolve() not in taken]
            known = _by_stem(files, given or folder, suffixes)
            entries = [_joined(e, field, known, given, stems) for e in entries]
            taken |= {
                p.resolve() for e in entries if (p := getattr(e, field)) and field == "nuclei"
            }
    return entries


def _by_stem(files: Iterable[Path], folder: Path, suffixes: Sequence[str]) -> dict[str, set[Path]]:
    known = defaultdict(set)
    for path in files:
        for name in (path.relative_to(folder).as_posix().casefold(), f"/{path.name.casefold()}"):
            for suffix in filter(name.endswith, suffixes):
                known[name.removesuffix(suffix)].add(path)
    return known


def _joined(
    entry: Entry, field: str, known: dict[str, set[Path]], given: Path | None, stems: Counter[str]
) -> Entry:
    names = [entry.name, entry.stem]
    if stems[entry.path.stem.casefold()] == 1:
        names += [f"/{entry.path.name}", f"/{entry.path.stem}"]
    found = sorted(next(filter(None, (known.get(name.casefold()) for name in names)), ()))
    if entry.problem or not (found or given):
        return entry
    if len(found) == 1:
        return replace(entry, **{field: found[0]})  # type: ignore[arg-type]
    problem = (
        f"Its {field} could be in any of {some(path.name for path in found)}. Keep one."
        if found
        else f"{given} has no file named after it, for its {field}."
    )
    return replace(entry, problem=problem)
