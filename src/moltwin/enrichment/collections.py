"""Gene sets from a file, a mapping or the name of a well-known collection."""

from pathlib import Path

from moltwin.downloads.collections import COLLECTIONS, collection_named, fetch_collection
from moltwin.errors import InputError
from moltwin.pathways.gene_sets import GeneSets, as_sets


def gene_sets_of(source: GeneSets) -> dict[str, list[str]]:
    """Each set's genes. A name such as `hallmark`, if no file has it, is downloaded and cached."""
    if isinstance(source, str | Path):
        path = Path(source).expanduser()
        if path.is_file():
            return as_sets(path)
        if name := collection_named(str(source)):
            return as_sets(fetch_collection(name))
        raise InputError(
            f"{source}: there is no such file. Give a GMT file of gene sets, or one of these "
            f"collections to download: {', '.join(COLLECTIONS)}."
        )
    return as_sets(source)


def label_of(source: GeneSets) -> str:
    """What a report calls the gene sets. A collection's file name tells its release."""
    if not isinstance(source, str | Path):
        return "the gene sets given"
    name = None if Path(source).expanduser().is_file() else collection_named(str(source))
    return COLLECTIONS[name] if name else Path(source).name
