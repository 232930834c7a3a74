"""The contract with both wire protocols, through their real SDKs over HTTP."""

import asyncio
import socket
import threading
import time
import traceback
from email.utils import formatdate

import pytest
from pydantic import BaseModel, Field

from longdive.adapters.llm.client import Models
from longdive.adapters.llm.providers import PROVIDERS
from longdive.core.errors import (
    CallLost,
    CallTimedOut,
    PromptTooLong,
    Refused,
    RequestRejected,
    TransientError,
    UserActionRequired,
)
from longdive.core.llm.types import ModelReply
from tests.support.loopback import Response
from tests.support.providers import (
    KEYS,
    answer,
    environment_for,
    error,
    events,
    failure_from,
    request_to,
    serving,
    stream,
)


class Note(BaseModel):
    title: str = Field("", max_length=80)
    score: float = Field(0.5, ge=0, le=1)


class Reading(BaseModel):
    notes: list[Note] = Field([], min_length=2)
    best: Note = Field(Note(), description="The best one.")
    default: str | None = None


@pytest.fixture(params=["openai", "anthropic"])
def provider(request):
    return request.param


@pytest.mark.parametrize(
    ("sent", "stop", "text"),
    [
        ("Because.", "done", "Because."),
        (None, "done", ""),
        ("Beca", "cut_off", "Beca"),
        (None, "refused", ""),
        ("<think>\nWhy?\n</think>\n\nBecause.", "done", "Because."),
        ("Why?\n</think>\n\nBecause.", "done", "Because."),
        ("<think>Why, oh", "cut_off", ""),
        ("Some write <think>so</think>\nfirst.", "done", "Some write <think>so</think>\nfirst."),
        ("a\ud83d\0b", "done", "a?b"),
    ],
)
async def test_a_reply_has_its_text_its_ending_and_its_counts_streamed_or_not(provider, sent, stop, text):
    responses = [plain := answer(provider, sent, stop), stream(events(plain))]
    async with serving(lambda _: responses.pop()) as (models, _):
        replies = [
            await models.complete(request_to(provider, prompt="Half a pair: \ud83d")) for _ in range(2)
        ]
    counts = {"input_tokens": 100, "cached_tokens": 60, "cache_write_tokens": 10, "output_tokens": 7}
    thinking = replies[0].thinking_tokens
    assert replies == [ModelReply(text=text, stop=stop, thinking_tokens=thinking, **counts)] * 2
    assert bool(thinking) == ("Why" in (sent or ""))


async def test_a_stated_refusal_is_not_an_answer():
    body = {"choices": [{"message": {"content": None, "refusal": "No."}, "finish_reason": "stop"}]}
    async with serving(lambda _: Response(body)) as (models, _):
        assert (await models.complete(request_to("openai"))).stop == "refused"


async def test_missing_usage_is_estimated(provider):
    async with serving(lambda _: answer(provider, "word " * 100, usage=False)) as (models, _):
        reply = await models.complete(request_to(provider, prompt="word " * 1000))
    assert 1000 <= reply.input_tokens <= 2000
    assert 100 <= reply.output_tokens <= 200


async def test_a_local_server_needs_no_key():
    async with serving(lambda _: answer("openai"), OPENAI_API_KEY="") as (models, _):
        assert (await models.complete(request_to("openai"))).text == "Because."


@pytest.mark.parametrize(
    ("provider", "variable", "value", "need"),
    [
        ("anthropic", "ANTHROPIC_API_KEY", " ", "key"),
        ("openai", "OPENAI_API_KEY", "“secret”", "key"),
        ("openai", "OPENAI_API_KEY", "sec\nret", "key"),
        ("openai", "OPENAI_BASE_URL", "127.0.0.1:1/v1", "setup"),
        ("anthropic", "ANTHROPIC_BASE_URL", "http://127.0.0.1:port", "setup"),
    ],
)
async def test_a_bad_setup_names_its_variable_before_any_call(provider, variable, value, need):
    failure, requests = await failure_from(provider, answer(provider), **{variable: value})
    assert (failure.need, requests) == (need, [])
    assert variable in str(failure)


async def test_an_unusable_proxy_setting_is_named(provider, monkeypatch):
    monkeypatch.setenv("all_proxy", "gopher://user:secret@127.0.0.1:1")
    models = Models({PROVIDERS[provider].key_variable: "k"})
    with pytest.raises(UserActionRequired, match="ALL_PROXY") as caught:
        models.connect(f"{provider}:tiny")  # Builds the client, and sends nothing.
    assert "secret" not in str(caught.value)


def transient(seconds=None):
    return TransientError, {"retry_after_seconds": seconds}


def needs(need):
    return UserActionRequired, {"need": need}


def too_long(window=None, prompt=None):
    return PromptTooLong, {"window_tokens": window, "prompt_tokens": prompt}


LOST = CallLost, {}
SPEND_LIMIT = {"error_code": "enforced_spend_limit_reached"}
FAILURES = {
    "rate limit": (error(429, "Slow down, or see billing", {"Retry-After": "7"}), transient(7)),
    "wait in ms": (error(429, "", {"retry-after-ms": "250", "Retry-After": "1"}), transient(0.25)),
    "wait is nonsense": (error(429, "", {"Retry-After": "nan"}), transient()),
    "wait in body": (error(429, "You exceeded your quota", details=[{"retryDelay": "9s"}]), transient(9)),
    "overloaded": (error(529, "Overloaded", type="overloaded_error"), transient()),
    "gateway page": (Response("<html><title>Bad gateway</title>", 502), LOST),
    "gateway timeout": (Response("", 504), (CallLost, {"status": 504})),
    "server error": (error(500, "Oops", {"Retry-After": "3"}), (CallLost, {"retry_after_seconds": 3})),
    "edge timeout": (Response("", 524), LOST),
    "upstream timeout": (error(408), LOST),
    "edge cannot connect": (Response("", 522), transient()),
    "unavailable": (error(503), transient()),
    "budget in flight": (error(402, "Wait", {"Retry-After": "2"}), transient(2)),
    "quota": (error(429, type="insufficient_quota"), needs("credit")),
    "balance": (error(429, code="credit_balance_exhausted"), needs("credit")),
    "project limit": (error(429, code="project_spend_limit_exceeded"), needs("credit")),
    "spend limit": (error(429, type="rate_limit_error", details=SPEND_LIMIT), needs("credit")),
    "payment": (error(402), needs("credit")),
    "low balance": (error(400, "Your credit balance is too low"), needs("credit")),
    "daily quota": (
        Response([{"error": {"details": [{"quotaId": "RequestsPerDay"}]}}], 429),
        needs("credit"),
    ),
    "quota in a 200": (error(200, "Pay up", code=402), needs("credit")),
    "bad key": (error(401), needs("key")),
    "bad key in a 400": (error(400, "API key not valid"), needs("key")),
    "unknown model": (error(404, code="model_not_found"), needs("model")),
    "model named alone": (error(404, "model: tiny:1b", type="not_found_error"), needs("model")),
    "model in a 400": (error(400, "Model Not Exist"), needs("model")),
    "wrong path": (Response("404 page not found", 404), needs("setup")),
    "redirect": (Response("", 307, {"Location": "/elsewhere"}), needs("setup")),
    "too long by code": (error(400, code="context_length_exceeded"), too_long()),
    "too long, OpenAI": (
        error(400, "This model's maximum context length is 8192 tokens. Your messages resulted in 9000."),
        too_long(8192, 9000),
    ),
    "too long, Anthropic": (
        error(400, "prompt is too long: 210000 tokens > 200000 maximum"),
        too_long(200_000, 210_000),
    ),
    "too long, Bedrock": (error(400, "Input is too long for requested model."), too_long()),
    "too long, Gemini": (
        error(400, "The input token count (1200) exceeds the maximum number of tokens allowed (1000)."),
        too_long(1000, 1200),
    ),
    "too long, llama.cpp": (
        error(400, type="exceed_context_size_error", n_prompt_tokens=9031, n_ctx=8192),
        too_long(8192, 9031),
    ),
    "over a minute's allowance": (
        error(413, "Limit 6000, Requested 7,500", code="rate_limit_exceeded"),
        too_long(6000, 7500),
    ),
    "filter": (error(400, "...", code="content_filter"), (Refused, {})),
    "filter, OpenAI": (error(400, "No", code="invalid_prompt"), (Refused, {})),
    "filter, Alibaba": (error(400, "No", code="data_inspection_failed"), (Refused, {})),
    "filter, OpenRouter": (error(403, 'Your input was flagged for "violence"', code=403), (Refused, {})),
    "workspace": (error(400, "anthropic-workspace-id is required for this key"), needs("setup")),
    "page in a 200": (Response("<html>Sign in</html>"), transient()),
    "error in a 200": (error(200, "Upstream failed"), LOST),
    "broken JSON": (Response('{"choices": [', 200, {"Content-Type": "application/json"}), LOST),
    "other JSON": (Response({"choices": [], "content": 3}), LOST),
    "dropped": (None, LOST),
    "dropped in the body": (Response("{", 200, {"Content-Length": "99", "Connection": "close"}), LOST),
}


@pytest.mark.parametrize("case", FAILURES)
async def test_a_failure_is_told_apart_after_one_attempt(provider, case):
    response, (kind, attributes) = FAILURES[case]
    failure, requests = await failure_from(provider, response)
    assert type(failure) is kind
    assert {name: getattr(failure, name) for name in attributes} == attributes
    assert len(requests) == 1


async def test_a_wait_can_be_a_date():
    date = formatdate(time.time() + 600, usegmt=True)
    failure, _ = await failure_from("openai", error(503, "", {"Retry-After": date}))
    assert 500 < failure.retry_after_seconds <= 600


@pytest.mark.parametrize("status", [200, 400, 401, 429])
async def test_an_echoed_key_reaches_no_message(provider, status):
    echo = f"Bad\n\x1b[31m{KEYS[provider]}, that is {KEYS[provider][:12]}****6789"
    failure, _ = await failure_from(provider, error(status, echo))
    assert "-secret" not in "".join(traceback.format_exception(failure))
    assert str(failure).isprintable()
    assert status != 401 or f"{provider.upper()}_API_KEY" in str(failure)


async def test_a_server_that_is_down_has_billed_nothing(provider):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        variables = environment_for(f"http://127.0.0.1:{unheard.getsockname()[1]}")
        failure, _ = await failure_from(provider, None, **variables)
    assert type(failure) is TransientError


@pytest.mark.parametrize("ending", [CallTimedOut, asyncio.CancelledError])
@pytest.mark.slow
async def test_an_endless_reply_is_hung_up_on(provider, ending):
    began, hung_up = threading.Event(), threading.Event()

    def trickle():
        began.set()
        try:
            while True:
                yield b" "
                time.sleep(0.01)
        finally:
            hung_up.set()

    async with serving(lambda _: Response(trickle())) as (models, _):
        seconds = 1 if ending is CallTimedOut else 60
        call = asyncio.create_task(models.complete(request_to(provider, timeout_seconds=seconds)))
        assert await asyncio.to_thread(began.wait, 60)
        if ending is asyncio.CancelledError:
            call.cancel()
        with pytest.raises(ending):
            await call
        assert await asyncio.to_thread(hung_up.wait, 30)


def format_of(request):
    if "tools" in request.json:
        return {"type": "tool"}
    return request.json.get("response_format") or request.json.get("output_config", {}).get("format", {})


async def test_a_schema_is_sent_in_the_strict_form(provider):
    async with serving(lambda _: answer(provider)) as (models, requests):
        await models.complete(request_to(provider, reply_schema=Reading.model_json_schema()))
    sent = format_of(requests[0])

    def closed(**fields):
        return {"type": "object", "properties": fields, "required": [*fields], "additionalProperties": False}

    score, length = {"description": "(minimum: 0, maximum: 1)"}, {"description": "(minItems: 2)"}
    if provider == "openai":
        sent, score, length = sent["json_schema"], {"minimum": 0, "maximum": 1}, {"minItems": 2}
        assert (sent["name"], sent["strict"]) == ("Reading", True)
    note = closed(
        title={"type": "string", "description": "(maxLength: 80)"}, score={"type": "number", **score}
    )
    assert sent["schema"] == closed(
        notes={"type": "array", "items": note, **length},
        best=note | {"description": "The best one."},
        default={"anyOf": [{"type": "string"}, {"type": "null"}]},
    )


@pytest.mark.parametrize(
    ("provider", "tried"),
    [
        ("openai", ["json_schema", "json_object"]),
        ("openai", ["json_schema", "json_object", None]),
        ("anthropic", ["json_schema", "tool"]),
        ("anthropic", ["json_schema", "tool", None]),
    ],
)
async def test_a_rejected_format_gives_way_to_a_plainer_one_for_that_model(provider, tried):
    def respond(request):
        if format_of(request).get("type") == tried[-1] or request.json["model"] == "able":
            return answer(provider, "{}")
        return error(400, "This response_format type is not supported with this model.")

    async with serving(respond) as (models, requests):
        for name in ("plain", "plain", "able"):
            await models.complete(request_to(provider, name, reply_schema=Reading.model_json_schema()))
    assert [format_of(sent).get("type") for sent in requests] == [*tried, tried[-1], "json_schema"]
    assert b"The best one." in requests[-2].body


async def test_a_server_that_rejects_every_form_is_given_up_on(provider):
    async with serving(lambda _: error(400, "Bad schema or max_completion_tokens")) as (models, requests):
        with pytest.raises(RequestRejected, match="Bad schema"):
            await models.complete(request_to(provider, reply_schema=Reading.model_json_schema()))
    assert len(requests) == {"openai": 6, "anthropic": 4}[provider]


async def test_an_older_server_gets_max_tokens():
    def respond(request):
        if "max_completion_tokens" in request.json:
            return Response({"detail": [{"loc": ["body", "max_completion_tokens"], "msg": "Extra"}]}, 422)
        return answer("openai")

    async with serving(respond) as (models, requests):
        await models.complete(request_to("openai"))
        await models.complete(request_to("openai"))
    assert [sent.json.get("max_tokens") for sent in requests] == [None, 30_000, 30_000]


async def test_a_format_that_is_ignored_gives_way_to_a_tool():
    def respond(request):
        if "tools" in request.json:
            return Response({"content": [{"type": "tool_use", "input": {"a": 1}}], "stop_reason": "tool_use"})
        return answer("anthropic", "Here is some prose.")

    request = request_to("anthropic", reply_schema=Reading.model_json_schema())
    async with serving(respond) as (models, _):
        texts = [(await models.complete(request)).text for _ in range(3)]
    assert texts == ["Here is some prose.", '{"a": 1}', '{"a": 1}']


async def test_one_odd_reply_does_not_cost_a_model_its_schema(provider):
    texts = iter(["{}", "I cannot.", "{}"])
    async with serving(lambda _: answer(provider, next(texts))) as (models, requests):
        for _ in range(3):
            await models.complete(request_to(provider, reply_schema=Reading.model_json_schema()))
    assert [format_of(sent)["type"] for sent in requests] == ["json_schema"] * 3


async def test_an_option_is_sent_until_the_model_rejects_it():
    def respond(request):
        if "temperature" in request.json:
            return error(400, "Unsupported value: 'temperature' does not support 0 with this model.")
        return answer("openai")

    async with serving(respond) as (models, requests):
        for _ in range(2):
            await models.complete(request_to("openai", effort="high", temperature=0))
    sent = [(one.json.get("temperature"), one.json["reasoning_effort"]) for one in requests]
    assert sent == [(0, "high"), (None, "high"), (None, "high")]


async def test_anthropic_gets_an_effort_it_knows_no_temperature_and_a_cache_mark():
    async with serving(lambda _: answer("anthropic")) as (models, requests):
        await models.complete(request_to("anthropic", effort="none", temperature=0.5))
    sent = requests[0].json
    assert (sent["output_config"], sent.get("temperature")) == ({"effort": "low"}, None)
    assert sent["system"] == [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}]
