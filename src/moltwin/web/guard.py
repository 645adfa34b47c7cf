"""What every request passes first: its Host, Origin, token and size."""

import hmac
import logging
import re
from collections.abc import Callable
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from moltwin.web import limits
from moltwin.web.errors import described

TOKEN_VARIABLE = "MOLTWIN_TOKEN"

log = logging.getLogger("moltwin.web")

# Any port, since an SSH tunnel may offer the server on another.
_LOOPBACK = re.compile(r"(?:localhost|127\.0\.0\.1|\[::1\])(?::([0-9]{1,5}))?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; frame-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",  # with no-referrer, our own forms would send Origin: null
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def is_api(request: Request) -> bool:
    return bool(request.scope["path"].startswith(("/api/", "/openapi.json")))


def allow_upload(request: Request) -> None:
    """Raise this request's limit. Call it before reading the body."""
    request.state.body_limit = limits.MAX_UPLOAD_BYTES


def size_in_words(count: int) -> str:
    return f"{count / 2**30:g} GB" if count >= 2**30 else f"{count / 2**20:.3g} MB"


class Guard:
    def __init__(
        self, app: ASGIApp, token: str, refusal: Callable[[Request, int, str], Response]
    ) -> None:
        self._app, self._refusal, self._token = app, refusal, token.encode()
        self._cookie = hmac.new(self._token, b"cookie", "sha256").hexdigest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        request, started = Request(scope), False

        async def send_protected(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started, headers = True, MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            answer = self._answer_at_door(request) or self._app
            await answer(scope, _limited(request, receive), send_protected)
        except ClientDisconnect:
            pass
        except Exception as error:  # uvicorn would log the message
            log.error("%s", described(error))
            if not started:
                cause = getattr(error, "strerror", None) or "moltwin itself is at fault"
                apology = f"{cause}. The terminal that runs moltwin says where it happened."
                await self._refusal(request, 500, apology)(scope, receive, send_protected)
        return None

    def _answer_at_door(self, request: Request) -> Response | None:
        """A refusal, or the exchange of a token for a cookie; None lets the request in."""
        host = request.headers.get("host", "").lower()
        if not (local := _LOOPBACK.fullmatch(host)):
            return self._refusal(request, 403, "Only localhost and 127.0.0.1 are served.")
        own = f"http://{host}"
        if request.headers.get("origin", own).lower() != own:
            return self._refusal(request, 403, "Requests from other sites are refused.")
        cookie = f"moltwin-{local[1] or 80}"
        in_address = _same(request.query_params.get("token", "").strip(), self._token)
        if in_address and request.method == "GET" and not is_api(request):
            path = quote(request.scope["path"].lstrip("/"))  # two slashes would name another site
            rest = urlencode([p for p in request.query_params.multi_items() if p[0] != "token"])
            onward = RedirectResponse(f"/{path}?{rest}".removesuffix("?"), 303)
            onward.set_cookie(cookie, self._cookie, httponly=True, samesite="strict")
            return onward
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        in_header = scheme.lower() in ("bearer", "token") and _same(given.strip(), self._token)
        if in_address or in_header or _same(request.cookies.get(cookie, ""), self._cookie.encode()):
            return None
        refusal = self._refusal(request, 401, "Give the token that moltwin serve printed.")
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal


def _same(given: str, secret: bytes) -> bool:
    return hmac.compare_digest(given.encode(), secret)


def _limited(request: Request, receive: Receive) -> Receive:
    """Refuse a body before reading it if its length is declared, and else as it arrives."""
    request.state.body_limit, seen = limits.MAX_BODY_BYTES, 0
    declared = request.headers.get("content-length", "")

    def check(size: int) -> None:
        if size > (limit := request.state.body_limit):
            raise HTTPException(413, f"That is past the limit of {size_in_words(limit)}.")

    async def receive_limited() -> Message:
        nonlocal seen
        check(int(declared) if declared.isdecimal() else 0)
        message = await receive()
        seen += len(message.get("body", b""))
        check(seen)
        return message

    return receive_limited
