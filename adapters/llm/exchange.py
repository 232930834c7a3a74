"""One request and its response, which may be a stream, plain JSON, an error or a web page."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from typing import Any

import httpx2

from longdive.adapters.connection_faults import connection_failure
from longdive.adapters.llm.failures import classify, in_stream
from longdive.adapters.llm.protocol import ApiProtocol, Draft, Endpoint, ErrorEvent, Rejected, Stream
from longdive.adapters.llm.silence import Silence
from longdive.core.errors import CallLost, CallTimedOut, LongdiveError
from longdive.core.llm.types import ModelRequest

_CONNECT_SECONDS = 10
# Twice what a token usually has, for a server that does not keep to the output limit.
_CHARS_A_TOKEN, _SPARE_CHARS = 8, 2000
_LONGEST_PLAIN_BYTES = 16_000_000


@dataclass(frozen=True)
class Outcome:
    status: int
    headers: Mapping[str, str]
    body: Any  # JSON, or else text. A stream is given in the form of the plain reply, or of its error.
    streamed: bool = False
    has_output: bool = False  # Of a stream that ended in an error.

    @property
    def is_error(self) -> bool:
        return not 200 <= self.status < 300 or bool(isinstance(self.body, dict) and self.body.get("error"))

    def failure(self, endpoint: Endpoint, name: str) -> LongdiveError:
        failure = classify(self.status, self.headers, self.body, endpoint=endpoint, name=name)
        return in_stream(failure, has_output=self.has_output) if self.streamed else failure


class EndedEarly(CallLost):
    """Nothing was amiss with the stream, but that it never said that the reply was whole."""


async def exchange(protocol: ApiProtocol, body: dict[str, Any], request: ModelRequest) -> Outcome:
    """Raises a TransientError or UserActionRequired where there is no whole response."""
    endpoint, draft, response = protocol.endpoint, protocol.draft(), None
    broken: tuple[type[Exception], ...] = (*protocol.connection_errors, httpx2.RequestError, OSError)
    # Connecting gives up before the call does, so that an unreachable host is not taken for a slow model.
    connect = min(_CONNECT_SECONDS, request.timeout_seconds / 2, request.seconds_left / 2)
    try:
        async with asyncio.timeout(None) as timeout:
            silence = Silence(timeout, request.timeout_seconds)
            if cloud := endpoint.cloud_credentials:
                endpoint.signer = await asyncio.to_thread(cloud.signer)
            sending = protocol.send(body, request.extra_body, httpx2.Timeout(None, connect=connect))
            async with sending as (response, stream):
                most_chars = request.max_output_tokens * _CHARS_A_TOKEN + _SPARE_CHARS
                if plain := await _read(response, stream, draft, silence, most_chars):
                    return _plain(plain)
    except Rejected as rejected:
        return _plain(rejected.response)
    except ErrorEvent as event:
        return Outcome(200, {}, {"error": event.error}, streamed=True, has_output=draft.chars > 0)
    except TimeoutError:
        if not draft.is_whole:
            where = "in mid-reply " if draft.chars else ""
            raise CallTimedOut(
                f"{request.model} was silent {where}for {silence.limit_seconds:g} s. "
                "If it needs longer, raise --model-timeout-seconds."
            ) from None
    except broken as error:
        if not draft.is_whole:
            cause = error.__cause__ or error
            if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
                fix = endpoint.fixes.get("unreachable", f"Check the network and {endpoint.url_variable}.")
                if unreachable := connection_failure(error, endpoint.label, fix):
                    raise unreachable from None
            # The client's own message can quote a header, so only its type is shown.
            raise CallLost(
                f"The connection to {endpoint.label} broke before the reply's end ({type(cause).__name__})."
            ) from None
    except protocol.malformed_errors:
        if response is None:  # Then the fault is not the server's.
            raise
        if not draft.is_whole:
            raise CallLost(f"{endpoint.label} sent a broken reply.") from None
    if not draft.is_whole:
        raise EndedEarly(f"{endpoint.label} ended its stream before the reply's end.")
    return Outcome(200, {}, draft.body(), streamed=True)


async def _read(
    response: httpx2.Response, stream: Stream | None, draft: Draft, silence: Silence, most_chars: int
) -> httpx2.Response | None:
    """Fills the draft, or returns the response if it held no event. Servers mislabel both kinds."""
    if response.is_closed:
        return response
    response.stream = tap = _Tap(response.stream)
    if stream is None:
        await response.aread()
        return response
    async for event in stream:
        tap.stop()
        draft.add(event, silence)
        if draft.chars > most_chars:
            draft.cut_off()
            break
    if tap.kept is None:
        return None
    return httpx2.Response(response.status_code, headers=response.headers, content=bytes(tap.kept))


class _Tap(httpx2.AsyncByteStream):
    """Keeps a body's bytes until they prove to be a stream."""

    def __init__(self, source: Any) -> None:
        self._source = source
        self.kept: bytearray | None = bytearray()

    def stop(self) -> None:
        self.kept = None

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._source:
            if self.kept is not None:
                self.kept += chunk
                if len(self.kept) > _LONGEST_PLAIN_BYTES:
                    raise ValueError("the body has no end")
            yield chunk

    async def aclose(self) -> None:
        await self._source.aclose()


def _plain(response: httpx2.Response) -> Outcome:
    try:
        body = json.loads(response.content.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        body = response.text
    except httpx2.ResponseNotRead:  # An error's status is enough, if its body broke off.
        body = ""
    return Outcome(response.status_code, response.headers, body)
