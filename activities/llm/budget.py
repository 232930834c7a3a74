"""How much of a run's budget is open to research, and what is kept back to write and check the report."""

import math
from bisect import bisect_right

from longdive.activities.llm.prompt import Prompt, RenderedPrompt
from longdive.activities.llm.routing import route
from longdive.activities.llm.worst_case import most_tokens, worst_case
from longdive.activities.runtime.context import RunContext
from longdive.core.budget import Spend, spend_cap
from longdive.core.errors import BudgetSpent
from longdive.core.llm.types import Stage
from longdive.core.report.workload import Workload, expected_workload
from longdive.core.research.types import Brief, Round

_KEPT_BACK_AT_MOST = 0.5
_SAMPLED_NOTES = 40
_USUAL_THINKING = 0.25  # Of the room that a model has for it.


def left_to_spend(ctx: RunContext) -> Spend:
    return spend_cap(ctx.settings) - ctx.store.ledger.spent(ctx.run_id)


def for_research(ctx: RunContext) -> Spend:
    """The budget less what it should take to write from the notes so far, and to check and review that."""
    brief, cap = ctx.brief(), spend_cap(ctx.settings)
    outlines = [one.outline for one in ctx.all(Round) if brief and one.brief_version == brief.version]
    outline = (outlines and outlines[-1]) or (brief.outline if brief else [])
    count = ctx.store.notes.count(ctx.run_id)
    sample = ctx.store.notes.after(ctx.run_id, count - _SAMPLED_NOTES)
    work = expected_workload(brief, outline, count, sample, ctx.run.kind, ctx.settings.report_words)
    # Steps that are paid from the reserve and write no report from notes, as in `solve`, go by its length alone.
    by_length = _cost(ctx, "final_report", 1, 4000 + 12 * work.words, 2 * work.words)
    by_length += _cost(ctx, "review", 1, 4000 + 14 * work.words, work.words)
    kept = cost_of(ctx, work).at_least(by_length)
    return (cap - kept.at_most(cap.times(_KEPT_BACK_AT_MOST))).times(ctx.budget_share)


def cost_of(ctx: RunContext, work: Workload) -> Spend:
    return _cost(ctx, "final_report", *work.writing) + _cost(ctx, "review", *work.checking)


def affordable_calls(ctx: RunContext, model: str, input_tokens: int, output_tokens: int) -> float:
    """How many such calls research can still pay for."""
    left = for_research(ctx) - ctx.store.ledger.spent(ctx.run_id)
    wanted = worst_case(ctx, model, input_tokens, output_tokens)
    return min(left.tokens / wanted.tokens, left.cost_usd / wanted.cost_usd if wanted.cost_usd else math.inf)


def within_budget(
    ctx: RunContext,
    model: str,
    prompt: Prompt,
    brief: Brief | None,
    rendered: RenderedPrompt,
    extra_tokens: int,
    output_tokens: int,
) -> tuple[RenderedPrompt, int]:
    """The prompt and the output limit, cut to what is left of the caps.

    Material goes first, and then room for thinking. Room for the reply's own text never does, since a reply that is
    cut off is paid for in vain.
    """
    left = left_to_spend(ctx)

    def passes(shown: RenderedPrompt, output: int) -> str | None:
        return worst_case(ctx, model, most_tokens(shown.system, shown.text) + extra_tokens, output).passes(
            left
        )

    def with_material(count: int) -> RenderedPrompt:
        return prompt.render(brief, ctx.run.today, count)

    if not (cap := passes(rendered, output_tokens)):
        return rendered, output_tokens
    spare = max(0, output_tokens - prompt.output_tokens)
    least, whole = output_tokens - spare + int(spare * _USUAL_THINKING), rendered.material
    for output, fewest in ((output_tokens, math.ceil(whole / 2)), (least, min(1, whole))):
        counts = range(fewest, whole + 1)
        if fitting := bisect_right(counts, False, key=lambda n: bool(passes(with_material(n), output))):
            if counts[fitting - 1] < whole:
                warn_of_cut(ctx, cap)
            return with_material(counts[fitting - 1]), output
    raise BudgetSpent(cap)


def warn_of_cut(ctx: RunContext, cap: str) -> None:
    ctx.emit(cap, "warning", f"{cap} leaves room for only part of the notes.", cap=cap)


def _cost(ctx: RunContext, stage: Stage, calls: int, input_tokens: float, output_tokens: float) -> Spend:
    """The last call must have all of its room for thinking; the others are settled at less."""
    if not ctx.has_model(stage):
        return Spend()
    way = route(ctx, stage, None)
    thinking = way.limits(ctx).thinking_tokens * (1 + _USUAL_THINKING * (calls - 1))
    return worst_case(ctx, way.model, input_tokens, output_tokens + thinking)
