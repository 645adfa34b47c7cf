"""Well-known collections of human gene sets, from one fixed release of MSigDB."""

from pathlib import Path

from moltwin.cohort.names import first_named, plain
from moltwin.downloads.addresses import address
from moltwin.downloads.cache import fetch
from moltwin.downloads.checks import Malformed, opening
from moltwin.tasks import Progress

RELEASE = "2024.1.Hs"

_STEMS = {
    "hallmark": "h.all", "reactome": "c2.cp.reactome", "kegg": "c2.cp.kegg_legacy",
    "wikipathways": "c2.cp.wikipathways", "go_bp": "c5.go.bp", "go_cc": "c5.go.cc",
    "go_mf": "c5.go.mf", "oncogenic": "c6.all", "immune": "c7.immunesigdb",
    "cell_types": "c8.all",
}  # fmt: skip
COLLECTIONS = {name: f"{stem}.v{RELEASE}.symbols.gmt" for name, stem in _STEMS.items()}
_ALSO = {"hallmarks": "hallmark", "go": "go_bp"}


def collection_named(name: str) -> str | None:
    """The collection that a name such as `GO:BP` means. A path means none."""
    if set(name) & set("./\\"):
        return None
    return first_named(COLLECTIONS, [_ALSO.get(plain(name), plain(name))])


def fetch_collection(name: str, *, refresh: bool = False, progress: Progress | None = None) -> Path:
    url = f"{address('MSIGDB')}/{RELEASE}/{COLLECTIONS[name]}"
    return fetch(url, check=_require_sets, refresh=refresh, progress=progress)


def _require_sets(path: Path) -> None:
    if opening(path).partition(b"\n")[0].count(b"\t") < 2:
        raise Malformed("the file holds no gene sets")
