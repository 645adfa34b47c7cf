"""Serving the web app to this computer alone."""

import errno
import logging
import os
import secrets
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import uvicorn

from moltwin.errors import InputError
from moltwin.web.app import create_app
from moltwin.web.guard import TOKEN_VARIABLE, log

DEFAULT_PORT = 8765
_HOST = "127.0.0.1"
_SECONDS_TO_STOP = 3


def serve(
    workspace: str | Path = "moltwin-workspace",
    *,
    port: int | None = None,
    token: str | None = None,
) -> None:
    """Print the web app's address, and serve it until Ctrl-C.

    Parameters
    ----------
    workspace
        The folder that keeps its cohorts, runs and patients.
    port
        By default 8765, or any free one if that is taken; 0 is any free one.
    token
        By default `MOLTWIN_TOKEN` from the environment, or else a new random one.
    """
    token = token or os.environ.get(TOKEN_VARIABLE) or secrets.token_hex(24)
    app = create_app(workspace, token)
    with app.state.workspace.claimed(), _listening(port) as listener, _only_our_log():
        address = f"http://{_HOST}:{listener.getsockname()[1]}/?token={quote(token, safe='')}"
        print(
            f"moltwin keeps its data in {app.state.workspace.root}\n"
            f"Open this address in a browser, and press Ctrl-C to stop:\n\n    {address}\n",
            flush=True,
        )
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,  # addresses hold the token, and patients' ids
            proxy_headers=False,
            server_header=False,
            ws="none",
            lifespan="on",
            timeout_graceful_shutdown=_SECONDS_TO_STOP,
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listening(port: int | None) -> socket.socket:
    if not 0 <= (port or 0) < 2**16:
        raise InputError(f"--port is {port}. Give a number up to 65535.")
    try:
        listener = socket.create_server((_HOST, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _listening(0)
        reason = os.strerror(error.errno or 0).lower()
        raise InputError(f"Port {port} cannot be used ({reason}). Give another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms
    return listener


@contextmanager
def _only_our_log() -> Iterator[None]:
    """The library's notes and others' warnings may name a patient, a column or a value."""
    root, handler = logging.getLogger(), logging.StreamHandler(sys.stderr)
    handler.addFilter(logging.Filter(log.name))
    others, root.handlers = root.handlers, [handler]
    logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        root.handlers = others
