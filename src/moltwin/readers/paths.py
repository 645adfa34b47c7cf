"""The names of files, and their neighbours."""

from collections.abc import Sequence
from pathlib import Path


def file_stem(path: Path) -> str:
    """`rna` for `rna.txt.gz`."""
    return (path.with_suffix("") if path.suffix.lower() == ".gz" else path).stem


def files_beside(path: Path, *patterns: str) -> list[Path]:
    """The other files in a file's folder whose names match, in any letter case."""
    return [
        other
        for other in sorted(path.parent.iterdir())
        if other.name != path.name and not other.name.startswith(".") and other.is_file()
        if any(Path(other.name.lower()).match(pattern.lower()) for pattern in patterns)
    ]


def is_possible_name(written: str) -> bool:
    """Whether a path that one file gives for another is one that a system could look up."""
    name = written.encode(errors="replace")
    return b"\0" not in name and len(name) <= 1000 and max(map(len, name.split(b"/"))) <= 255


def relative(path: Path, folder: Path) -> str:
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def place_of(paths: Sequence[Path]) -> str:
    """What messages call a source: its one file, or the folder that holds them all."""
    holders = (f for f in paths[0].parents if all(path.is_relative_to(f) for path in paths))
    return str(paths[0] if len(paths) == 1 else next(holders, paths[0]))
