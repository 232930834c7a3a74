"""Gets a usable reply from a model: takes a saved reply if there is one, and asks for repairs."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel

from longdive.activities.llm.fitting import Try, extra_tokens
from longdive.activities.llm.learnt import was_cut_off_thinking
from longdive.activities.llm.prompt import Prompt
from longdive.activities.llm.refusals import unrefused_reply
from longdive.activities.llm.refused_sources import ask_around_refusals
from longdive.activities.llm.routing import route
from longdive.activities.runtime.context import RunContext
from longdive.core.errors import UnusableReply
from longdive.core.llm.reply_parsing import parse_reply, prose_reply
from longdive.core.llm.types import ModelLimits, ModelReply, Stage
from longdive.core.research.types import Brief

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

TRIES = 3
_FENCE = re.compile(r"^<(\w+)>$", re.M)  # Opens a part of a prompt, such as its notes.
_THINK_LESS = "The reply was cut off while thinking. Think more briefly, then give the full reply."


class Asked(NamedTuple):
    """How the reply that is being used came about."""

    shown: int  # Items of the prompt's material.
    brief: Brief | None  # A steer may have replaced it since an earlier try.
    was_cut_off: bool  # An earlier try was, so the model was told to say less.
    left_out: frozenset[int] = frozenset()  # The places of items that the model refuses. `shown` counts them.

    def seen(self, material: Sequence[T]) -> list[T]:
        return [item for place, item in enumerate(material[: self.shown]) if place not in self.left_out]


def ask_json(ctx: RunContext, key: str, prompt: Prompt, schema: type[M], use: Callable[[M], T]) -> T:
    """Asks for JSON. `use` makes the result of it, or raises UnusableReply with what the model should fix.

    Raises Refused if the model declines the prompt, and no fallback takes it.
    """
    return ask_about_material(ctx, key, prompt, schema, lambda reply, _: use(reply))


def ask_about_material(
    ctx: RunContext, key: str, prompt: Prompt, schema: type[M], use: Callable[[M, Asked], T]
) -> T:
    """Like `ask_json`, and `use` is also told what the model was shown."""
    shape = _json_schema(schema)
    bounded = {
        name: shape["properties"][name] | {"maxItems": max(1, most)} for name, most in prompt.most.items()
    }
    shape = shape | {"properties": shape["properties"] | bounded}
    return _ask(ctx, key, prompt, shape, lambda reply, asked: use(parse_reply(reply, schema), asked))


def ask_text(ctx: RunContext, key: str, prompt: Prompt, use: Callable[[str], T]) -> T:
    """Asks for Markdown, and is otherwise like `ask_json`."""

    def use_prose(reply: ModelReply, _: Asked) -> T:
        if len(tags := set(_FENCE.findall(text := prose_reply(reply)))) > 1:
            sent = _of_worker(ctx, prompt).render(ctx.brief(), ctx.run.today, 1).text
            if len(tags.intersection(_FENCE.findall(sent))) > 1:
                raise UnusableReply("The reply repeats the prompt. Give only your own text.")
        return use(text)

    return _ask(ctx, key, prompt, None, use_prose)


def limits(ctx: RunContext, stage: Stage, agent: str | None = None) -> ModelLimits:
    return route(ctx, stage, agent).limits(ctx)


def fits(ctx: RunContext, prompt: Prompt, schema: type[BaseModel] | None = None) -> bool:
    """Whether the model has room for all the material, and for a reply of the length wanted."""
    model = limits(ctx, prompt.stage, prompt.agent)
    output = prompt.output_tokens + model.thinking_tokens
    tokens = _of_worker(ctx, prompt).render(ctx.brief(), ctx.run.today).tokens
    extra = extra_tokens(prompt, _json_schema(schema) if schema else None)
    return output <= model.max_output_tokens and tokens + output + extra <= model.window_tokens


def room_for_material(ctx: RunContext, prompt: Prompt, schema: type[BaseModel] | None = None) -> int:
    """The tokens that are left beside the rest of the prompt and its reply."""
    model = limits(ctx, prompt.stage, prompt.agent)
    output = min(prompt.output_tokens + model.thinking_tokens, model.max_output_tokens)
    tokens = _of_worker(ctx, prompt).render(ctx.brief(), ctx.run.today, 0).tokens
    return (
        model.window_tokens - tokens - output - extra_tokens(prompt, _json_schema(schema) if schema else None)
    )


def _of_worker(ctx: RunContext, prompt: Prompt) -> Prompt:
    values = {"question": ctx.run.question, **prompt.values}
    return replace(prompt, values=values, folder=ctx.services.config.deployment.prompts_dir)


@cache
def _json_schema(schema: type[BaseModel]) -> dict[str, Any]:
    return schema.model_json_schema()


def _ask(
    ctx: RunContext,
    key: str,
    prompt: Prompt,
    schema: dict[str, Any] | None,
    use: Callable[[ModelReply, Asked], T],
) -> T:
    def ask(key: str, narrowed: Prompt, places: Sequence[int]) -> T:
        def use_as_whole(reply: ModelReply, asked: Asked) -> T:
            shown = places[asked.shown] if asked.shown < len(places) else len(prompt.material)
            return use(reply, asked._replace(shown=shown, left_out=frozenset(range(shown)) - {*places}))

        return _with_repairs(ctx, key, narrowed, schema, use_as_whole)

    probe = partial(_with_repairs, ctx, schema=schema, use=lambda *_: None)
    return ask_around_refusals(ctx, key, prompt, ask, probe)


def _with_repairs(
    ctx: RunContext,
    key: str,
    prompt: Prompt,
    schema: dict[str, Any] | None,
    use: Callable[[ModelReply, Asked], T],
) -> T:
    prompt, fault, output_tokens = _of_worker(ctx, prompt), "", prompt.output_tokens
    for repair in range(TRIES):
        brief = ctx.brief()
        task = f"{prompt.template}/{key}/{brief.version if brief else 0}"
        again = f"\n\nAn earlier reply to this (try {repair}) could not be used. {fault}" if fault else ""
        send = Try(ctx, prompt, brief, schema, output_tokens, again).send
        call_key, reply = unrefused_reply(ctx, task, repair, prompt, send)
        try:
            shown = len(prompt.material) if reply.material is None else reply.material
            return use(reply, Asked(shown, brief, was_cut_off=output_tokens > prompt.output_tokens))
        except UnusableReply as error:
            fault = _THINK_LESS if was_cut_off_thinking(reply) else str(error)
            if reply.stop == "cut_off" and (repair or fault != _THINK_LESS):  # Else it has more room already.
                output_tokens *= 2
            ctx.emit(call_key, "retry", f"A reply to `{prompt.template}` was unusable: {fault}", detail=True)
    cause = fault.partition(". ")[0].rstrip(".")
    model = ctx.store.ledger.attempts(ctx.run_id, call_key)[-1].model
    raise UnusableReply(f"{model} gave no usable reply in {TRIES} tries. {cause}.")
