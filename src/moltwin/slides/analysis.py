"""From a folder of slides to a table of nuclear morphology."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import pandas as pd

from moltwin.cohort import Cohort
from moltwin.cohort.question import listed
from moltwin.cohort.tables import PATIENT_ID
from moltwin.errors import InputError
from moltwin.groups.labels import find_groups
from moltwin.slides import jobs
from moltwin.slides.fractions import compare_fractions
from moltwin.slides.inputs import method_of, state_of, with_pixel_sizes
from moltwin.slides.jobs import Job, Patient, paths_in
from moltwin.slides.listing import list_slides
from moltwin.slides.planning import Plan
from moltwin.slides.result import SlideFeatures
from moltwin.slides.settings import MATCHING, Settings
from moltwin.slides.sources import file_digest, opened
from moltwin.slides.tables import cautions, patient_table, slide_table
from moltwin.slides.tiles import Method, Tile
from moltwin.tasks import Runner, Task, fingerprint_of
from moltwin.tasks.pools import available_cores
from moltwin.version import versions

_TILE_MILLISECONDS = 300
_MOST_WORKERS = 6  # by default, as each holds a tile
_LIBRARIES = ("onnxruntime", "openslide-python", "pillow", "scikit-image")

_Path = str | Path | None


def slide_features(
    slides: str | Path,
    *,
    mpp: float | None = None,
    manifest: _Path = None,
    pattern: str | None = None,
    regions: _Path = None,
    classes: str | Sequence[str] = (),
    tiles: int | Literal["all"] | None = None,
    stain_matching: str = MATCHING[0],
    stain_reference: _Path = None,
    nuclei: _Path = None,
    nuclei_network: _Path = None,
    tumour_masks: _Path = None,
    tumour_network: _Path = None,
    cohort: Cohort | None = None,
    by: str | Sequence[str] = (),
    qupath: bool = False,
    seed: int = 0,
    runner: Runner | None = None,
) -> SlideFeatures:
    """Measure 819 features of each patient's nuclei, from a folder of H&E slides or from one.

    Parameters
    ----------
    mpp
        Microns per pixel, for slides that do not state it.
    manifest, pattern
        Whose each slide is: a table of `slide` and `patient_id`, or a regular expression with a
        group `patient`. By default a TCGA barcode says, or else the file's name is the id.
    regions, classes
        A folder of ImageScope XML or GeoJSON named after the slides, if they do not lie beside
        them, and the classes of annotation to use.
    tiles
        How many tiles to sample from each slide; by default all of its regions, or else 40.
    stain_matching, stain_reference
        `macenko`, `reinhard` or `none`, and the image to match in place of standard H&E.
    nuclei, tumour_masks
        Folders of masks or outlines from other tools, named after the slides.
    nuclei_network, tumour_network
        Networks from `slides nuclei train` and `slides tumour train`.
    cohort, by
        Compare tumour fractions between the groups in these clinical columns.
    qupath
        Keep every nucleus's outline, which the report then writes as GeoJSON.
    runner
        With `checkpoints`, tiles that were measured before are not measured again.
    """
    settings = Settings(
        mpp, _path(manifest), pattern, _path(regions), tuple(listed(classes)), tiles,
        stain_matching.lower(), _path(stain_reference), _path(nuclei), _path(nuclei_network),
        _path(tumour_masks), _path(tumour_network), qupath, seed,
    )  # fmt: skip
    groups = _groups(cohort, listed(by), settings)
    entries, notes = with_pixel_sizes(list_slides(Path(slides).expanduser(), settings), settings)
    method = method_of(settings)
    states = {entry.name: state_of(entry, method) for entry in entries if not entry.problem}
    hashes = {entry.name: file_digest(entry.path) for entry in entries if not entry.problem}
    owners = [(entry.name, entry.patient_id, states.get(entry.name)) for entry in entries]
    fingerprint = fingerprint_of("slides", owners, groups)
    runner = (runner or Runner()).for_run(fingerprint)
    runner = replace(runner, jobs=runner.jobs or min(available_cores(), _MOST_WORKERS))
    with _workplace(runner) as folder:
        work = [Job(e, states[e.name], folder / states[e.name]) for e in entries if not e.problem]
        patients, problems = _run(work, method, runner)
    entries = [replace(e, problem=problems.get(e.name, e.problem)) for e in entries]
    facts = {name: own for patient in patients.values() for name, own in patient.facts.items()}
    by_slide = slide_table(entries, facts, settings)
    rows = {name: own.features for name, own in patients.items() if own.features is not None}
    if not rows:
        reasons = [f"{name}: {why}" for name, why in by_slide["problem"].items()]
        raise InputError("\n".join(["No slide could be measured.", *reasons[:10]]))
    by_patient = patient_table(by_slide, settings)
    groups = {name: _of_patients(labels, by_patient.index) for name, labels in groups.items()}
    return SlideFeatures(
        pd.DataFrame(list(rows.values()), pd.Index(list(rows), name=PATIENT_ID)).sort_index(),
        by_patient,
        by_slide,
        {name: view for patient in patients.values() for name, view in patient.views.items()},
        settings,
        notes + cautions(by_slide, by_patient, hashes, settings),
        hashes,
        fingerprint,
        versions() | {name: version(name) for name in _LIBRARIES},
        groups,
        compare_fractions(by_patient, groups) if groups else None,
    )


def _path(given: _Path) -> Path | None:
    return None if given is None else Path(given).expanduser()


def _groups(cohort: Cohort | None, by: Sequence[str], settings: Settings) -> dict[str, pd.Series]:
    if (cohort is None) == bool(by):
        raise InputError("Give --cohort and --by together, to compare tumour fractions.")
    if cohort is None:
        return {}
    if not settings.finds_tumour:
        raise InputError(
            "There are no fractions to compare. Give --tumour-network or --tumour-masks."
        )
    return {found.name: found.labels for found in (find_groups(cohort, name) for name in by)}


def _of_patients(labels: pd.Series, patients: pd.Index) -> pd.Series:
    own = labels.set_axis(labels.index.str.casefold()).reindex(patients.str.casefold())
    return own.set_axis(patients).dropna()


@contextmanager
def _workplace(runner: Runner) -> Iterator[Path]:
    with TemporaryDirectory() as temporary:
        try:
            yield Path(runner.checkpoints or temporary)
        finally:
            opened.cache_clear()


def _run(
    work: list[Job], method: Method, runner: Runner
) -> tuple[Mapping[str, Patient], dict[str, str]]:
    """Each patient's measurements, and why each slide that failed did."""
    if runner.scheduler is not None:
        work = [replace(job, entry=replace(job.entry, **paths_in(job.entry))) for job in work]
        method = replace(method, settings=replace(method.settings, **paths_in(method.settings)))
    looks = [Task(job.entry.name, job, _TILE_MILLISECONDS) for job in work]
    plans = list(zip(work, runner.map(jobs.plan, method, looks, "Finding tissue"), strict=True))
    problems = {job.entry.name: plan for job, plan in plans if isinstance(plan, str)}
    planned = [(job, plan) for job, plan in plans if isinstance(plan, Plan)]
    tiles = [
        Task(job.entry.name, (job, box, plan.stains), _TILE_MILLISECONDS)
        for job, plan in planned
        for box in plan.tiles
        if job.load(box) is None
    ]
    faults: dict[int, str] = {}

    def keep(place: int, tile: Tile | str) -> None:
        job, box, _ = tiles[place].argument
        if isinstance(tile, str):
            faults[place] = tile
        else:
            job.save(box, tile)

    runner.each(jobs.measure, method, tiles, "Measuring nuclei", keep)
    problems |= {tiles[place].name: fault for place, fault in sorted(faults.items())}
    owned = defaultdict(list)
    for job, plan in planned:
        if job.entry.name not in problems:
            owned[job.entry.patient_id].append((job, plan))
    tasks = [Task[Sequence[tuple[Job, Plan]]](name, own) for name, own in owned.items()]
    # One at a time, since each holds all of a patient's nuclei.
    patients = replace(runner, jobs=1, scheduler=None).map(
        jobs.gather, method, tasks, "Summarising"
    )
    return dict(zip(owned, patients, strict=True)), problems
