"""What each kind of server says of its window."""

import threading

import pytest

from longdive.adapters.llm.served_window import served_window
from tests.support import providers
from tests.support.loopback import Response

NAME = "Qwen/Qwen3-32B"
TRAINED = {"general.architecture": "qwen3", "qwen3.context_length": 262_144}


def listed(**fields):
    return {"data": [{"id": "another", "max_model_len": 999}, {"id": NAME.lower(), **fields}]}


def studio(*instances):
    return {"models": [{"key": NAME, "max_context_length": 262_144, "loaded_instances": list(instances)}]}


async def window_from(provider, respond, name=NAME, **options):
    server = providers.server()
    server.respond, server.requests = respond, []
    environment = providers.environment_for(server.url) | {
        "COMPATIBLE_BASE_URL": f"{server.url}/compatible/v1"
    }
    return await served_window(f"{provider}:{name}", environment, **options), server.requests


def pages(provider, bodies):
    def respond(request):
        body = bodies.get(request.path.removeprefix(f"/{provider}"))
        return Response(body) if body else providers.error(404)

    return respond


SERVERS = {
    "vLLM": ("compatible", {"/v1/models": listed(max_model_len=8192)}, 8192),
    "llama.cpp": (
        "compatible",
        {
            "/props": {"default_generation_settings": {"n_ctx": 8192}},
            "/v1/models": listed(meta={"n_ctx_train": 262_144}),
        },
        8192,
    ),
    "llama.cpp's list": ("compatible", {"/v1/models": listed(meta={"n_ctx": 8192})}, 8192),
    "only the trained length": ("compatible", {"/v1/models": listed(meta={"n_ctx_train": 262_144})}, None),
    "LM Studio": (
        "compatible",
        {"/api/v1/models": studio({"id": NAME, "config": {"context_length": 8192}})},
        8192,
    ),
    "LM Studio, not loaded": ("compatible", {"/api/v1/models": studio()}, None),
    "an older LM Studio": (
        "compatible",
        {"/api/v0/models": listed(max_context_length=262_144, loaded_context_length=8192)},
        8192,
    ),
    "OpenRouter": (
        "openrouter",
        {"/models": listed(context_length=262_144, top_provider={"context_length": 8192})},
        8192,
    ),
    "Groq": ("groq", {"/openai/v1/models": listed(context_window=8192)}, 8192),
    "Anthropic": ("anthropic", {"/v1/models": listed(max_input_tokens=8192, max_tokens=4096)}, 8192),
    "Ollama, by its Modelfile": (
        "ollama",
        {"/api/ps": {"models": []}, "/api/show": {"parameters": "num_ctx   8192", "model_info": TRAINED}},
        8192,
    ),
    "Ollama, not loaded": ("ollama", {"/api/ps": {"models": []}, "/api/show": {"model_info": TRAINED}}, None),
    "a web page": ("compatible", {"/props": "<html>", "/v1/models": "<html>"}, None),
    "other shapes": (
        "compatible",
        {
            "/props": [1],
            "/v1/models": listed(max_model_len="big", context_length=1),
            "/api/ps": {"models": 1},
        },
        None,
    ),
}


@pytest.mark.parametrize(("provider", "bodies", "window"), SERVERS.values(), ids=SERVERS)
async def test_a_server_tells_the_window_that_it_serves(provider, bodies, window):
    found, requests = await window_from(provider, pages(provider, bodies))

    assert found == window
    assert {request.path.split("/")[1] for request in requests} == {provider}
    assert {request.headers["authorization"] for request in requests} == {
        f"Bearer {providers.KEYS[provider]}"
    }


@pytest.mark.parametrize(("may_load", "window"), [(True, 32_768), (False, None)])
async def test_ollama_tells_once_it_has_loaded_the_model(may_load, window):
    running = []

    def respond(request):
        if request.path == "/ollama/api/generate":
            assert "prompt" not in request.json
            running.append({"name": f"{request.json['model']}:latest", "context_length": 32_768})
        return Response({"models": running, "model_info": TRAINED})

    assert (await window_from("ollama", respond, "gemma3", may_load=may_load))[0] == window


async def test_a_server_that_hangs_drops_or_redirects_tells_nothing(monkeypatch):
    monkeypatch.setattr("longdive.adapters.llm.served_window._ASK_SECONDS", 0.2)
    over = threading.Event()

    def respond(request):
        if request.path.endswith("/props"):
            over.wait()
        return Response("", 307, {"Location": "/elsewhere"}) if request.path.endswith("/v1/models") else None

    found, requests = await window_from("compatible", respond)
    over.set()

    assert found is None
    assert "/elsewhere" not in [request.path for request in requests]
