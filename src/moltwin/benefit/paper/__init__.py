"""A-STEP as published: five weighting scorers, forward selection and fusion."""

from moltwin.benefit.paper.fusion import FUSIONS, Fusion, PaperRule
from moltwin.benefit.paper.protocol import learn
from moltwin.benefit.paper.scorers import LOSSES, SCORERS, Scorer, learn_scorer

__all__ = [
    "FUSIONS",
    "LOSSES",
    "SCORERS",
    "Fusion",
    "PaperRule",
    "Scorer",
    "learn",
    "learn_scorer",
]
