"""Checking and unpacking a .tar.gz that holds plain files and folders only."""

import tarfile
from pathlib import Path, PurePosixPath, PureWindowsPath

from moltwin.downloads.checks import Malformed, checked_gzip, require_room
from moltwin.errors import some
from moltwin.readers.paths import is_possible_name

MAX_MEMBERS = 20_000


def archive_files(archive: Path) -> set[PurePosixPath]:
    """The names of the files, from a pass that checks the whole archive and writes nothing."""
    files: set[PurePosixPath] = set()
    size = 0
    with checked_gzip(archive) as stream:
        try:
            with tarfile.open(fileobj=stream, mode="r:") as tar:
                for count, member in enumerate(tar, 1):
                    if count > MAX_MEMBERS:
                        raise Malformed(f"it holds more than the limit of {MAX_MEMBERS:,} files")
                    require_room(size := size + member.size)
                    name = _checked_name(member)
                    if name in files:
                        raise Malformed(f"the archive holds {some([name])} twice")
                    if member.isfile():
                        files.add(name)
            # tarfile stops quietly at a bad or missing header. A true end has a second zero block.
            if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError
        except tarfile.TarError:
            raise Malformed("the archive is cut short or damaged") from None
    if both := files.intersection(folder for file in files for folder in file.parents):
        raise Malformed(f"the archive holds {some(both)} as both a file and a folder")
    return files


def _checked_name(member: tarfile.TarInfo) -> PurePosixPath:
    name = PureWindowsPath(member.name)  # knows both separators, and drives
    if name.anchor or ".." in name.parts:
        raise Malformed(f"the archive would write {some([member.name])}, outside its folder")
    if not (member.isfile() or member.isdir()):
        raise Malformed(f"{some([member.name])} in the archive is a link or a device, not a file")
    if (member.isfile() and not name.parts) or not is_possible_name(member.name):
        raise Malformed(f"no file can be called {some([member.name])}, as one in the archive is")
    return PurePosixPath(member.name)


def unpack(archive: Path, folder: Path) -> Path:
    """Unpack a checked archive, and return the folder that holds its contents."""
    with tarfile.open(archive, "r:gz") as tar:
        # A Mac packs a hidden ._NAME beside each file.
        wanted = (m for m in tar if m.isfile() and not PurePosixPath(m.name).name.startswith("._"))
        tar.extractall(folder, wanted, filter="data")
    while len(inside := list(folder.iterdir())) == 1 and inside[0].is_dir():
        folder = inside[0]
    return folder
