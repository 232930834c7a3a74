"""Opens a run, keeps its status and commands in the store, and ends it."""

from pydantic import BaseModel
from temporalio import activity

from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.runtime.preload import warm_up
from longdive.activities.sources.describe import (
    describe_filters,
    describe_web_off,
    source_names,
    warn_of_unread_documents,
)
from longdive.activities.sources.destinations import describe_destinations
from longdive.activities.table.rows import describe_plan, row_count
from longdive.core.budget import caps, describe_cap, describe_usage
from longdive.core.command_log import restore_control
from longdive.core.control import ControlState, Receipt, RunConfig, WaitReason
from longdive.core.errors import RunOver
from longdive.core.llm.types import NO_MODEL
from longdive.core.research.types import Brief, Round, TopicEnd
from longdive.core.runs import Status
from longdive.core.text.sanitize import counted

ADD_A_MODEL = (
    "No model is set, so the result is a digest of quoted passages. For a written report, set "
    "OPENAI_API_KEY or ANTHROPIC_API_KEY, or give --model provider:name."
)


class SyncStatusInput(ActivityInput):
    key: str
    receipts: list[Receipt] = []
    status: Status | None = None  # None leaves it as it is.
    hold: WaitReason | None = None


class SyncStatusResult(BaseModel):
    """What the store has for a run's workflow."""

    config: RunConfig  # A resume may have changed them.
    queued: list[Receipt]  # Their signals may have gone to an earlier workflow, or never have been sent.


class OpenRunResult(SyncStatusResult):
    control: ControlState


class RunOutcome(ActivityInput):
    status: Status
    message: str = ""


class EndRunInput(RunOutcome):
    key: str  # A run that has failed can be resumed, and then ends once more.


class RecordWarningInput(ActivityInput):
    key: str
    text: str
    gap: bool | str = (
        False  # Planned work was not done. The report has the phrase of this key, or else `text`.
    )


@run_activity
def open_run(ctx: RunContext, request: ActivityInput) -> OpenRunResult:
    if ctx.run.finished:
        raise RunOver(f"The run is {ctx.run.status}.")
    config = _run_config(ctx)
    used = [ctx.model("research"), *ctx.run.setup.models.values()]
    warm_up(ctx.services, used, config.backends if ctx.run.kind.searches else [])
    stages: dict[str, list[str]] = {}
    for stage, model in ctx.run.setup.models.items():
        stages.setdefault(model, []).append(stage)
    models = [
        f"{model} ({', '.join(names)})" if len(stages) > 1 else model for model, names in stages.items()
    ]
    limits = [describe_cap(name, ctx.settings) for name in caps(ctx.settings)]
    lines = [
        f"Run {ctx.run_id} ({ctx.run.mode}). Models: {'; '.join(models)}. "
        f"Sources: {', '.join(source_names(ctx)) or 'none'}. Caps: {', '.join(limits) or 'none'}."
    ]
    lines += describe_destinations(ctx, config.backends if ctx.run.kind.searches else [])
    lines += describe_filters(ctx)
    if list(stages) == [NO_MODEL] and ctx.run.kind.searches:
        lines.append(ADD_A_MODEL)
    lines += describe_web_off(ctx)
    data = {"models": ctx.run.setup.models, "sources": config.backends, "caps": caps(ctx.settings)}
    ctx.emit("run", "started", "\n".join(lines), topic_id="", detail=False, **data)
    warn_of_unread_documents(ctx)
    control = restore_control(
        ctx.store.events.after(ctx.run_id, kinds=["command", "waiting", "resumed"]),
        lambda steer_id: bool(ctx.store.records.get(ctx.run_id, f"steer/{steer_id}", Brief)),
    )
    return OpenRunResult(config=config, queued=ctx.store.events.queued_commands(ctx.run_id), control=control)


@run_activity
def sync_status(ctx: RunContext, request: SyncStatusInput) -> SyncStatusResult:
    # The status goes first: whoever sees a command applied also sees what it did.
    if request.status:
        message, waiting_for = (
            (request.hold.message, request.hold.waiting_for) if request.hold else ("", None)
        )
        ctx.store.events.change_status(ctx.run_id, request.key, request.status, message, waiting_for)
    for receipt in request.receipts:
        ctx.store.events.add_receipt(ctx.run_id, receipt)
    return SyncStatusResult(config=_run_config(ctx), queued=ctx.store.events.queued_commands(ctx.run_id))


@run_activity
def end_run(ctx: RunContext, request: EndRunInput) -> RunOutcome:
    """Returns the ending that stands: the user may have cancelled the run first."""
    message = request.message
    if request.status == "failed" and ctx.run.evaluation in (None, ctx.run_id):
        message += f" To try again, with other settings if need be, run `longdive resume {ctx.run_id}`."
    ctx.store.events.change_status(ctx.run_id, f"ended/{request.key}", request.status, message)
    ctx.refresh()
    return _ending(ctx) if ctx.run.finished else request


@run_activity
def read_ending(ctx: RunContext, request: ActivityInput) -> RunOutcome:
    if not ctx.run.finished:
        raise RunOver("The run was deleted, and another has its id.")
    return _ending(ctx)


def _ending(ctx: RunContext) -> RunOutcome:
    return RunOutcome(run_id=ctx.run_id, status=ctx.run.status, message=ctx.run.message)


@activity.defn
async def show_as_cancelled() -> None:
    """Temporal shows a workflow as cancelled only after a request for that, which a workflow cannot make of itself."""
    info = activity.info()
    await activity.client().get_workflow_handle(info.workflow_id or "", run_id=info.workflow_run_id).cancel()


@run_activity
def record_warning(ctx: RunContext, request: RecordWarningInput) -> None:
    ctx.emit(request.key, "warning", request.text, gap=request.gap)


@run_activity
def describe_checkpoint(ctx: RunContext, request: ActivityInput) -> str:
    brief, rounds = ctx.require_brief(), ctx.all(Round)
    if rounds:
        notes = ctx.store.notes.all(ctx.run_id).values()
        sources = counted(len({note.snapshot_id for note in notes}), "source")
        found = f"Found: {counted(len(notes), 'note')} from {sources}. {rounds[-1].reflection}".strip()
        lines, still_open = [f"Round {rounds[-1].number} is done.", found], rounds[-1].open
    else:
        lines, still_open = ["The plan is ready.", f"Brief: {brief.text}"], brief.checklist
    # A steer's brief has only the topics that it adds, and they go first.
    briefs = sorted(ctx.all(Brief), key=lambda one: -one.version)
    over = {id for one in briefs for id in one.dropped} | {end.topic_id for end in ctx.all(TopicEnd)}
    topics = [*(topic for one in briefs for topic in one.topics), *(rounds[-1].topics if rounds else [])]
    upcoming = [topic.title for topic in topics if topic.id not in over]
    if brief.table and not rounds:
        upcoming.insert(0, f"a table with {describe_plan(ctx, row_count(ctx))}")
    lines += [
        f"Still open: {'; '.join(still_open) or 'nothing'}",
        f"Next: {'; '.join(upcoming) or 'writing the report'}",
        f"Spent: {describe_usage(ctx.store.ledger.usage([ctx.run_id])[ctx.run_id])}",
    ]
    return "\n".join(lines)


def _run_config(ctx: RunContext) -> RunConfig:
    has_model = ctx.has_model("research")
    settings, config = ctx.settings, ctx.services.config
    if ctx.run.kind.single_pass:
        preset = {"max_react_tool_calls": 1} if has_model else {}
        if "max_concurrent_research_units" not in settings.model_fields_set:
            preset["max_concurrent_research_units"] = 5
        settings = settings.model_copy(update=preset)
    return RunConfig(
        mode=ctx.run.mode,
        settings=settings,
        backends=ctx.run.backends,
        heartbeat_seconds=config.heartbeat_seconds,
        history_events=config.deployment.history_events,
    )
