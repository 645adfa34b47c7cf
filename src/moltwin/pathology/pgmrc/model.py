"""A trained model, and its folder of JSON and safetensors files."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel
from safetensors.torch import load_model, save_model
from tokenizers import Tokenizer

from moltwin.errors import InputError, require_known_format
from moltwin.files import replacing, write_text
from moltwin.pathology.entities import Entity
from moltwin.pathology.pgmrc.backbone import best_device, untrained
from moltwin.pathology.pgmrc.dictionary import Dictionary
from moltwin.pathology.pgmrc.network import Network
from moltwin.pathology.pgmrc.windows import split

FORMAT_VERSION = 1
MANIFEST, _WEIGHTS, _TOKENIZER, _DICTIONARY = FILES = (
    "pgmrc.json",
    "weights.safetensors",
    "tokenizer.json",
    "dictionary.json",
)

_WINDOWS_AT_ONCE = 32


class Training(BaseModel):
    """How a model was trained. `texts` are digests, by which a test set is checked to be new."""

    base: str
    seed: int
    entities: dict[str, int]
    texts: list[str]
    steps: int
    passes: float
    seconds: float
    cpu_seconds: float
    device: str
    notes: list[str]
    versions: dict[str, str]
    fingerprint: str


class _Manifest(BaseModel):
    format_version: int
    queries: dict[str, str]
    backbone: dict[str, Any]
    training: Training


@dataclass(frozen=True)
class EntityModel:
    """Finds entities of the types that it has `queries` for. Made by `train` or `load_model`."""

    queries: dict[str, str]
    training: Training
    dictionary: Dictionary
    network: Network
    tokenizer: Tokenizer

    @property
    def types(self) -> tuple[str, ...]:
        return tuple(self.queries)

    def find(self, texts: Sequence[str]) -> list[list[Entity]]:
        """Each text's entities, in order. Texts share no batch, so none can affect another."""
        if isinstance(texts, str):
            raise InputError("Give find a list of texts, even if there is only one.")
        return [self._find(text) for text in texts]

    def _find(self, text: str) -> list[Entity]:
        windows = sorted(split(text, self.tokenizer), key=lambda window: len(window.ids))
        found = set()
        for first in range(0, len(windows), _WINDOWS_AT_ONCE):
            batch = windows[first : first + _WINDOWS_AT_ONCE]
            for row, kind, pointers in self.network.answer(batch):
                found.add(batch[row].entity(self.types[kind], pointers))
        return sorted(found, key=lambda entity: (entity.spans, entity.type))


def query_tokens(queries: dict[str, str], tokenizer: Tokenizer) -> list[list[int]]:
    return [tokenizer.encode(query, add_special_tokens=False).ids for query in queries.values()]


def write_model(model: EntityModel, folder: Path) -> None:
    write_text(folder / _TOKENIZER, model.tokenizer.to_str())
    with replacing(folder / _WEIGHTS) as temporary:
        temporary.touch()
        mode = temporary.stat().st_mode  # safetensors ignores the user's umask
        save_model(model.network, str(temporary))
        temporary.chmod(mode)
    write_text(folder / _DICTIONARY, model.dictionary.model_dump_json())
    settings = json.loads(model.network.backbone.config.to_json_string(use_diff=False))
    manifest = _Manifest(
        format_version=FORMAT_VERSION,
        queries=model.queries,
        backbone={name: value for name, value in settings.items() if not name.startswith("_")},
        training=model.training,
    )
    # Last, since it marks the folder as complete.
    write_text(folder / MANIFEST, manifest.model_dump_json(indent=1))


def read_model(folder: Path) -> EntityModel:
    if not (folder / MANIFEST).is_file():
        raise InputError(
            f"{folder} holds no {MANIFEST}. Give the folder that `reports train` wrote, or run "
            "that command again if it was stopped."
        )
    try:
        content = json.loads((folder / MANIFEST).read_bytes())
        require_known_format(content["format_version"], FORMAT_VERSION, folder)
        manifest = _Manifest.model_validate(content)
        tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
        dictionary = Dictionary.model_validate_json((folder / _DICTIONARY).read_bytes())
        with torch.random.fork_rng(devices=[]):
            backbone = untrained(manifest.backbone, str(folder))
            network = Network(backbone, query_tokens(manifest.queries, tokenizer))
        load_model(network, folder / _WEIGHTS)
    except InputError:
        raise
    except Exception as error:  # tokenizers raises nothing narrower.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"The model in {folder} is damaged ({cause}). Copy it again.") from error
    network.to(best_device())
    return EntityModel(manifest.queries, manifest.training, dictionary, network, tokenizer)
