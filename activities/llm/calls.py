"""Gets a usable reply from a model: fits the prompt, takes a saved reply if there is one, and asks for repairs."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel

from longdive.activities.llm.budget import affordable
from longdive.activities.llm.prompt import Prompt
from longdive.activities.llm.refusals import unrefused_reply
from longdive.activities.llm.resending import call_with_budget
from longdive.activities.llm.routing import Route, route
from longdive.activities.runtime.context import RunContext
from longdive.adapters.llm.schemas import schema_text
from longdive.core.errors import BudgetSpent, PromptTooLong, StepFailed, UnusableReply, UserActionRequired
from longdive.core.llm.reply_parsing import parse_reply, prose_reply
from longdive.core.llm.types import ModelLimits, ModelReply, ModelRequest, Stage
from longdive.core.research.types import Brief
from longdive.core.text.words import estimate_tokens

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

TRIES = 3
_SHRINKS = 6
_REPAIR_TOKENS = 200


class Asked(NamedTuple):
    """How the reply that is being used came about."""

    shown: int  # Items of the prompt's material.
    brief: Brief | None  # A steer may have replaced it since an earlier try.
    was_cut_off: bool  # An earlier try was, so the model was told to say less.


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
    return _ask(ctx, key, prompt, None, lambda reply, _: use(prose_reply(reply)))


def limits(ctx: RunContext, stage: Stage, agent: str | None = None) -> ModelLimits:
    return route(ctx, stage, agent).limits(ctx)


def fits(ctx: RunContext, prompt: Prompt, schema: type[BaseModel] | None = None) -> bool:
    """Whether the model has room for all the material, and for a reply of the length wanted."""
    model = limits(ctx, prompt.stage, prompt.agent)
    output = prompt.output_tokens + model.thinking_tokens
    tokens = _of_worker(ctx, prompt).render(ctx.brief(), ctx.run.today).tokens
    extra = _extra_tokens(prompt, _json_schema(schema) if schema else None)
    return output <= model.max_output_tokens and tokens + output + extra <= model.window_tokens


def room_for_material(ctx: RunContext, prompt: Prompt, schema: type[BaseModel] | None = None) -> int:
    """The tokens that are left beside the rest of the prompt and its reply."""
    model = limits(ctx, prompt.stage, prompt.agent)
    output = min(prompt.output_tokens + model.thinking_tokens, model.max_output_tokens)
    tokens = _of_worker(ctx, prompt).render(ctx.brief(), ctx.run.today, 0).tokens
    return (
        model.window_tokens
        - tokens
        - output
        - _extra_tokens(prompt, _json_schema(schema) if schema else None)
    )


def _extra_tokens(prompt: Prompt, schema: dict[str, Any] | None) -> int:
    """What is sent beside a prompt's text: its image, the schema of its reply, and the fault of an earlier try."""
    return (
        (prompt.image.tokens if prompt.image else 0) + estimate_tokens(schema_text(schema)) + _REPAIR_TOKENS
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
    prompt, fault, output_tokens = _of_worker(ctx, prompt), "", prompt.output_tokens
    for repair in range(TRIES):
        brief = ctx.brief()
        task = f"{prompt.template}/{key}/{brief.version if brief else 0}"
        again = f"\n\nAn earlier reply to this (try {repair}) could not be used. {fault}" if fault else ""
        send = partial(_send, ctx, prompt, brief, schema, output_tokens, again)
        call_key, reply = unrefused_reply(ctx, task, repair, prompt, send)
        try:
            shown = len(prompt.material) if reply.material is None else reply.material
            return use(reply, Asked(shown, brief, was_cut_off=output_tokens > prompt.output_tokens))
        except UnusableReply as error:
            fault = str(error)
            output_tokens *= 2 if reply.stop == "cut_off" else 1
            ctx.emit(call_key, "retry", f"A reply to `{prompt.template}` was unusable: {fault}", detail=True)
    cause = fault.partition(". ")[0].rstrip(".")
    model = ctx.store.ledger.attempts(ctx.run_id, call_key)[-1].model
    raise UnusableReply(f"{model} gave no usable reply in {TRIES} tries. {cause}.")


def _send(
    ctx: RunContext,
    prompt: Prompt,
    brief: Brief | None,
    schema: dict[str, Any] | None,
    output_tokens: int,
    fault: str,
    key: str,
    way: Route,
) -> ModelReply:
    """Sends less material while the provider finds the prompt too long."""
    for _ in range(_SHRINKS):
        request = _fitted(ctx, way, prompt, brief, schema, output_tokens)
        request.prompt += fault
        try:
            return call_with_budget(ctx, key, prompt.stage, request, use_reserve=prompt.use_reserve)
        except PromptTooLong as error:
            sent = estimate_tokens(request.system + request.prompt) + request.max_output_tokens
            stated = error.window_tokens or sent
            # A window that the prompt seemed to fit means that the estimate was too low.
            window = stated if stated < sent else int(sent * 0.7)
            ctx.services.windows[request.model] = window
            text = f"A prompt was too long for {request.model}; keeping to {window:,} tokens from now on."
            ctx.emit(f"{request.model}/{window}", "retry", text)
    del ctx.services.windows[request.model]  # The size was not the cause, so other prompts keep their room.
    raise PromptTooLong(f"{request.model} still found the prompt too long after {_SHRINKS} cuts.")


def _fitted(
    ctx: RunContext,
    way: Route,
    prompt: Prompt,
    brief: Brief | None,
    schema: dict[str, Any] | None,
    output_tokens: int,
) -> ModelRequest:
    name, model = way.model, way.limits(ctx)
    if prompt.image and not model.takes_images:  # It may be the fallback.
        raise StepFailed(f"{name} takes no images.")
    output = min(
        way.options.max_output_tokens or output_tokens + model.thinking_tokens, model.max_output_tokens
    )
    extra = _extra_tokens(prompt, schema)
    today = ctx.run.today
    rendered = prompt.fit(brief, today, model.window_tokens - output - extra)
    if rendered is None:
        output = min(output, model.window_tokens // 4)
        rendered = prompt.fit(brief, today, model.window_tokens - output - extra)
    if rendered is None and prompt.image:
        # The run can do without it, so it does not wait for a larger window.
        raise StepFailed(f"The image does not fit the window of {name}.")
    if rendered is None:
        ctx.services.windows.pop(name, None)
        cause = f"The `{prompt.template}` prompt does not fit a window of {model.window_tokens:,} tokens."
        if ctx.services.models.limits(name, ctx.settings).window_tokens == model.window_tokens:
            raise UserActionRequired(
                f"{cause} Raise --context-window, or choose another --model.", need="model"
            )
        raise PromptTooLong(cause)
    if prompt.use_reserve:
        # A shorter report from fewer notes is better than none.
        share, cap = affordable(ctx, name, rendered.tokens + extra, output)
        if share < 1:
            output = int(output * share)
            rendered = prompt.fit(brief, today, (rendered.tokens + extra) * share - extra)
            if rendered is None or output < min(prompt.output_tokens, 1500) // 2:
                raise BudgetSpent(cap)
            ctx.emit(cap, "warning", f"{cap} leaves room for only part of the notes.", cap=cap)
    return ModelRequest(
        model=name,
        system=rendered.system,
        prompt=rendered.text,
        max_output_tokens=output,
        timeout_seconds=way.options.timeout_seconds or ctx.settings.model_timeout_seconds,
        reply_schema=schema,
        effort=way.effort(ctx),
        temperature=way.options.temperature,
        extra_body=ctx.settings.added_fields(
            prompt.stage, prompt.agent, ctx.model(prompt.stage, prompt.agent), name
        ),
        material=rendered.material,
        image=prompt.image,
    )
