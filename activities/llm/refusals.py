"""A prompt that a model or its provider's filter declines goes to the fallback once, and to neither again."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from longdive.activities.llm.prompt import Prompt
from longdive.activities.llm.routing import Route, fallback_route, route, with_fallback
from longdive.activities.runtime.context import RunContext
from longdive.core.errors import OutOfTime, Refused, StepFailed, TransientError, UserActionRequired
from longdive.core.llm.refusals import Refusal
from longdive.core.llm.types import ModelReply
from longdive.core.text.sanitize import one_line

Send = Callable[[str, Route], ModelReply]


def unrefused_reply(
    ctx: RunContext, task: str, repair: int, prompt: Prompt, send: Send
) -> tuple[str, ModelReply]:
    """The saved reply or a new one, with its key in the ledger. All tries at a `task` share its refusals."""
    key = f"{task}/{repair}"
    while True:
        reply = ctx.store.ledger.reply(ctx.run_id, key)
        if not reply:
            reply = _from_willing_model(ctx, task, prompt, partial(send, key))
        if reply and reply.stop != "refused":
            return key, reply
        if reply:
            attempts = ctx.store.ledger.attempts(ctx.run_id, key)
            model = next(one.model for one in attempts if one.state == "answered")
            category = one_line(reply.refusal_category, 100)
            cause = f"{model} refused the prompt{f' ({category})' if category else ''}."
            _remember(ctx, task, prompt, Refusal(model=model, cause=cause), category)
            key += "/refused"  # The ledger keeps one reply under a key.


def _from_willing_model(
    ctx: RunContext, task: str, prompt: Prompt, send: Callable[[Route], ModelReply]
) -> ModelReply | None:
    """None if a filter stopped it. Raises Refused when no model is left to ask."""
    if not ctx.has_model(prompt.stage, prompt.agent):  # A resume has taken it away.
        raise StepFailed("No model is set for this step.")
    refused = {one.model: one.cause for one in ctx.all(Refusal, f"{task}/")}
    usual, fallback = route(ctx, prompt.stage, prompt.agent), fallback_route(ctx, prompt.stage, prompt.agent)

    def send_and_note(way: Route) -> ModelReply:
        try:
            return send(way)
        except Refused as error:
            _remember(ctx, task, prompt, Refusal(model=way.model, cause=str(error)))
            raise

    if usual.model not in refused:
        with suppress(Refused):
            spare = None if fallback and fallback.model in refused else fallback
            return with_fallback(ctx, usual, spare, send_and_note)
        return None
    cause = refused[usual.model]
    if not fallback:
        raise Refused(cause)
    if fallback.model in refused:
        raise Refused(f"{cause} {refused[fallback.model]}")
    try:
        return send_and_note(fallback)
    except Refused:
        return None
    except OutOfTime:
        raise
    except (TransientError, StepFailed, UserActionRequired) as error:
        # Without a fallback the run would have gone on, so a broken one must not hold it up.
        outages, limit = ctx.services.models.outages, ctx.settings.fallback_after_seconds
        if isinstance(error, TransientError) and not outages.is_unavailable(fallback.model, limit):
            error.retry_after_seconds = error.retry_after_seconds and min(error.retry_after_seconds, limit)
            raise
        raise Refused(f"{cause} Its fallback failed: {error}") from None


def _remember(ctx: RunContext, task: str, prompt: Prompt, refusal: Refusal, category: str = "") -> None:
    key, fallback = f"{task}/{refusal.model}", fallback_route(ctx, prompt.stage, prompt.agent)
    refusal.cause = ctx.services.config.redact(refusal.cause, spare_words=True)
    goes_on = f" It goes to {fallback.model}." if fallback and fallback.model != refusal.model else ""
    text = f"`{prompt.template}`: {refusal.cause}{goes_on}"
    ctx.emit(key, "retry", text, refused_by=refusal.model, category=category)
    ctx.store.records.put(ctx.run_id, key, refusal)
