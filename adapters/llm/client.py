"""One attempt at one model call. Retrying is left to Temporal."""

import asyncio
import json
import re
import threading
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from longdive.adapters.llm import catalog
from longdive.adapters.llm.failures import classify, unfit_generation, with_image
from longdive.adapters.llm.fallback import Outages
from longdive.adapters.llm.protocol import Api, ApiProtocol, Disconnected, Endpoint, RequestProfile
from longdive.adapters.llm.providers import split_model
from longdive.adapters.llm.rate_limits import Limiter
from longdive.adapters.llm.request_profiles import RequestProfiles, plainer
from longdive.adapters.llm.schemas import schema_text
from longdive.core.errors import (
    CallLost,
    CallTimedOut,
    StepFailed,
    TransientError,
    UsageError,
    UserActionRequired,
)
from longdive.core.llm.types import ModelReply, ModelRequest
from longdive.core.text.sanitize import encodable

if TYPE_CHECKING:
    import httpx2

_CONNECT_SECONDS = 10
# Some chat templates open the block themselves, so that the reply holds only its end.
_THINKING = re.compile(
    r"\A(?:\s*<(think|thinking)>.*?(?:</\1>|\Z))+|\A(?:(?!<think>).)*?</think>(?=\n|\Z)", re.S
)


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
            async with asyncio.timeout(request.timeout_seconds):
                if cloud := protocol.endpoint.cloud_credentials:
                    protocol.endpoint.signer = await asyncio.to_thread(cloud.signer)
                return await self._negotiate(protocol, name, request)
        except TimeoutError:
            raise CallTimedOut(
                f"{request.model} did not reply within {request.timeout_seconds:g} s. "
                "If it needs longer, raise --model-timeout-seconds."
            ) from None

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
        endpoint, profile = protocol.endpoint, self._profiles.best(request.model, protocol)
        while True:
            sent = _as_sent(request, profile)
            response = await _post(
                protocol, endpoint, protocol.body(name, sent, profile), request.timeout_seconds
            )
            body = _decoded(response)
            if response.is_success and not (isinstance(body, dict) and body.get("error")):
                reply = _finished(_read(protocol, endpoint, body), sent)
                self._profiles.accepted(protocol, profile, sent, reply)
                return reply
            if (text := unfit_generation(body)) is not None:
                return _finished(ModelReply(text=text), sent)
            failure = classify(response.status_code, response.headers, body, endpoint=endpoint, name=name)
            if type(failure) is not StepFailed or not (other := plainer(protocol, profile, sent, str(body))):
                if request.image:
                    raise with_image(
                        failure, response.status_code, body, endpoint=endpoint, model=request.model
                    )
                raise failure
            profile = other


def _as_sent(request: ModelRequest, profile: RequestProfile) -> ModelRequest:
    system = request.system
    if request.reply_schema and profile.reply_format in ("json_object", "prompt"):
        schema = schema_text(request.reply_schema)
        system += f"\n\nReply with one JSON object and nothing else. It must fit this JSON Schema:\n{schema}"
    texts = {"system": encodable(system), "prompt": encodable(request.prompt)}
    return request.model_copy(update=texts | dict.fromkeys(profile.left_out))


async def _post(
    protocol: ApiProtocol, endpoint: Endpoint, body: dict[str, Any], seconds: float
) -> "httpx2.Response":
    import httpx2

    # Connecting gives up before the call does, so that an unreachable host is not taken for a slow model.
    timeout = httpx2.Timeout(None, connect=min(_CONNECT_SECONDS, seconds / 2))
    try:
        return await protocol.post(body, timeout)
    except Disconnected as error:
        # The client's own message can quote a header, so only its type is shown.
        cause = type(error.__cause__).__name__
        if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            fix = endpoint.fixes.get("unreachable", f"Check the network and {endpoint.url_variable}.")
            raise TransientError(f"{endpoint.label} cannot be reached ({cause}). {fix}") from None
        raise CallLost(f"The connection to {endpoint.label} broke before the reply ({cause}).") from None


def _decoded(response: "httpx2.Response") -> Any:
    try:
        return json.loads(response.content.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return response.text


def _read(protocol: ApiProtocol, endpoint: Endpoint, body: Any) -> ModelReply:
    if isinstance(body, str) and body.lstrip().startswith("<"):
        raise TransientError(
            f"{endpoint.label} sent a web page, not a reply. If this lasts, check {endpoint.url_variable}."
        )
    try:
        return protocol.reply(body)
    except (LookupError, TypeError, AttributeError, ValueError):
        raise CallLost(f"{endpoint.label} sent a broken reply.") from None


def _finished(reply: ModelReply, sent: ModelRequest) -> ModelReply:
    """The reply without its thinking, and with counts even where the server gave none."""
    text = encodable(reply.text).replace("\0", "")
    return reply.model_copy(
        update={
            "text": _THINKING.sub("", text, count=1).strip(),
            "input_tokens": reply.input_tokens
            or _estimated_tokens(sent.system + sent.prompt) + sent.image_tokens,
            "output_tokens": reply.output_tokens
            or (sent.max_output_tokens if reply.stop == "cut_off" else _estimated_tokens(text)),
        }
    )


def _estimated_tokens(text: str) -> int:
    return len(text.encode()) // 3 + 1
