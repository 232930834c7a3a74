"""Rules take a step at which a model's replies stay unusable, and a model that keeps failing it is not asked."""

from collections.abc import Callable
from itertools import takewhile
from typing import Literal, TypeVar, get_args

from longdive.activities.llm.refused_sources import AlwaysRefused
from longdive.activities.report.causes import record_causes
from longdive.activities.runtime.context import RunContext
from longdive.core.errors import Refused, StepFailed, UnusableReply
from longdive.core.i18n import phrase
from longdive.core.llm.types import Stage
from longdive.core.records import Record

T = TypeVar("T")
RuleStep = Literal["planning", "reading", "supervising", "writing", "checking"]

_STAGES: dict[RuleStep, Stage] = {
    "planning": "research",
    "reading": "summarization",
    "supervising": "research",
    "writing": "final_report",
    "checking": "review",
}
_FAILURES_IN_A_ROW = 3
_FIRST_NEW_CHANCE = 8


class StepOutcome(Record, kind="step_outcome"):
    """A failure of a model at a step, or the success that ended a row of them."""

    task: str
    failure: str = ""


def model_or_rules(
    ctx: RunContext, step: RuleStep, key: str, by_model: Callable[[], T], by_rules: Callable[[], T]
) -> T:
    try:
        return unless_failing(ctx, step, key, by_model)
    except (UnusableReply, Refused) as error:
        if step == "planning" and isinstance(error, AlwaysRefused):
            raise StepFailed(
                f"The question itself was declined, with no source in the prompt. {error} "
                "Ask in other words, or choose another --model."
            ) from None
        announce_rules(ctx, step, str(error))
    return by_rules()


def unless_failing(ctx: RunContext, step: RuleStep, key: str, by_model: Callable[[], T]) -> T:
    """Raises UnusableReply with no call, if the model has failed at the last few such steps.

    Those may have had hard texts, so it gets the 9th again, the 17th, the 33rd and so on. A resume starts it afresh.
    """
    resumes = len(ctx.store.events.after(ctx.run_id, kinds=["resumed"]))
    prefix = f"{step}/{resumes}/{ctx.model(_STAGES[step])}/"

    def latest_failures() -> list[str]:
        others = [one.failure for one in ctx.all(StepOutcome, prefix) if one.task != key]
        return list(takewhile(bool, reversed(others)))

    failures = latest_failures()
    has_chance = len(failures) >= _FIRST_NEW_CHANCE and len(failures).bit_count() == 1
    try:
        if len(failures) >= _FAILURES_IN_A_ROW and not has_chance:
            raise UnusableReply(failures[0])
        result = by_model()
    except UnusableReply as error:
        ctx.store.records.put(ctx.run_id, prefix + key, StepOutcome(task=key, failure=str(error)))
        raise
    if latest_failures():  # Others may have failed meanwhile.
        ctx.store.records.put(ctx.run_id, f"{prefix}{key}/usable", StepOutcome(task=key))
    return result


def announce_rules(ctx: RunContext, step: RuleStep, failure: str) -> None:
    """Once for each step. The report names the step, and the run's message has the cause."""
    if step not in steps_by_rules(ctx):
        text = f"Rules took over {step}: {failure}"
        record_causes(ctx, text, "For a better result, choose another --model.")
        ctx.emit(f"rules/{step}", "warning", text, by_rules=step)


def steps_by_rules(ctx: RunContext) -> list[RuleStep]:
    taken = {event.data.get("by_rules") for event in ctx.store.events.after(ctx.run_id, kinds=["warning"])}
    return [step for step in get_args(RuleStep) if step in taken]


def rules_gap(ctx: RunContext, language: str) -> list[str]:
    steps = phrase(language, "comma").join(phrase(language, f"rules_{step}") for step in steps_by_rules(ctx))
    return [phrase(language, "rules_took_over", steps=steps)] if steps else []
