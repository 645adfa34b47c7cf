"""What a model keeps of its training cohort, for validation and the model card."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from moltwin.arrays import Floats, Mask
from moltwin.cohort import Horizon, Study
from moltwin.cohort.follow_up import find_follow_up
from moltwin.prognosis.seen import Seen
from moltwin.storage.objects import require, storable


@storable("training_record")
@dataclass(frozen=True, eq=False)
class TrainingRecord:
    """Risks here are calibrated log hazards or log odds, from cross-validation.

    Attributes
    ----------
    cuts
        The two risks that divide the training patients into thirds.
    endpoint
        The options of `Question` that read the outcome, with the columns that were found.
    overall
        Whether that is overall survival, which another cohort may hold under other names.
    median_months
        The median time to the event or last contact, where the outcome has times.
    seen
        Digests of the training patients, and then of each recalibration's.
    """

    cuts: Floats
    risk_mean: float
    risk_sd: float
    endpoint: dict[str, str | float]
    overall: bool
    median_months: float | None
    seen: list[Seen]

    def check(self) -> None:
        require(self.cuts.shape == (2,) and self.cuts[0] <= self.cuts[1], "cut-points")

    @classmethod
    def of(cls, study: Study, used: Mask, needs: dict[str, list[str]], risks: Floats) -> Self:
        """From the study's `used` patients, the columns read, and calibrated held-out scores."""
        times = study.outcome.data.get("time")
        return cls(
            np.quantile(risks, [1 / 3, 2 / 3]),
            float(risks.mean()),
            float(risks.std()),
            *_endpoint(study),
            None if times is None else float(round(times[used].median())),
            [Seen.of(study.cohort, study.outcome, needs)],
        )


def _endpoint(study: Study) -> tuple[dict[str, str | float], bool]:
    """Never `where`, which may name patients."""
    question, outcome = study.question, study.outcome
    options = {key: question.get(key) for key in ("positive", "landmark", "time_unit", "start")}
    overall = False
    if question.get("outcome"):
        options["outcome"] = outcome.columns[0]
    else:
        columns = find_follow_up(study.cohort, question)
        name = f"{outcome.months:.12g}m" if isinstance(outcome, Horizon) else outcome.name
        options |= {"endpoint": name, "event": columns.event, "time": ",".join(columns.times)}
        overall = columns.is_of_death or not (question.get("event") or question.get("time"))
    given = {key: value for key, value in options.items() if value not in (None, "")}
    return {k: float(str(v)) if k == "landmark" else str(v) for k, v in given.items()}, overall
