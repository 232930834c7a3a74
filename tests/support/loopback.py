"""An HTTP server on loopback that plays the far end of the wire."""

import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict  # Names in lower case.
    body: bytes
    connection: socket.socket | None = None  # Until it has been answered.
    _abandoned: bool = False

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def abandoned(self):
        """Whether the client closed the connection before it had the whole response."""
        if (connection := self.connection) and not self._abandoned:
            try:
                self._abandoned = not socket.socket.recv(connection, 1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
            except OSError as error:
                self._abandoned = isinstance(error, ConnectionError)
        return self._abandoned


@dataclass
class Response:
    """The body is text, bytes, an iterator of bytes (sent until it ends), or a dict or list (as JSON)."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


class Loopback(ThreadingHTTPServer):
    """Serves `respond(request)` while entered. A response of None drops the connection."""

    daemon_threads = True
    request_queue_size = 512
    _ports = set()  # Runs share a cache, which would take a new server on an old port for the old one.

    def __init__(self, respond=None, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        while not port and self.server_port in self._ports:
            with self.socket:
                super().__init__(("127.0.0.1", 0), _Handler)
        self._ports.add(self.server_port)
        if respond:
            self.respond = respond
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # Crash tests kill the caller.
            super().handle()

    def do_GET(self):
        url = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = int(headers.get("content-length", 0))
        request = Request(
            self.command, url.path, dict(parse_qsl(url.query)), headers, self.rfile.read(length)
        )
        if len(request.body) < length:
            raise ConnectionResetError
        self.server.requests.append(request)
        request.connection = self.connection
        try:
            response = self.server.respond(request)
            if request.abandoned or response is None:
                self.close_connection = True
            else:
                self._send(response, request)
        except ConnectionError:
            request._abandoned = True
            raise
        finally:
            request.connection = None

    do_POST = do_GET

    def _send(self, response, request):
        body, headers = response.body, dict(response.headers)
        if isinstance(body, dict | list):
            body = json.dumps(body)
            headers.setdefault("Content-Type", "application/json")
        if isinstance(body, str):
            body = body.encode()
        if isinstance(body, bytes):
            headers.setdefault("Content-Length", str(len(body)))
            body, request.connection = [body], None  # A client that has all it needs may close at once.
        else:
            headers["Connection"] = "close"
        self.send_response(response.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in body:
            self.wfile.write(chunk)

    def log_message(self, *_):
        """`requests` is the record."""
