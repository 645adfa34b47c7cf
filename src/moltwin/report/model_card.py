"""A model's card and its TRIPOD+AI checklist."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from moltwin.errors import InputError
from moltwin.files import write_text
from moltwin.prognosis.model import Model
from moltwin.report.card_facts import Facts
from moltwin.report.page import render
from moltwin.report.tripod import checklist, read_answers, write_checklist
from moltwin.stats.metrics import METRIC_NAMES
from moltwin.storage.objects import encode
from moltwin.storage.tables import to_csv
from moltwin.validation.result import Validation
from moltwin.validation.summaries import read_validation

# What a run that replaces its results may remove. The checklist holds the author's words.
CARD_FILES = ("model_card.html", "model_inputs.csv")

_DIGITS = 8


def write_model_card(
    model: Model,
    out: str | Path,
    *,
    validations: Sequence[str | Path | Validation] | str | Path | Validation = (),
    overwrite: bool = False,
) -> Path:
    """Write model_card.html, tripod_ai.md and model_inputs.csv; return the page.

    `out` may hold other results, such as the model's search. Answers typed in tripod_ai.md are
    always kept.

    Parameters
    ----------
    validations
        Results of `validate` for this model, or their folders.
    overwrite
        Replace the card of another model.
    """
    if not isinstance(model, Model):
        raise InputError("A card is for a risk model. Give one from fit, search or panel.")
    out, digest = Path(out), _digest(model)
    page, editable = out / "model_card.html", out / "tripod_ai.md"
    if out.is_file():
        raise InputError(f"{out} is a file. Give --out a folder.")
    if page.exists() and not overwrite and digest.encode() not in page.read_bytes():
        raise InputError(
            f"{out} holds the card of another model. Choose another --out, or pass --overwrite."
        )
    given = [validations] if isinstance(validations, str | Path | Validation) else validations
    facts = card_facts(model, given)
    answers, rewritable = read_answers(editable)
    items = checklist(facts, answers)
    if rewritable:
        write_checklist(editable, items)
    write_text(out / "model_inputs.csv", to_csv(facts.inputs, digits=_DIGITS))
    context = {"facts": facts, "items": items, "answers": answers, "metric_names": METRIC_NAMES}
    write_text(page, render("model_card.html", digest=digest, **context))
    return page


def card_facts(model: Model, validations: Sequence[str | Path | Validation]) -> Facts:
    found = [read_validation(each, model) for each in validations]
    return Facts(model, list({each.model_dump_json(): each for each in found}.values()))


def _digest(model: Model) -> str:
    arrays: list[np.ndarray] = []
    digest = hashlib.sha256(json.dumps(encode(model, arrays)).encode())
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()
