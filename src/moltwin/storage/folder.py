"""A folder of results, which belongs to one run."""

import errno
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from moltwin.errors import InputError, some
from moltwin.files import clear_temporaries, needing_room, replacing, together, write_text
from moltwin.tasks import Runner

FORMAT_VERSION = 1

# These make a folder look finished, so they are the last to come and the first to go.
_LAST = ("summary.json", "report.html")

# Which run has claimed the folder, and which wrote the results that are in it.
_CLAIMED, _FINISHED = ".moltwin/run.json", ".moltwin/results.json"

# What network disks answer if they have no locks.
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)

_locked: ContextVar[frozenset[Path]] = ContextVar("locked", default=frozenset())


@dataclass(frozen=True)
class ResultFolder:
    """A run will write the files named in `outputs`. Nothing else in the folder is touched.

    `lasting` names a place for checkpoints that a run with other inputs can use too.
    """

    path: Path
    outputs: Sequence[str]
    overwrite: bool = False
    lasting: str = ""

    @property
    def _own(self) -> Path:
        return self.path / ".moltwin"

    @property
    def checkpoints(self) -> Path:
        return self._own / "checkpoints"

    @property
    def has_checkpoints(self) -> bool:
        return any(self.checkpoints.glob("[!.]*"))

    @contextmanager
    def running(self, runner: Runner) -> Iterator[Runner]:
        """The runner for an analysis that claims this folder and keeps its checkpoints here.

        No other run can use the folder from then until the block ends.
        """
        with ExitStack() as held:

            def start(fingerprint: str) -> None:
                runner.on_start(fingerprint)
                held.enter_context(self.held(fingerprint))

            checkpoints = self._own / self.lasting if self.lasting else self.checkpoints
            yield replace(runner, checkpoints=checkpoints, on_start=start)

    @contextmanager
    def writing(self, fingerprint: str) -> Iterator[bool]:
        """Write the results in this block: they appear together, or not at all.

        Another run's stay until then. It yields whether the folder's results will be a new run's.
        """
        with self.held(fingerprint), together() as batch:
            other = not self.holds(fingerprint)
            yield other
            for name in _LAST:
                if (path := (self.path / name).absolute()) in batch.new:
                    batch.new[path] = batch.new.pop(path)
            if other:
                ordered = sorted(self.outputs, key=lambda name: name not in _LAST)
                batch.old[:0] = [(self.path / name).absolute() for name in (_FINISHED, *ordered)]
            write_text(self.path / _FINISHED, _record(fingerprint))

    @contextmanager
    def held(self, fingerprint: str) -> Iterator[None]:
        """Claim the folder, and keep other runs out. The system frees a killed run's lock."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give --out a folder.")
        with ExitStack() as stack:
            if (place := self.path.resolve()) not in (before := _locked.get()):
                if not self._own.exists():
                    self._refuse_others(fingerprint)  # before anything is added to it
                stack.enter_context(self._lock())
                _locked.set(before | {place})
                stack.callback(_locked.set, before)
                self._clear_temporaries()
            self.claim(fingerprint)
            yield

    @contextmanager
    def _lock(self) -> Iterator[None]:
        lock = FileLock(self._own / "lock")
        try:
            with needing_room(self.path):
                self._own.mkdir(parents=True, exist_ok=True)
                lock.acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"Another run is using {self.path}. Wait for it, or choose another --out. "
                f"If none is, delete {lock.lock_file}."
            ) from None
        except OSError as error:
            if isinstance(error, PermissionError) or error.errno == errno.EROFS:
                raise InputError(f"{self.path} cannot be written. Choose another --out.") from None
            if error.errno not in _NO_LOCKS:
                raise
        try:
            yield
        finally:
            lock.release()

    def holds(self, fingerprint: str) -> bool:
        """Whether this run has finished, and its results are the ones here."""
        return self._names(_FINISHED, fingerprint)

    def _names(self, marker: str, fingerprint: str) -> bool:
        path = self.path / marker
        return path.is_file() and path.read_bytes() == _record(fingerprint).encode()

    def claim(self, fingerprint: str) -> None:
        """The same run may come back to resume; another needs `overwrite` to replace results."""
        if not self._names(_CLAIMED, fingerprint):
            self._refuse_others(fingerprint)
            shutil.rmtree(self.checkpoints, ignore_errors=True)
            # Not durable, so that it appears now even among files that wait for each other.
            with replacing(self.path / _CLAIMED, durable=False) as temporary:
                temporary.write_text(_record(fingerprint), encoding="utf-8")

    def _refuse_others(self, fingerprint: str) -> None:
        theirs = () if self.holds(fingerprint) else self.outputs
        existing = [name for name in theirs if (self.path / name).exists()]
        if (existing or self.has_checkpoints) and not self.overwrite:
            held = f"results ({some(existing, 3)})" if existing else "an unfinished run"
            raise InputError(
                f"{self.path} holds {held} from other data or settings. "
                "Choose another --out, or pass --overwrite."
            )

    def _clear_temporaries(self) -> None:
        paths = [self.path / name for name in self.outputs]
        for folder in {path.parent for path in paths}:
            clear_temporaries(folder, {path.name for path in paths})
        for folder in (self._own, *self._own.rglob("*/")):
            clear_temporaries(folder)


@contextmanager
def workplace_of(file: Path, *, overwrite: bool) -> Iterator[ResultFolder]:
    """A hidden folder for the checkpoints of a run that writes one file. Success removes it."""
    folder = ResultFolder(file.with_name(f".{file.name}.unfinished"), (), overwrite)
    finished = False
    try:
        yield folder
        finished = True
        clear_temporaries(file.parent, [file.name])
    finally:
        if folder.path.exists() and (finished or not folder.has_checkpoints):
            with suppress(InputError, OSError), folder._lock():  # unless another run has it
                shutil.rmtree(folder.path)


def _record(fingerprint: str) -> str:
    return json.dumps({"version": FORMAT_VERSION, "fingerprint": fingerprint})
