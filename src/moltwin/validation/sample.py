"""One cohort's new patients, with the risks that a locked model gives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import logit

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.cohort import Binary, Cohort, Continuous, Horizon, Question, Study, Survival
from moltwin.cohort.outcomes import EventOutcome, Outcome, class_sizes
from moltwin.cohort.question import listed
from moltwin.errors import InputError
from moltwin.models.survival.curves import Curves
from moltwin.prognosis.model import Model
from moltwin.prognosis.problem import MIN_PER_CLASS
from moltwin.prognosis.seen import Seen
from moltwin.stats.metrics import HeldOut
from moltwin.validation.coverage import Coverage, shift
from moltwin.validation.endpoint import gives_chances, record_of, study_for

Cohorts = Cohort | Sequence[Cohort] | Mapping[str, Cohort]

_SUREST = 30.0  # log odds


class Unscorable(InputError):
    """Too few new patients. Among several cohorts, this one is listed and the rest go on."""


def held_out_of(outcome: EventOutcome) -> HeldOut:
    patients = np.arange(len(outcome.data))
    time = None if isinstance(outcome, Binary) else outcome.time
    horizons = (outcome.months,) if isinstance(outcome, Horizon) else ()
    return HeldOut(patients, 0 * patients, outcome.labels, outcome.weights, 0.0, time, horizons)


def require_events(outcome: Outcome, place: str) -> None:
    assert not isinstance(outcome, Continuous)
    events, others = class_sizes(outcome.labels)
    need = "of each"
    if isinstance(outcome, Survival):
        need, first = "events", outcome.time[outcome.event].min(initial=np.inf)
        # The first event needs someone who outlasts it, or no pair can be compared.
        enough = ((outcome.time > first) | ((outcome.time == first) & ~outcome.event)).any()
    else:
        enough = others >= MIN_PER_CLASS
    if events < MIN_PER_CLASS or not enough:
        raise Unscorable(
            f"There are too few events in {place} to judge a model: {events} new patients have the "
            f"event and {others} do not, and {MIN_PER_CLASS} {need} are needed"
            + (
                ", not all at the last time."
                if need == "events" and events >= MIN_PER_CLASS
                else "."
            )
        )


def _only_new(
    name: str, model: Model, study: Study, cohort: Cohort, earlier: Sequence[Seen]
) -> tuple[Study, dict[str, int], list[str]]:
    """The study without patients who were `seen` or are `repeated`; their numbers; and notes."""
    notes, left_out = list(study.notes), {}
    steps = {
        "seen": (record_of(model).seen, "were not seen in training"),
        "repeated": (earlier, "are in no earlier cohort"),
    }
    for reason, (records, step) in steps.items():
        here = cohort.take(study.outcome.patients)
        found = [record.find(here, study.outcome) for record in records]
        known, namesakes = np.reshape(found, (-1, 2, len(here))).sum(axis=0) > 0
        where = "in training" if reason == "seen" else "in an earlier cohort"
        if known.all():
            raise Unscorable(
                f"All {len(here)} patients of {name} were seen {where}, so it can say nothing "
                "new of the model. Give a cohort of other patients."
            )
        if reason == "seen" and (count := int((namesakes & ~known).sum())):
            notes.append(
                f"{count} ids were also used {where}, but the data under them differ, so "
                "these count as other patients."
            )
        left_out[reason] = int(known.sum())
        study = study.narrowed(~known, step) if records else study
    return study, left_out, notes


@dataclass(frozen=True, eq=False)
class Sample:
    """`left_out` counts the patients who were `seen`, `repeated` or `without_inputs`."""

    name: str
    model: Model
    study: Study
    outcome: EventOutcome
    coverage: Coverage
    values: Singles
    present: dict[str, Mask]
    left_out: dict[str, int]
    notes: list[str]

    @classmethod
    def of(
        cls,
        name: str,
        model: Model,
        study: Study,
        cohort: Cohort,
        *,
        analytes: list[str],
        impute_absent: bool,
        earlier: Sequence[Seen] = (),
    ) -> Self:
        """`cohort` is the study's with no column barred, and `earlier` the cohorts before it."""
        if isinstance(study.outcome, Continuous):
            raise InputError(
                f"{name}: column {study.outcome.name!r} is continuous, and the model predicts an "
                "event. Name the event's value with --positive."
            )
        study, left_out, notes = _only_new(name, model, study, cohort, earlier)

        require_events(study.outcome, name)
        here = cohort.take(study.outcome.patients)
        coverage = Coverage.of(model, here, analytes)
        coverage.require(name, impute=impute_absent or bool(analytes))
        here.clinical = coverage.readable(here.clinical)
        values, present = model.features(here, analytes=coverage.analytes, impute_absent=True)
        assayed = np.any(list(present.values()), axis=0)
        left_out["without_inputs"] = int((~assayed).sum())
        study = study.narrowed(assayed, "have some of the model's inputs")
        assert not isinstance(study.outcome, Continuous)
        require_events(study.outcome, name)
        if model.batch:
            notes.append(f"Batches of {model.batch!r} that training did not have are not adjusted.")
        values = np.ascontiguousarray(values[:, assayed])
        present = {analyte: has[assayed] for analyte, has in present.items()}
        return cls(name, model, study, study.outcome, coverage, values, present, left_out, notes)

    def __len__(self) -> int:
        return len(self.outcome.data)

    @property
    def events(self) -> int:
        return class_sizes(self.outcome.labels)[0]

    @cached_property
    def held_out(self) -> HeldOut:
        return held_out_of(self.outcome)

    @cached_property
    def scores(self) -> Floats:
        return self.model.rule.score(self.values, np.arange(len(self)))

    @cached_property
    def risks(self) -> Floats:
        """Log hazards or log odds."""
        return self.model.calibration.apply(self.scores)

    @property
    def groups(self) -> Indices:
        """0, 1 or 2, at the cut-points that were locked in training."""
        return np.searchsorted(record_of(self.model).cuts, self.risks)

    @cached_property
    def shift(self) -> pd.DataFrame:
        return shift(self.model, self.coverage, self.values, self.present)

    def log_odds(self, horizon: float | None) -> Floats | None:
        """Of the event by `horizon`, or of a yes-or-no outcome; None if the model gives none."""
        if not gives_chances(self.model, self.study):
            return None
        if not isinstance(curves := self.model.calibration, Curves):
            return self.risks
        if horizon is None or horizon > curves.times[-1]:
            return None
        _, survival = self.model.risks(self.values, [horizon]).values()
        return np.clip(-logit(survival), -_SUREST, _SUREST)


def named(cohorts: Cohorts) -> dict[str, Cohort]:
    """Under the names given, or those of their folders, or else numbers."""
    if isinstance(cohorts, Mapping):
        return {str(name): cohort for name, cohort in cohorts.items()}
    listing = [cohorts] if isinstance(cohorts, Cohort) else list(cohorts)
    if not all(isinstance(cohort, Cohort) for cohort in listing):
        raise InputError("Give cohorts as `read` returns them, not their paths.")
    paths = [PurePath(cohort.source) for cohort in listing]
    generic = ("clinical", "patients")
    names = [p.parent.name if p.name.casefold().startswith(generic) else p.stem for p in paths]
    if len(set(filter(None, names))) < len(names) or not all(path.suffix for path in paths):
        names = [f"cohort {n + 1}" for n in range(len(names))] if names[1:] else ["the cohort"]
    return dict(zip(names, listing, strict=False))


def samples_of(
    model: Model, cohorts: Cohorts, question: Question, *, impute_absent: bool
) -> tuple[list[Sample], dict[str, str]]:
    """Those that can be scored, and the reason for each other. A patient counts in the first."""
    samples: list[Sample] = []
    earlier: list[Seen] = []
    skipped, given = {}, named(cohorts)
    for name, cohort in given.items():
        study = study_for(model, cohort, question)
        try:
            sample = Sample.of(
                name,
                model,
                study,
                cohort,
                analytes=listed(question.get("analytes")),
                impute_absent=impute_absent,
                earlier=earlier,
            )
        except Unscorable as error:
            skipped[name] = str(error)
            continue
        samples.append(sample)
        if len(given) > 1:
            found = sample.coverage.columns.query("found").groupby("analyte")["column"]
            needs = {str(source): list(columns) for source, columns in found}
            earlier.append(Seen.of(sample.study.cohort, sample.outcome, needs))
    if not samples:
        raise InputError(" ".join(skipped.values()) or "Give at least one cohort.")
    if len({type(sample.outcome) for sample in samples}) > 1:
        raise InputError("The cohorts have different kinds of outcome. Name one with --endpoint.")
    return samples, skipped


def stacked(parts: Sequence[HeldOut]) -> HeldOut:
    """Each cohort as a fold, so that patients are compared only within their own."""
    sizes = [len(part.patients) for part in parts]
    times = [part.time for part in parts if part.time is not None]
    return HeldOut(
        np.arange(sum(sizes)),
        np.repeat(np.arange(len(parts)), sizes),
        np.concatenate([part.labels for part in parts]),
        np.concatenate([part.weights for part in parts]),
        0.0,
        np.concatenate(times) if times else None,
        parts[0].horizons,
    )
