"""The fitted rule: an average benefit, plus a weighted sum of learners' departures from it."""

from dataclasses import dataclass

import numpy as np

from moltwin.arrays import Floats, Mask
from moltwin.benefit.default.learners import predict_all
from moltwin.benefit.default.parts import Blend
from moltwin.stats.intervals import Z_95
from moltwin.storage.objects import require, storable


@storable("benefit.default_rule")
@dataclass(frozen=True, eq=False)
class Rule:
    """It holds coefficients and cut-points, and no patient's record.

    `centres` are the learners' means. `variance` is the part of the error that all patients share.
    No benefit is larger than `limit`: a certain risk, or the whole horizon.
    """

    average: float
    learners: Blend
    centres: Floats
    variance: float
    limit: float | None

    def check(self) -> None:
        require(self.centres.shape == self.learners.weights.shape, "learners")
        require(self.variance >= 0, "variance")

    def departure(self, x: Floats) -> Floats:
        """The benefit less the average."""
        return self.learners.predict(x) - float(self.learners.weights @ self.centres)

    def benefit(self, x: Floats) -> Floats:
        return self._limited(self.average + self.departure(x))

    def interval(self, x: Floats) -> tuple[Floats, Floats]:
        """Limits for the mean benefit of patients with these covariates.

        They are meant to hold for 95% of patients, not 95% of the time for every kind of patient,
        and they widen where the learners disagree.
        """
        each = predict_all(self.learners.parts, x) - self.centres[:, None]
        departure = self.learners.weights @ each
        reach = Z_95 * np.sqrt(self.variance + np.mean((each - departure) ** 2, axis=0))
        benefit = self.average + departure
        return self._limited(benefit - reach), self._limited(benefit + reach)

    def recommends(self, x: Floats) -> Mask:
        """Who is expected to do better on arm 1."""
        return self.benefit(x) > 0

    def _limited(self, benefit: Floats) -> Floats:
        return benefit if self.limit is None else np.clip(benefit, -self.limit, self.limit)
