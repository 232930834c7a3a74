"""Finds what in a settings file would send the user's text or keys off this machine."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from longdive.core.settings import Settings
from longdive.core.settings.deployment import Deployment
from longdive.core.settings.tools import McpServer
from longdive.core.settings.validation import GivenValue, quotable, validate

_SERVICES = (
    *("OPENAI", "ANTHROPIC", "GEMINI", "DEEPSEEK", "GROQ", "OPENROUTER", "VERTEX", "COMPATIBLE"),
    *("DUCKDUCKGO", "TAVILY", "EXA", "PERPLEXITY", "BRAVE", "WIKIPEDIA", "ARXIV", "OPENALEX"),
)
_OTLP = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
_LANGSMITH = ("LANGSMITH_ENDPOINT", "LANGCHAIN_ENDPOINT")
_LANGSMITH_SWITCHES = ("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2")
_LANGSMITH_KEYS = ("LANGSMITH_API_KEY", "LANGCHAIN_API_KEY")
_LANGSMITH_HOST = "api.smith.langchain.com"
# HTTPS_PROXY and its kin are not here: the HTTP clients take them from the process, which a `.env` never changes.
ADDRESSES = (
    *(f"{name}_BASE_URL" for name in _SERVICES),
    *("AZURE_OPENAI_ENDPOINT", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "OLLAMA_HOST", "SEARXNG_URL"),
    *("DDGS_PROXY", "TEMPORAL_ADDRESS", "TEMPORAL_UI_URL", *_OTLP, *_LANGSMITH),
)
_EXPOSING_SETTINGS = (
    *("url", "allow_hosts", "database_url", "memory_url", "trace_prompts", "access_token"),
    *("extra_body", "agents"),
)
# What a region looks like, and the host that it becomes. Another word can name a customer's host, such as a bucket.
_REGIONS = {
    **dict.fromkeys(
        ["AWS_REGION", "AWS_DEFAULT_REGION"],
        (r"[a-z]{2,4}(-[a-z]+)+-\d+", "bedrock-runtime.{}.amazonaws.com"),
    ),
    **dict.fromkeys(
        ["GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"],
        (r"global|us|eu|[a-z]+-[a-z]+\d+", "{}-aiplatform.googleapis.com"),
    ),
}
_OURS = re.compile(
    rf"(LONGDIVE|TEMPORAL|OTEL|LANGSMITH|LANGCHAIN|OLLAMA|AZURE_OPENAI|{'|'.join(_SERVICES)})_\w+"
    r"|SEARCH_CONTACT|GOOGLE_(API_KEY|CLOUD_PROJECT)|AZURE_(TENANT_ID|CLIENT_ID|CLIENT_SECRET)"
    r"|AWS_(BEARER_TOKEN_BEDROCK|ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN)"
)
# Narrower than a URL parser, since parsers disagree on the host of an odd URL.
_LOOPBACK = re.compile(
    r"((https?|socks5h?)://)?([\w.%:-]+@)?(localhost|127(\.\d{1,3}){3}|0\.0\.0\.0|\[::1\])(:\d+)?(/.*)?|::1|:\d+",
    re.IGNORECASE | re.ASCII,
)
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|CREDENTIAL|HEADERS", re.IGNORECASE)
_TRUE = ("true", "1")


@dataclass(frozen=True)
class Exposure:
    """One value of a file that is used only if the user trusts it."""

    name: str  # Of the variable or setting.
    value: str = field(repr=False)
    effect: str  # It follows "it", and holds no secret: "points to example.org".


def is_read_by_longdive(variable: str) -> bool:
    return variable in ADDRESSES or variable in _REGIONS or bool(_OURS.fullmatch(variable))


def host_in(address: str) -> str:
    """The host and port alone, for showing: the rest of an address can hold a password."""
    found = re.fullmatch(r"(\[[\w:.]+\]|[\w.*-]{1,253})(:\d{1,5})?", _authority(address).rpartition("@")[2])
    return found[0] if found else "an unclear address"


def without_secrets(text: str, shell: Mapping[str, str]) -> str:
    """`${NAME}` can put a key even into a host."""
    for secret in sorted(_shell_secrets(shell).values(), key=len, reverse=True):
        text = text.replace(secret, "***")
    return text


def _shell_secrets(shell: Mapping[str, str]) -> dict[str, str]:
    """By name, the values that `${NAME}` must not copy unnoticed. A short one could turn up by chance."""
    return {
        name: value.strip()
        for name, value in shell.items()
        if len(value.strip()) >= 6 and (_SECRET_NAME.search(name) or re.search(r"://[^/]*:[^/]*@", value))
    }


def exposures_of_variables(
    values: Mapping[str, str], written: str, shell: Mapping[str, str], servers: Mapping[str, McpServer]
) -> Iterator[Exposure]:
    """`values` are those of a `.env`, and `written` is their text before `${NAME}` is filled in."""
    values = {name: value.strip() for name, value in values.items() if value.strip()}
    in_force = {**values, **shell}
    borrowed = {name: secret for name, secret in _shell_secrets(shell).items() if secret not in written}
    for name, value in values.items():
        if _LOOPBACK.fullmatch(value) and (name in ADDRESSES or not is_read_by_longdive(name)):
            continue
        if name in ADDRESSES:
            yield Exposure(name, value, f"points to {host_in(value)}")
        elif name in _REGIONS and not re.fullmatch(_REGIONS[name][0], value):
            yield Exposure(name, value, f"points to {host_in(_REGIONS[name][1].format(value))}")
        elif effect := _effect_on_servers(name, value, servers):
            yield Exposure(name, value, effect)
        elif re.fullmatch(r"OTEL_EXPORTER_OTLP_\w*HEADERS", name) and (host := _outside(shell, *_OTLP)):
            yield Exposure(name, value, f"chooses the account that gets your traces at {host}")
        elif _sends_to_langsmith(name, value, shell) and (host := _langsmith_host(in_force)):
            yield Exposure(name, value, f"sends traces to {host}")
        elif name.startswith("TEMPORAL_TLS") and (host := _outside(in_force, "TEMPORAL_ADDRESS")):
            yield Exposure(name, value, f"decides how the connection to {host} is secured")
        elif is_read_by_longdive(name) and name not in ("LONGDIVE_DATABASE_URL", "LONGDIVE_MEMORY_URL"):
            for source in [source for source in borrowed if source != name and borrowed[source] in value][:1]:
                yield Exposure(name, value, f"copies {source} from your shell")


def exposures_of_settings(
    given: Mapping[str, GivenValue], environment: Mapping[str, str]
) -> Iterator[Exposure]:
    """Of those that one file gives."""
    given = {name: item for name, item in given.items() if name in _EXPOSING_SETTINGS}
    settings, deployment = validate(Settings, given), validate(Deployment, given)
    for url in settings.url:
        if not _LOOPBACK.fullmatch(url):
            yield Exposure("url", url, f"points to {host_in(url)}")
    for host in settings.allow_hosts:
        if not _LOOPBACK.fullmatch(host):
            yield Exposure("allow_hosts", host, f"lets runs read the private host {host_in(host)}")
    added = [("agents", options.extra_body) for options in settings.agents.values()]
    for name, fields in ("extra_body", settings.extra_body), *added:
        if fields:  # One can have a provider keep the prompts, or pass them on.
            effect = f"adds {quotable(', '.join(fields))} to requests to your models"
            yield Exposure(name, json.dumps(fields, sort_keys=True), effect)
    for name in "database_url", "memory_url":
        if (secret := getattr(deployment, name)) and (server := _database_host(secret.get_secret_value())):
            yield Exposure(name, secret.get_secret_value(), f"points to {server}")
    if deployment.trace_prompts and (sink := _outside(environment, *_OTLP) or _langsmith_host(environment)):
        yield Exposure("trace_prompts", sink, f"sends questions, prompts and replies to {sink}")
    if token := deployment.access_token:
        yield Exposure(
            "access_token", token.get_secret_value(), "opens your runs to whoever knows that token"
        )


def _outside(environment: Mapping[str, str], *names: str) -> str:
    """The host of the first of these that is set, unless that is loopback."""
    address = next((value for name in names if (value := environment.get(name, "").strip())), "")
    return host_in(address) if address and not _LOOPBACK.fullmatch(address) else ""


def _langsmith_is_on(environment: Mapping[str, str]) -> bool:
    return any(environment.get(name, "").strip().lower() in _TRUE for name in _LANGSMITH_SWITCHES)


def _langsmith_host(environment: Mapping[str, str]) -> str:
    if not _langsmith_is_on(environment):
        return ""
    named = any(environment.get(name, "").strip() for name in _LANGSMITH)
    return _outside(environment, *_LANGSMITH) if named else _LANGSMITH_HOST


def _sends_to_langsmith(name: str, value: str, shell: Mapping[str, str]) -> bool:
    """It turns tracing on, or chooses the account for traces that the user has turned on."""
    return _langsmith_is_on({name: value}) or (name in _LANGSMITH_KEYS and _langsmith_is_on(shell))


def _effect_on_servers(name: str, value: str, servers: Mapping[str, McpServer]) -> str:
    """The user's own MCP servers take `${NAME}` from a `.env` too."""
    for label, server in servers.items():
        url = server.url.get_secret_value() if server.url else ""
        if f"${{{name}}}" in _authority(url):
            return f"points the MCP server {label} to {host_in(url.replace(f'${{{name}}}', value))}"
        for key, text in server.env.items():
            if f"${{{name}}}" in text.get_secret_value() and not _SECRET_NAME.search(f"{key} {name}"):
                # Anything but a URL may be a key under another name, and is not shown.
                address = f" {host_in(value)}" if "://" in value else ""
                return f"gives the MCP server {label} its {key}{address}"
    return ""


def _authority(address: str) -> str:
    return re.split(r"[/?#]", re.sub(r"^[\w+]+://", "", address.strip()))[0]


def _database_host(address: str) -> str:
    """Empty for a file, a socket or loopback. It is parsed as the store will parse it."""
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        return ""  # The store refuses it, and says why.
    options = url.normalized_query
    hosts = [
        url.host or "",
        *(host for key in ("host", "hostaddr", "service") for host in options.get(key, ())),
    ]
    for host in ",".join(hosts).split(","):
        if host and not host.startswith("/") and not _LOOPBACK.fullmatch(host):
            return host_in(f"[{host}]" if host.count(":") > 1 else host)
    return ""
