"""A model that answers Longdive's prompts by script. It works from the prompt alone, for any question.

    python -m tests.scripted_model PORT

It plans 4 topics for one round. Each researcher takes 2 steps of 3 queries, the report has 4 sections of cited
sentences, and the reviewer approves.
"""

import base64
import json
import re
import sys
import threading
from dataclasses import dataclass, field
from enum import Enum, auto

from tests.support.loopback import Loopback, Request, Response
from tests.support.model_wire import EVENT_STREAM, PING, as_message, chat_events, message_events
from tests.support.scripts import SCRIPTS

_CHAT, _MESSAGES = "/v1/chat/completions", "/v1/messages"


class Fault(Enum):
    """What a hook may return. The whole reply is billed, and the client never has it."""

    GATEWAY_TIMEOUT = auto()  # A 504.
    DROP = auto()  # The connection breaks halfway.
    END_EARLY = auto()  # The response ends halfway, with nothing amiss in its HTTP.
    STALL = auto()  # Half, and then only keep-alives until the client hangs up.


class Completion(Response):
    """A reply as Chat Completions' plain JSON. It is sent in the protocol and form that the call asked for."""


@dataclass
class Call:
    kind: str  # The name of its prompt's file.
    system: str
    prompt: str
    request: dict
    reply: str | None = None  # Until it has been answered.
    input_tokens: int = 0  # As billed.
    output_tokens: int = 0
    fault: Fault | None = None
    http: Request | None = field(default=None, repr=False, compare=False)

    @property
    def tokens(self):
        return self.input_tokens + self.output_tokens

    @property
    def closed(self):
        """Whether the client hung up before the reply's end. It shows at once, while a hook blocks too."""
        return self.http.abandoned

    @property
    def chars(self):
        """Of all that the model was sent, the reply's schema included."""
        schema = self.request.get("response_format") or self.request.get("output_config", {}).get(
            "format", ""
        )
        return len(self.system + self.prompt + json.dumps(schema))

    @property
    def image(self):
        """The bytes of the one that it was sent, if any."""
        content = self.request["messages"][-1]["content"]
        for part in [] if isinstance(content, str) else content:
            if "image_url" in part:
                return base64.b64decode(part["image_url"]["url"].partition(",")[2])
            if "source" in part:
                return base64.b64decode(part["source"]["data"])
        return None

    def tag(self, name):
        """What the prompt fences in with this tag."""
        found = re.search(rf"<{name}>\n(.*?)\n</{name}>", self.prompt, re.S)
        return found[1] if found else ""


def error(status, code, headers=None):
    return Response({"error": {"message": code, "type": code, "code": code}}, status, headers or {})


class ScriptedModel(Loopback):
    """Serves Chat Completions and Anthropic's Messages, as a stream if the call asks for one.

    A test changes its ways through `hooks`. Each gets the call and the script's reply (a dict, or text), and
    returns None to leave it, another reply, a `Fault` or a `Response`. A hook may also block.
    """

    streams = True  # Otherwise it answers every call with plain JSON.
    chars_a_chunk = 100

    def __init__(self, port=0):
        super().__init__(port=port)
        self.calls = []
        self.hooks = []
        self.gates = []

    def __exit__(self, *_):
        for gate in self.gates:
            gate.set()
        super().__exit__()

    def on(self, kind, hook):
        self.hooks.append(lambda call, reply: hook(call, reply) if kind in (call.kind, "*") else None)

    def hold(self, kind, when=lambda call: True):
        """Keeps such calls waiting until the returned event is set."""
        self.gates.append(gate := threading.Event())
        self.on(kind, lambda call, _: (when(call) and gate.wait() and None) or None)
        return gate

    def asked(self, kind="*"):
        return [call for call in self.calls if kind in (call.kind, "*")]

    def answered(self, kind="*"):
        return [call for call in self.asked(kind) if call.reply is not None]

    def respond(self, request):
        if request.path not in (_CHAT, _MESSAGES):
            return error(404, "not_found")
        body = request.json
        *earlier, prompt = (_text(message["content"]) for message in body["messages"])
        system = earlier[0] if earlier else _text(body.get("system", ""))
        kind, script = next(
            ((name, script) for opening, (name, script) in SCRIPTS.items() if system.startswith(opening)),
            ("other", lambda _: "OK"),
        )
        self.calls.append(call := Call(kind, system, prompt, body, http=request))
        reply = script(call)
        for hook in list(self.hooks):
            changed = hook(call, reply)
            if isinstance(changed, Response):
                return self._on_the_wire(call, changed) if isinstance(changed, Completion) else changed
            if isinstance(changed, Fault):
                call.fault = changed
            elif changed is not None:
                reply = changed
        text = reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)
        return self._on_the_wire(call, self.completion(call, text))

    def completion(self, call, text, finish="stop"):
        limit = call.request.get("max_completion_tokens") or call.request.get("max_tokens") or 10**9
        if len(text) // 4 > limit:
            text, finish = text[: limit * 4], "length"
        call.input_tokens, call.output_tokens = len(call.system + call.prompt) // 4, len(text) // 4
        call.reply = text
        usage = {"prompt_tokens": call.input_tokens, "completion_tokens": call.output_tokens}
        choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": text}}
        head = {"id": "scripted", "object": "chat.completion", "created": 0, "model": call.request["model"]}
        return Completion({**head, "choices": [choice], "usage": {**usage, "total_tokens": call.tokens}})

    def _on_the_wire(self, call, completion):
        if call.fault is Fault.GATEWAY_TIMEOUT:
            return Response("<html><title>504 Gateway Time-out</title></html>", 504)
        is_chat = call.http.path == _CHAT
        body = completion.body if is_chat else as_message(completion.body)
        if call.request.get("stream") and self.streams:
            if is_chat and not call.request.get("stream_options", {}).get("include_usage"):
                body = body | {"usage": None}
            parts = (chat_events if is_chat else message_events)(body, self.chars_a_chunk)
            # Halfway is after some of the text, however short that is.
            headers, half, filler = EVENT_STREAM, max(2 if is_chat else 3, len(parts) // 2 - 1), PING[is_chat]
        else:
            text = json.dumps(body).encode()
            parts = [text[: len(text) // 2], text[len(text) // 2 :]]
            headers, half, filler = {"Content-Type": "application/json"}, 1, b" "
        whole, begun = b"".join(parts), b"".join(parts[:half])
        match call.fault:
            case Fault.DROP:
                return Response(iter([begun]), headers=headers | {"Content-Length": str(len(whole))})
            case Fault.END_EARLY:
                return Response(begun, headers=headers)
            case Fault.STALL:
                return Response(self._stalled(begun, filler), headers=headers)
        return Response(whole, headers=headers)

    def _stalled(self, begun, filler):
        self.gates.append(stopped := threading.Event())
        yield begun
        while not stopped.wait(0.1):
            yield filler


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


if __name__ == "__main__":
    server = ScriptedModel(int(sys.argv[1]))
    print(f"Serving {server.url}{_CHAT} and {server.url}{_MESSAGES}", flush=True)
    server.serve_forever()
