"""Each analysis from files to a report, alone or as the steps of a study."""

from moltwin.workflow.analyses import ANALYSES
from moltwin.workflow.steps import Step, perform
from moltwin.workflow.work import Done

__all__ = ["ANALYSES", "Done", "Step", "perform"]
