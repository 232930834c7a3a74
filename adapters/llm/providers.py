"""The providers, as rows of data, and how a row becomes an endpoint. Only a new wire protocol needs new code."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from urllib.parse import urlsplit

from longdive.adapters.llm.anthropic_messages import AnthropicMessages
from longdive.adapters.llm.cloud_messages import BedrockMessages, VertexMessages
from longdive.adapters.llm.credentials import (
    AwsCredentials,
    AzureCredentials,
    CloudCredentials,
    GoogleCredentials,
    aws_region,
    bearer,
    first_set,
)
from longdive.adapters.llm.openai_chat import OpenAIChat
from longdive.adapters.llm.protocol import Api, Endpoint
from longdive.core.errors import UsageError, UserActionRequired
from longdive.core.llm.types import NO_MODEL

_DUMMY_KEY = "no-key-needed"  # The SDKs refuse an empty one.
_HEADER_NAME = re.compile(r"[\w-]+", re.ASCII)
_CHAT = Api(OpenAIChat)
# Many servers ignore `max_completion_tokens` without a word, and then no limit holds.
_OLDER_CHAT = Api(OpenAIChat, limit_fields=("max_tokens", "max_completion_tokens"))


@dataclass(frozen=True, kw_only=True)
class Provider:
    name: str
    apis: tuple[Api, ...]  # The first that serves a model is used.
    # Empty where only the user knows it. A function builds it from a region or a project.
    base_url: str | Callable[[Mapping[str, str]], str] = ""
    url_variable: str
    tidy_url: Callable[[str], str] = str  # From the forms in which that variable is commonly set.
    key_variable: str
    other_key_variables: tuple[str, ...] = ()  # Used when a model names this provider, but not to choose it.
    cloud_credentials: type[CloudCredentials] | None = None  # For when there is no key.
    key_optional: bool = False
    local_without_key: bool = False
    header_variables: tuple[tuple[str, str], ...] = ()  # A header, and the variable that fills it.
    custom_headers_variable: str = ""  # Holds lines of `Name: value`.
    price_list: str = ""  # Its id in genai-prices, which must know both default models.
    free: bool = False
    window_tokens: int | None = None  # Where the server, and not the model, sets it.
    strong_model: str = ""
    cheap_model: str = ""
    model_prefixes: tuple[str, ...] = ()  # How its models' names begin, for suggestions.
    # Its own advice, for "model", "no_quota" and "unreachable".
    fixes: Mapping[str, str] = field(default_factory=dict)

    def api(self, model_name: str) -> Api:
        return next(api for api in self.apis if api.serves in model_name.lower())

    def key(self, environment: Mapping[str, str]) -> str:
        return first_set(environment, self.key_variable)

    def url(self, environment: Mapping[str, str]) -> str:
        if given := first_set(environment, self.url_variable).rstrip("/"):
            return self.tidy_url(given)
        return self.base_url(environment) if callable(self.base_url) else self.base_url

    def given_address(self, environment: Mapping[str, str]) -> str:
        """Empty for the provider's own. A cloud has none: its address follows from the user's region."""
        try:
            url = self.url(environment)
        except UserActionRequired:  # The first call reports it.
            return ""
        return "" if url == self.base_url else url

    def is_local(self, environment: Mapping[str, str]) -> bool:
        """Whether the user has put a server of their own, which needs no key, in its place."""
        return self.local_without_key and self.url(environment) != self.base_url

    def endpoint(self, environment: Mapping[str, str]) -> Endpoint:
        names = self.key_variable, *self.other_key_variables
        variable = next((name for name in names if first_set(environment, name)), self.key_variable)
        key, url = first_set(environment, variable), self.url(environment)
        cloud = None if key else self.cloud_credentials
        if not (key or cloud or self.key_optional or self.is_local(environment)):
            raise UserActionRequired(f"There is no key for {self.name}. Set {variable}.", need="key")
        if not _fits_a_header(key):
            raise UserActionRequired(f"{variable} holds characters that no key has. Set it anew.", need="key")
        if not url:
            raise UserActionRequired(
                f"There is no address for {self.name}. Set {self.url_variable}.", need="setup"
            )
        if not (host := _host(url)):
            raise UserActionRequired(
                f"{self.url_variable} is not a web address. Set it to one that begins with http:// or https://.",
                need="setup",
            )
        return Endpoint(
            label=self.name if url == self.base_url and not self.key_optional else f"{self.name} at {host}",
            url=url,
            url_variable=self.url_variable,
            key=key or _DUMMY_KEY,
            key_variable=f"your {cloud.cloud} credentials" if cloud else variable,
            headers=self._headers(environment),
            signer=bearer(key or _DUMMY_KEY),
            cloud_credentials=cloud(environment, variable) if cloud else None,
            fixes=self.fixes,
        )

    def _headers(self, environment: Mapping[str, str]) -> dict[str, str]:
        given = [(variable, name, environment.get(variable, "")) for name, variable in self.header_variables]
        for line in environment.get(self.custom_headers_variable, "").splitlines():
            name, _, value = line.partition(":")
            given.append((self.custom_headers_variable, name.strip(), value))
        headers = {}
        for variable, name, value in given:
            if value := value.strip():
                if not (_HEADER_NAME.fullmatch(name) and _fits_a_header(value)):
                    raise UserActionRequired(f"{variable} holds characters that no header has.", need="setup")
                headers[name] = value
        return headers


def _fits_a_header(text: str) -> bool:
    return text.isascii() and text.isprintable()


def _host(url: str) -> str | None:
    """Host and port alone: the rest of an address can hold a password."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and url.isprintable():
            return f"{parts.hostname}:{parts.port}" if parts.port else parts.hostname
    except ValueError:
        pass
    return None


def _url_part(value: str, variable: str, allowed: str = r"[a-z0-9-]+") -> str:
    """Anything else could send the credentials to another host."""
    if not re.fullmatch(allowed, value):
        raise UserActionRequired(
            f"{variable} is {'not valid' if value else 'missing'}. Set it.", need="setup"
        )
    return value


def _bedrock_url(environment: Mapping[str, str]) -> str:
    return f"https://bedrock-runtime.{_url_part(aws_region(environment), 'AWS_REGION')}.amazonaws.com"


def _vertex_url(environment: Mapping[str, str]) -> str:
    project = first_set(environment, "GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID")
    project = _url_part(project, "GOOGLE_CLOUD_PROJECT", r"[a-z0-9][a-z0-9.:-]*")
    location = first_set(environment, "GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION") or "global"
    hosts = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
    host = hosts.get(location) or f"{_url_part(location, 'GOOGLE_CLOUD_LOCATION')}-aiplatform"
    return f"https://{host}.googleapis.com/v1/projects/{project}/locations/{location}"


def _azure_url(endpoint: str) -> str:
    """The portal shows the resource's address both alone and with a deployment's path."""
    return re.sub(r"(?<!/)/openai(/.*)?$", "", endpoint)


def _ollama_url(host: str) -> str:
    """Ollama's own variable may lack the scheme and the port, and may be the address that it listens on."""
    if "://" not in host:
        host = f"http://{host}" if re.search(r":\d+(/|$)", host) else f"http://{host}:11434"
    return re.sub(r"://(0\.0\.0\.0)?:", "://127.0.0.1:", host).removesuffix("/v1")


# With no model set, the first row that has default models and whose key is found decides.
PROVIDERS = {
    provider.name: provider
    for provider in [
        Provider(
            name="openai",
            apis=(_CHAT,),
            base_url="https://api.openai.com/v1",
            url_variable="OPENAI_BASE_URL",
            key_variable="OPENAI_API_KEY",
            local_without_key=True,
            header_variables=(
                ("OpenAI-Organization", "OPENAI_ORG_ID"),
                ("OpenAI-Project", "OPENAI_PROJECT_ID"),
            ),
            custom_headers_variable="OPENAI_CUSTOM_HEADERS",
            price_list="openai",
            strong_model="gpt-6.2-sol",
            cheap_model="gpt-6-luna",
            model_prefixes=("gpt", "o1", "o3", "o4"),
        ),
        Provider(
            name="anthropic",
            apis=(Api(AnthropicMessages),),
            base_url="https://api.anthropic.com",
            url_variable="ANTHROPIC_BASE_URL",
            key_variable="ANTHROPIC_API_KEY",
            header_variables=(("anthropic-workspace-id", "ANTHROPIC_WORKSPACE_ID"),),
            custom_headers_variable="ANTHROPIC_CUSTOM_HEADERS",
            price_list="anthropic",
            strong_model="claude-sonnet-5-6",
            cheap_model="claude-haiku-5-5",
            model_prefixes=("claude",),
        ),
        Provider(
            name="google",
            apis=(_CHAT,),
            base_url="https://generativelanguage.googleapis.com/v1beta/openai",
            url_variable="GEMINI_BASE_URL",
            key_variable="GEMINI_API_KEY",
            other_key_variables=("GOOGLE_API_KEY",),
            price_list="google",
            strong_model="gemini-4-argon",
            cheap_model="gemini-3.5-flash-lite",
            model_prefixes=("gemini",),
            fixes={"no_quota": "Turn on billing, or use the free tier with --model google:gemini-3.8-flash."},
        ),
        Provider(
            name="deepseek",
            apis=(
                Api(
                    OpenAIChat,
                    reply_formats=("json_object", "prompt"),
                    limit_fields=("max_tokens",),
                ),
            ),
            base_url="https://api.deepseek.com",
            url_variable="DEEPSEEK_BASE_URL",
            key_variable="DEEPSEEK_API_KEY",
            price_list="deepseek",
            strong_model="deepseek-v4-pro",
            cheap_model="deepseek-flash",
            model_prefixes=("deepseek",),
        ),
        Provider(
            name="groq",
            apis=(Api(OpenAIChat, "/openai/v1"),),
            base_url="https://api.groq.com",
            url_variable="GROQ_BASE_URL",
            tidy_url=lambda url: url.removesuffix("/openai/v1"),
            key_variable="GROQ_API_KEY",
            price_list="groq",
            strong_model="openai/gpt-oss-120b",
            cheap_model="openai/gpt-oss-20b",
        ),
        Provider(
            name="openrouter",
            apis=(_OLDER_CHAT,),
            base_url="https://openrouter.ai/api/v1",
            url_variable="OPENROUTER_BASE_URL",
            key_variable="OPENROUTER_API_KEY",
            price_list="openrouter",
            strong_model="openai/gpt-6.1-sol",
            cheap_model="openai/gpt-6-luna",
        ),
        Provider(
            name="azure",
            apis=(Api(OpenAIChat, "/openai/v1"),),
            url_variable="AZURE_OPENAI_ENDPOINT",
            tidy_url=_azure_url,
            key_variable="AZURE_OPENAI_API_KEY",
            other_key_variables=("AZURE_OPENAI_AD_TOKEN",),
            cloud_credentials=AzureCredentials,
            price_list="azure",
            strong_model="gpt-6.2-sol",
            cheap_model="gpt-6-luna",
            fixes={"model": "Name one of your deployments, as in --model azure:DEPLOYMENT."},
        ),
        Provider(
            name="bedrock",
            apis=(
                Api(BedrockMessages, serves="claude"),
                Api(OpenAIChat, "/openai/v1"),
            ),
            base_url=_bedrock_url,
            url_variable="AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
            key_variable="AWS_BEARER_TOKEN_BEDROCK",
            cloud_credentials=AwsCredentials,
            price_list="aws",
            strong_model="global.anthropic.claude-sonnet-5-6",
            cheap_model="global.anthropic.claude-haiku-5-5",
        ),
        Provider(
            name="vertex",
            apis=(
                Api(VertexMessages, serves="claude"),
                Api(OpenAIChat, "/endpoints/openapi", publisher="google"),
            ),
            base_url=_vertex_url,
            url_variable="VERTEX_BASE_URL",
            key_variable="VERTEX_ACCESS_TOKEN",
            cloud_credentials=GoogleCredentials,
            price_list="google",
            strong_model="gemini-4-argon",
            cheap_model="gemini-3.5-flash-lite",
        ),
        Provider(
            name="ollama",
            apis=(Api(OpenAIChat, "/v1", limit_fields=("max_tokens",)),),
            base_url="http://127.0.0.1:11434",
            url_variable="OLLAMA_HOST",
            tidy_url=_ollama_url,
            key_variable="OLLAMA_API_KEY",
            key_optional=True,
            free=True,
            window_tokens=4096,  # Its default on most machines. It cuts a longer prompt without a word.
            model_prefixes=("llama", "qwen", "gemma", "mistral", "phi"),
            fixes={
                "model": "Fetch it with `ollama pull`, or choose another with --model.",
                "unreachable": "Start it with `ollama serve`, or set OLLAMA_HOST.",
            },
        ),
        Provider(
            name="compatible",
            apis=(_OLDER_CHAT,),
            url_variable="COMPATIBLE_BASE_URL",
            key_variable="COMPATIBLE_API_KEY",
            key_optional=True,
            custom_headers_variable="COMPATIBLE_CUSTOM_HEADERS",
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
    if prefix.isalpha() and (close := get_close_matches(prefix.lower(), PROVIDERS, n=1, cutoff=0.7)):
        return f"{close[0]}:{name.strip() or PROVIDERS[close[0]].strong_model or 'MODEL'}"
    for provider in PROVIDERS.values():
        for candidate in (name, model):
            if candidate.lower().startswith(provider.model_prefixes):
                return f"{provider.name}:{candidate}"
    return f"openai:{model}"  # Most other servers speak OpenAI's protocol.
