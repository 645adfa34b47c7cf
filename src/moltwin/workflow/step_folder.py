"""A step's folder of results. Work is done aside, so old results stay until there are new ones."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from moltwin.errors import InputError, some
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

    def changes(self, basis: Basis) -> list[str]:
        """Why the results at hand will not do; nothing if they will."""
        if self.record is None:
            return [NEVER_RUN]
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
        return found not in ("", self.record and self.record.files.get(name))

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
        bench = self.ledger.path.parent / "steps" / self.name
        bench.mkdir(parents=True, exist_ok=True)
        for file in files_under(bench):
            file.unlink()
        if (self.path / CHECKLIST).is_file():
            shutil.copy2(self.path / CHECKLIST, bench)
        return bench

    def publish(
        self, bench: Path, basis: Basis, done: Done, *, answers: str, simulated: bool
    ) -> None:
        """If this is cut short, files are missing, and so the next run does the step again.

        `answers` is the checklist's digest when the work began.
        """
        assert done.report
        made = {file.relative_to(bench).as_posix(): file for file in files_under(bench)}
        self.refuse_to_replace(list(made))
        digests = {name: self.ledger.digest(file) for name, file in made.items()}
        if self.ledger.digest(self.path / CHECKLIST) != answers:
            made.pop(CHECKLIST, None)
        for name in {*made, *(self.record.files if self.record else ())} - {CHECKLIST}:
            (self.path / name).unlink(missing_ok=True)
        self.ledger.stored.steps[self.name] = Record(
            basis=basis,
            files=digests,
            verdict=list(done.verdict),
            notes=list(done.notes),
            report=done.report.relative_to(bench).as_posix(),
            simulated=simulated,
        )
        self.ledger.save()
        for name, file in made.items():
            self.ledger.stored.digests.pop(self.ledger.key(file))
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(file, self.path / name)
            self.ledger.digest(self.path / name)  # so that the next run need not open it
