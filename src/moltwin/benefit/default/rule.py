"""The fitted rule: an average benefit, plus a weighted sum of learners' departures from it."""

from dataclasses import dataclass

import numpy as np

from moltwin.arrays import Floats, Indices, Mask
from moltwin.benefit.default.learners import predict_all
from moltwin.benefit.default.parts import Blend, columns_read
from moltwin.stats.intervals import Z_95
from moltwin.storage.objects import require, storable

# Both are set so that intervals cover 95% of planted benefits over a wide range of cohorts.
_UNSEEN = 6.0  # the average's own variance, and a variation too small to be found
_SHRUNK = 1.0  # the error that all learners share grows with what they found


@storable("benefit.default_rule")
@dataclass(frozen=True, eq=False)
class Rule:
    """It holds coefficients and cut-points, and no patient's record.

    `error` is the standard error of the `average`, `centres` are the learners' means, and `spread`
    is the standard deviation of the benefits. None is past `limit`: certainty, or the horizon.
    """

    average: float
    error: float
    learners: Blend
    centres: Floats
    spread: float
    limit: float | None

    def check(self) -> None:
        require(self.centres.shape == self.learners.weights.shape, "learners")
        require(self.error >= 0 and self.spread >= 0, "errors")

    @property
    def columns(self) -> Indices:
        return np.unique(columns_read(self.learners))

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
        variance = (
            _UNSEEN * self.error**2
            + _SHRUNK * self.error * np.hypot(self.spread, departure)
            + np.mean((each - departure) ** 2, axis=0)
        )
        reach = Z_95 * np.sqrt(variance)
        benefit = self.average + departure
        return self._limited(benefit - reach), self._limited(benefit + reach)

    def recommends(self, x: Floats) -> Mask:
        """Who is expected to do better on arm 1."""
        return self.benefit(x) > 0

    def _limited(self, benefit: Floats) -> Floats:
        return benefit if self.limit is None else np.clip(benefit, -self.limit, self.limit)
