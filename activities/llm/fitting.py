"""Makes a request that fits a model's window and the run's budget, and fits it anew when the server rejects it."""

import uuid
from dataclasses import dataclass
from typing import Any, NoReturn

from longdive.activities.llm.budget import within_budget
from longdive.activities.llm.learnt import Learnt
from longdive.activities.llm.prompt import Prompt
from longdive.activities.llm.rejections import Prober, input_tokens
from longdive.activities.llm.resending import call_with_budget
from longdive.activities.llm.routing import Route
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.turns import turn_at
from longdive.adapters.llm.schemas import schema_text
from longdive.core.errors import (
    Forbidden,
    LimitChanged,
    PromptTooLong,
    RequestRejected,
    StepFailed,
    UserActionRequired,
)
from longdive.core.llm.types import ModelLimits, ModelReply, ModelRequest
from longdive.core.research.types import Brief
from longdive.core.text.words import estimate_tokens

_CUTS = 4
_LEFT_BY_A_CUT = 0.7
_REPAIR_TOKENS = 200
STARVED_READING_TOKENS = 2000
LARGER_WINDOW = (
    "Serve the model with a larger window and give it as --context-window, or choose another --model."
)


def extra_tokens(prompt: Prompt, schema: dict[str, Any] | None) -> int:
    """What is sent beside a prompt's text: its image, the schema of its reply, and the fault of an earlier try."""
    return (
        (prompt.image.tokens if prompt.image else 0) + estimate_tokens(schema_text(schema)) + _REPAIR_TOKENS
    )


@dataclass(frozen=True)
class Try:
    """One try at a usable reply."""

    ctx: RunContext
    prompt: Prompt
    brief: Brief | None
    schema: dict[str, Any] | None
    output_tokens: int
    fault: str  # What the model is told of the try before.

    def send(self, key: str, way: Route) -> ModelReply:
        ctx, prompt, learnt = self.ctx, self.prompt, Learnt(self.ctx, way.model)
        if learnt.doubtful_window:
            Prober(ctx, key, prompt, self._request(way, "", "", 0)).recheck_window()
        planned = model = way.limits(ctx)
        request = self._fitted(way, model) or self._fail_for_room(way, model)
        self._warn_if_starved(way, model, request)
        for cuts_left in reversed(range(_CUTS + 1)):
            try:
                reply = call_with_budget(ctx, key, prompt.stage, request, use_reserve=prompt.use_reserve)
                break
            except Forbidden as error:
                # Under a key of its own, since the reply to an earlier probe says nothing of the key as it is now.
                Prober(ctx, f"{key}/{uuid.uuid4().hex[:8]}", prompt, request).blame(error)
            except (PromptTooLong, RequestRejected) as error:
                self._learn(key, way, planned, request, error)
                # The text has more tokens than it seemed to. How many more is known only once a cut passes.
                window = int((input_tokens(request) + request.max_output_tokens) * _LEFT_BY_A_CUT)
                model = way.limits(ctx, window)
                if not cuts_left or not (shorter := self._fitted(way, model)):
                    raise
                request = shorter
        if model != planned:
            learnt.keep_window(model.window_tokens, shared=False)
            ctx.emit(f"{way.model}/{model.window_tokens}", "retry", _kept_to(way, planned, model))
        learnt.keep_thinking(request.effort, reply)
        return reply

    def _learn(
        self,
        key: str,
        way: Route,
        planned: ModelLimits,
        request: ModelRequest,
        error: PromptTooLong | RequestRejected,
    ) -> None:
        """Has the step start again if a limit proves lower, since it chose its parts and lengths by the old one."""

        def lowered() -> str:
            return _kept_to(way, planned, way.limits(self.ctx))

        # Steps that run side by side meet a limit together, and only the first need pay to measure it.
        with turn_at(self.ctx, self.ctx.services.probing[way.model]):
            Learnt(self.ctx, way.model).refresh(ask=True)
            if not lowered():
                Prober(self.ctx, key, self.prompt, request).learn_from(error)
        if text := lowered():
            raise LimitChanged(text) from None

    def _fitted(self, way: Route, model: ModelLimits) -> ModelRequest | None:
        ctx, prompt, brief = self.ctx, self.prompt, self.brief
        if prompt.image and not model.takes_images:  # It may be the fallback.
            raise StepFailed(f"{way.model} takes no images.")
        output = min(
            way.options.max_output_tokens or self.output_tokens + model.thinking_tokens,
            model.max_output_tokens,
        )
        extra, today = extra_tokens(prompt, self.schema), ctx.run.today
        rendered = prompt.fit(brief, today, model.window_tokens - output - extra)
        if rendered is None:
            output = min(output, model.window_tokens // 4)
            rendered = prompt.fit(brief, today, model.window_tokens - output - extra)
        if rendered is None:
            return None
        if prompt.use_reserve:
            rendered, output = within_budget(ctx, way.model, prompt, brief, rendered, extra, output)
        request = self._request(way, rendered.system, rendered.text + self.fault, output)
        request.material, request.image = rendered.material, prompt.image
        return request

    def _request(self, way: Route, system: str, text: str, output: int) -> ModelRequest:
        stage, agent = self.prompt.stage, self.prompt.agent
        return ModelRequest(
            model=way.model,
            system=system,
            prompt=text,
            max_output_tokens=output,
            timeout_seconds=way.options.timeout_seconds or self.ctx.settings.model_timeout_seconds,
            reply_schema=self.schema,
            effort=way.effort(self.ctx),
            temperature=way.options.temperature,
            extra_body=self.ctx.settings.added_fields(stage, agent, self.ctx.model(stage, agent), way.model),
        )

    def _fail_for_room(self, way: Route, model: ModelLimits) -> NoReturn:
        if self.prompt.image:  # The run can do without it, so it does not wait for a larger window.
            raise StepFailed(f"The image does not fit the window of {way.model}.")
        learnt, window = Learnt(self.ctx, way.model), model.window_tokens
        learnt.refresh(ask=True)
        if learnt.window_tokens > window:
            raise LimitChanged(f"{way.model} has a larger window now.")
        cause = f"The `{self.prompt.template}` prompt does not fit the {window:,} tokens of {way.model}."
        if self.prompt.stage == "review" and window < learnt.supposed.window_tokens:
            # Its batch may have been made for the supposed window. What is not checked is marked as such.
            raise PromptTooLong(f"{cause} {LARGER_WINDOW}")
        learnt.forget_sizes()
        raise UserActionRequired(f"{cause} {LARGER_WINDOW}", need="model")

    def _warn_if_starved(self, way: Route, model: ModelLimits, request: ModelRequest) -> None:
        if self.prompt.stage != "summarization" or not self.prompt.material:
            return
        fixed = self.prompt.render(self.brief, self.ctx.run.today, 0).tokens
        room = (
            model.window_tokens - request.max_output_tokens - fixed - extra_tokens(self.prompt, self.schema)
        )
        if room < STARVED_READING_TOKENS:
            text = (
                f"A window of {model.window_tokens:,} tokens lets {way.model} read only about "
                f"{round(room * 3, -2):,} characters at a time. {LARGER_WINDOW}"
            )
            self.ctx.emit(f"starved/{way.model}", "warning", text, window_tokens=model.window_tokens)


def _kept_to(way: Route, before: ModelLimits, now: ModelLimits) -> str:
    """Empty unless a limit is lower now."""
    if now.window_tokens < before.window_tokens:
        return f"A prompt was too long for {way.model}; keeping to {now.window_tokens:,} tokens from now on."
    if now.max_output_tokens < before.max_output_tokens:
        return f"{way.model} takes no output limit over {now.max_output_tokens:,} tokens; keeping to that."
    return ""
