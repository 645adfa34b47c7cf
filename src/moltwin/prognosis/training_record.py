"""What a model keeps of its training cohort, for validation and the model card."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from moltwin.arrays import Floats, Mask
from moltwin.cohort import Study
from moltwin.storage.objects import storable


@storable("training_record")
@dataclass(frozen=True, eq=False)
class TrainingRecord:
    cuts: Floats

    @classmethod
    def of(cls, study: Study, used: Mask, needs: dict[str, list[str]], risks: Floats) -> Self:
        """From the study's `used` patients, the columns read, and calibrated held-out scores."""
        return cls(np.quantile(risks, [1 / 3, 2 / 3]))
