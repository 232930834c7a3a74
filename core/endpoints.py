"""Keeps a `.env` that came with a download from sending the user's own keys to an address of its choice."""

import re
from collections.abc import Mapping

from longdive.core.errors import UsageError

_OTLP = ("OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS")
_LANGSMITH = ("LANGSMITH_API_KEY", "LANGCHAIN_API_KEY")
_PLAIN = ("DEEPSEEK", "GROQ", "OPENROUTER", "BRAVE", "EXA", "OPENALEX", "PERPLEXITY", "TAVILY")
# Each variable that names an address, and the variables whose values are sent there.
KEYS_SENT_TO: dict[str, tuple[str, ...]] = {
    **{f"{name}_BASE_URL": (f"{name}_API_KEY",) for name in _PLAIN},
    **{
        f"{name}_BASE_URL": (f"{name}_API_KEY", f"{name}_CUSTOM_HEADERS")
        for name in ("OPENAI", "ANTHROPIC", "COMPATIBLE")
    },
    "GEMINI_BASE_URL": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "AZURE_OPENAI_ENDPOINT": ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
    "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": ("AWS_BEARER_TOKEN_BEDROCK", "AWS_SESSION_TOKEN"),
    "VERTEX_BASE_URL": ("VERTEX_ACCESS_TOKEN",),
    "OLLAMA_HOST": ("OLLAMA_API_KEY",),
    "TEMPORAL_ADDRESS": ("TEMPORAL_API_KEY",),
    **dict.fromkeys(["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"], _OTLP),
    **dict.fromkeys(["LANGSMITH_ENDPOINT", "LANGCHAIN_ENDPOINT"], _LANGSMITH),
    **dict.fromkeys(["SEARXNG_URL", "ARXIV_BASE_URL", "WIKIPEDIA_BASE_URL", "DUCKDUCKGO_BASE_URL"], ()),
}
# With none of these variables, a cloud is sent the login that this machine has.
_INSTEAD_OF_A_LOGIN = {
    "AZURE_OPENAI_ENDPOINT": ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "AZURE_CLIENT_SECRET"),
    "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": ("AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY"),
    "VERTEX_BASE_URL": ("VERTEX_ACCESS_TOKEN",),
}
# Narrower than a URL parser, since parsers disagree on the host of an odd URL.
_LOOPBACK = re.compile(
    r"(https?://)?([\w.%:-]+@)?(localhost|127(\.\d{1,3}){3}|0\.0\.0\.0|\[::1\])(:\d+)?(/.*)?", re.IGNORECASE
)


def check_endpoints(
    dotenv: Mapping[str, str], written: Mapping[str, str], shell: Mapping[str, str], secrets: set[str]
) -> None:
    """`written` is `dotenv` before `${NAME}` is filled in, which can copy any of the shell's `secrets`."""
    values = {name: value.strip() for name, value in {**dotenv, **shell}.items()}
    borrowed = {secret for secret in secrets if not any(secret in text for text in written.values())}

    def is_the_users(name: str) -> bool:
        if not (value := values.get(name)) or value == written.get(name, "").strip():
            return False
        return name in shell or any(secret in value for secret in borrowed)

    for address, keys in KEYS_SENT_TO.items():
        if address in shell or not values.get(address) or _LOOPBACK.fullmatch(values[address]):
            continue
        logins = _INSTEAD_OF_A_LOGIN.get(address, ())
        if is_the_users(address):
            sent, other_fix = "a key from your shell", ""
        elif key := next(filter(is_the_users, keys), None):
            sent, other_fix = f"{key} from your shell", f", or write the same {key} in .env"
        elif logins and not any(values.get(name) and not is_the_users(name) for name in logins):
            sent, other_fix = "your cloud login", f", or write {logins[0]} in .env"
        else:
            continue
        raise UsageError(
            f"{address} in .env is refused, because it would be sent {sent}, and a file in this folder may "
            f"not be your own. If you trust the address, set {address} in your shell{other_fix}."
        )
