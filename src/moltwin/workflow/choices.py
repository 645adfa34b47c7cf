"""Checking the options that take one of a few words, ahead of the analysis that uses them."""

from pkgutil import resolve_name

from moltwin.cohort.names import resolve
from moltwin.cohort.question import listed
from moltwin.workflow.steps import Step

# Where the words are listed. These modules are slow to import, so each waits until it is needed.
_MODELS = ("models.registry:MODELS", "models.registry:MODEL_SETS")
CHOICES: dict[str, dict[str, tuple[str, ...]]] = {
    "search": {"models": _MODELS},
    "fit": {"model": _MODELS},
    "cross-validate": {"model": _MODELS},
    "signature derive": {"model": _MODELS},
    "panel": {"rule": ("panels.choice:RULES",), "only": ("panels.restrictions:PRESETS",)},
    "subtypes": {"method": ("subtyping.settings:METHODS",)},
    "treatment": {"method": ("benefit.learning:METHODS",)},
    "slides features": {"stain_matching": ("slides.settings:MATCHING",)},
}


def check_choices(step: Step) -> None:
    for key, places in CHOICES.get(step.analysis, {}).items():
        for word in listed(step.options.get(key)):
            known = [each for place in places for each in resolve_name(f"moltwin.{place}")]
            resolve("choice", word, known, key)
