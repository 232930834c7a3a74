"""From what a server sent to the reply that a run uses."""

import json

from longdive.core.llm.thinking import split_thinking
from longdive.core.llm.types import ModelReply, ModelRequest
from longdive.core.text.sanitize import encodable, one_line

_FRAMING_TOKENS = 16


def finished(reply: ModelReply, thinking: str, sent: ModelRequest) -> ModelReply:
    """The reply without its thinking, and with counts even where the server gave none."""
    thinking, stated_thinking = _clean(thinking), reply.thinking_tokens
    inline, text = split_thinking(_clean(reply.text))
    if sent.reply_schema and reply.stop == "done" and not text.strip() and _is_json_object(thinking):
        # A server that enforces the schema from the first token never sees the thinking end.
        thinking, text, stated_thinking = "", thinking, 0
    thinking += inline
    least = sent.max_output_tokens if reply.stop == "cut_off" else 0
    output = reply.output_tokens or max(least, _estimated_tokens(thinking + text))
    return reply.model_copy(
        update={
            "text": text.strip(),
            "input_tokens": reply.input_tokens
            or _estimated_tokens(sent.system + sent.prompt) + sent.image_tokens,
            "output_tokens": output,
            "thinking_tokens": min(output, stated_thinking) or _thinking_tokens(output, thinking, text),
            "refusal_category": one_line(reply.refusal_category, 80),
        }
    )


def _thinking_tokens(output: int, thinking: str, text: str) -> int:
    """What is shown of the thinking may be a summary, or nothing."""
    beyond_text = output - (_estimated_tokens(text) if text else 0)
    if thinking:
        return max(beyond_text, output * len(thinking) // len(thinking + text))
    return beyond_text if output > len(text.encode()) + _FRAMING_TOKENS else 0


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text, strict=False), dict)
    except (ValueError, RecursionError):
        return False


def _clean(text: str) -> str:
    """A stream may part a surrogate pair."""
    paired = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    return encodable(paired).replace("\0", "")


def _estimated_tokens(text: str) -> int:
    return len(text.encode()) // 3 + 1
