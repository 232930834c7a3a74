"""Who may talk to a server of Longdive's, and how much they may send. It wraps any ASGI app."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from longdive.client.web.access import Access, is_loopback

MAX_BODY_BYTES = 2_000_000
_TOKEN_IN_PATH = re.compile(r"/token/([^/]+)")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-cache, private",
}


@dataclass
class Guard:
    """`Guard(app, access_for(config, host))`.

    With a generated token, the Host must be loopback. With the operator's, any name will do. Either way a page of
    another origin is refused.
    """

    app: ASGIApp
    access: Access
    max_body_bytes: int = MAX_BODY_BYTES
    public: Collection[str] = ()  # Prefixes of the paths that need no token.
    sign_in: str = ""  # Where a browser is sent that has none.
    streamed: str = ""  # A pattern of the methods and paths that read their own bodies, and limit them.
    origins: Collection[str] = ()  # Of other sites whose pages may call it.
    headers: Mapping[str, str] = field(default_factory=lambda: _HEADERS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in self.headers.items():
                    MutableHeaders(scope=message).setdefault(name, value)
                if by_address:
                    cookie = self.access.sign_in(Response(), secure=request.url.is_secure).headers
                    MutableHeaders(scope=message).append("Set-Cookie", cookie["Set-Cookie"])
            await send(message)

        request, in_address = _without_token(scope)
        by_address = self.access.accepts(in_address)
        signed_in = by_address or self._has_token(request)
        limit = self.max_body_bytes if signed_in else MAX_BODY_BYTES
        answer = self._refusal(request, signed_in)
        if not answer and in_address and _is_a_visit(request):  # Or the address bar would show the token.
            answer = RedirectResponse(_local_address(request), 303)
        if not answer and re.fullmatch(self.streamed, f"{scope['method']} {request.scope['path']}"):
            return await self.app(request.scope, receive, send_with_headers)
        body = None if answer else await _read(request, receive, limit)
        if body is None:
            too_large = f"The request is over {limit / 1e6:g} MB. Send fewer or smaller documents."
            return await (answer or _error(413, too_large))(scope, receive, send_with_headers)

        async def replay() -> Message:
            return body.pop() if body else await receive()

        return await self.app(request.scope, replay, send_with_headers)

    def _has_token(self, request: HTTPConnection) -> bool:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        has_bearer = scheme.lower() == "bearer" and self.access.accepts(bearer.strip())
        return has_bearer or self.access.has_session(request.cookies)

    def _refusal(self, request: HTTPConnection, signed_in: bool) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        if self.access.generated and not is_loopback(_name(host)):
            return _error(
                403, "This server answers only as localhost. Other names need LONGDIVE_ACCESS_TOKEN."
            )
        elsewhere = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        foreign = origin not in ("", f"http://{host}", f"https://{host}") or (
            elsewhere and request.scope["method"] not in ("GET", "HEAD")
        )
        if foreign and origin not in self.origins:
            return _error(403, "Requests from pages of other sites are refused.")
        if signed_in or path.startswith(tuple(self.public)):
            return None
        if self.sign_in and _is_a_visit(request):
            return RedirectResponse(f"{self.sign_in}?next={quote(_local_address(request))}", 303)
        if headers.get("user-agent", "").startswith("Mozilla/"):  # A person, who cannot send a header.
            way = "Sign in again" if self.sign_in else "Open the address that Longdive gave you again"
            return _error(401, f"You are not signed in any more. {way}.")
        fix = "Use the address that Longdive printed, or send" if self.access.generated else "Send"
        return _error(401, f"This server needs its token. {fix} `Authorization: Bearer TOKEN`.")


def _without_token(scope: Scope) -> tuple[HTTPConnection, str]:
    """The request as the app is to see it, and the token that its address held."""
    pairs = scope["query_string"].split(b"&")
    token = HTTPConnection(scope).query_params.get("token", "")
    scope = {**scope, "query_string": b"&".join(pair for pair in pairs if not pair.startswith(b"token="))}
    if found := _TOKEN_IN_PATH.match(scope["path"]):
        token, scope["path"] = found[1], scope["path"][found.end() :] or "/"
        scope["raw_path"] = b"/" + b"".join(scope["raw_path"].split(b"/", 3)[3:])
    return HTTPConnection(scope), token


def _local_address(request: HTTPConnection) -> str:
    path, query = request.scope["raw_path"].lstrip(b"/\\"), request.scope["query_string"]
    return f"/{(path + b'?' + query if query else path).decode(errors='replace')}"


def _is_a_visit(request: HTTPConnection) -> bool:
    return request.scope["method"] in ("GET", "HEAD") and "text/html" in request.headers.get("accept", "")


def _name(host: str) -> str:
    try:
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _error(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)


async def _read(request: HTTPConnection, receive: Receive, limit: int) -> list[Message] | None:
    """The body as one message, or None if it is too large. A chunked body states no length, so it is counted."""
    stated = request.headers.get("content-length", "")
    if stated.isdecimal() and int(stated) > limit:
        return None
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        body += message.get("body", b"")
        if len(body) > limit:
            return None
        if not message.get("more_body"):
            return [{"type": "http.request", "body": bytes(body)}]
    return [message]
