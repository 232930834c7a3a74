"""One paid attempt at a model call or a search: reserved against the budget before, settled after."""

import math
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import TypeVar

from tenacity import Retrying, retry_if_exception_type, wait_fixed

from longdive.activities.runtime.context import RunContext
from longdive.adapters.llm.schemas import schema_text
from longdive.core.budget import Spend, spend_cap, unknown_price
from longdive.core.errors import (
    CallLost,
    CallTimedOut,
    ImageRefused,
    RunOver,
    StepFailed,
    TransientError,
    UserActionRequired,
)
from longdive.core.llm.types import ModelReply, ModelRequest, Stage
from longdive.core.runs import RunRecord
from longdive.core.text.words import estimate_tokens
from longdive.store.ledger import AlreadyAnswered, Attempt, Ending

T = TypeVar("T")

_TIMEOUTS = 3
_ERRORS_BEFORE_PROBE = 5
# Providers count with their own tokenizers, and add framing of their own.
_INPUT_MARGIN = 1.1
_FRAMING_TOKENS = 64
_KEPT_BACK_AT_MOST = 0.5
_WORDS_A_NOTE, _NOTES_IN_FLIGHT = 30, 30


def call_with_budget(
    ctx: RunContext, key: str, stage: Stage, request: ModelRequest, *, use_reserve: bool
) -> ModelReply:
    try:
        return _attempt(ctx, key, stage, request, use_reserve)
    except TransientError as error:
        attempts = ctx.store.ledger.attempts(ctx.run_id, key)
        endings = [one.state for one in attempts if one.model == request.model]
        if isinstance(error, CallTimedOut):
            ctx.refresh()
            ctx.seconds_left(use_reserve=use_reserve, margin=1.5)  # The run's clock moves once a second.
            if endings.count("timed_out") >= _TIMEOUTS:
                raise _given_up(request, f"Timed out {_TIMEOUTS} times: {error}") from None
        errors = endings.count("errored")
        if stage != "summarization" or endings[-1:] != ["errored"] or errors % _ERRORS_BEFORE_PROBE:
            raise
    # A provider that fails on one text alone is not down, and waiting for it would hold up every topic.
    probe = ModelRequest(
        model=request.model,
        system="This is a test of the connection.",
        prompt="Reply with OK.",
        max_output_tokens=16,
        timeout_seconds=request.timeout_seconds,
    )
    _attempt(ctx, f"probe/{key}/{errors}", stage, probe, use_reserve)
    try:
        return _attempt(ctx, key, stage, request, use_reserve)
    except TransientError as error:
        if _ending(error) == "errored":
            raise _given_up(request, f"The model answers other prompts, but not this one: {error}") from None
        raise


def _given_up(request: ModelRequest, message: str) -> StepFailed:
    return ImageRefused(message, model=request.model) if request.image else StepFailed(message)


def search_with_budget(
    ctx: RunContext, attempt: Attempt, prompt: str, call: Callable[[], ModelReply]
) -> ModelReply:
    """For research that a provider bills by rules of its own. `attempt` is the worst case; `call` states the cost."""
    try:
        number, calls = _open(ctx, attempt, use_reserve=False), ctx.store.ledger
    except AlreadyAnswered as answered:
        return answered.reply
    try:
        reply = call()
    except BaseException as error:
        ending = _ending(error)
        _retry_write(ctx, lambda: calls.abandon(ctx.run_id, number, ending))
        raise
    return _retry_write(ctx, lambda: calls.settle(ctx.run_id, number, prompt, reply))


def affordable(
    ctx: RunContext, model: str, input_tokens: int, output_tokens: int, *, use_reserve: bool = True
) -> tuple[float, str]:
    """The share of such a call that the budget can still pay for, and the cap that decides it."""
    left = (spend_cap(ctx.settings) if use_reserve else _for_research(ctx)) - ctx.store.ledger.spent(
        ctx.run_id
    )
    wanted = _worst_case(ctx, model, input_tokens, output_tokens).times(1.02)
    by_cost = left.cost_usd / wanted.cost_usd if wanted.cost_usd else math.inf
    return min((left.tokens / wanted.tokens, "max_tokens"), (by_cost, "max_cost"))


def _attempt(ctx: RunContext, key: str, stage: Stage, request: ModelRequest, use_reserve: bool) -> ModelReply:
    calls, models, ctx.service = ctx.store.ledger, ctx.services.models, request.model
    ctx.run_async(models.turn(request.model))
    try:
        number, began = _reserve(ctx, key, stage, request, use_reserve), time.time()
    except AlreadyAnswered as answered:
        return answered.reply
    try:
        seconds = min(request.timeout_seconds, ctx.seconds_left(use_reserve=use_reserve))
        reply = ctx.run_async(models.complete(request.model_copy(update={"timeout_seconds": seconds})))
    except BaseException as error:
        ending = _ending(error)
        ctx.services.telemetry.model_call(ctx.run, stage, request, began, ending)
        _retry_write(ctx, lambda: calls.abandon(ctx.run_id, number, ending))
        raise
    used = reply.model_dump(include={"input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens"})
    reply.material = request.material
    reply.cost_usd = models.cost_usd(request.model, ctx.settings, **used)
    image = f"[{request.image.description}]\n" if request.image else ""
    prompt = ctx.services.config.redact(f"{request.system}\n\n{image}{request.prompt}", spare_words=True)
    reply.text = ctx.services.config.redact(reply.text, spare_words=True)
    ctx.services.telemetry.model_call(ctx.run, stage, request, began, reply)
    return _retry_write(ctx, lambda: calls.settle(ctx.run_id, number, prompt, reply))


def _reserve(ctx: RunContext, key: str, stage: Stage, request: ModelRequest, use_reserve: bool) -> int:
    schema = schema_text(request.reply_schema)
    estimate = sum(map(estimate_tokens, (request.system, request.prompt, schema))) + request.image_tokens
    spend = _worst_case(ctx, request.model, estimate, request.max_output_tokens)
    attempt = Attempt(
        key=key,
        stage=stage,
        model=request.model,
        worker_id=ctx.services.worker_id,
        input_tokens=int(spend.tokens) - request.max_output_tokens,
        output_tokens=request.max_output_tokens,
        cost_usd=spend.cost_usd,
    )
    return _open(ctx, attempt, use_reserve)


def _open(ctx: RunContext, attempt: Attempt, use_reserve: bool) -> int:
    while True:
        ctx.sleep(0)
        if ctx.services.draining:
            raise CancelledError
        ctx.refresh()
        if ctx.run.finished:
            raise RunOver(f"The run is {ctx.run.status}.")
        ctx.seconds_left(use_reserve=use_reserve)
        cap = spend_cap(ctx.settings) if use_reserve else _for_research(ctx)
        if not attempt.is_model_call:  # It takes no tokens, so it needs none to be left.
            cap = Spend(math.inf, cap.cost_usd)
        if number := ctx.store.ledger.reserve(ctx.run_id, attempt, cap, team=ctx.services.config.team):
            return number
        ctx.sleep(0.2)  # Only other calls' reservations are in the way, and most will settle for less.


def _worst_case(ctx: RunContext, model: str, input_tokens: int, output_tokens: int) -> Spend:
    tokens = math.ceil(input_tokens * _INPUT_MARGIN) + _FRAMING_TOKENS
    cost = ctx.services.models.cost_usd(
        model, ctx.settings, input_tokens=tokens, cache_write_tokens=tokens, output_tokens=output_tokens
    )
    if cost is None and _payer(ctx).settings.max_cost:
        raise UserActionRequired(unknown_price(model), need="model")
    return Spend(tokens + output_tokens, cost or 0.0)


def _payer(ctx: RunContext) -> RunRecord:
    """A task is under the cost cap of its evaluation."""
    return ctx.store.runs.get(ctx.run.evaluation) if ctx.run.evaluation else ctx.run


def _for_research(ctx: RunContext) -> Spend:
    """The budget less what writing, checking and reviewing should need."""
    words, kept = _planned_words(ctx), Spend()
    stages: list[tuple[Stage, int, int]] = [("final_report", 12, 2), ("review", 14, 1)]
    for stage, read_per_word, written_per_word in stages:
        if ctx.has_model(stage):
            model = ctx.model(stage)
            thinking = ctx.services.models.limits(model, ctx.settings).thinking_tokens
            kept += _worst_case(ctx, model, 4000 + read_per_word * words, thinking + written_per_word * words)
    cap = spend_cap(ctx.settings)
    return (cap - kept.at_most(cap.times(_KEPT_BACK_AT_MOST))).times(ctx.budget_share)


def _planned_words(ctx: RunContext) -> int:
    """A report on all the documents grows with the notes that are taken from them."""
    brief, kind = ctx.brief(), ctx.run.kind
    words = sum(section.words for section in brief.outline) if brief else 0
    if brief and (brief.all_documents or kind.reads_all):
        words = max(words, _WORDS_A_NOTE * (ctx.store.notes.count(ctx.run_id) + _NOTES_IN_FLIGHT))
    else:
        words = max(words, kind.report_words)
    return ctx.settings.report_words or min(kind.most_words, words)


def _ending(error: BaseException) -> Ending:
    if isinstance(error, CallLost):
        return "timed_out" if isinstance(error, CallTimedOut) else "lost"
    if isinstance(error, TransientError):
        return "errored" if (error.status or 0) >= 500 else "rejected"
    return "rejected" if isinstance(error, StepFailed | UserActionRequired) else "lost"


def _retry_write(ctx: RunContext, write: Callable[[], T]) -> T:
    """A reply that was paid for waits in memory for as long as the store is unavailable."""
    retrying = Retrying(
        retry=retry_if_exception_type(TransientError),
        wait=wait_fixed(1),
        sleep=ctx.sleep,
        before_sleep=lambda state: ctx.services.log.warning(
            "%s", state.outcome and state.outcome.exception()
        ),
    )
    return retrying(write)
