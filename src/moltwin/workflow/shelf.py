"""The cohorts of a run: each read at most once, and only if its files or its steps call for it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from moltwin.cohort import Cohort
from moltwin.errors import InputError
from moltwin.readers import find_sources, read_fed
from moltwin.readers.sources import TABLE
from moltwin.readers.study_file import beside
from moltwin.tasks.fingerprints import digest
from moltwin.version import __version__
from moltwin.workflow.ledger import Ledger, files_under, stamp


class Shelf:
    """`own` is the study's file, whose cohort also has the `fed` tables as analytes."""

    def __init__(self, ledger: Ledger, own: Path, fed: Mapping[str, Path]) -> None:
        self.ledger, self.own, self.fed = ledger, own, fed
        self._read: dict[Path, Cohort | InputError] = {}
        self._digests: dict[Path, str] = {}

    def read(self, path: Path) -> Cohort:
        place = path.resolve()
        if place not in self._read:
            try:
                self._read[place] = read_fed(path, self._fed(path))
            except InputError as error:
                self._read[place] = error
        if isinstance(found := self._read[place], InputError):
            raise found
        return found

    def keep_only(self, paths: Collection[Path]) -> None:
        for place in self._read.keys() - {path.resolve() for path in paths}:
            del self._read[place]

    def digest(self, path: Path) -> str:
        """Of the cohort as it is read, so a file that is saved again or never read counts not."""
        if path not in self._digests:
            key = f"{self.ledger.key(path)} with {sorted(self._fed(path) or ())}"
            now = digest(__version__, *self._stamps(path))
            found = self.ledger.recall(key, now) or _cohort_digest(self.read(path))
            self.ledger.stored.digests[key] = now, found
            self._digests[path] = found
        return self._digests[path]

    def _fed(self, path: Path) -> Mapping[str, Path] | None:
        return self.fed if path == self.own else None

    def _stamps(self, path: Path) -> Iterator[object]:
        """The settings for reading, and every file that reading may open."""
        if (found := find_sources(path, self._fed(path))) is None:
            yield stamp(path)
            return
        root, study, sources, _ = found
        yield study.model_dump(exclude={"run", "steps"})
        watched = {beside(root, study.genes.hgnc)} if study.genes else set()
        for source in sources:
            yield source.name
            given = [
                v for s in source.settings.values() for v in (s if isinstance(s, list) else [s])
            ]
            watched.update(source.paths, (value for value in given if isinstance(value, Path)))
        # Some formats look for companions, such as a platform's table or a CLS file.
        beside_files = (p for s in sources if s.format != TABLE for p in s.paths if p.is_file())
        for folder in {each.parent for each in beside_files}:
            watched.update(filter(Path.is_file, folder.iterdir()))
        for each in sorted(watched):
            files = files_under(each, self.ledger.out) if each.is_dir() else [each]
            yield [(file.name, stamp(file)) for file in files if file.is_file()]


def _cohort_digest(cohort: Cohort) -> str:
    analytes = {name: replace(analyte, source="") for name, analyte in cohort.analytes.items()}
    question = sorted(cohort.question.items())
    return digest(cohort.clinical, cohort.roles, question, cohort.simulated, analytes)
