"""How well a model is known to predict, in sentences that its card and its checklist share."""

from dataclasses import dataclass
from typing import Any

from moltwin.models.survival.curves import Curves
from moltwin.prognosis.cautions import FEW_PER_CLASS
from moltwin.prognosis.model import Model
from moltwin.prognosis.selection import RANKING
from moltwin.report.methods import resampling
from moltwin.report.verdict import model_label
from moltwin.report.words import counted, joined
from moltwin.stats.intervals import Interval
from moltwin.stats.metrics import METRIC_NAMES
from moltwin.validation.summaries import Validated

_ENOUGH_EVENTS = 100


@dataclass(frozen=True, eq=False)
class Evidence:
    model: Model
    validations: list[Validated]

    @property
    def details(self) -> dict[str, Any]:
        return self.model.details

    @property
    def timed(self) -> bool:
        return isinstance(self.model.calibration, Curves)

    @property
    def metric(self) -> str:
        return RANKING["survival" if self.timed else "binary"]

    @property
    def external(self) -> list[Validated]:
        return [each for each in self.validations if not each.site]

    @property
    def score(self) -> Interval | None:
        own = self.details["performance"].get(self.metric)
        return Interval(**own) if own else None

    @property
    def holds(self) -> bool:
        """Whether every external validation beat chance, and any clinical data."""
        return self.beats_chance and not self.no_gain

    @property
    def beats_chance(self) -> bool:
        return bool(self.external) and all(each.score.low > 0.5 for each in self.external)

    @property
    def no_gain(self) -> bool:
        return any(each.over_clinical.interval.low <= 0 for each in self.external)

    @property
    def verdict(self) -> list[str]:
        subject = f"This model of {self.model.predicts}"
        passed = sum(each.score.low > 0.5 for each in self.external)
        if self.beats_chance:
            but = ", but not reliably better than clinical data alone" * self.no_gain
            answer = f"{subject} ranked patients better than chance in external validation{but}."
        elif passed:
            answer = (
                f"{subject} held in only {passed} of {len(self.external)} external validations."
            )
        elif self.external:
            cohorts = [own for each in self.external for own in each.cohorts.values()]
            count = sum(own.score.low > 0.5 for own in cohorts)
            though = f", though it was in {count} of {len(cohorts)} cohorts alone" * bool(count)
            answer = f"{subject} was not reliably better than chance in validation{though}."
        elif self.score and not self.score.low > 0.5:
            answer = f"{subject} is not reliably better than guessing, even in its own cohort."
        else:
            answer = f"{subject} has no external validation on this card."
        return [answer, self.identity, self.internal, *filter(None, [self.validated])]

    @property
    def identity(self) -> str:
        patients = (
            f"{self.details['patients']:,} {'simulated ' * self.details['simulated']}patients"
        )
        return (
            f"Its method is {model_label(self.model.name)} on "
            f"{' + '.join(self.model.inputs) or 'no features'}, "
            f"trained on {patients} with {counted(self.details['events'], 'event')}."
        )

    @property
    def estimate(self) -> str:
        """The kind of the internal estimate, as a noun."""
        how = self.details["estimation"]
        if how.get("nested_cv"):
            return f"{resampling(how['nested_cv'])} of the whole selection (nested)"
        return resampling(how["cv"]) if "cv" in how else "cross-validation"

    @property
    def internal(self) -> str:
        if not self.score:
            return "It has no internal estimate: its selection was not cross-validated."
        how = self.details["estimation"]
        text = f"By {self.estimate}, its {METRIC_NAMES[self.metric]} is {self.score}"
        if gain := how.get("over_clinical", {}).get(self.metric):
            clinical = how["clinical"][self.metric]["estimate"]
            text += (
                f", against {clinical:.2f} for clinical data alone: a gain of {Interval(**gain)}"
            )
        return f"{text}. Guessing gives 0.50."

    def _result(self, found: Validated) -> str:
        place = (
            f"Leaving out each {found.site} in turn"
            if found.site
            else "In " + ", ".join(found.cohorts)
        )
        other = "" if self.model.predicts.startswith(found.outcome) else f" for {found.outcome}"
        return (
            f"{place} ({found.patients:,} patients, {counted(found.events, 'event')}), the "
            f"{'pooled ' * (len(found.cohorts) > 1)}{METRIC_NAMES.get(found.metric, found.metric)}"
            f"{other} is {found.score}."
        )

    @property
    def validated(self) -> str:
        return joined(map(self._result, self.validations))

    @property
    def performance(self) -> str:
        slopes = [
            f"{name} {own.calibration_slope.interval}"
            for found in self.external
            for name, own in found.cohorts.items()
            if own.calibration_slope.estimate is not None and not self.is_earlier(found)
        ]
        calibration = slopes and f"Calibration slopes: {'; '.join(slopes)}."
        subgroups = any(found.subgroups for found in self.validations)
        return joined(
            [self.internal, self.validated, calibration]
            + ["Subgroups are in the validation report."] * subgroups
        )

    def is_earlier(self, found: Validated) -> bool:
        """Whether it was run before the model's last recalibration."""
        return not found.site and len(found.updates) < len(self.details.get("recalibrations", []))

    @property
    def measures(self) -> str:
        names = [METRIC_NAMES.get(name, name) for name in self.details["performance"]]
        return joined(
            [
                names and f"Internally, with 95% intervals: {', '.join(names)}.",
                self.validations
                and "In validation: discrimination, and where the endpoint "
                "allows, calibration, the Brier score and net benefit.",
            ]
        )

    @property
    def heterogeneity(self) -> str:
        shares = [
            f"I² is {share:.0%} over {', '.join(found.cohorts)}."
            for found in self.validations
            if len(found.cohorts) > 1
            and isinstance(share := found.heterogeneity.get("i_squared"), int | float)
        ]
        return joined(["Performance was pooled by random effects.", *shares]) if shares else ""

    @property
    def differences(self) -> str:
        return joined(
            f"In {name}, {own.weight_absent:.0%} of the model's weight was on absent features, and "
            f"the mean risk was {own.risk_shift:+.2f} training SDs from the training mean."
            for found in self.external
            for name, own in found.cohorts.items()
            if own.weight_absent is not None and own.risk_shift is not None
        )

    @property
    def updating(self) -> str:
        return (
            joined(
                f"It was recalibrated on {step['patients']:,} patients with {step['events']:,} "
                f"events, which multiplied its slope by {step['slope']:.2f} and kept its ranking."
                for step in self.details.get("recalibrations", [])
            )
            or "The model has not been updated."
        )

    @property
    def sizes(self) -> str:
        each = (
            f"{name}: {own.patients:,} patients, {counted(own.events, 'event')}"
            + f", after leaving out {own.seen:,} seen in training" * bool(own.seen)
            + "."
            for found in self.external
            for name, own in found.cohorts.items()
        )
        own = f"{self.details['patients']:,} patients, {counted(self.details['events'], 'event')}"
        return joined([f"Development, with all tuning: {own}.", *each])

    @property
    def limits(self) -> list[str]:
        events, patients = self.details["events"], self.details["patients"]
        scarce = events if self.timed else min(events, patients - events)
        gain = self.details["estimation"].get("over_clinical", {}).get(self.metric)
        unfit = [
            name
            for found in self.external
            for name, own in found.cohorts.items()
            for ratio in (own.calibration_slope.interval, own.observed_expected.interval)
            if (ratio.low > 1 or ratio.high < 1) and not self.is_earlier(found)
        ]
        limits = [
            self.details["simulated"] and "It learned from simulated patients, not real ones.",
            not self.external
            and "Its performance in another hospital or on another platform is not shown here.",
            scarce < _ENOUGH_EVENTS
            and f"With {counted(events, 'event')} in {patients:,} patients, its weights and "
            f"estimates are {'rough' if scarce >= FEW_PER_CLASS else 'not dependable'}.",
            gain and not gain["low"] > 0 and "It is not reliably better than clinical data alone.",
            self.score
            and not gain
            and "Its internal estimate was not compared with clinical data alone.",
            self.no_gain and "In validation, it was not reliably better than clinical data alone.",
            unfit and f"Its risks were miscalibrated in {', '.join(dict.fromkeys(unfit))}.",
            not any(found.subgroups for found in self.validations)
            and "Its performance has not been compared between groups, such as by sex or ancestry.",
            "It predicts under the care that its training patients had, and does not say which "
            "treatment would help or what causes the outcome.",
            *self.details["notes"],
        ]
        return [limit for limit in limits if isinstance(limit, str)]
