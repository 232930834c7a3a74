"""Makes filters of the limits that a question or a steer puts on sources."""

from pydantic import BaseModel, ValidationError

from longdive.activities.llm.calls import ask_json
from longdive.activities.llm.prompt import Prompt
from longdive.activities.runtime.context import RunContext
from longdive.activities.sources.describe import describe_limits
from longdive.core.errors import BudgetSpent, StepFailed, UnusableReply
from longdive.core.hashing import key_of
from longdive.core.llm.reply_parsing import up_to
from longdive.core.settings import Settings
from longdive.core.sources.question_limits import SourceLimits


class LimitsReply(BaseModel):
    published_from: str = ""
    published_to: str = ""
    exclude_domains: list[str] = up_to(20)
    exclude_urls: list[str] = up_to(40)
    exclude_titles: list[str] = up_to(20)


def read_limits(ctx: RunContext, key: str, said: str, before: str, earlier: SourceLimits) -> SourceLimits:
    """In a call of its own that sees only the user's words, so that no page or document can set a filter."""

    def use(reply: LimitsReply) -> SourceLimits:
        try:
            settings = Settings.model_validate({name: value for name, value in reply if value})
        except ValidationError as error:
            fault = error.errors()[0]
            raise UnusableReply(f"{' '.join(map(str, fault['loc'][:1]))}: {fault['msg']}.") from None
        return earlier.model_copy(update=settings.model_dump(include=set(LimitsReply.model_fields)))

    filters = earlier.model_dump_json(include=set(LimitsReply.model_fields), exclude_defaults=True)
    values = {"said": said, "before": before, "limits": filters}
    try:
        return ask_json(ctx, key, Prompt("research", "source_limits", 1000, values), LimitsReply, use)
    except (StepFailed, BudgetSpent) as error:
        text = f"The limits on sources that you gave could not be made filters ({error}), so they may not be kept."
        ctx.emit(f"limits/{key}", "warning", text, gap="limits_unkept")
        return earlier


def apply_limits(ctx: RunContext) -> None:
    """Those of the newest brief hold from now on, and the run says so."""
    limits = ctx.require_brief().limits
    if limits != ctx.run.setup.limits:
        ctx.run = ctx.store.runs.change_setup(
            ctx.run_id, lambda setup: setup.model_copy(update={"limits": limits})
        )
    if said := describe_limits(ctx, "en"):
        ctx.emit(
            key_of(*said), "filters", " ".join(said), **limits.model_dump(mode="json", exclude={"dropped"})
        )
