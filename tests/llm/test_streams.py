"""Streamed calls, through both SDKs over HTTP."""

import asyncio
import base64
import itertools
import json
import struct
import sys
import threading
import time
import zlib
from contextlib import aclosing

import pytest

from longdive.adapters.llm import silence
from longdive.adapters.search import Search
from longdive.core.errors import (
    CallLost,
    CallTimedOut,
    PromptTooLong,
    Refused,
    RequestRejected,
    UserActionRequired,
)
from longdive.core.heartbeat import Heartbeat, current_heartbeat
from longdive.core.settings import Settings
from tests.support.loopback import Loopback, Response
from tests.support.model_wire import EVENT_STREAM, PING, event, message_event_data
from tests.support.providers import answer, error, events, failure_from, request_to, serving, stream
from tests.support.search_services import SERVICES, variables

TEXT = "Because the sea is salt."
SCHEMA = {"type": "object"}


@pytest.fixture(params=["openai", "anthropic"])
def provider(request):
    return request.param


def halves(provider):
    """Of a stream, parted in the middle of its text."""
    parts = events(answer(provider, TEXT))
    return parts[:-6], parts[-6:]


def error_event(provider, **fields):
    return event({"error": fields} | ({"type": "error"} if provider == "anthropic" else {}))


async def reply_to(provider, response, name="tiny", **changes):
    async with serving(lambda _: response) as (models, requests):
        reply = await models.complete(request_to(provider, name, **changes))
    assert len(requests) == 1
    return reply


def stalling(provider, begun, hung_up):
    empty = event({"choices": [{"delta": {"content": ""}}]}) if provider == "openai" else b""
    try:
        yield b"".join(begun)
        while True:
            yield PING[provider == "openai"] + empty
            time.sleep(0.01)
    finally:
        hung_up.set()


@pytest.mark.parametrize("label", ["text/event-stream", "application/json", "text/plain"])
@pytest.mark.parametrize("streamed", [True, False])
async def test_a_reply_is_paid_for_once_whatever_its_form_and_label(provider, streamed, label):
    plain = answer(provider, TEXT)
    body = b"".join(events(plain)) if streamed else json.dumps(plain.body, indent=1).encode()
    headers = {"Content-Type": label, "Content-Encoding": "deflate"}
    reply = await reply_to(provider, Response(zlib.compress(body), headers=headers))
    assert (reply.text, reply.input_tokens, reply.output_tokens) == (TEXT, 100, 7)


@pytest.mark.parametrize("ending", ["clean", "done", "dropped", "garbled", "error", "rejection"])
async def test_half_a_stream_is_lost(provider, ending):
    begun, _ = halves(provider)
    last = {
        "done": b"data: [DONE]\n\n",
        "garbled": b'event: content_block_delta\ndata: {"cho\n\n',
        "error": error_event(provider, type="overloaded_error"),
        "rejection": error_event(provider, type="invalid_request_error"),
    }.get(ending, b"")
    response = stream([*begun, last])
    if ending == "dropped":
        response = Response(iter(begun), headers=EVENT_STREAM | {"Content-Length": "99999"})
    failure, requests = await failure_from(provider, response)
    assert (type(failure), len(requests)) == (CallLost, 1)
    assert failure.status == (529 if ending == "error" else None)


async def test_a_whole_reply_is_kept_when_only_its_last_event_is_lost(provider):
    parts = events(answer(provider, TEXT))[:-1]
    response = Response(iter(parts), headers=EVENT_STREAM | {"Content-Length": "99999"})
    assert (await reply_to(provider, response)).text == TEXT


async def test_a_stream_that_opens_with_an_error_is_told_apart(provider):
    failure, _ = await failure_from(provider, stream([error_event(provider, message="prompt is too long")]))
    assert type(failure) is PromptTooLong


async def test_a_stream_without_end_is_cut_off_and_counted(provider):
    begun, _ = halves(provider)
    endless = itertools.chain(begun, itertools.repeat(begun[-1] * 50))
    reply = await reply_to(provider, stream(endless), max_output_tokens=16)
    assert reply.stop == "cut_off" and 500 < reply.output_tokens < 800


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["in text", "before text", "out of time", "cancelled"])
async def test_a_stalled_stream_is_hung_up_on_whatever_its_keep_alives(provider, ending, monkeypatch):
    monkeypatch.setattr(silence, "_IN_TEXT_SECONDS", 0.3 if ending == "in text" else 120)
    monkeypatch.setattr(silence, "_IN_TEXT_SHARE", 0)
    limits, said = {
        "in text": ({}, "silent in mid-reply for 0.3 s"),
        "before text": ({"timeout_seconds": 1}, "silent for 1 s"),
        "out of time": ({"seconds_left": 1}, "time ran out"),
        "cancelled": ({}, None),
    }[ending]
    begun, hung_up = halves(provider)[0][: 1 if ending == "before text" else None], threading.Event()
    async with serving(lambda _: stream(stalling(provider, begun, hung_up))) as (models, requests):
        call = asyncio.create_task(models.complete(request_to(provider, **limits)))
        while not said and not call.cancelling():
            await asyncio.sleep(0.1)
            requests and call.cancel()
        with pytest.raises(CallTimedOut if said else asyncio.CancelledError, match=said):
            await call
        assert await asyncio.to_thread(lambda: requests[0].abandoned or hung_up.wait(30))


@pytest.mark.slow
async def test_a_reply_may_take_longer_than_the_limit_on_silence(provider):
    parts = events(answer(provider, TEXT), chars=1)
    slowly = (time.sleep(0.1) or part for part in parts)
    assert (await reply_to(provider, stream(slowly), timeout_seconds=2)).text == TEXT


@pytest.mark.parametrize(("longest", "in_text"), [(60, 60), (600, 120), (3000, 600)])
async def test_progress_is_the_heartbeat_and_a_model_that_writes_has_less_time(provider, longest, in_text):
    class Record(Heartbeat):
        def beat(self, next_within_seconds=0):
            beats.append(next_within_seconds)

    beats, plain = [], answer(provider, "Because.")
    if provider == "openai":
        plain.body["choices"][0]["message"]["reasoning_content"] = "Hm."
    token = current_heartbeat.set(Record())
    await reply_to(provider, stream(events(plain)), timeout_seconds=longest)
    current_heartbeat.reset(token)
    assert set(beats[:-5]) == {longest} and len(beats) > 6
    assert beats[-5:] == [in_text] * 3 + [10, 0]


@pytest.mark.parametrize("words", ["Nope", "'{}' is not supported"])
@pytest.mark.parametrize(
    ("provider", "field"),
    [
        ("openai", "stream"),
        ("openai", "stream_options"),
        ("openai", "prompt_cache_options"),
        ("openai", "response_format"),
        ("anthropic", "stream"),
        ("anthropic", "output_config"),
    ],
)
async def test_a_rejected_part_is_left_out_in_any_words_and_remembered(provider, field, words):
    def respond(request):
        return error(400, words.format(field)) if field in request.json else answer(provider, "{}")

    request = request_to(provider, "gpt-6-luna", reply_schema=SCHEMA)
    async with serving(respond) as (models, requests):
        await models.complete(request)
        del requests[:]
        await models.complete(request)
    [sent] = requests
    assert sent.json.get("stream", False) is (field != "stream")
    assert ("schema" in sent.json.get("response_format", {}).get("json_schema", {})) is (
        provider == "openai" and field != "response_format"
    )


async def test_a_rejection_that_no_form_cures_changes_nothing(provider):
    def respond(request):
        if not request.json.get("stream"):
            return error(400, "parameter.enable_thinking must be set to false for non-streaming calls")
        return error(400, "Nope") if b"long" in request.body else stream(events(answer(provider)))

    async with serving(respond) as (models, requests):
        with pytest.raises(RequestRejected, match="Nope"):
            await models.complete(request_to(provider, prompt="long"))
        del requests[:]
        assert (await models.complete(request_to(provider))).text == "Because."
        with pytest.raises(RequestRejected):
            await models.complete(request_to(provider, prompt="long"))
    assert len(requests) == 2  # The form is proven by now.


async def test_a_request_quoted_in_a_rejection_does_not_cost_the_stream():
    def respond(request):
        fault = {"loc": ["body", "temperature"], "msg": "Extra", "input": request.json}
        return Response({"detail": [fault]}, 422) if "temperature" in request.json else answer("openai")

    async with serving(respond) as (models, requests):
        await models.complete(request_to("openai", temperature=1))
    assert [sent.json["stream_options"] for sent in requests] == [{"include_usage": True}] * 2


async def test_a_server_whose_streams_never_say_that_they_are_whole_is_asked_plainly(provider):
    def respond(request):
        return stream(halves(provider)[0]) if request.json.get("stream") else answer(provider)

    async with serving(respond) as (models, _):
        for _ in range(2):
            with pytest.raises(CallLost):
                await models.complete(request_to(provider))
        assert (await models.complete(request_to(provider))).text == "Because."


async def test_a_tools_input_is_the_reply():
    body = {"content": [{"type": "tool_use", "input": {"a": "热"}}] * 2, "stop_reason": "tool_use"}
    assert json.loads((await reply_to("anthropic", stream(events(Response(body))))).text) == {"a": "热"}


@pytest.mark.parametrize(
    ("name", "is_sent"),
    [("gpt-5.6", True), ("gpt-6-luna", True), ("gpt-5.5", False), ("gpt-35-turbo", False)],
)
async def test_prompts_are_not_written_to_a_cache_that_charges_for_it(name, is_sent):
    async with serving(lambda _: answer("openai")) as (models, requests):
        await models.complete(request_to("openai", name))
    assert requests[0].json.get("prompt_cache_options") == ({"mode": "explicit"} if is_sent else None)


async def test_a_cut_off_that_comes_as_a_400_is_a_cut_off():
    said = "Could not finish the message because max_tokens or model output limit was reached."
    reply = await reply_to("openai", error(400, said), max_output_tokens=500)
    assert (reply.stop, reply.output_tokens, reply.thinking_tokens) == ("cut_off", 500, 500)


async def test_a_refusal_has_its_category():
    claude, azure = answer("anthropic", None, "refused"), answer("openai", "Beca", "refused")
    claude.body["stop_details"] = {"type": "refusal", "category": "bio"}
    verdicts = {"hate": {"filtered": False}, "violence": {"filtered": True}}
    azure.body["choices"][0]["content_filter_results"] = verdicts
    for response in claude, stream(events(claude)):
        assert (await reply_to("anthropic", response)).refusal_category == "bio"
    assert (await reply_to("azure", azure)).refusal_category == "violence"
    rejection = error(400, code="content_filter", innererror={"content_filter_result": verdicts})
    failure, _ = await failure_from("azure", rejection)
    assert type(failure) is Refused and "as violence" in str(failure)


async def test_a_filter_that_stops_a_stream_is_a_refusal_that_was_billed(provider):
    stopped = error_event(provider, message="Output blocked by content filtering policy")
    reply = await reply_to(provider, stream([*halves(provider)[0], stopped]))
    assert reply.stop == "refused" and reply.input_tokens


async def test_the_workspace_is_asked_for_and_then_sent():
    def respond(request):
        is_named = request.headers.get("anthropic-workspace-id") == "wrkspc_1"
        return answer("anthropic") if is_named else error(400, "anthropic-workspace-id is required")

    async with serving(respond) as (models, _):
        with pytest.raises(UserActionRequired, match="ANTHROPIC_WORKSPACE_ID"):
            await models.complete(request_to("anthropic"))
    async with serving(respond, ANTHROPIC_WORKSPACE_ID="wrkspc_1") as (models, _):
        assert (await models.complete(request_to("anthropic"))).text == "Because."


def aws_frame(payload, **headers):
    head = b""
    for name, value in headers.items():
        name = f":{name.replace('_', '-')}"
        head += struct.pack(f"!B{len(name)}sBH", len(name), name.encode(), 7, len(value)) + value.encode()
    body = json.dumps(payload).encode()
    prelude = struct.pack("!II", 16 + len(head) + len(body), len(head))
    frame = prelude + struct.pack("!I", zlib.crc32(prelude)) + head + body
    return frame + struct.pack("!I", zlib.crc32(frame))


def aws_stream(change=list):
    chunks = [
        base64.b64encode(json.dumps(one).encode()) for one in message_event_data(answer("anthropic").body)
    ]
    frames = [aws_frame({"bytes": one.decode()}, message_type="event", event_type="chunk") for one in chunks]
    return Response(b"".join(change(frames)), headers={"Content-Type": "application/vnd.amazon.eventstream"})


async def test_the_clouds_stream_claude():
    pytest.importorskip("botocore")
    for provider, response in ("bedrock", aws_stream()), ("vertex", stream(events(answer("anthropic")))):
        reply = await reply_to(provider, response, "claude-x")
        assert (reply.text, reply.input_tokens, reply.output_tokens) == ("Because.", 100, 7)
    fault = aws_frame(
        {"message": "Oops"}, message_type="exception", exception_type="modelStreamErrorException"
    )
    for last in fault, fault[:-1] + b"?", b"":
        response = aws_stream(lambda frames, last=last: [*frames[:-2], last])
        assert type((await failure_from("bedrock", response, "claude-x"))[0]) is CallLost


@pytest.mark.parametrize("lacking", ["botocore", "leave"])
async def test_bedrock_answers_plainly_where_it_cannot_stream(lacking, monkeypatch):
    def respond(request):
        denied = Response(
            {"Message": "Not authorized to perform: bedrock:InvokeModelWithResponseStream"}, 403
        )
        return answer("anthropic") if request.path.endswith("/invoke") else denied

    if lacking == "botocore":
        monkeypatch.setitem(sys.modules, "botocore.eventstream", None)
    async with serving(respond) as (models, requests):
        assert (await models.complete(request_to("bedrock", "claude-x"))).text == "Because."
    assert lacking == "leave" or len(requests) == 1


@pytest.mark.parametrize(
    ("name", "is_old"),
    [
        ("anthropic.claude-3-5-sonnet-20241022-v2:0", True),
        ("us.anthropic.claude-sonnet-4-20250514-v1:0", True),
        ("global.anthropic.claude-opus-4-6-v1", True),
        ("global.anthropic.claude-opus-4-7", False),
        ("global.anthropic.claude-haiku-5-5", False),
    ],
)
async def test_bedrock_gets_the_api_version_that_it_offers_for_the_model(name, is_old):
    async with serving(lambda _: answer("anthropic")) as (models, requests):
        await models.complete(request_to("bedrock", name))
    assert (requests[0].json["anthropic_version"] == "bedrock-2023-05-31") is is_old


@pytest.mark.parametrize("way", ["streams", "rejects streams", "ends early"])
async def test_a_hosted_search_streams_too(provider, way):
    plain = SERVICES[provider].answer(("https://example.org/a", "2024-03-05"))
    if provider == "anthropic":
        parts = events(Response(plain.body | {"stop_reason": "end_turn"}))[:-1]
    else:
        parts = [
            event({"type": f"response.{step}", "response": plain.body}) for step in ("created", "completed")
        ]

    def respond(request):
        if way == "rejects streams":
            return error(400, "Nope") if request.json["stream"] else plain
        return stream(parts[: -1 if way == "ends early" else None]) if request.json["stream"] else None

    with Loopback(respond) as server:
        async with aclosing(Search(variables(provider, server))) as search:
            finding = (await search.hosted(provider)).find("pumps", Settings())
            [found] = await asyncio.gather(finding, return_exceptions=True)
    if way == "ends early":
        assert isinstance(found, CallLost)
    else:
        assert [hit.url for hit in found.hits] == ["https://example.org/a"]
        assert (found.searches, found.input_tokens, found.output_tokens) == (1, 8000, 100)
