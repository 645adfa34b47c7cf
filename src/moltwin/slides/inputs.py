"""What is settled before any slide is measured: pixel sizes, the stain reference and digests."""

import math
from dataclasses import replace
from pathlib import Path

from moltwin.errors import InputError, some
from moltwin.slides.images import Slide, no_pixel_size
from moltwin.slides.listing import Entry
from moltwin.slides.nuclei.segment import SHIPPED
from moltwin.slides.pixels import checked_mpp
from moltwin.slides.planning import STANDARD, Stains, plan_slide
from moltwin.slides.settings import Settings
from moltwin.slides.sources import MPP, Source, file_digest
from moltwin.slides.tiles import Method
from moltwin.tasks import digest
from moltwin.version import __version__


def with_pixel_sizes(entries: list[Entry], settings: Settings) -> tuple[list[Entry], list[str]]:
    """From the manifest, the slide, its XML or else `mpp`; with notes.

    A slide without one is left out, unless that would leave none.
    """
    stated = [entry if entry.problem else _stated(entry, settings) for entry in entries]
    given, usable = settings.mpp, [entry for entry in stated if not entry.problem]
    if given is None and usable and not any(entry.mpp for entry in usable):
        raise no_pixel_size(some(entry.name for entry in usable))
    other = [
        e.name for e in usable if given and not math.isclose(e.mpp or given, given, rel_tol=0.03)
    ]
    notes = [f"--mpp is not used for slides that state another pixel size: {some(other)}."]
    unknown = "" if given else str(no_pixel_size("this slide"))
    sized = [e if e.problem or e.mpp else replace(e, mpp=given, problem=unknown) for e in stated]
    return sized, notes * bool(other)


def _stated(entry: Entry, settings: Settings) -> Entry:
    source = Source(entry, settings.classes)
    try:
        mpp = entry.mpp or source.slide.mpp or (source.regions.mpp if source.regions else None)
        source.slide.whole()  # opens it, even if the manifest gave its pixel size
        return replace(entry, mpp=mpp and checked_mpp(mpp, entry.path.name))
    except InputError as error:
        return replace(entry, problem=str(error))


def method_of(settings: Settings) -> Method:
    files = settings.stain_reference, settings.nuclei_network or SHIPPED, settings.tumour_network
    choices = settings.classes, settings.tiles, settings.stain_matching, settings.seed
    method = Method(settings, _target(settings), digest((__version__, choices, _states(*files))))
    method.networks()  # a bad file is refused now, and not for each slide
    return method


def _target(settings: Settings) -> Stains | None:
    if (path := settings.stain_reference) is None:
        return STANDARD
    source = Source(Entry(path.name, path, mpp=Slide(path).mpp or settings.mpp or MPP), ())
    try:
        # Without the seed, so that every cohort is matched to the same colours.
        stains = plan_slide(source, replace(settings, tiles=None, seed=0)).stains
    except InputError as error:
        raise InputError(f"--stain-reference {path}: {error}") from error
    if stains is None:
        raise InputError(
            f"{path} does not show nuclei and eosin in focus. Choose another reference."
        )
    return stains


def state_of(entry: Entry, method: Method) -> str:
    files = entry.path, entry.regions, entry.nuclei, entry.tumour
    return digest((method.state, entry.name, entry.mpp, _states(*files)))


def _states(*paths: Path | None) -> list[tuple[str, int] | None]:
    return [(file_digest(p), p.stat().st_mtime_ns) if p and p.is_file() else None for p in paths]
