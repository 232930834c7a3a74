"""Which model a call goes to, and with which options."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from longdive.activities.llm.learnt import Learnt
from longdive.activities.runtime.context import RunContext
from longdive.core.errors import FallbackDue, Refused, StepFailed, TransientError, UserActionRequired
from longdive.core.llm.types import FALLBACK, Effort, ModelLimits, ModelReply, Stage
from longdive.core.settings.models import AgentOptions

_LOW_EFFORT_STAGES = ("summarization", "compression")
_THINKING_FACTORS: dict[Effort | None, int] = {"high": 2, "xhigh": 4, "max": 4}


@dataclass(frozen=True)
class Route:
    stage: Stage
    model: str
    options: AgentOptions

    def limits(self, ctx: RunContext, window: int | None = None) -> ModelLimits:
        """`window` is a smaller one to try."""
        learnt = Learnt(ctx, self.model)
        known, window = learnt.supposed, window or learnt.window_tokens
        seen = learnt.thinking_tokens(self.effort(ctx))
        usual = min(known.thinking_tokens, window // 8) * _THINKING_FACTORS.get(self.options.effort, 1)
        wanted = self.options.max_output_tokens or max(known.max_output_tokens, 2 * seen)
        output = min(wanted, learnt.output_tokens or wanted, window // 2)
        return ModelLimits(
            window_tokens=window,
            max_output_tokens=output,
            thinking_tokens=min(max(usual, seen), output * 3 // 4),
            takes_images=known.takes_images,
        )

    def effort(self, ctx: RunContext) -> Effort | None:
        """Reading makes most of a run's calls and needs little thought, so there the default is low."""
        thinks = ctx.services.models.limits(self.model, ctx.settings).thinking_tokens
        return self.options.effort or ("low" if thinks and self.stage in _LOW_EFFORT_STAGES else None)


def route(ctx: RunContext, stage: Stage, agent: str | None) -> Route:
    return Route(stage, ctx.model(stage, agent), ctx.settings.options(stage, agent))


def fallback_route(ctx: RunContext, stage: Stage, agent: str | None) -> Route | None:
    usual = ctx.model(stage, agent)
    model = ctx.run.setup.models.get(FALLBACK, usual)
    return None if model == usual else Route(stage, model, ctx.settings.options(stage, agent, fallback=True))


def with_fallback(
    ctx: RunContext, usual: Route, fallback: Route | None, send: Callable[[Route], ModelReply]
) -> ModelReply:
    """Sends to the usual model, or to the fallback while that one is unavailable."""
    if not fallback:
        return send(usual)
    outages, limit = ctx.services.models.outages, ctx.settings.fallback_after_seconds
    if outages.should_try(usual.model, limit):
        try:
            return send(usual)
        except Refused:
            raise
        except FallbackDue:
            pass
        except (TransientError, StepFailed) as error:
            if not outages.is_unavailable(usual.model, limit):
                if isinstance(error, TransientError) and error.retry_after_seconds:
                    error.retry_after_seconds = min(error.retry_after_seconds, limit)
                raise
    text = f"{usual.model} is not answering, so {fallback.model} takes over until it does."
    key = f"fallback/{usual.model}/{int(time.time() / 3600)}"  # Said again in a later outage.
    ctx.emit(key, "warning", text, model=usual.model, fallback_model=fallback.model)
    try:
        return send(fallback)
    except UserActionRequired as error:
        if error.need == "outage":  # The prompt has been sent as often as it may be.
            raise
        # Without a fallback the run would have waited, so a broken one must not stop it sooner.
        raise TransientError(f"{usual.model} is not answering, and its fallback failed: {error}") from None
