"""The default estimator: cross-fitted outcome models, shrunk towards a constant effect."""

from moltwin.benefit.default.analysis import Analysis, analyse, learn
from moltwin.benefit.default.rule import Rule

__all__ = ["Analysis", "Rule", "analyse", "learn"]
