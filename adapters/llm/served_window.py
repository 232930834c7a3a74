"""Asks a model's own server for the window that it serves, which may be far less than the model was trained for."""

import asyncio
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from longdive.adapters.llm.anthropic_messages import AnthropicMessages
from longdive.adapters.llm.protocol import Endpoint, count
from longdive.adapters.llm.providers import split_model
from longdive.core.errors import LongdiveError

if TYPE_CHECKING:
    import httpx2

_ASK_SECONDS, _LOAD_SECONDS = 3, 90
LONGEST_SECONDS = _LOAD_SECONDS + 3 * _ASK_SECONDS
_SMALLEST_WINDOW = 256
# In a list of models: vLLM and SGLang, llama.cpp, OpenRouter (twice), Groq, Anthropic.
_WINDOW_FIELDS = (
    ("max_model_len",),
    ("meta", "n_ctx"),
    ("top_provider", "context_length"),
    ("context_length",),
    ("context_window",),
    ("max_input_tokens",),
)


async def served_window(model: str, environment: Mapping[str, str], *, may_load: bool = True) -> int | None:
    """None if the server does not tell, for whatever reason. Nothing here is billed.

    Ollama settles on a window as it loads a model, so `may_load` has it do that now, and not at the first call.
    """
    try:
        provider, name = split_model(model)
        if provider.cloud_credentials:  # The clouds list no windows.
            return None
        endpoint = provider.endpoint(environment)
        client = await asyncio.to_thread(_client, endpoint)
    except (LongdiveError, ImportError, OSError, ValueError):  # The first call reports it.
        return None
    root, api = endpoint.url.removesuffix("/v1"), provider.api(name)
    listing = api.path + ("/v1/models?limit=1000" if api.protocol is AnthropicMessages else "/models")
    async with client:
        if provider.name == "ollama":
            askers = [_ollama(client, root, name, may_load)]
        else:
            askers = [_listed(client, endpoint.url + listing, name)]
            if provider.given_address(environment):
                own = _llama_cpp(client, root, name), _lm_studio(client, root, name)
                askers = [*own, _ollama(client, root, name, may_load), *askers]
        windows = await asyncio.gather(*askers)
    return next((window for window in windows if window >= _SMALLEST_WINDOW), None)


def _client(endpoint: Endpoint) -> "httpx2.AsyncClient":
    """It blocks while it imports, and loads certificates."""
    import httpx2

    from longdive.adapters.llm.transport import http_client

    return http_client(endpoint, httpx2.AsyncClient)


async def _listed(client: "httpx2.AsyncClient", url: str, name: str) -> int:
    entry = _entry(await _json(client, url), "data", "id", name)
    return next(filter(None, (count(entry, *path) for path in _WINDOW_FIELDS)), 0)


async def _llama_cpp(client: "httpx2.AsyncClient", root: str, name: str) -> int:
    """Of one slot. The query is for a server that routes among models."""
    props = await _json(client, f"{root}/props", params={"model": name, "autoload": "false"})
    return count(props, "default_generation_settings", "n_ctx")


async def _lm_studio(client: "httpx2.AsyncClient", root: str, name: str) -> int:
    for entry in _entries(await _json(client, f"{root}/api/v1/models"), "models"):
        if instance := _entry(entry, "loaded_instances", "id", name):
            return count(instance, "config", "context_length")
    older = await _json(client, f"{root}/api/v0/models")
    return count(_entry(older, "data", "id", name), "loaded_context_length")


async def _ollama(client: "httpx2.AsyncClient", root: str, name: str, may_load: bool) -> int:
    running = await _json(client, f"{root}/api/ps")
    if "models" not in running:
        return 0
    if (
        may_load
    ):  # Even if it is loaded: another program may have chosen a window that these calls do not get.
        await _json(client, f"{root}/api/generate", {"model": name, "stream": False}, seconds=_LOAD_SECONDS)
        running = await _json(client, f"{root}/api/ps")
    if window := count(_entry(running, "models", "name", name), "context_length"):
        return window
    shown = await _json(client, f"{root}/api/show", {"model": name})
    facts = shown.get("model_info")
    names = [key for key in facts if key.endswith(".context_length")] if isinstance(facts, dict) else []
    trained = count(facts, names[0]) if names else 0
    if given := re.search(r"^num_ctx\s+(\d{1,9})\b", str(shown.get("parameters")), re.M):
        return min(int(given[1]), trained or int(given[1]))
    return trained if shown.get("remote_host") else 0  # Only its cloud serves all of a model's length.


async def _json(
    client: "httpx2.AsyncClient",
    url: str,
    body: dict[str, Any] | None = None,
    *,
    params: dict[str, str] | None = None,
    seconds: float = _ASK_SECONDS,
) -> dict[str, Any]:
    """Empty unless the server answers with an object."""
    import httpx2

    try:
        async with asyncio.timeout(seconds):
            method = "POST" if body else "GET"
            response = await client.request(method, url, json=body, params=params, timeout=None)
        found = response.json() if response.is_success else None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def _entries(body: dict[str, Any], field: str) -> list[dict[str, Any]]:
    entries = body.get(field)
    return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []


def _entry(body: dict[str, Any], field: str, name_field: str, name: str) -> dict[str, Any]:
    def plain(given: object) -> str:
        return str(given).casefold().removesuffix(":latest")

    return next((entry for entry in _entries(body, field) if plain(entry.get(name_field)) == plain(name)), {})
