"""The providers, as rows of data. Only a new wire protocol needs new code."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from urllib.parse import urlsplit

from longdive.adapters.models.anthropic_messages import AnthropicMessages
from longdive.adapters.models.openai_chat import OpenAIChat
from longdive.adapters.models.wire import Endpoint, Wire
from longdive.core.calls import NO_MODEL
from longdive.core.errors import NeedsUser, UsageError

_DUMMY_KEY = "no-key-needed"  # The SDKs refuse an empty one.


@dataclass(frozen=True, kw_only=True)
class Provider:
    name: str
    wire: type[Wire]
    base_url: str
    url_variable: str
    key_variable: str
    price_list: str  # Its id in genai-prices, which must know both default models.
    strong_model: str
    cheap_model: str
    model_prefixes: tuple[str, ...] = ()  # How its models' names begin, for suggestions.
    header_variables: tuple[tuple[str, str], ...] = ()  # A header, and the variable that fills it.
    local_without_key: bool = False

    def key(self, environment: Mapping[str, str]) -> str:
        return environment.get(self.key_variable, "").strip()

    def url(self, environment: Mapping[str, str]) -> str:
        return environment.get(self.url_variable, "").strip().rstrip("/") or self.base_url

    def is_local(self, environment: Mapping[str, str]) -> bool:
        """Whether the user has put a server of their own, which needs no key, in its place."""
        return self.local_without_key and self.url(environment) != self.base_url

    def endpoint(self, environment: Mapping[str, str]) -> Endpoint:
        key, url = self.key(environment), self.url(environment)
        if not key and not self.is_local(environment):
            raise NeedsUser(f"There is no key for {self.name}. Set {self.key_variable}.", need="key")
        if not (key.isascii() and key.isprintable()):
            raise NeedsUser(f"{self.key_variable} holds characters that no key has. Set it anew.", need="key")
        if not (host := _host(url)):
            raise NeedsUser(
                f"{self.url_variable} is not a web address. Set it to one like {self.base_url}.", need="setup"
            )
        return Endpoint(
            label=self.name if url == self.base_url else f"{self.name} at {host}",
            url=url,
            url_variable=self.url_variable,
            key=key or _DUMMY_KEY,
            key_variable=self.key_variable,
            headers={name: environment[v] for name, v in self.header_variables if environment.get(v)},
        )


# With no model set, the first row whose key is found decides.
PROVIDERS = {
    provider.name: provider
    for provider in [
        Provider(
            name="openai",
            wire=OpenAIChat,
            base_url="https://api.openai.com/v1",
            url_variable="OPENAI_BASE_URL",
            key_variable="OPENAI_API_KEY",
            price_list="openai",
            strong_model="gpt-6.2-sol",
            cheap_model="gpt-6-luna",
            model_prefixes=("gpt", "o1", "o3", "o4"),
            header_variables=(
                ("OpenAI-Organization", "OPENAI_ORG_ID"),
                ("OpenAI-Project", "OPENAI_PROJECT_ID"),
            ),
            local_without_key=True,
        ),
        Provider(
            name="anthropic",
            wire=AnthropicMessages,
            base_url="https://api.anthropic.com",
            url_variable="ANTHROPIC_BASE_URL",
            key_variable="ANTHROPIC_API_KEY",
            price_list="anthropic",
            strong_model="claude-sonnet-5-5",
            cheap_model="claude-haiku-5-5",
            model_prefixes=("claude",),
        ),
    ]
}


def split_model(model: str) -> tuple[Provider, str]:
    """The provider of `provider:name`, and its own name for the model, which may hold colons."""
    prefix, _, name = model.partition(":")
    if prefix in PROVIDERS and name.strip():
        return PROVIDERS[prefix], name.strip()
    raise UsageError(
        f"The model {model!r} is not provider:name with a known provider ({', '.join(PROVIDERS)}). "
        f"Did you mean {_nearest(model.strip())!r}?"
    )


def _nearest(model: str) -> str:
    prefix, _, name = model.replace("/", ":", 0 if ":" in model else 1).partition(":")
    if not model or model.lower() == NO_MODEL:
        return NO_MODEL
    if close := get_close_matches(prefix.lower(), PROVIDERS, n=1, cutoff=0.7):
        return f"{close[0]}:{name.strip() or PROVIDERS[close[0]].strong_model}"
    for provider in PROVIDERS.values():
        for candidate in (name, model):
            if candidate.lower().startswith(provider.model_prefixes):
                return f"{provider.name}:{candidate}"
    return f"openai:{model}"  # Most other servers speak OpenAI's protocol.


def _host(url: str) -> str | None:
    """Host and port alone: the rest of an address can hold a password."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and url.isprintable():
            return f"{parts.hostname}:{parts.port}" if parts.port else parts.hostname
    except ValueError:
        pass
    return None
