"""The tools of `solve`: which a run has, what its agents are told of them, and what each does."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from pydantic import BaseModel

from longdive.activities.report.findings import Findings
from longdive.activities.research.topics_from_reply import MAX_QUERY_CHARS
from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.sources.mcp_tools import ToolCallReply, checked_calls, offered_tools, use_tool
from longdive.activities.sources.run_code import checked_working, compute, describe_code
from longdive.core.errors import UnusableReply
from longdive.core.llm.reply_parsing import lines, up_to
from longdive.core.research.note_selection import note_on
from longdive.core.research.types import NextActions, Step, Topic
from longdive.core.runs import DOCUMENTS
from longdive.core.solve.inputs import MAX_INPUTS, GivenInput
from longdive.core.solve.types import Action, ActionOutcome
from longdive.core.text.sanitize import one_line

ACTIONS_AT_ONCE = 5
_ITEMS_KEPT = 3  # Several documents can each have a Theorem 1.


class ActionReply(BaseModel):
    tool: str
    purpose: str = ""
    input: str = ""


class SolverActionReply(ActionReply):
    figures: list[GivenInput] = up_to(
        MAX_INPUTS
    )  # The inputs of code. One letter from `input` would be too few.


class LookupRequest(BaseModel):
    """Sources to gather, for the note-taker to read."""

    lead: NextActions
    backends: list[str] = []


class SolveTool(NamedTuple):
    describe: Callable[[RunContext], str]  # Empty if the run has no use for it.
    use: Callable[[RunContext, Action], ActionOutcome | LookupRequest]


class ActionInput(ActivityInput):
    id: str
    failure: str = ""


class BeginActionResult(BaseModel):
    """With no lookup, the action is over."""

    lookup: LookupRequest | None = None
    worked: bool = False


class AgentTools:
    """The tools that one agent may use."""

    def __init__(self, ctx: RunContext, without: Sequence[str] = ()) -> None:
        self._ctx = ctx
        off = {*ctx.settings.disabled_tools, *without}
        described = {name: tool.describe(ctx) for name, tool in TOOLS.items() if name not in off}
        self.own = {name: text for name, text in described.items() if text}
        self.mcp = [] if "mcp" in off else offered_tools(ctx)
        self.names = [*self.own, *(tool.name for tool in self.mcp)]

    def actions(self, prefix: str, replies: Sequence[ActionReply]) -> list[Action]:
        """A model's calls, each once. Raises UnusableReply with what it should fix."""
        actions: dict[tuple[str, str, str], Action] = {}
        for reply in replies[:ACTIONS_AT_ONCE] if self.names else ():
            tool = reply.tool.strip("` ")
            if tool not in self.names:
                raise UnusableReply(f"A call names no tool that you have. Use only {', '.join(self.names)}.")
            if tool not in self.own:
                checked_calls(self.mcp, [ToolCallReply(tool=tool, arguments=reply.input)])
            elif not reply.input.strip():
                raise UnusableReply("A call has no `input`. Give one, or leave the call out.")
            purpose = one_line(reply.purpose or reply.input, 300) or tool
            action = Action(id=f"{prefix}{len(actions) + 1}", tool=tool, purpose=purpose, input=reply.input)
            figures = reply.figures if isinstance(reply, SolverActionReply) and tool == "code" else []
            if tool == "code":
                action.working = checked_working(self._ctx, reply.input, figures, Findings(self._ctx).allowed)
            actions.setdefault((tool, reply.input, str(figures)), action)
        return list(actions.values())


def save_actions(ctx: RunContext, actions: Sequence[Action]) -> list[str]:
    """Saves actions, so that a workflow needs only their ids."""
    return [ctx.store.records.put(ctx.run_id, action.id, action).id for action in actions]


@run_activity
def begin_action(ctx: RunContext, request: ActionInput) -> BeginActionResult:
    action = ctx.get(request.id, Action)
    ctx.emit(action.id, "topic", f"{action.tool}: {action.purpose}", topic_id=action.id, title=action.purpose)
    use = TOOLS[action.tool].use if action.tool in TOOLS else _call_server
    made = ctx.store.records.get(ctx.run_id, action.id, ActionOutcome) or use(ctx, action)
    if isinstance(made, ActionOutcome):
        text = one_line(made.error or made.summary, 200)
        ctx.emit(action.id, "step", text, topic_id=action.id, step=1, notes=len(made.labels))
        return BeginActionResult(worked=_end(ctx, made))
    topic = Topic(id=action.id, title=action.purpose, question=action.purpose, queries=made.lead.queries)
    ctx.store.records.put(ctx.run_id, action.id, topic)
    return BeginActionResult(lookup=made)


@run_activity
def end_action(ctx: RunContext, request: ActionInput) -> bool:
    """After a lookup or a failure. Returns whether the action gave evidence."""
    finding = ActionOutcome(action=ctx.get(request.id, Action), error=request.failure)
    for step in ctx.all(Step, f"{request.id}/"):
        finding.labels, finding.summary = step.labels, step.findings if step.labels else ""
    # Notes from the figures that its reader asked to see are taken after the step.
    own = [label for label, note in ctx.store.notes.all(ctx.run_id).items() if note.topic_id == request.id]
    finding.labels = list(dict.fromkeys([*finding.labels, *own]))
    return _end(ctx, finding)


def _end(ctx: RunContext, finding: ActionOutcome) -> bool:
    action = finding.action
    finding = ctx.store.records.put(ctx.run_id, action.id, finding)
    said = "Failed" if finding.error else "Done" if finding.labels else "Nothing found"
    cause = f". {one_line(finding.error.splitlines()[-1], 200)}" if finding.error else ""
    ending = "lost" if finding.error else "done"
    text = f"{said}: {action.purpose}{cause}"
    ctx.emit(action.id, "topic_ended", text, topic_id=action.id, title=action.purpose, ending=ending)
    return bool(finding.labels)


def _lookup(ctx: RunContext, action: Action, backends: list[str]) -> LookupRequest:
    queries = lines(action.input.splitlines(), ctx.settings.query_variants, MAX_QUERY_CHARS)
    return LookupRequest(lead=NextActions(queries=queries), backends=backends)


def _own_backends(ctx: RunContext) -> list[str]:
    return [name for name in ctx.run.backends if name == DOCUMENTS]


def _describe_documents(ctx: RunContext) -> str:
    if not (_own_backends(ctx) or ctx.run.given_urls):
        return ""
    return (
        "searches the user's own documents, whose definitions and notation the solution should follow. "
        f"`input` is up to {ctx.settings.query_variants} keyword queries, one a line."
    )


def _describe_web(ctx: RunContext) -> str:
    queries = f"up to {ctx.settings.query_variants} keyword queries, one a line"
    return f"searches the web. `input` is {queries}." if ctx.run.web_backends else ""


def _describe_item(ctx: RunContext) -> str:
    if not ctx.run.setup.collections:
        return ""
    return (
        'fetches one numbered item of the documents, whole. `input` is its label: "Theorem 2.1", "Eq. (3.4)".'
    )


def _fetch_item(ctx: RunContext, action: Action) -> ActionOutcome:
    label = one_line(action.input, 100)
    items = ctx.store.index.items(ctx.run.setup.collections, label, _ITEMS_KEPT)
    ctx.store.snapshots.hold(ctx.run_id, [item.snapshot_id for item in items])
    pages = ctx.store.snapshots.get(item.snapshot_id for item in items)
    notes = [
        note_on(
            pages[item.snapshot_id],
            item.span,
            topic_id=action.id,
            point=label,
            why=action.purpose,
            confidence=1,
        )
        for item in items
    ]
    notes = ctx.store.notes.add(ctx.run_id, notes)
    summary = (
        f"{label} is quoted in full." if notes else f"No item is numbered {label}. Search for its words."
    )
    return ActionOutcome(action=action, summary=summary, labels=[note.label for note in notes])


def _run_code(ctx: RunContext, action: Action) -> ActionOutcome:
    try:  # Release 0.1.0 saved an action with no working.
        working = action.working or checked_working(ctx, action.input, [], [])
    except UnusableReply as error:
        return ActionOutcome(action=action, error=str(error))
    run = compute(ctx, action.id, action.purpose, working)
    return ActionOutcome(
        action=action,
        summary=run.output,
        error=run.error,
        labels=[run.label] if run.label else [],
        artifacts=[figure.name for figure in run.figures],
    )


def _call_server(ctx: RunContext, action: Action) -> ActionOutcome | LookupRequest:
    [call] = checked_calls(offered_tools(ctx), [ToolCallReply(tool=action.tool, arguments=action.input)])
    if failure := use_tool(ctx, call, action.id).failure:
        return ActionOutcome(action=action, error=failure)
    return LookupRequest(lead=NextActions(calls=[call]))  # Gathering finds its result saved.


TOOLS: dict[str, SolveTool] = {
    "documents": SolveTool(_describe_documents, lambda ctx, action: _lookup(ctx, action, _own_backends(ctx))),
    "web": SolveTool(_describe_web, lambda ctx, action: _lookup(ctx, action, ctx.run.web_backends)),
    "item": SolveTool(_describe_item, _fetch_item),
    "code": SolveTool(lambda ctx: f"runs `input`, a Python program. {describe_code(ctx)}", _run_code),
}
