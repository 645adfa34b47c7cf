"""Cohorts, their analytes and outcomes, and the question that an analysis asks of them."""

from moltwin.cohort.analyte import KINDS, Analyte
from moltwin.cohort.cohort import CLINICAL, Cohort
from moltwin.cohort.derived import Derivation, FittedDerivation
from moltwin.cohort.outcomes import Binary, Continuous, Horizon, Outcome, Survival
from moltwin.cohort.question import Question
from moltwin.cohort.study import Study, define_study

__all__ = [
    "CLINICAL",
    "KINDS",
    "Analyte",
    "Binary",
    "Cohort",
    "Continuous",
    "Derivation",
    "FittedDerivation",
    "Horizon",
    "Outcome",
    "Question",
    "Study",
    "Survival",
    "define_study",
]
