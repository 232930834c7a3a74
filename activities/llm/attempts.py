"""One paid attempt at a model call or a search: reserved against the budget before, settled after."""

import math
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import TypeVar

from tenacity import Retrying, retry_if_exception_type, wait_fixed

from longdive.activities.llm.budget import for_research
from longdive.activities.llm.worst_case import learn_count, most_tokens, worst_case
from longdive.activities.runtime.context import RunContext
from longdive.adapters.llm.schemas import schema_text
from longdive.core.budget import Spend, spend_cap
from longdive.core.errors import CallLost, CallTimedOut, LongdiveError, RunOver, TransientError
from longdive.core.heartbeat import heartbeat
from longdive.core.llm.types import ModelReply, ModelRequest, Stage
from longdive.core.text.sanitize import one_line
from longdive.store.ledger import AlreadyAnswered, Attempt, Ending

T = TypeVar("T")


def attempt_call(
    ctx: RunContext, key: str, stage: Stage, request: ModelRequest, use_reserve: bool, seen: int | None = None
) -> ModelReply:
    """`seen` is as in `Ledger.reserve`."""
    models, redact = ctx.services.models, ctx.services.config.redact

    def call() -> ModelReply:
        began = time.time()
        timed = request.model_copy(update={"seconds_left": ctx.seconds_left(use_reserve=use_reserve)})
        try:
            reply = ctx.run_async(models.complete(timed))
        except BaseException as error:
            ctx.services.telemetry.model_call(ctx.run, stage, request, began, _ending(error))
            raise
        used = reply.model_dump(
            include={"input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens"}
        )
        reply.material = request.material
        reply.cost_usd = models.cost_usd(request.model, ctx.settings, **used)
        reply.text = redact(reply.text, spare_words=True)
        ctx.services.telemetry.model_call(ctx.run, stage, request, began, reply)
        return reply

    ctx.run_async(models.turn(request.model))
    texts = request.system, request.prompt, schema_text(request.reply_schema)
    expected = most_tokens(*texts) + request.image_tokens
    most = worst_case(ctx, request.model, expected, request.max_output_tokens)
    is_priced = models.cost_usd(request.model, ctx.settings, input_tokens=0, output_tokens=0) is not None
    attempt = Attempt(
        key=key,
        stage=stage,
        model=request.model,
        worker_id=ctx.services.worker_id,
        input_tokens=int(most.tokens) - request.max_output_tokens,
        output_tokens=request.max_output_tokens,
        cost_usd=most.cost_usd if is_priced else None,
    )
    image = f"[{request.image.description}]\n" if request.image else ""
    prompt = redact(f"{request.system}\n\n{image}{request.prompt}", spare_words=True)
    reply = pay_for(ctx, attempt, prompt, call, use_reserve, seen)
    learn_count(ctx, request.model, expected, reply.input_tokens)
    return reply


def pay_for(
    ctx: RunContext,
    attempt: Attempt,
    prompt: str,
    call: Callable[[], ModelReply],
    use_reserve: bool,
    seen: int | None,
) -> ModelReply:
    """`attempt` is the worst case, and `call` states the cost."""
    ledger = ctx.store.ledger
    try:
        number = _open(ctx, attempt, use_reserve, seen)
    except AlreadyAnswered as answered:
        return answered.reply
    try:
        try:
            reply = call()
        except BaseException as error:
            ending, cause = _ending(error), str(error) if isinstance(error, TransientError) else ""
            cause = one_line(ctx.services.config.redact(cause), 600)
            _retry_write(ctx, lambda: ledger.abandon(ctx.run_id, number, ending, cause))
            raise
        return _retry_write(ctx, lambda: ledger.settle(ctx.run_id, number, prompt, reply))
    finally:
        ledger.let_go(ctx.run_id, number)


def _open(ctx: RunContext, attempt: Attempt, use_reserve: bool, seen: int | None) -> int:
    ledger, team = ctx.store.ledger, ctx.services.config.team
    while True:
        ctx.sleep(0)
        if ctx.services.draining:
            raise CancelledError
        ctx.refresh()
        if ctx.run.finished:
            raise RunOver(f"The run is {ctx.run.status}.")
        ctx.seconds_left(use_reserve=use_reserve)
        cap = spend_cap(ctx.settings) if use_reserve else for_research(ctx)
        if not attempt.is_model_call:  # It takes no tokens, so it needs none to be left.
            cap = Spend(math.inf, cap.cost_usd)
        if number := ledger.reserve(ctx.run_id, attempt, cap, team=team, seen=seen):
            return number
        heartbeat()  # The calls in its way are watched by their own steps.
        ctx.sleep(0.2)  # Only other calls' reservations are in the way, and most will settle for less.


def _ending(error: BaseException) -> Ending:
    if isinstance(error, CallLost):
        return "timed_out" if isinstance(error, CallTimedOut) else "lost"
    if isinstance(error, TransientError):
        return "errored" if (error.status or 0) >= 500 else "rejected"
    return "rejected" if isinstance(error, LongdiveError) else "lost"


def _retry_write(ctx: RunContext, write: Callable[[], T]) -> T:
    """A reply that was paid for waits in memory for as long as the store is unavailable."""

    def sleep(seconds: float) -> None:
        heartbeat()
        ctx.sleep(seconds)

    retrying = Retrying(
        retry=retry_if_exception_type(TransientError),
        wait=wait_fixed(1),
        sleep=sleep,
        before_sleep=lambda state: ctx.services.log.warning(
            "%s", state.outcome and state.outcome.exception()
        ),
    )
    return retrying(write)
