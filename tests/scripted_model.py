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
from dataclasses import dataclass

from tests.support.loopback import Loopback, Response
from tests.support.scripts import SCRIPTS


@dataclass
class Call:
    kind: str  # The name of its prompt's file.
    system: str
    prompt: str
    request: dict
    reply: str | None = None  # Until it has been answered.
    tokens: int = 0

    @property
    def chars(self):
        """Of all that the model was sent, the reply's schema included."""
        return len(self.system + self.prompt + json.dumps(self.request.get("response_format", "")))

    @property
    def image(self):
        """The bytes of the one that it was sent, if any."""
        content = self.request["messages"][-1]["content"]
        urls = (
            []
            if isinstance(content, str)
            else [part["image_url"]["url"] for part in content if "image_url" in part]
        )
        return base64.b64decode(urls[0].partition(",")[2]) if urls else None

    def tag(self, name):
        """What the prompt fences in with this tag."""
        found = re.search(rf"<{name}>\n(.*?)\n</{name}>", self.prompt, re.S)
        return found[1] if found else ""


def error(status, code, headers=None):
    return Response({"error": {"message": code, "type": code, "code": code}}, status, headers or {})


class ScriptedModel(Loopback):
    """Serves Chat Completions.

    A test changes its ways through `hooks`. Each gets the call and the script's reply (a dict, or text), and
    returns None to leave it, another reply, or a `Response`. A hook may also block.
    """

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
        if request.path != "/v1/chat/completions":
            return error(404, "not_found")
        body = request.json
        system, prompt = "", body["messages"][-1]["content"]
        if not isinstance(prompt, str):
            prompt = "".join(part.get("text", "") for part in prompt)
        if len(body["messages"]) > 1:
            system = body["messages"][0]["content"]
        kind, script = next(
            ((name, script) for opening, (name, script) in SCRIPTS.items() if system.startswith(opening)),
            ("other", lambda _: "OK"),
        )
        self.calls.append(call := Call(kind, system, prompt, body))
        reply = script(call)
        for hook in list(self.hooks):
            changed = hook(call, reply)
            if isinstance(changed, Response):
                return changed
            reply = reply if changed is None else changed
        return self.completion(
            call, reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)
        )

    def completion(self, call, text, finish="stop"):
        limit = call.request.get("max_completion_tokens") or call.request.get("max_tokens") or 10**9
        if len(text) // 4 > limit:
            text, finish = text[: limit * 4], "length"
        usage = {"prompt_tokens": len(call.system + call.prompt) // 4, "completion_tokens": len(text) // 4}
        call.reply, call.tokens = text, sum(usage.values())
        choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": text}}
        head = {"id": "scripted", "object": "chat.completion", "created": 0, "model": call.request["model"]}
        return Response({**head, "choices": [choice], "usage": {**usage, "total_tokens": call.tokens}})


if __name__ == "__main__":
    server = ScriptedModel(int(sys.argv[1]))
    print(f"Serving {server.url}/v1/chat/completions", flush=True)
    server.serve_forever()
