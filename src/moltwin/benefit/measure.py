"""What benefit is measured in, and an outcome as the estimators' arrays."""

import math
import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from moltwin.arrays import Floats, Mask
from moltwin.benefit.trial import OutcomeKind, Trial
from moltwin.cohort import Binary, Continuous, Horizon, Outcome, Survival
from moltwin.cohort.names import plain, resolve
from moltwin.errors import InputError
from moltwin.stats.horizons import require_supported, supported_times
from moltwin.storage.objects import require, storable

MONTHS = "months"
POINTS = "percentage points"

_WELCOME = re.compile(
    r"(^|_)(respon(se|der|ded)s?|orr|p?cr|dcb|remission|alive|living|surviv(al|ed|or)|success\w*"
    r"|cured?|recover(y|ed)|improve(d|ment)|benefit|healed|(disease|event|relapse)?free|good|favou?rable"
    r"|dcr|cbr|mpr|(disease|local)_control|sensitiv(e|ity))(_|$)"
)
_UNWELCOME = re.compile(
    r"(^|_)(deaths?|dead|died|deceased|mortality|progress\w*|pd|nonrespon\w*|recur\w*|relapse\w*|fail\w*"
    r"|toxicity|adverse|complications?|pain|event|poor|bad|unfavou?rable|nr|resistan(t|ce)"
    r"|refractory|metasta[st]\w+|(tumou?r|lesions?)_(size|volume|diameter|burden|growth|sum)|sld"
    r"|psa|cea|ca_?(19_?9|125)|ctdna|viral_load|length_of_stay|fatigue|nausea|symptoms?)(_|$)"
)
_RELIEF = re.compile(r"(^|_)(relief|reduction|decrease|decline|drop|shrinkage|clearance)(_|$)")
# One table marks those who got that far with 1, and the next those who did not.
_A_MILESTONE = re.compile(r"(os|[pdre]fs)(_at)?_?\d+_?[a-z]* = (1|yes|true)")
_DENIED = re.compile(r"(?:^|_)(?:no|non|not|without|0|false)(?=_|$)")
_FREE_OF = re.compile(r"(free|survival)_(\w{1,200}_)?(event|status)")  # where 1 marks the event
_A_WAIT = re.compile(r"(^|_)(time|days|weeks|months|years)_(to|until)_|doubling_time")
_INSTANT = 1e-6


def is_welcome(description: str) -> bool | None:
    """Whether more of `column` or `column = value` is better; None if the words do not say."""
    name, _, value = (plain(part) for part in description.partition(" = "))
    for words in (value, f"{name}_{value}"):
        bad = _UNWELCOME.search(words)
        good = bool(_WELCOME.search(words) or (bad and _RELIEF.search(words)))
        good = good and not _FREE_OF.search(words)
        if good or bad or _FREE_OF.search(words):
            reversals = len(_DENIED.findall(words)) + bool(_A_WAIT.search(words))
            return good != (reversals % 2 == 1)
    return None


@storable("benefit_measure")
@dataclass(frozen=True)
class Measure:
    """The outcome whose difference between the arms is the benefit.

    Attributes
    ----------
    kind
        `binary`, `continuous`, `survival` (the mean time without the event, up to `horizon`) or
        `horizon` (the chance of reaching it without the event).
    outcome
        In words.
    higher_is_better
        Of `quantity`.
    time_unit
        `months`, unless the table's times had no stated unit and so are used as they stand.
    """

    kind: str
    outcome: str
    higher_is_better: bool
    horizon: float | None = None
    time_unit: str = MONTHS

    def check(self) -> None:
        require(self.kind in ("binary", "continuous", "survival", "horizon"), "kind of outcome")
        require((self.horizon is None) == (self.kind in ("binary", "continuous")), "horizon")

    @classmethod
    def of(
        cls,
        outcome: Outcome,
        arm: Mask,
        better: str | None = None,
        horizon: float | None = None,
        time_unit: str = MONTHS,
    ) -> Self:
        high = None if better is None else resolve("--better", better, ("high", "low")) == "high"
        if horizon is not None and not isinstance(outcome, Survival):
            raise InputError("--horizon is for a time to event. Leave it out for this outcome.")
        if isinstance(outcome, Survival):
            horizon = _supported(outcome, arm, horizon)
            return cls("survival", outcome.description, high is not False, horizon, time_unit)
        if isinstance(outcome, Horizon):  # `better` is of the event, and the mean of its absence
            horizon = _supported(outcome, arm, outcome.months)
            return cls("horizon", outcome.description, not high, horizon)
        if high is None:
            if _A_MILESTONE.fullmatch(" = ".join(map(plain, outcome.description.split(" = ")))):
                raise InputError(
                    f"{outcome.description} may mark those who had the event by then, or those "
                    "who did not. Pass --better low for the first, or --better high."
                )
            named = outcome.description.startswith(outcome.columns[0])
            said = is_welcome(outcome.description) if named else False
            high = isinstance(outcome, Continuous) if said is None else said
        kind = "continuous" if isinstance(outcome, Continuous) else "binary"
        return cls(kind, outcome.description, high)

    @property
    def is_chance(self) -> bool:
        return self.kind in ("binary", "horizon")

    @property
    def unit(self) -> str:
        """Of a benefit. One of a chance is held as a fraction, and shown in percentage points."""
        if self.kind == "continuous":
            return f"units of {self.outcome}"
        return POINTS if self.is_chance else self.time_unit

    @property
    def scale(self) -> float:
        """What turns a benefit into `unit`."""
        return 100.0 if self.is_chance else 1.0

    @property
    def quantity(self) -> str:
        """What each arm's mean is."""
        words = self.outcome.replace("the event in event", "the event")
        if self.kind == "survival":
            limit = f"{self.horizon:,g}" + f" {MONTHS}" * (self.time_unit == MONTHS)
            return f"the mean time before {words.removeprefix('the time to ')}, up to {limit}"
        leads = {"binary": "the chance of", "horizon": "the chance of avoiding"}
        return f"{leads.get(self.kind, 'the mean')} {words}"

    def trial(self, outcome: Outcome, x: Floats, arm: Mask, *, randomised: bool) -> Trial:
        high = self.higher_is_better
        if isinstance(outcome, Binary | Continuous):
            kind: OutcomeKind = "binary" if isinstance(outcome, Binary) else "continuous"
            return Trial(x, arm, outcome.data.iloc[:, 0].to_numpy(float), kind, high, randomised)
        assert self.horizon is not None
        time, event, horizon = outcome.time, outcome.event, self.horizon
        if isinstance(outcome, Horizon):
            # On a clock that stands nearly still until the horizon and then jumps to one, the
            # restricted mean is the chance of getting there, and censoring keeps its order.
            reached = outcome.labels == 0
            time = np.where(reached, 1.0, _INSTANT * time / horizon)
            event, horizon = event & ~reached, 1.0
        return Trial(x, arm, time, "survival", high, randomised, event, horizon)


def _supported(outcome: Survival | Horizon, arm: Mask, horizon: float | None) -> float:
    """By default, the last round time at which a tenth of each arm is still followed."""
    follow_ups = [(outcome.time[rows], outcome.event[rows]) for rows in (arm, ~arm)]
    if horizon is None:
        last = min(supported_times(time, event | True).grid[-1] for time, event in follow_ups)
        step = 10.0 ** (math.floor(math.log10(last)) - 1)
        return float(f"{math.floor(last / step + 1e-9) * step:.2g}")
    if not horizon > 0:
        raise InputError(f"--horizon is {horizon}. Give a number of months above zero.")
    try:
        for time, event in follow_ups:
            require_supported(time, event, horizon)
    except InputError as error:
        raise InputError(f"In one arm: {error}") from None
    return float(horizon)
