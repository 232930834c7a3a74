"""Plays any model provider's side of the wire, on one server for all tests."""

from contextlib import asynccontextmanager
from functools import cache

import pytest

from longdive.adapters.llm.client import Models
from longdive.adapters.llm.providers import PROVIDERS
from longdive.core.llm.types import ModelRequest
from tests.support.loopback import Loopback, Response
from tests.support.model_wire import EVENT_STREAM, chat_events, message_events

KEYS = {name: f"{name}-secret-0123456789" for name in PROVIDERS}


@cache
def server():
    return Loopback().__enter__()


def environment_for(url):
    """Every provider is there, under a path of its own and with a key of its own."""
    urls = {provider.url_variable: f"{url}/{name}" for name, provider in PROVIDERS.items()}
    return urls | {provider.key_variable: KEYS[name] for name, provider in PROVIDERS.items()}


def request_to(provider, name="tiny:1b", **changes):
    fields = {"system": "Be brief.", "prompt": "为什么?", "max_output_tokens": 30_000, "timeout_seconds": 30}
    return ModelRequest(model=f"{provider}:{name}", **fields | changes)


@asynccontextmanager
async def serving(respond, **variables):
    server().respond, server().requests = respond, []
    models = Models(environment_for(server().url) | variables)
    try:
        yield models, server().requests
    finally:
        await models.aclose()


async def failure_from(provider, response, name="tiny:1b", **variables):
    async with serving(lambda _: response, **variables) as (models, requests):
        with pytest.raises(Exception) as caught:
            await models.complete(request_to(provider, name))
    return caught.value, requests


def answer(provider, text="Because.", stop="done", usage=True):
    if provider == "openai":
        reason = {"done": "stop", "cut_off": "length", "refused": "content_filter"}[stop]
        details = {"cached_tokens": 60, "cache_write_tokens": 10}
        counts = {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": details}
        body = {"choices": [{"message": {"content": text}, "finish_reason": reason}]}
    else:
        reason = {"done": "end_turn", "cut_off": "max_tokens", "refused": "refusal"}[stop]
        counts = {"input_tokens": 30, "output_tokens": 7}
        counts |= {"cache_read_input_tokens": 60, "cache_creation_input_tokens": 10}
        blocks = [{"type": "text", "text": text}] if text else []
        body = {"content": [{"type": "thinking", "thinking": ""}, *blocks], "stop_reason": reason}
    return Response(body | {"usage": counts if usage else None})


def events(response, chars=3):
    """The same answer, as the events of a stream."""
    return (chat_events if "choices" in response.body else message_events)(response.body, chars)


def stream(parts):
    return Response(b"".join(parts) if isinstance(parts, list) else parts, headers=EVENT_STREAM)


def error(status, message="", headers=None, /, **fields):
    return Response({"error": {"message": message, **fields}}, status, headers or {})
