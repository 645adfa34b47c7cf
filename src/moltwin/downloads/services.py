"""From the id of a study to a folder that `moltwin.read` opens."""

import filecmp
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from moltwin.downloads.addresses import address
from moltwin.downloads.archives import archive_files, unpack
from moltwin.downloads.cache import fetch
from moltwin.downloads.checks import Malformed, opening
from moltwin.downloads.collections import COLLECTIONS, collection_named, fetch_collection
from moltwin.downloads.geo import Fetch, series_files
from moltwin.downloads.transfer import NotFound
from moltwin.errors import InputError, some
from moltwin.tasks import Progress

HGNC_FILE = "hgnc_complete_set.txt"

_SERIES = re.compile(r"GSE[1-9][0-9]{0,8}")
_OTHER_GEO_RECORD = re.compile(r"G(SE|SM|PL|DS)[0-9]*")
_STUDY = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")


@dataclass(frozen=True)
class Download:
    """The folder and the files put in it. It stands for the folder, as in `mt.read(download)`."""

    folder: Path
    files: list[Path]
    notes: list[str]

    def __fspath__(self) -> str:
        return str(self.folder)


def download(
    name: str,
    out: str | Path | None = None,
    *,
    supplementary: str | Sequence[str] = (),
    refresh: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Download:
    """Put a public study in a folder, from the cache if it was fetched before.

    Parameters
    ----------
    name
        A cBioPortal study id such as `paad_tcga`, a GEO series such as `GSE71729`, `hgnc` for
        the table of human gene names, or a collection of gene sets such as `hallmark`.
    out
        The folder; by default one of that name in the current folder.
    supplementary
        Supplementary files of a GEO series to fetch too, by name, or `all`.
    refresh
        Ask the service again, although the cache has a copy.
    overwrite
        Replace files in `out` that differ from the download's.
    """
    name = _checked(name)
    extras = [supplementary] if isinstance(supplementary, str) else supplementary
    if extras and not _SERIES.fullmatch(name):
        raise InputError("Only a GEO series has supplementary files. Leave out --supplementary.")
    folder = Path(name if out is None else out).expanduser()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    get = partial(fetch, refresh=refresh, progress=progress)
    notes: list[str] = []
    if name == "hgnc":
        files = {HGNC_FILE: get(f"{address('HGNC')}/tsv/tsv/{HGNC_FILE}", check=_require_genes)}
    elif name in COLLECTIONS:
        files = {COLLECTIONS[name]: fetch_collection(name, refresh=refresh, progress=progress)}
    elif _SERIES.fullmatch(name):
        files, notes = series_files(name, extras, get)
    else:
        archive = _study_archive(name, get)
        with _staging(folder) as staged:
            return Download(folder, _place(unpack(archive, staged), folder, overwrite), notes)
    with _staging(folder) as staged:
        for relative, cached in files.items():
            (staged / relative).parent.mkdir(exist_ok=True)
            shutil.copyfile(cached, staged / relative)
        return Download(folder, _place(staged, folder, overwrite), notes)


def _checked(name: str) -> str:
    name = collection_named(name) or name.strip()
    if _STUDY.fullmatch(name):
        if _SERIES.fullmatch(name.upper()):
            return name.upper()
        if not _OTHER_GEO_RECORD.fullmatch(name.upper()):
            return "hgnc" if name.lower() == "hgnc" else name
    raise InputError(
        f"{some([name])} is not an id that can be downloaded. Give a cBioPortal study such as "
        "paad_tcga, a GEO series such as GSE71729, gene sets such as hallmark, or hgnc."
    )


def _study_archive(study: str, get: Fetch) -> Path:
    try:
        return get(f"{address('CBIOPORTAL')}/{study}.tar.gz", check=_require_study)
    except NotFound as error:
        raise NotFound(
            f"cBioPortal has no archive of a study {study!r}. Its id follows 'id=' in the address "
            f"of the study's page, and letter case counts. {error}"
        ) from None


def _require_study(archive: Path) -> None:
    if not any(file.name.startswith("meta") for file in archive_files(archive)):
        raise Malformed("the archive holds no cBioPortal study")


def _require_genes(path: Path) -> None:
    if not opening(path).startswith(b"hgnc_id\t"):
        raise Malformed("the file is not the HGNC table")


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """An empty, hidden folder on the same disk, so that files arrive by renaming."""
    beside = folder if folder.exists() else folder.parent
    beside.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".moltwin-", dir=beside) as temporary:
        (staged := Path(temporary) / "files").mkdir()  # with the user's usual permissions
        yield staged


def _place(staged: Path, folder: Path, overwrite: bool) -> list[Path]:
    names = sorted(path.relative_to(staged) for path in staged.rglob("*") if path.is_file())
    differing = [
        name
        for name in names
        if (folder / name).exists() and not filecmp.cmp(staged / name, folder / name, shallow=False)
    ]
    if differing and not overwrite:
        raise InputError(
            f"{folder} already holds {some(differing, 3)}, with other contents. "
            "Choose another --out, or pass --overwrite."
        )
    if folder.exists():
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).replace(folder / name)
    else:
        staged.rename(folder)
    return [folder / name for name in names]
