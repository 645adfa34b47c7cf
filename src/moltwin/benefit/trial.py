"""A two-arm cohort as arrays, which is all that the estimators see."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from moltwin.arrays import Floats, Indices, Mask

OutcomeKind = Literal["binary", "continuous", "survival"]


@dataclass(frozen=True, eq=False)
class Trial:
    """`x` is patients x covariates, finite, with categories as 0/1 columns; `arm` marks arm 1.

    For survival, `y` is months of follow-up, and benefit is in months lived before `horizon`.
    """

    x: Floats
    arm: Mask
    y: Floats
    kind: OutcomeKind
    higher_is_better: bool
    randomised: bool
    event: Mask | None = None
    horizon: float | None = None

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Indices | Mask) -> Self:
        event = None if self.event is None else self.event[rows]
        return replace(self, x=self.x[rows], arm=self.arm[rows], y=self.y[rows], event=event)
