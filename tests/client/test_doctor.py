"""`doctor` finds what would stop a run, and says what to do."""

import json
import socket

import pytest

from longdive.client.doctor import CHECKS, examine
from tests.scripted_model import ScriptedModel, error
from tests.support.loopback import Loopback, Response
from tests.support.tls import behind_tls, trust  # noqa: F401
from tests.support.web import Web


@pytest.fixture
def doctor(new_client, monkeypatch):
    """The findings of the checks that are named."""
    every = dict(CHECKS)

    async def run(*checks, **given):
        monkeypatch.setattr("longdive.client.doctor.CHECKS", {name: every[name] for name in checks})
        return [finding async for finding in examine(new_client(**given))]

    return run


@pytest.fixture(params=["openai", "anthropic"])
def either_sdk(request, model):
    return {"model": f"{request.param}:small", "ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "key"}


async def test_a_model_gets_one_short_structured_call(doctor, model, either_sdk):
    [found] = await doctor("Model", **either_sdk)
    assert found.ok and "A step reads up to 30,000 characters" in found.text
    [call] = model.calls
    assert "json_schema" in json.dumps(call.request) and call.tokens < 100


async def test_a_model_that_answers_and_gives_no_json_fails(doctor, model, either_sdk):
    model.on("*", lambda *_: "OK")
    [found] = await doctor("Model", **either_sdk)
    assert not found.ok and "no usable reply in 3 tries" in found.text and "--model" in found.text


@pytest.mark.parametrize(("thinks", "ok"), [(3000, True), (7000, True), (50_000, False)])
async def test_a_model_that_thinks_first_is_given_room(doctor, model, thinks, ok):
    model.on("*", lambda _, reply: f"<think>{'Hm. ' * thinks}</think>{json.dumps(reply)}")
    [found] = await doctor("Model", model="openai:small")
    assert (found.ok, "lower `effort`" in found.text) == (ok, not ok)


async def test_a_model_that_writes_without_end_is_given_little_room(doctor, model):
    model.on("*", lambda *_: "The ferry leaves. " * 10_000)
    [found] = await doctor("Model", model="openai:small")
    assert not found.ok and "cut off" in found.text and sum(call.tokens for call in model.calls) < 3500


async def test_a_model_that_never_finishes_is_named(doctor, model, monkeypatch):
    monkeypatch.setattr("longdive.client.doctor.models._ASK_SECONDS", 0.05)
    model.hold("doctor")
    [found] = await doctor("Model", model="openai:small")
    assert not found.ok and "openai:small did not finish a short reply" in found.text


async def test_json_that_arrives_as_reasoning_passes_as_it_would_in_a_run(doctor):
    message = {"content": "", "reasoning_content": '{"notes": [{"sentence": 2, "point": "At noon."}]}'}

    def respond(request):
        asked = request.json.get("response_format", {}).get("type") if request.body else ""
        if asked == "json_object":
            return error(400, "response_format.type must be json_schema or text")
        said = message if asked else {"content": message["reasoning_content"]}
        return Response({"choices": [{"message": said, "finish_reason": "stop"}]})

    with Loopback(respond) as server:
        [found] = await doctor("Model", model="compatible:qwen3.5-9b", COMPATIBLE_BASE_URL=server.url)
    assert found.ok


class Served(ScriptedModel):
    """Tells its window, as vLLM does."""

    def respond(self, request):
        if request.path == "/v1/models":
            return Response({"data": [{"id": "small", "max_model_len": self.window}]})
        return super().respond(request)


@pytest.mark.parametrize(
    ("window", "ok", "said"),
    [(2048, False, "can read nothing"), (4096, False, "only about"), (8192, True, "A step reads up to")],
)
async def test_the_window_is_asked_of_the_server_and_held_against_reading(doctor, window, ok, said):
    with Served() as server:
        server.window = window
        [found] = await doctor("Model", model="compatible:small", COMPATIBLE_BASE_URL=f"{server.url}/v1")
    assert f"Its window is {window:,} tokens" in found.text and said in found.text
    assert (found.ok, "--context-window" in found.text) == (ok, not ok)


async def test_a_stated_window_that_the_server_does_not_have_fails(doctor):
    with Served() as server:
        server.window, address = 4096, f"{server.url}/v1"
        [found] = await doctor(
            "Model", model="compatible:small", context_window=32_768, COMPATIBLE_BASE_URL=address
        )
    assert not found.ok and "4,096 tokens, but context_window is 32,768" in found.text


@pytest.mark.slow
@pytest.mark.usefixtures("one_topic")
async def test_what_a_step_is_said_to_read_is_what_a_run_reads(doctor, new_client, model, web):
    given, web.page_chars = {"model": "openai:small", "context_window": 8192}, 30_000
    [found] = await doctor("Model", **given)
    said = int(found.text.partition("up to ")[2].split()[0].replace(",", ""))
    await (await new_client(**given).start("Is a heat pump worth it?", mode="quick", out=False)).result()
    read = max(len(call.prompt.partition("<source 1>")[2]) for call in model.asked("read"))
    assert read == pytest.approx(said, rel=0.25)


async def test_a_window_that_only_a_rejection_tells_is_found(doctor, model):
    too_long = error(400, "This model's maximum context length is 3000 tokens")
    model.on("*", lambda call, _: too_long if call.request["max_completion_tokens"] > 3000 else None)
    [found] = await doctor("Model", model="openai:qwen3")
    assert not found.ok and "Its window is 3,000 tokens" in found.text


async def test_a_model_that_ollama_lacks_is_to_be_pulled(doctor):
    with Loopback(lambda _: error(404, 'model "b" not found, try pulling it first')) as server:
        [found] = await doctor("Model", model="ollama:b", OLLAMA_HOST=server.url)
    assert not found.ok and "ollama pull" in found.text


async def test_one_search_gives_the_page_that_is_read(doctor, web):
    searched, read = await doctor("Search", "Pages")
    assert searched.ok and read.ok and "characters from a page of 127.0.0.1" in read.text
    assert (len(web.searches), len(web.pages)) == (1, 1)


async def test_one_site_that_refuses_is_no_fault_and_all_of_them_are(doctor, web):
    web.hooks.append(lambda request: Response(status=403) if "/page/0-" in request.path else None)
    assert (await doctor("Pages"))[0].ok
    web.hooks.append(lambda request: Response(status=403) if "/page/" in request.path else None)
    [found] = await doctor("Pages")
    assert not found.ok and "HTTP 403" in found.text


async def test_with_no_search_only_a_given_page_is_read(doctor, web):
    [found] = await doctor("Pages", search_api="none")
    assert "--url" in found.text and not web.requests
    [found] = await doctor("Pages", url=f"{web.url}/page/0-given")
    assert found.ok and (web.pages, web.searches) == (["/page/0-given"], [])


async def test_pages_that_only_a_proxy_could_reach_are_named(doctor, monkeypatch):
    def unknown(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    monkeypatch.setenv("HTTPS_PROXY", "http://me:hunter2@127.0.0.1:1")
    [found] = await doctor("Pages", url="https://ferry.invalid/?token=hunter2")
    assert not found.ok and "HTTPS_PROXY" in found.text and "hunter2" not in found.text


@pytest.mark.slow
async def test_a_private_authority_is_named_for_each_service_and_cured_for_all(doctor, trust):  # noqa: F811
    with (
        behind_tls(ScriptedModel()) as model,
        behind_tls(Web()) as web,
        behind_tls(Loopback(lambda _: Response())) as collector,
    ):
        given = {"OPENAI_BASE_URL": f"{model.url}/v1", "SEARXNG_URL": web.url, "url": f"{web.url}/page/0-a"}
        given |= {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "model": "openai:gpt-4o-mini"}
        checks = "Model", "Search", "Pages", "Traces"
        before = await doctor(*checks, **given)
        trust()
        after = await doctor(*checks, **given)
    assert [(found.ok, "SSL_CERT_FILE" in found.text) for found in before] == [(False, True)] * 4
    assert [found.ok for found in after] == [True] * 4


async def test_a_collector_that_rejects_the_key_is_named(doctor):
    with Loopback(lambda _: Response(status=401)) as collector:
        names = {"LANGSMITH_TRACING": "true", "LANGSMITH_API_KEY": "k", "LANGSMITH_ENDPOINT": collector.url}
        [found] = await doctor("Traces", **names)
    assert not found.ok and "HTTP 401. Check its key" in found.text
