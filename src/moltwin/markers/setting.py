"""The study that one feature, or all, are tested in."""

from dataclasses import dataclass
from typing import Any, Self

from moltwin.cohort import Cohort
from moltwin.cohort.outcomes import Survival
from moltwin.cohort.question import Question, listed
from moltwin.cohort.study import Study, define_study
from moltwin.errors import InputError, some
from moltwin.markers.adjustment import EVENTS_PER_TERM, Baseline
from moltwin.markers.effects import MIN_EVENTS
from moltwin.storage.provenance import stated
from moltwin.tasks import Runner, fingerprint_of


def survival_study(cohort: Cohort, question: Question) -> tuple[Study, Survival]:
    """The study, for an analysis that needs the time to an event."""
    question = cohort.asked(question)
    endpoint = (question.get("endpoint") or "").strip().lower()
    if question.get("outcome") or endpoint not in ("", "survival"):
        raise InputError(
            "Curves and hazard ratios need the time to an event. Leave out --outcome and "
            "--endpoint; --time and --event choose an event other than death."
        )
    study = define_study(cohort, question)
    outcome = study.outcome
    if not isinstance(outcome, Survival):
        raise InputError(
            f"{cohort.source}: curves and hazard ratios need each patient's time of the event "
            f"or of last contact. {' '.join(study.notes[len(cohort.notes) :])} Correct the "
            "times or, if they are true, confirm them with --endpoint survival."
        )
    return study, outcome


@dataclass(frozen=True, eq=False)
class Setting:
    study: Study
    outcome: Survival
    baseline: Baseline
    seed: int
    runner: Runner
    options: dict[str, Any]

    @classmethod
    def of(cls, cohort: Cohort, question: Question, runner: Runner, **own: Any) -> Self:
        study, outcome = survival_study(cohort, question)
        question = study.question
        if outcome.event.sum() < MIN_EVENTS:
            raise InputError(
                f"{cohort.source}: {outcome.event.sum()} events are too few for a hazard ratio. "
                f"At least {MIN_EVENTS} are needed."
            )
        options = stated({**question, **own})
        runner = runner.for_run(fingerprint_of("marker", options, study.hashes))
        baseline = Baseline(study, listed(question.get("baseline")))
        return cls(study, outcome, baseline, own["seed"], runner, options)

    def shared(self, notes: list[str]) -> dict[str, Any]:
        """The fields that both kinds of result have."""
        return {
            "outcome": self.outcome.description,
            "flow": self.study.flow,
            "events": int(self.outcome.event.sum()),
            "notes": [*self.study.notes, *notes],
            "simulated": self.study.cohort.simulated,
            "settings": self.options,
            "input_hashes": self.study.hashes,
            "fingerprint": self.runner.fingerprint,
        }


def left_out_notes(columns: list[str], scope: str = "") -> list[str]:
    note = (
        f"The events are too few for the whole baseline, at {EVENTS_PER_TERM} for each term, so"
        f"{scope} there is no adjustment for {some(columns)}. Choose columns with --baseline."
    )
    return [note] if columns else []
