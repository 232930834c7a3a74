"""Each provider's row, over HTTP. The error bodies are model-written, after the services' docs and SDKs."""

import os

import pytest

from longdive.adapters.llm.providers import PROVIDERS
from longdive.core.errors import CallLost, TransientError, UserActionRequired
from tests.support.loopback import Response
from tests.support.providers import KEYS, answer, error, failure_from, request_to, server, serving

CHAT, NEW, OLD = "/chat/completions", "max_completion_tokens", "max_tokens"
# A model, the path and the name that it is asked for under, and the field of its output limit.
ROUTES = {
    "openai:m": (CHAT, "m", NEW),
    "anthropic:claude-x": ("/v1/messages", "claude-x", OLD),
    "google:m": (CHAT, "m", NEW),
    "deepseek:m": (CHAT, "m", OLD),
    "groq:a/m": (f"/openai/v1{CHAT}", "a/m", NEW),
    "openrouter:a/m:free": (CHAT, "a/m:free", OLD),
    "azure:m": (f"/openai/v1{CHAT}", "m", NEW),
    "bedrock:a.m-1:0": (f"/openai/v1{CHAT}", "a.m-1:0", NEW),
    "bedrock:arn:x/anthropic.claude-x": (
        "/model/arn:x%2Fanthropic.claude-x/invoke-with-response-stream",
        None,
        OLD,
    ),
    "vertex:m": (f"/endpoints/openapi{CHAT}", "google/m", NEW),
    "vertex:claude-x@1": ("/publishers/anthropic/models/claude-x@1:streamRawPredict", None, OLD),
    "ollama:m:8b": (f"/v1{CHAT}", "m:8b", OLD),
    "compatible:m": (CHAT, "m", OLD),
}


def google(status, message, state, *details):
    return Response([error(status, message, code=status, status=state, details=details).body], status)


GOOGLE = (
    google(429, "You exceeded your current quota", "RESOURCE_EXHAUSTED", {"retryDelay": "9s"}),
    google(429, "You exceeded your current quota", "RESOURCE_EXHAUSTED", {"quotaId": "RequestsPerDay"}),
)
OPENAI = (
    error(429, "Rate limit reached", code="rate_limit_exceeded"),
    error(429, "You exceeded your current quota", type="insufficient_quota"),
    error(401, "Incorrect API key provided", code="invalid_api_key"),
)
# Its rate limit, its spent quota, and its rejected key.
ERRORS = {
    "openai": OPENAI,
    "anthropic": (
        error(429, type="rate_limit_error"),
        error(402, type="billing_error"),
        error(401, type="authentication_error"),
    ),
    "google": (*GOOGLE, google(400, "Please pass a valid API key", "INVALID_ARGUMENT")),
    "vertex": (*GOOGLE, google(401, "Request had invalid authentication credentials", "UNAUTHENTICATED")),
    "deepseek": (error(429), error(402, "Insufficient Balance"), error(401, "Authentication Fails")),
    "groq": (
        error(429, "Rate limit reached on tokens per minute (TPM). Please try again in 2.5s"),
        error(429, "Rate limit reached on tokens per day (TPD)"),
        OPENAI[2],
    ),
    "openrouter": (
        error(200, "Rate limited upstream", code=429),
        error(403, "Key limit exceeded", code=403),
        error(401, "No auth credentials found", code=401),
    ),
    "azure": (error(429, "Too many calls", code="429"), OPENAI[1], error(401, "Access denied", code="401")),
    "bedrock": (
        Response({"message": "Too many requests, please wait before trying again."}, 429),
        Response({"message": "Too many tokens per day, please wait before trying again."}, 429),
        Response({"Message": "Authentication failed"}, 403),
    ),
    "ollama": (
        Response({"error": "too many requests"}, 429),
        Response({"error": "payment required"}, 402),
        Response({"error": "unauthorized"}, 401),
    ),
    "compatible": OPENAI,
}


def protocol(model):
    return "anthropic" if "claude" in model else "openai"


def test_every_provider_is_under_contract():
    assert {model.partition(":")[0] for model in ROUTES} == set(PROVIDERS)


@pytest.mark.parametrize("model", ROUTES)
async def test_a_provider_gets_its_own_form_its_own_key_and_nothing_else(model, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "process-secret")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Gateway: process-secret\nAuthorization: Bearer process-secret")
    provider, name = model.split(":", 1)
    path, sent_name, limit_field = ROUTES[model]
    texts = iter(["Because.", None])
    async with serving(lambda _: answer(protocol(model), next(texts))) as (models, requests):
        replies = [await models.complete(request_to(provider, name)) for _ in range(2)]
    assert [(reply.text, reply.input_tokens) for reply in replies] == [("Because.", 100), ("", 100)]
    sent = requests[0]
    assert [value for value in sent.headers.values() if "secret" in value] == [f"Bearer {KEYS[provider]}"]
    assert (sent.path, sent.json.get("model")) == (f"/{provider}{path}", sent_name)
    assert ("anthropic_version" in sent.json) == (sent_name is None)
    assert sent.json.get("stream") or sent.path.endswith("-stream")
    assert sent.json[limit_field] == 30_000
    assert sent.json["messages"][-1] == {"role": "user", "content": "为什么?"}


@pytest.mark.parametrize("model", ROUTES)
async def test_a_providers_failures_are_told_apart(model):
    provider, name = model.split(":", 1)
    responses = [*ERRORS[provider], Response('{"choi', 200, {"Content-Type": "application/json"})]
    limited, spent, rejected, broken = [(await failure_from(provider, one, name))[0] for one in responses]
    assert (type(limited), limited.status) == (TransientError, 429)
    assert (spent.need, rejected.need, type(broken)) == ("credit", "key", CallLost)
    assert PROVIDERS[provider].key_variable in str(rejected)


async def test_custom_headers_go_to_their_own_provider_alone():
    given = {"OPENAI_CUSTOM_HEADERS": "X-Team: a\n", "OPENAI_ORG_ID": "b"}
    async with serving(lambda _: answer("openai"), **given) as (models, requests):
        for provider in "openai", "groq":
            await models.complete(request_to(provider))
    sent = [(one.headers.get("x-team"), one.headers.get("openai-organization")) for one in requests]
    assert sent == [("a", "b"), (None, None)]


@pytest.mark.parametrize("provider", ["ollama", "anthropic"])
async def test_a_model_on_this_machine_is_not_reached_through_a_proxy(provider, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("http_proxy", server().url.replace("//", "//user:password@"))
    async with serving(lambda _: answer(protocol("claude" * (provider == "anthropic")))) as (
        models,
        requests,
    ):
        await models.complete(request_to(provider))
    assert "proxy-authorization" not in requests[0].headers


async def test_deepseek_is_asked_in_json_mode_and_its_cache_hits_count():
    body = answer("openai", "{}").body | {"usage": {"prompt_tokens": 90, "prompt_cache_hit_tokens": 64}}
    async with serving(lambda _: Response(body)) as (models, requests):
        reply = await models.complete(request_to("deepseek", reply_schema={"type": "object"}))
    assert (requests[0].json["response_format"], reply.cached_tokens) == ({"type": "json_object"}, 64)


async def test_geminis_thinking_is_paid_for():
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 115}
    async with serving(lambda _: Response(answer("openai").body | {"usage": usage})) as (models, _):
        assert (await models.complete(request_to("google"))).output_tokens == 105


async def test_json_that_groq_rejects_is_a_reply_to_fix():
    rejection = error(
        400, "Does not match the schema", code="json_validate_failed", failed_generation="{a: 1}"
    )
    async with serving(lambda _: rejection) as (models, requests):
        reply = await models.complete(request_to("groq", reply_schema={"type": "object"}))
    assert (reply.text, len(requests)) == ("{a: 1}", 1)


@pytest.mark.parametrize(
    ("provider", "variables", "url"),
    [
        ("ollama", {"OLLAMA_HOST": "0.0.0.0"}, "http://127.0.0.1:11434"),
        ("ollama", {"OLLAMA_HOST": ":8000"}, "http://127.0.0.1:8000"),
        ("ollama", {"OLLAMA_HOST": "https://gpu.example/v1/"}, "https://gpu.example"),
        ("azure", {"AZURE_OPENAI_ENDPOINT": "https://a.example/openai/deployments/x"}, "https://a.example"),
        ("bedrock", {"AWS_REGION": "eu-west-1"}, "https://bedrock-runtime.eu-west-1.amazonaws.com"),
        (
            "vertex",
            {"GOOGLE_CLOUD_PROJECT": "p", "GOOGLE_CLOUD_LOCATION": "us-east5"},
            "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5",
        ),
    ],
)
def test_an_address_is_built_from_the_usual_variables(provider, variables, url):
    assert PROVIDERS[provider].endpoint(variables).url == url


@pytest.mark.parametrize(
    ("provider", "variables", "named"),
    [
        ("deepseek", {"OPENAI_API_KEY": "k"}, "DEEPSEEK_API_KEY"),
        ("azure", {}, "AZURE_OPENAI_ENDPOINT"),
        ("compatible", {}, "COMPATIBLE_BASE_URL"),
        ("vertex", {}, "GOOGLE_CLOUD_PROJECT"),
        ("bedrock", {"AWS_REGION": "x.example/"}, "AWS_REGION"),
        ("openai", {"OPENAI_API_KEY": "k", "OPENAI_ORG_ID": "é"}, "OPENAI_ORG_ID"),
    ],
)
def test_what_a_provider_lacks_is_named(provider, variables, named):
    with pytest.raises(UserActionRequired, match=named):
        PROVIDERS[provider].endpoint(variables)
