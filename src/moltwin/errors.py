"""The error that users can act on, and the wording that its messages share."""

import shlex
import sys
from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec

LONGEST_MESSAGE = 2000

_EXTRAS = {
    "cluster": ("Dask", ("distributed",)),
    "neural": ("PyTorch", ("torch", "transformers", "onnx")),
}


class InputError(ValueError):
    """The data or settings cannot be used. The message names the place and the remedy."""

    def __init__(self, message: str) -> None:
        if len(message) > LONGEST_MESSAGE:  # it quotes a vast cell, between its place and remedy
            kept = LONGEST_MESSAGE // 2 - 5
            message = f"{message[:kept]} ... {message[-kept:]}"
        super().__init__(message)


def some(values: Iterable[object], limit: int = 5) -> str:
    """Quote the first few values, and count the rest."""
    texts = [str(value) for value in values]
    shown = ", ".join(
        repr(text if len(text) <= 60 else text[:57] + "...") for text in texts[:limit]
    )
    return shown if len(texts) <= limit else f"{shown} and {len(texts) - limit} more"


def unknown_name(what: str, name: str, known: Iterable[str], place: str = "") -> InputError:
    """The error for a misspelt name, with the closest match if there is one."""
    choices = list(known)
    close = get_close_matches(name[:200], choices, n=1)
    remedy = f"Did you mean {close[0]!r}?" if close else f"Choose from {some(choices, 20)}."
    return InputError(f"{place + ': t' if place else 'T'}here is no {what} {name!r}. {remedy}")


def require_known_format(version: int, newest: int, place: object) -> None:
    if version > newest:
        raise InputError(
            f"{place} is from a newer moltwin: it has format version {version}, and this one reads "
            f"up to {newest}. Upgrade moltwin."
        )


def require_extra(extra: str, work: str) -> None:
    library, modules = _EXTRAS[extra]
    if not all(map(find_spec, modules)):
        # This Python's pip finds moltwin installed, wherever it came from, and adds only the extra.
        command = f'{shlex.quote(sys.executable)} -m pip install "moltwin[{extra}]"'
        raise InputError(f"{work} needs {library}. Install it with: {command}")
