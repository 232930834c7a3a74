"""One attempt at one model call. Retrying is left to Temporal."""

import asyncio
import math
import re
import threading
import time
from collections import defaultdict
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from longdive.adapters.llm import catalog
from longdive.adapters.llm.failures import reply_in_error, with_image
from longdive.adapters.llm.fallback import Outages
from longdive.adapters.llm.protocol import Api, ApiProtocol, RequestProfile
from longdive.adapters.llm.providers import split_model
from longdive.adapters.llm.rate_limits import Limiter
from longdive.adapters.llm.replies import finished
from longdive.adapters.llm.request_profiles import RequestProfiles
from longdive.adapters.llm.schemas import schema_text
from longdive.core.errors import (
    CallLost,
    CallTimedOut,
    LongdiveError,
    RequestRejected,
    StepFailed,
    TransientError,
    UsageError,
    UserActionRequired,
)
from longdive.core.heartbeat import heartbeat
from longdive.core.llm.types import ModelReply, ModelRequest
from longdive.core.text.sanitize import encodable


class Models:
    """A worker's connections to the providers, with keys and addresses from `environment` alone."""

    # The first use of either loads the price list, unless it was loaded ahead.
    limits = staticmethod(catalog.limits)
    cost_usd = staticmethod(catalog.cost_usd)

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._protocols: dict[tuple[str, Api], ApiProtocol] = {}
        self._connecting = threading.Lock()
        self._profiles = RequestProfiles()
        self._limiters: defaultdict[str, Limiter] = defaultdict(Limiter)
        self.outages = Outages()

    async def turn(self, model: str) -> None:
        """Waits while the provider is limiting requests. It comes before a call's budget and time limit."""
        await self._limiter(model).turn()

    async def complete(self, request: ModelRequest) -> ModelReply:
        """The reply, without its cost. Cancelling closes the request."""
        limiter, began = self._limiter(request.model), time.monotonic()
        try:
            reply = await self._call(request)
        except TransientError as error:
            self.outages.failed(request.model, began)
            if error.status == 429:
                limiter.refused(began, error.retry_after_seconds)
            raise
        finally:
            heartbeat()
        self.outages.answered(request.model)
        limiter.answered()
        return reply

    def _limiter(self, model: str) -> Limiter:
        return self._limiters[model.partition(":")[0]]

    async def _call(self, request: ModelRequest) -> ModelReply:
        try:
            provider, name = split_model(request.model)
        except UsageError as error:
            raise UserActionRequired(str(error), need="model") from None
        protocol = self._protocols.get((provider.name, provider.api(name)))
        protocol = protocol or await asyncio.to_thread(self.connect, request.model)
        try:
            async with asyncio.timeout(None if request.seconds_left == math.inf else request.seconds_left):
                return await self._negotiate(protocol, name, request)
        except TimeoutError:
            raise CallTimedOut(f"The time ran out before {request.model} had replied.") from None

    async def aclose(self) -> None:
        while self._protocols:
            await self._protocols.popitem()[1].aclose()

    def connect(self, model: str) -> ApiProtocol:
        """The provider's client. Making it imports the SDK: that blocks, sends nothing, and is safe in any thread."""
        provider, name = split_model(model)
        api = provider.api(name)
        with self._connecting:
            if (provider.name, api) not in self._protocols:
                endpoint = provider.endpoint(self._environment)
                import_module("longdive.adapters.llm.exchange")  # Here, and not on the event loop.
                try:
                    self._protocols[provider.name, api] = api.protocol(endpoint, api)
                except (ImportError, OSError, ValueError) as error:
                    # Its message can quote a proxy's password.
                    raise UserActionRequired(
                        f"The client for {endpoint.label} cannot be set up ({type(error).__name__}). "
                        "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE.",
                        need="setup",
                    ) from None
            return self._protocols[provider.name, api]

    async def _negotiate(self, protocol: ApiProtocol, name: str, request: ModelRequest) -> ModelReply:
        """Ask in ever plainer forms while the server rejects the form, which costs nothing."""
        from longdive.adapters.llm.exchange import EndedEarly, exchange

        endpoint, search = protocol.endpoint, self._profiles.search(request, protocol)
        first: LongdiveError | None = None
        while True:
            sent = _as_sent(request, search.profile)
            body = protocol.body(name, sent, search.profile)
            try:
                got = await exchange(protocol, body, sent)
            except EndedEarly as error:
                search.ended_early()
                raise CallLost(str(error)) from None
            if not got.is_error:
                reply = finished(*_read(protocol, got.body), sent)
                search.accepted(reply)
                return reply
            if paid := reply_in_error(got.body, has_output=got.has_output):
                return finished(paid, "", sent)
            failure = got.failure(endpoint, name)
            if type(failure) in (RequestRejected, StepFailed) or got.status == 501:
                # What is said of a form that was only a guess would mislead.
                failure = first = first if first and search.is_guessing else failure
                if search.rejected(body, str(got.body)):
                    continue
            elif got.status == 403 and search.forbidden(body, str(got.body)):
                continue
            if request.image:
                raise with_image(failure, got.status, got.body, endpoint=endpoint, model=request.model)
            raise _with_extra_body(failure, request)


def _as_sent(request: ModelRequest, profile: RequestProfile) -> ModelRequest:
    system = request.system
    if request.reply_schema and profile.reply_format in ("json_object", "prompt"):
        schema = schema_text(request.reply_schema)
        system += f"\n\nReply with one JSON object and nothing else. It must fit this JSON Schema:\n{schema}"
    texts = {"system": encodable(system), "prompt": encodable(request.prompt)}
    return request.model_copy(update=texts | dict.fromkeys(profile.left_out & {"effort", "temperature"}))


def _read(protocol: ApiProtocol, body: Any) -> tuple[ModelReply, str]:
    endpoint = protocol.endpoint
    if isinstance(body, str) and body.lstrip().startswith("<"):
        raise TransientError(
            f"{endpoint.label} sent a web page, not a reply. If this lasts, check {endpoint.url_variable}."
        )
    try:
        return protocol.reply(body)
    except protocol.malformed_errors:
        raise CallLost(f"{endpoint.label} sent a broken reply.") from None


def _with_extra_body(failure: LongdiveError, request: ModelRequest) -> LongdiveError:
    """A field of the user's that is rejected would be rejected in every call."""
    for field in request.extra_body if isinstance(failure, RequestRejected) else ():
        if re.search(rf"\b{re.escape(field)}\b", str(failure).partition("(HTTP")[2]):
            return UserActionRequired(f"{failure} Change or remove `{field}` in extra_body.", need="model")
    return failure
