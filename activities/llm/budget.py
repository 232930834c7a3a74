"""What a call may cost at worst, and how much of a run's budget is open to it."""

import math

from longdive.activities.runtime.context import RunContext
from longdive.core.budget import Spend, spend_cap, unknown_price
from longdive.core.errors import UserActionRequired
from longdive.core.llm.types import Stage
from longdive.core.runs import RunRecord

# Providers count with their own tokenizers, and add framing of their own.
_INPUT_MARGIN = 1.1
_FRAMING_TOKENS = 64
_KEPT_BACK_AT_MOST = 0.5
_WORDS_A_NOTE, _NOTES_IN_FLIGHT = 30, 30


def affordable(
    ctx: RunContext, model: str, input_tokens: int, output_tokens: int, *, use_reserve: bool = True
) -> tuple[float, str]:
    """The share of such a call that the budget can still pay for, and the cap that decides it."""
    left = (spend_cap(ctx.settings) if use_reserve else for_research(ctx)) - ctx.store.ledger.spent(
        ctx.run_id
    )
    wanted = _spend(ctx, model, input_tokens, output_tokens).times(1.02)
    by_cost = left.cost_usd / wanted.cost_usd if wanted.cost_usd else math.inf
    return min((left.tokens / wanted.tokens, "max_tokens"), (by_cost, "max_cost"))


def worst_case(
    ctx: RunContext, model: str, input_tokens: int, output_tokens: int
) -> tuple[int, float | None]:
    """The most input tokens that the provider may count for this estimate, and the cost with the whole output."""
    tokens = math.ceil(input_tokens * _INPUT_MARGIN) + _FRAMING_TOKENS
    cost = ctx.services.models.cost_usd(
        model, ctx.settings, input_tokens=tokens, cache_write_tokens=tokens, output_tokens=output_tokens
    )
    if cost is None and _payer(ctx).settings.max_cost:
        raise UserActionRequired(unknown_price(model), need="model")
    return tokens, cost


def _spend(ctx: RunContext, model: str, input_tokens: int, output_tokens: int) -> Spend:
    tokens, cost = worst_case(ctx, model, input_tokens, output_tokens)
    return Spend(tokens + output_tokens, cost or 0.0)


def _payer(ctx: RunContext) -> RunRecord:
    """A task is under the cost cap of its evaluation."""
    return ctx.store.runs.get(ctx.run.evaluation) if ctx.run.evaluation else ctx.run


def for_research(ctx: RunContext) -> Spend:
    """The budget less what writing, checking and reviewing should need."""
    words, kept = _planned_words(ctx), Spend()
    stages: list[tuple[Stage, int, int]] = [("final_report", 12, 2), ("review", 14, 1)]
    for stage, read_per_word, written_per_word in stages:
        if ctx.has_model(stage):
            model = ctx.model(stage)
            thinking = ctx.services.models.limits(model, ctx.settings).thinking_tokens
            kept += _spend(ctx, model, 4000 + read_per_word * words, thinking + written_per_word * words)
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
