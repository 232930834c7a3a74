"""What a provider's error means. Statuses mislead (a 429 can be an empty account), so bodies are read too."""

import json
import re
from collections.abc import Mapping
from typing import Any

from longdive.adapters.llm.protocol import Endpoint
from longdive.adapters.retry_after import retry_after_seconds
from longdive.core.errors import (
    CallLost,
    Forbidden,
    ImageRefused,
    LongdiveError,
    PromptTooLong,
    Refused,
    RequestRejected,
    StepFailed,
    TransientError,
    UserActionRequired,
)
from longdive.core.llm.types import ModelReply
from longdive.core.text.sanitize import one_line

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
_FILTER_CODE = re.compile(
    r"content_?(filter|policy)|policy_?violation|(cyber|bio)_policy|invalid_prompt|moderation|safety"
    r"|data_?inspection_?failed|prohibited_content|guardrail|^1301$",
    re.I,
)
_FILTER_WORDS = re.compile(
    r"content (filter|management policy|policy|exists risk)|\b(was|been) flagged|inappropriate content", re.I
)
_OUTPUT_LIMIT = re.compile(r"output limit was reached", re.I)
# These prove that no model ran. Cloudflare's say that it could not connect.
_FREE_5XX = (501, 503, 521, 522, 523, 525, 526, 529)
_STATUS_OF_TYPE = {
    **dict.fromkeys(["invalid_request_error", "validationException"], 400),
    **dict.fromkeys(["rate_limit_error", "throttlingException"], 429),
    "overloaded_error": 529,
}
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
        guess = 400 if _is_filtered(error) else _STATUS_OF_TYPE.get(str(error.get("type")), 502)
        status = code if isinstance(code, int) and 400 <= code < 600 else guess
    who, wait = endpoint.label, retry_after_seconds(headers, text)
    said = _said(status, body, endpoint)

    if status == 429 and re.search(r"\blimit: 0(?![.,]?\d)", text):  # No wait would help.
        fix = endpoint.fixes.get("no_quota", "Choose another with --model.")
        return UserActionRequired(f"{who} gives this key no quota at all for {name}. {fix}", need="model")
    if (
        _NO_CREDIT.search(text)
        or (status == 402 and wait is None)
        or (status == 429 and _DAILY_QUOTA.search(text))
    ):
        fix = f"Add credit or raise the limit, or change {endpoint.key_variable}."
        return UserActionRequired(f"{who} has no credit or quota left ({said}). {fix}", need="credit")
    if status in (400, 403, 422, 451) and _is_filtered(error):
        category = _category(error)
        return Refused(
            f"The content filter of {who} declined the prompt{category and f' as {category}'} ({said})."
        )
    if status in (400, 401, 403, 404) and "anthropic-workspace-id" in text:
        fix = "Set ANTHROPIC_WORKSPACE_ID to the id of a workspace of that key."
        return UserActionRequired(f"{who} needs to know the workspace ({said}). {fix}", need="setup")
    if status == 413 or _TOO_LONG.search(text):
        return PromptTooLong(
            f"The prompt is too long for {name} ({said}).",
            window_tokens=_size(_WINDOW_TOKENS, text),
            prompt_tokens=_size(_PROMPT_TOKENS, text),
        )
    if status in (402, 408, 409, 425, 429) or status >= 500 or headers.get("x-should-retry") == "true":
        cause = "is limiting requests" if status == 429 else "is unavailable"
        # A gateway also answers 503 when its connection to the model breaks. A provider gives JSON or a time.
        is_free = status in _FREE_5XX and not (status == 503 and isinstance(body, str) and wait is None)
        kind = CallLost if status == 408 or (status >= 500 and not is_free) else TransientError
        return kind(f"{who} {cause} ({said}).", retry_after_seconds=wait, status=status)
    if status != 401 and (_UNKNOWN_MODEL.search(text) or (status == 404 and name in text)):
        fix = "Choose another with --model or LONGDIVE_MODEL, or the stage's own setting."
        fix = endpoint.fixes.get("model", fix)
        return UserActionRequired(f"{who} does not offer the model {name} ({said}). {fix}", need="model")
    if status in (401, 403) or _BAD_KEY.search(text):
        message = f"{who} rejected the key ({said}). Check {endpoint.key_variable}."
        if status == 403 and not _BAD_KEY.search(text):
            return Forbidden(message, as_refusal=f"{who} or a gateway blocks the prompt ({said}).")
        return UserActionRequired(message, need="key")
    if status in (404, 405, 407) or status < 400:
        fix = f"Check {endpoint.url_variable} and the model's name."
        return UserActionRequired(f"{who} serves no model at this address ({said}). {fix}", need="setup")
    return (RequestRejected if status in (400, 422) else StepFailed)(f"{who} rejected the request ({said}).")


def in_stream(failure: LongdiveError, *, has_output: bool) -> LongdiveError:
    """What the failure means inside a stream. Some servers open one even to say that a prompt is too long."""
    if isinstance(failure, TransientError):
        return CallLost(str(failure), retry_after_seconds=failure.retry_after_seconds, status=failure.status)
    return CallLost(str(failure)) if has_output else failure


def with_image(
    failure: LongdiveError, status: int, body: Any, *, endpoint: Endpoint, model: str
) -> LongdiveError:
    """What the failure means for a request that had an image.

    Servers that take none say so with a 400, a 404 or a 500. None of those is a reason to wait, or to cut prompts.
    """
    if isinstance(failure, Refused):
        return failure
    said = _said(status, body, endpoint)
    is_passing = isinstance(failure, TransientError) and failure.status not in (500, 501)
    is_for_user = isinstance(failure, UserActionRequired) and failure.need == "credit"
    if isinstance(failure, StepFailed) or (_NAMES_IMAGES.search(said) and not (is_passing or is_for_user)):
        return ImageRefused(f"{model} refused the image ({said}).", model=model)
    return failure


def reply_in_error(body: Any, *, has_output: bool) -> ModelReply | None:
    """Some errors stand for a reply that was paid for."""
    error = _inner_error(body)
    if error.get("code") == "json_validate_failed":  # Groq's, for one that misses the schema.
        return ModelReply(text=str(error.get("failed_generation") or ""))
    if _OUTPUT_LIMIT.search(str(error.get("message"))):
        return ModelReply(text="", stop="cut_off")
    if has_output and _is_filtered(error):
        return ModelReply(text="", stop="refused", refusal_category=_category(error))
    return None


def filtered_categories(results: Any) -> str:
    """Of Azure's verdicts, one for each category."""
    verdicts = results.items() if isinstance(results, dict) else ()
    return ", ".join(name for name, one in verdicts if isinstance(one, dict) and one.get("filtered"))


def _is_filtered(error: dict[str, Any]) -> bool:
    codes = error.get("code"), error.get("type"), _part(error, "innererror").get("code")
    return any(_FILTER_CODE.search(str(code)) for code in codes) or bool(
        _FILTER_WORDS.search(str(error.get("message"))[:300])
    )


def _category(error: dict[str, Any]) -> str:
    reasons = _part(error, "metadata").get("reasons")  # OpenRouter's.
    named = filtered_categories(_part(error, "innererror").get("content_filter_result"))
    return one_line(", ".join(map(str, reasons)) if isinstance(reasons, list) else named, 80)


def _part(error: dict[str, Any], name: str) -> dict[str, Any]:
    return part if isinstance(part := error.get(name), dict) else {}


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
