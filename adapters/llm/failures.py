"""What a provider's error means. Statuses mislead (a 429 can be an empty account), so bodies are read too."""

import json
import re
from collections.abc import Mapping
from typing import Any

from longdive.adapters.llm.protocol import Endpoint
from longdive.adapters.retry_after import retry_after_seconds
from longdive.core.errors import (
    ImageRefused,
    LongdiveError,
    PromptTooLong,
    StepFailed,
    TransientError,
    UserActionRequired,
)

_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance|credits)|credit[_ ]balance|billing_(error|hard_limit|not_active)"
    r"|(usage|spend)_limit_(exceeded|reached)|usage limits|key limit exceeded|budget (has been )?exceeded",
    re.I,
)
_DAILY_QUOTA = re.compile(r"per[ -]?day", re.I)
_TOO_LONG = re.compile(
    r"context_length_exceeded|exceed_context_size|(prompt|input) is too long|maximum context length"
    r"|exceeds the maximum number of tokens|request too large"
    r"|exceeds? (the )?(available )?context (size|limit|window|length)",
    re.I,
)
_BAD_KEY = re.compile(
    r"invalid[_ ](x-)?api[_ -]key|authentication_error|api[_ ]key[_ ](not |in)valid|pass a valid api key",
    re.I,
)
_UNKNOWN_MODEL = re.compile(
    r"model_(not_found|decommissioned)|DeploymentNotFound|(unknown|invalid|no such) model|not a valid model"
    r"|\bmodel( \S+)? (does not exist|not exist|(is |was )?not found)"
    r"|model identifier is invalid|on-demand throughput isn|access to the model",
    re.I,
)
_NAMES_IMAGES = re.compile(r"\bimage(s|_url)?\b|multi-?modal", re.I)
_WINDOW_TOKENS = re.compile(
    r'(?:"n_ctx": |context length is |context size \(|(?:tokens|\d) > |allowed \(|\bLimit )(\d[\d,]*)'
)
_PROMPT_TOKENS = re.compile(
    r'(?:"n_prompt_tokens": |resulted in |[Rr]equested (?:about )?|request has |too long: |token count \('
    r"|request \(|context limit: )(\d[\d,]*)"
)


def classify(
    status: int, headers: Mapping[str, str], body: Any, *, endpoint: Endpoint, name: str
) -> LongdiveError:
    """The failure that an error response stands for. `body` is its JSON, or else its text."""
    error = _inner_error(body)
    text = body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)
    if status < 300:  # Gateways pass an upstream error on inside a 200.
        code = error.get("code")
        guess = 400 if error.get("type") == "invalid_request_error" else 502
        status = code if isinstance(code, int) and 400 <= code < 600 else guess
    who, wait = endpoint.label, retry_after_seconds(headers, text)
    said = _said(status, body, endpoint)

    if (
        _NO_CREDIT.search(text)
        or (status == 402 and wait is None)
        or (status == 429 and _DAILY_QUOTA.search(text))
    ):
        fix = f"Add credit or raise the limit, or change {endpoint.key_variable}."
        return UserActionRequired(f"{who} has no credit or quota left ({said}). {fix}", need="credit")
    if status == 413 or _TOO_LONG.search(text):
        return PromptTooLong(
            f"The prompt is too long for {name} ({said}).",
            window_tokens=_size(_WINDOW_TOKENS, text),
            prompt_tokens=_size(_PROMPT_TOKENS, text),
        )
    if status in (402, 408, 409, 425, 429) or status >= 500 or headers.get("x-should-retry") == "true":
        cause = "is limiting requests" if status == 429 else "is unavailable"
        return TransientError(f"{who} {cause} ({said}).", retry_after_seconds=wait, status=status)
    if status != 401 and (_UNKNOWN_MODEL.search(text) or (status == 404 and name in text)):
        fix = "Choose another with --model or LONGDIVE_MODEL, or the stage's own setting."
        fix = endpoint.fixes.get("model", fix)
        return UserActionRequired(f"{who} does not offer the model {name} ({said}). {fix}", need="model")
    if status in (401, 403) or _BAD_KEY.search(text):
        return UserActionRequired(
            f"{who} rejected the key ({said}). Check {endpoint.key_variable}.", need="key"
        )
    if status in (404, 405, 407) or status < 400:
        fix = f"Check {endpoint.url_variable} and the model's name."
        return UserActionRequired(f"{who} serves no model at this address ({said}). {fix}", need="setup")
    return StepFailed(f"{who} rejected the request ({said}).")


def with_image(
    failure: LongdiveError, status: int, body: Any, *, endpoint: Endpoint, model: str
) -> LongdiveError:
    """What the failure means for a request that had an image.

    Servers that take none say so with a 400, a 404 or a 500. None of those is a reason to wait, or to cut prompts.
    """
    said = _said(status, body, endpoint)
    is_passing = isinstance(failure, TransientError) and failure.status not in (500, 501)
    is_for_user = isinstance(failure, UserActionRequired) and failure.need == "credit"
    if isinstance(failure, StepFailed) or (_NAMES_IMAGES.search(said) and not (is_passing or is_for_user)):
        return ImageRefused(f"{model} refused the image ({said}).", model=model)
    return failure


def unfit_generation(body: Any) -> str | None:
    """Groq reports a reply that misses the schema as a 400. It was paid for, and can often be fixed."""
    error = _inner_error(body)
    return str(error.get("failed_generation") or "") if error.get("code") == "json_validate_failed" else None


def _said(status: int, body: Any, endpoint: Endpoint) -> str:
    error = _inner_error(body)
    text = body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)
    message = error.get("message") or error.get("Message") or error.get("detail") or text
    detail = _safe_line(str(message), endpoint.key)
    return f"HTTP {status}: {detail}" if detail else f"HTTP {status}"


def _inner_error(body: Any) -> dict[str, Any]:
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error") or body
    return body if isinstance(body, dict) else {"message": body}


def _safe_line(text: str, key: str) -> str:
    """A server's words as one short line, without the key, whole or masked."""
    if text.lstrip().startswith("<"):
        title = re.search(r"<title>([^<]*)", text, re.I)
        text = title[1] if title else "a web page"
    # A placeholder such as "x" is also part of ordinary words.
    whole = re.escape(key) if len(key) >= 8 else rf"(?<!\w){re.escape(key)}(?!\w)"
    text = re.sub(whole, "[key]", text)[:1000]
    text = re.sub(r"(?:data:[\w/]+;base64,)?[A-Za-z0-9+/]{120,}=*", "[data]", text)  # An image, echoed.
    text = re.sub(r"\bsk-[\w*.-]+|[\w-]*\*{3,}[\w-]*", "[key]", text)
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())[:300].rstrip(".")


def _size(pattern: re.Pattern[str], text: str) -> int | None:
    found = pattern.search(text)
    return int(found[1].replace(",", "")) if found else None
