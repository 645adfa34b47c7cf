"""How each step of a study stands."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from moltwin.errors import some

Status = Literal["done", "current", "due", "failed", "blocked"]


@dataclass(frozen=True)
class StepResult:
    """One step of a run.

    Parameters
    ----------
    status
        `done` in this run, `current` from an earlier one, `due` to be done, `failed`, or
        `blocked` by a step that failed.
    reasons
        Why it was or would be done, why it failed, or what blocked it.
    error
        What it raised, if it failed.
    """

    name: str
    analysis: str
    status: Status
    reasons: Sequence[str] = ()
    verdict: Sequence[str] = ()
    notes: Sequence[str] = ()
    report: Path | None = None
    error: Exception | None = None

    @property
    def has_results(self) -> bool:
        return self.status in ("done", "current")


@dataclass(frozen=True)
class StudyResult:
    """The steps by name, in working order, and the page that links them; none after a dry run."""

    steps: dict[str, StepResult]
    report: Path | None = None

    def named(self, *statuses: Status) -> list[str]:
        return [name for name, step in self.steps.items() if step.status in statuses]

    @property
    def complete(self) -> bool:
        return all(step.has_results for step in self.steps.values())

    @property
    def verdict(self) -> list[str]:
        count, finished = len(self.steps), len(self.named("done", "current"))
        if self.complete:
            whole = "The study's one analysis is" if count == 1 else f"All {count} analyses are"
            return [f"{whole} up to date."]
        verb = "is" if finished == 1 or count == 1 else "are"
        sentences = [
            f"{finished} of {count} {'analyses' if count > 1 else 'analysis'} {verb} up to date."
        ]
        words: dict[Status, str] = {
            "failed": "Failed",
            "blocked": "Held up by that",
            "due": "To do",
        }
        for status, label in words.items():
            if names := self.named(status):
                sentences.append(f"{label}: {some(names, 20)}.")
        return sentences
