"""From annotated texts and a pretrained model to a saved model."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import torch
from tokenizers import Tokenizer

from moltwin.errors import InputError
from moltwin.pathology.pgmrc.annotations import Document, digest, documents_digest
from moltwin.pathology.pgmrc.backbone import best_device, pretrained
from moltwin.pathology.pgmrc.dictionary import Dictionary
from moltwin.pathology.pgmrc.model import (
    FILES,
    MANIFEST,
    EntityModel,
    Training,
    query_tokens,
    read_model,
    write_model,
)
from moltwin.pathology.pgmrc.network import Network
from moltwin.pathology.pgmrc.optimiser import Budget, one_pass, optimise
from moltwin.pathology.pgmrc.settings import Settings
from moltwin.pathology.pgmrc.windows import Window, assign, split
from moltwin.storage.folder import ResultFolder
from moltwin.tasks import Progress, derive_seed, fingerprint_of
from moltwin.version import versions

_CHECKPOINT = "checkpoint.safetensors"
_PASSES, _FEWEST_STEPS = 8, 300
_MOST_QUERY_TOKENS = 512
_MOST_UNKNOWN = 0.1
# T5's weights are larger than BART's, so they take larger steps.
_T5_RATE, _BART_RATE = 1e-3, 5e-5


def run(
    documents: Sequence[Document],
    settings: Settings,
    out: Path,
    overwrite: bool,
    progress: Progress,
) -> EntityModel:
    folder = ResultFolder(out, FILES, overwrite)
    with ExitStack() as held:
        return _train(documents, settings, folder, held, progress)


def _train(
    documents: Sequence[Document],
    settings: Settings,
    folder: ResultFolder,
    held: ExitStack,
    progress: Progress,
) -> EntityModel:
    device, out, checkpoint = best_device(), folder.path, folder.checkpoints / _CHECKPOINT
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.manual_seed(derive_seed(settings.seed, "weights"))
        backbone, tokenizer = pretrained(settings.base, settings.decoder_layers)
        queries = query_tokens(settings.queries, tokenizer)
        if (asked := sum(len(query) + 1 for query in queries)) > _MOST_QUERY_TOKENS:
            raise InputError(
                f"The {len(queries)} queries have {asked} tokens, and the limit is "
                f"{_MOST_QUERY_TOKENS}. Give shorter --queries, or annotate fewer types."
            )
        windows, notes = _windows(documents, settings, tokenizer)
        fingerprint = fingerprint_of("pgmrc", documents_digest(documents), settings)
        held.enter_context(folder.held(fingerprint))
        if folder.holds(fingerprint) and (out / MANIFEST).exists() and not folder.overwrite:
            return read_model(out)

        network = Network(backbone, queries).to(device)
        steps_in_pass = len(one_pass(windows, 0))
        usual = math.inf if settings.minutes else max(_PASSES * steps_in_pass, _FEWEST_STEPS)
        usual_rate = _T5_RATE if "t5" in backbone.config.model_type else _BART_RATE
        spent = optimise(
            network,
            windows,
            Budget(settings.steps or usual, 60 * (settings.minutes or math.inf)),
            learning_rate=settings.learning_rate or usual_rate,
            seed=settings.seed,
            checkpoint=checkpoint,
            progress=progress,
        )
    base = Path(settings.base)
    training = Training(
        base=base.resolve().name if base.is_dir() else settings.base,
        seed=settings.seed,
        entities=Counter(entity.type for d in documents for entity in d.entities),
        texts=[digest(document.text.split()) for document in documents],
        passes=spent.steps / steps_in_pass,
        device=device.type,
        notes=notes,
        versions=versions() | {name: version(name) for name in ("torch", "transformers")},
        fingerprint=fingerprint,
        **asdict(spent),
    )
    model = EntityModel(settings.queries, training, Dictionary.learn(documents), network, tokenizer)
    with folder.writing(fingerprint):
        write_model(model, out)
    checkpoint.unlink(missing_ok=True)
    return model


def _windows(
    documents: Sequence[Document], settings: Settings, tokenizer: Tokenizer
) -> tuple[list[Window], list[str]]:
    """The windows with their targets, and notes on entities that are not quite as annotated."""
    parts = [split(document.text, tokenizer) for document in documents]
    windows = [window for part in parts for window in part]
    vocabulary = json.loads(tokenizer.to_str())["model"]
    unknown = vocabulary.get("unk_id", tokenizer.token_to_id(vocabulary.get("unk_token") or ""))
    tokens = Counter(token for window in windows for token in window.ids)
    if tokens[unknown] > _MOST_UNKNOWN * tokens.total():
        raise InputError(
            f"{settings.base} cannot read {tokens[unknown] / tokens.total():.0%} of this text. "
            "Give --base a model that knows its language, such as google/mt5-small."
        )
    types = list(settings.queries)
    counts = [assign(d.entities, types, part) for d, part in zip(documents, parts, strict=True)]
    widened, lost = map(sum, zip(*counts, strict=True))
    if not any(window.targets for window in windows):
        raise InputError("No entity fits in a window of a few sentences. Mark shorter phrases.")
    notes = {
        "Training entities that began or ended within a token, and were widened": widened,
        "Training entities that ran past the end of a window, and were left out": lost,
    }
    return windows, [f"{note}: {count:,}." for note, count in notes.items() if count]
