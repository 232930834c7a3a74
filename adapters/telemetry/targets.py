"""Where traces go, by the usual variables of OpenTelemetry and LangSmith."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote

from longdive.core.errors import UsageError

_LANGSMITH_URL = "https://api.smith.langchain.com"
_TRUE = ("true", "1")


@dataclass(frozen=True)
class Target:
    variable: str  # The one that turned it on.
    url: str
    headers: dict[str, str] = field(repr=False)
    grpc: bool = False
    oldest_seconds: float = math.inf  # It refuses a span that began longer ago.


def trace_targets(environment: Mapping[str, str]) -> list[Target]:
    if environment.get("OTEL_SDK_DISABLED", "").lower() in _TRUE:
        return []
    targets = [target for target in (_otlp(environment), _langsmith(environment)) if target]
    for target in targets:
        if not (target.grpc or target.url.startswith(("http://", "https://"))):
            raise UsageError(f"The endpoint for {target.variable} must begin with http:// or https://.")
    return targets


def pairs(text: str) -> dict[str, str]:
    """From OpenTelemetry's `name=value,name=value`."""
    parts = (pair.partition("=") for pair in text.split(","))
    return {name.strip(): unquote(value.strip()) for name, equals, value in parts if equals}


def _otlp(environment: Mapping[str, str]) -> Target | None:
    def option(name: str) -> str:
        own, shared = f"OTEL_EXPORTER_OTLP_TRACES_{name}", f"OTEL_EXPORTER_OTLP_{name}"
        return (environment.get(own) or environment.get(shared, "")).strip()

    if not (url := option("ENDPOINT")) or environment.get("OTEL_TRACES_EXPORTER") == "none":
        return None
    if (protocol := option("PROTOCOL")) not in ("", "http/protobuf", "grpc"):
        raise UsageError("OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf or grpc.")
    if (variable := "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") not in environment:
        variable = "OTEL_EXPORTER_OTLP_ENDPOINT"
        url = url if protocol == "grpc" else f"{url.rstrip('/')}/v1/traces"
    headers = {name.lower(): value for name, value in pairs(option("HEADERS")).items()}
    return Target(variable, url, headers, grpc=protocol == "grpc")


def _langsmith(environment: Mapping[str, str]) -> Target | None:
    def option(name: str) -> str:
        return (environment.get(f"LANGSMITH_{name}") or environment.get(f"LANGCHAIN_{name}", "")).strip()

    variable = next(
        (name for name in ("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2") if name in environment), ""
    )
    if environment.get(variable, "").strip().lower() not in _TRUE:
        return None
    if not option("API_KEY"):
        raise UsageError(f"{variable} is on, but LANGSMITH_API_KEY is not set. Set it, or turn tracing off.")
    headers = {"x-api-key": option("API_KEY"), "langsmith-project": option("PROJECT") or "default"}
    if workspace := option("WORKSPACE_ID"):
        headers["x-tenant-id"] = workspace
    url = f"{(option('ENDPOINT') or _LANGSMITH_URL).rstrip('/')}/otel/v1/traces"
    return Target(variable, url, headers, oldest_seconds=23.9 * 3600)
