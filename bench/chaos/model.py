"""The scripted model as the chaos run has it. Each run names a model after itself, so every bill has an owner."""

import time
from collections import defaultdict
from typing import NamedTuple

from tests.scripted_model import ScriptedModel

INPUT_PRICE, OUTPUT_PRICE = 2.0, 4.0  # US$ for a million tokens.
SECONDS_A_CALL = 0.5


class Charge(NamedTuple):
    at: float  # When the call came.
    kind: str
    prompt: int  # Its hash.
    tokens: int
    cost_usd: float


class BillingModel(ScriptedModel):
    """Takes its time, keeps runs small, and suffers the traps that are set for it."""

    def __init__(self, traps):
        super().__init__()
        self.traps, self.bills = traps, defaultdict(list)
        self.on("*", lambda _, reply: _smaller(reply) if isinstance(reply, dict) else None)
        self.on("plan_revision", _revision)
        self.on("*", self._misbehave)

    def _misbehave(self, call, _):
        call.at, run = time.time(), call.request["model"]
        time.sleep(SECONDS_A_CALL)
        return self.traps.spring("model", run, (run, call.system, call.prompt), call.kind)

    def completion(self, call, text, finish="stop"):
        """A reply that never arrives is billed as if the model had written up to its limit."""
        completion = super().completion(call, text, finish)
        if call.fault:
            call.output_tokens = call.request.get("max_completion_tokens") or call.request["max_tokens"]
        cost = (call.input_tokens * INPUT_PRICE + call.output_tokens * OUTPUT_PRICE) / 1e6
        charge = Charge(call.at, call.kind, hash((call.system, call.prompt)), call.tokens, cost)
        self.bills[call.request["model"]].append(charge)
        return completion


def _revision(call, reply):
    """The brief has all that the user said. A steer asks for no research beyond the instruction's."""
    said = call.tag("steer")
    return (
        reply | {"brief": said} | ({"topics": [], "new_items": []} if "Then the user added" in said else {})
    )


def _smaller(reply):
    """Two topics, which share the checklist, and one query a step."""
    if topics := reply.get("topics"):
        kept = [topic | {"queries": topic["queries"][:1]} for topic in topics[:2]]
        for number, topic in enumerate(topics[2:]):
            kept[number % 2]["items"] = kept[number % 2]["items"] + topic["items"]
        return reply | {"topics": kept}
    return reply | {"queries": reply["queries"][:1]} if "queries" in reply else None
