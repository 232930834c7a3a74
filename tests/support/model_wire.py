"""A model's reply in the forms in which the two protocols send it."""

import json

EVENT_STREAM = {"Content-Type": "text/event-stream"}
# By whether the protocol is Chat Completions.
PING = {True: b": keep-alive\n\n", False: b'event: ping\ndata: {"type": "ping"}\n\n'}
_STOP_REASONS = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}


def event(data):
    """Anthropic's events have a type, which is their name too."""
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n".encode()


def as_message(completion):
    """Anthropic's form of a chat completion."""
    choice, usage = completion["choices"][0], completion["usage"]
    message = choice["message"]
    thinking = [{"type": "thinking", "thinking": text} for text in [message.get("reasoning_content")] if text]
    counts = {"input_tokens": usage["prompt_tokens"], "output_tokens": usage["completion_tokens"]}
    if details := usage.get("completion_tokens_details"):
        counts["output_tokens_details"] = {"thinking_tokens": details["reasoning_tokens"]}
    return {
        "id": completion["id"],
        "type": "message",
        "role": "assistant",
        "model": completion["model"],
        "content": [*thinking, {"type": "text", "text": message["content"] or ""}],
        "stop_reason": _STOP_REASONS[choice["finish_reason"]],
        "usage": counts,
    }


def chat_events(completion, chars=100):
    choice = completion["choices"][0]
    head = {name: completion[name] for name in ("id", "created", "model") if name in completion}
    head["object"] = "chat.completion.chunk"

    def chunk(delta, reason=None):
        return event(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})

    events = [chunk({"role": "assistant", "content": ""})]
    for name in "reasoning_content", "reasoning", "content", "refusal":
        events += [chunk({name: piece}) for piece in _pieces(choice["message"].get(name), chars)]
    events.append(chunk({}, choice["finish_reason"]))
    if completion.get("usage"):
        events.append(event(head | {"choices": [], "usage": completion["usage"]}))
    return [*events, b"data: [DONE]\n\n"]


def message_events(message, chars=100):
    return [event(data) for data in message_event_data(message, chars)]


def message_event_data(message, chars=100):
    usage = message.get("usage") or {}
    at_end = {name: count for name, count in usage.items() if name.startswith("output")}
    at_start = {name: usage[name] for name in usage.keys() - at_end} | {"output_tokens": 1} if usage else None
    start = message | {"content": [], "stop_reason": None, "stop_details": None, "usage": at_start}
    yield {"type": "message_start", "message": start}
    for index, block in enumerate(message["content"]):
        kind = block["type"]
        if kind == "tool_use":
            empty, whole, delta, name = (
                {"input": {}},
                json.dumps(block["input"]),
                "input_json",
                "partial_json",
            )
        else:
            empty, whole, delta, name = {kind: ""} if kind in block else {}, block.get(kind), kind, kind
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        for piece in _pieces(whole, chars):
            yield {
                "type": "content_block_delta",
                "index": index,
                "delta": {"type": f"{delta}_delta", name: piece},
            }
        yield {"type": "content_block_stop", "index": index}
    ending = {name: message.get(name) for name in ("stop_reason", "stop_details")}
    yield {"type": "message_delta", "delta": ending, "usage": at_end}
    yield {"type": "message_stop"}


def _pieces(text, chars):
    return [text[start : start + chars] for start in range(0, len(text or ""), chars)]
