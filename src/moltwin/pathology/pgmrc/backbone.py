"""Pretrained encoder-decoders, built from the library's own code alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging

from moltwin.errors import InputError, some

# Each family's name for the depth of its decoder.
_FAMILIES = {
    "t5": "num_decoder_layers",
    "mt5": "num_decoder_layers",
    "bart": "decoder_layers",
    "mbart": "decoder_layers",
}
# A configuration could otherwise name code, or an attention kernel, to fetch and run.
_SAFE = {"trust_remote_code": False, "attn_implementation": "eager", "dtype": torch.float32}


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def pretrained(base: str, decoder_layers: int) -> tuple[Any, Tokenizer]:
    """The model at a hub name or folder, with only the first layers of its decoder."""
    with _reading(base):
        config = AutoConfig.from_pretrained(base, trust_remote_code=False)
        depth = _depth_name(config.model_type, base)
        setattr(config, depth, min(decoder_layers, getattr(config, depth)))
        tokenizer = AutoTokenizer.from_pretrained(base, trust_remote_code=False).backend_tokenizer
        model = AutoModel.from_pretrained(base, config=config, **_SAFE)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return model, tokenizer


def untrained(settings: dict[str, Any], place: str) -> Any:
    _depth_name(settings.get("model_type"), place)
    return AutoModel.from_config(AutoConfig.for_model(**settings), **_SAFE)


def _depth_name(family: object, place: str) -> str:
    if not isinstance(family, str) or family not in _FAMILIES:
        raise InputError(
            f"{place} is a model of type {family!r}. PGMRC needs an encoder-decoder of one of the "
            f"types {some(_FAMILIES)}."
        )
    return _FAMILIES[family]


@contextmanager
def _reading(base: str) -> Iterator[None]:
    """Keep the library from listing the layers that were dropped, and word its failures."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, ImportError, AttributeError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"The pretrained model {base!r} could not be loaded: {cause} Give --base the name of a "
            "model on the Hugging Face hub, or a folder with its weights and tokenizer."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
