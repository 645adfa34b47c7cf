"""What a saved model remembers of its evaluation, and by which it decides what to recommend."""

from dataclasses import dataclass

from moltwin.benefit.contrasts import supported
from moltwin.stats.intervals import Interval
from moltwin.storage.objects import storable

LEVEL = 0.05

storable("interval")(Interval)


@storable("benefit_evidence")
@dataclass(frozen=True)
class Evidence:
    """What was found out of fold, among the training `patients` inside the overlap.

    Attributes
    ----------
    interaction_p
        Whether the effect varies between patients.
    average
        The benefit of arm 1.
    over_treating_all, over_treating_none
        The gain from following the rule.
    conflict
        The endpoints that favour arm 0 and those that favour arm 1, if they disagree.
    """

    patients: int
    interaction_p: float
    average: Interval
    over_treating_all: Interval
    over_treating_none: Interval
    conflict: list[list[str]]

    @property
    def varies(self) -> bool:
        return self.interaction_p < LEVEL

    @property
    def better_arm(self) -> int | None:
        """Overall, if the average effect is supported."""
        return int(self.average.estimate > 0) if supported(self.average) else None
