"""A step's folder of results. Work is done aside, so old results stay until there are new ones."""

import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from moltwin.errors import InputError, some
from moltwin.files import move
from moltwin.storage.folder import ResultFolder
from moltwin.tasks import digest
from moltwin.workflow.ledger import Basis, Ledger, Record, files_under
from moltwin.workflow.work import Done

# The author types answers into it, and the card keeps them.
CHECKLIST = "tripod_ai.md"
NEVER_RUN = "it has no results yet"
_TELLING = ("summary.json", "model.mtw")
_USUAL = ("report.html", "model_card.html", *_TELLING)


@dataclass(frozen=True)
class StepFolder:
    ledger: Ledger
    name: str
    overwrite: bool

    @property
    def path(self) -> Path:
        return self.ledger.out / self.name

    @property
    def record(self) -> Record | None:
        return self.ledger.stored.steps.get(self.name)

    @property
    def _arriving(self) -> dict[str, str]:
        return self.ledger.stored.arriving.get(self.name, {})

    def changes(self, basis: Basis) -> list[str]:
        """Why the results at hand will not do; nothing if they will."""
        if self.record is None:
            return [NEVER_RUN]
        if self._arriving:
            return ["it was stopped while saving its results"]
        old, files = self.record.basis, self.record.files
        reasons = [f"it was made by moltwin {old.moltwin}"] * (old.moltwin != basis.moltwin)
        if old.analysis != basis.analysis:
            return [*reasons, "its analysis changed"]
        for key in old.options | basis.options:
            if old.options.get(key) != basis.options.get(key):
                reasons.append(f"its setting {key} changed")
        changed = [what for what, now in basis.inputs.items() if old.inputs.get(what) != now]
        reasons += [f"{what} changed" for what in changed if what in old.inputs or not reasons]
        if missing := [name for name in files if not (self.path / name).is_file()]:
            reasons.append(f"it lacks {some(missing, 3)}")
        if others := self._not_ours([name for name in _TELLING if name in files]):
            reasons.append(f"something else changed {some(others)}")
        if basis.analysis == "card" and self._is_altered(CHECKLIST):
            reasons.append(f"{CHECKLIST} has new answers")
        return reasons

    def _is_altered(self, name: str) -> bool:
        found = self.ledger.digest(self.path / name)
        ours = self.record and self.record.files.get(name), self._arriving.get(name)
        return found not in ("", *ours)

    def _not_ours(self, names: Sequence[str]) -> list[str]:
        return [n for n in dict.fromkeys(names) if n != CHECKLIST and self._is_altered(n)]

    def refuse_to_replace(self, names: Sequence[str] = ()) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Move it, or rename the step.")
        others = self._not_ours([*names, *(self.record.files if self.record else _USUAL)])
        if others and not self.overwrite:
            raise InputError(
                f"{self.path} holds {some(others, 3)}, which this study did not write, or which "
                "have been edited since. Move them, or pass --overwrite."
            )

    def bench(self) -> Path:
        """An empty folder to work in, but for its checkpoints and the author's answers."""
        bench = _bench(self.ledger, self.name)
        bench.mkdir(parents=True, exist_ok=True)
        for file in files_under(bench):
            file.unlink()
        if (self.path / CHECKLIST).is_file():
            shutil.copy2(self.path / CHECKLIST, bench)
        return bench

    def publish(
        self, bench: Path, basis: Basis, done: Done, *, answers: str, simulated: bool
    ) -> None:
        """The files appear together. If this is cut short, the next run does the step again.

        `answers` is the checklist's digest when the work began.
        """
        assert done.report
        ledger, stored = self.ledger, self.ledger.stored
        made = {file.relative_to(bench).as_posix(): file for file in files_under(bench)}
        names = {*made, *self._arriving, *(self.record.files if self.record else ())} - {CHECKLIST}
        self.refuse_to_replace(sorted(names))
        digests = {name: ledger.digest(file) for name, file in made.items()}
        for file in made.values():
            stored.digests.pop(ledger.key(file))
        if ledger.digest(self.path / CHECKLIST) != answers:
            made.pop(CHECKLIST, None)
        stored.arriving[self.name] = digests
        ledger.save()
        with ResultFolder(self.path, sorted(names), overwrite=True).writing(digest(digests)):
            for name, file in made.items():
                move(file, self.path / name)
        stored.steps[self.name] = Record(
            basis=basis,
            files=stored.arriving.pop(self.name),
            verdict=list(done.verdict),
            notes=list(done.notes),
            report=done.report.relative_to(bench).as_posix(),
            simulated=simulated,
        )
        for name in made:
            ledger.digest(self.path / name)  # so that the next run need not open it
        ledger.save()


def forget_deleted(ledger: Ledger, declared: Collection[str]) -> None:
    """Checkpoints hold patient-level values, so they go once a step and its folder have gone."""
    for name in ledger.stored.steps.keys() - declared:
        # The ledger is a file that anyone can edit, so its names are not followed as paths.
        if Path(name).stem == name and not (ledger.out / name).exists():
            shutil.rmtree(_bench(ledger, name), ignore_errors=True)
            del ledger.stored.steps[name]


def _bench(ledger: Ledger, name: str) -> Path:
    return ledger.path.parent / "steps" / name
