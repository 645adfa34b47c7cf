"""What models log while they read a patient belongs on that patient's page, not in a log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from moltwin.errors import InputError

_heard: ContextVar[list[str] | None] = ContextVar("heard", default=None)


def _is_for_the_log(record: logging.LogRecord) -> bool:
    if (heard := _heard.get()) is not None:
        heard.append(record.getMessage())
    return heard is None


@contextmanager
def overheard() -> Iterator[list[str]]:
    """This thread's messages. Those of other threads are logged as usual."""
    for name, logger in list(logging.root.manager.loggerDict.items()):
        if name.startswith("moltwin.") and isinstance(logger, logging.Logger):
            logger.addFilter(_is_for_the_log)
    heard: list[str] = []
    token = _heard.set(heard)
    try:
        yield heard
    finally:
        _heard.reset(token)


def flags_and_notes(heard: list[str]) -> tuple[list[str], list[str]]:
    """Without what the record lacks, which the page says in its own way."""
    texts = [
        text.replace("The clinical record: ", "").replace("1 patients are", "this sample is")
        for text in dict.fromkeys(heard)
    ]
    flags = [text for text in texts if "unseen in training" in text]
    return flags, [text for text in texts if text not in flags and " lack" not in text]


def cause(error: Exception) -> str:
    """Why one model failed, for a page that goes on without it."""
    if isinstance(error, InputError):
        return str(error)
    return f"The model failed with {type(error).__name__}: {error}. This is a fault in moltwin."
