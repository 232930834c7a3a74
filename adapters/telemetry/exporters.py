"""Sending spans to a collector."""

import time
from collections.abc import Sequence
from typing import Any

import requests
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult
from requests.adapters import HTTPAdapter

from longdive.adapters.connection_faults import connection_failure
from longdive.adapters.telemetry.targets import Target
from longdive.adapters.tls import new_tls_context
from longdive.core.errors import LongdiveError

_EXPORT_SECONDS = 5  # A collector that is unavailable delays a command's exit by this much.


def exporter_for(target: Target) -> SpanExporter:
    if target.grpc:
        from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as grpc

        return grpc.OTLPSpanExporter(target.url, headers=target.headers, timeout=_EXPORT_SECONDS)
    return _HttpExporter(target)


def try_collector(target: Target) -> None:
    """Sends a batch of no spans. It blocks, and raises with the cause and the fix."""
    label, fix = f"The collector for {target.variable}", "Check its endpoint, and that it is running."
    if target.grpc:
        result = (exporter := exporter_for(target)).export([])
        exporter.shutdown()
        if result is not SpanExportResult.SUCCESS:
            raise LongdiveError(
                f"{label} takes no spans. {fix} Over gRPC, name a private authority in OTEL_EXPORTER_OTLP_CERTIFICATE."
            )
        return
    exporter = _HttpExporter(target)
    result = exporter.export([])
    exporter.shutdown()  # type: ignore[no-untyped-call]
    if result is SpanExportResult.SUCCESS:
        return
    if isinstance(outcome := exporter.adapter.outcome, int):
        fix = "Check its key or headers." if outcome in (401, 403) else fix
        raise LongdiveError(f"{label} answered HTTP {outcome}. {fix}")
    failure = connection_failure(outcome, label, fix) if outcome else None
    raise failure or LongdiveError(f"{label} does not answer. {fix}")


class _Adapter(HTTPAdapter):
    """`requests` knows nothing of SSL_CERT_FILE, and the exporter does not tell why it failed."""

    outcome: int | Exception | None = None  # Of the last request.

    def __init__(self) -> None:
        super().__init__()
        self._tls = new_tls_context()  # Not the shared one, since `requests` changes it.

    def build_connection_pool_key_attributes(self, *arguments: Any, **named: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*arguments, **named)
        return host, {**pool, "ssl_context": self._tls}

    def send(self, *arguments: Any, **named: Any) -> requests.Response:
        try:
            response = super().send(*arguments, **named)
        except requests.RequestException as error:
            self.outcome = error
            raise
        self.outcome = response.status_code
        return response


class _HttpExporter(OTLPSpanExporter):
    def __init__(self, target: Target) -> None:
        session, self.adapter, self._oldest_seconds = requests.Session(), _Adapter(), target.oldest_seconds
        for scheme in ("http://", "https://"):
            session.mount(scheme, self.adapter)
        super().__init__(target.url, headers=target.headers, timeout=_EXPORT_SECONDS, session=session)

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        """A span that was open while the machine slept may be too old, and would cost its whole batch."""
        earliest = time.time() - self._oldest_seconds
        return super().export([span for span in spans if (span.start_time or 0) / 1e9 > earliest])
