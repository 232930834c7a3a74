"""One step of a solution: the solver works on it, the responder writes it up, and the checker tests it."""

from collections.abc import Collection, Sequence

from pydantic import BaseModel

from longdive.activities.llm.calls import ask_json, ask_text
from longdive.activities.llm.prompt import Prompt
from longdive.activities.report.findings import Findings
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.solve.investigate import investigated, still_open
from longdive.activities.solve.plan import BlockInput
from longdive.activities.solve.tools import ACTIONS_AT_ONCE, AgentTools, SolverActionReply, save_actions
from longdive.core.errors import UnusableReply
from longdive.core.llm.reply_parsing import lines, up_to
from longdive.core.report.clean_draft import clean_draft
from longdive.core.settings.agents import AGENTS
from longdive.core.solve.types import (
    ActionOutcome,
    SolvedStep,
    SolverTurn,
    StepCheck,
    StepEnding,
    WriteUp,
    try_key,
)
from longdive.core.text.markdown import blocks, cited_labels, splice
from longdive.core.text.sanitize import one_line, printable
from longdive.store.solutions import load_chain

_MAX_WORK_CHARS = 8000


class SolverTurnReply(BaseModel):
    work: str = ""
    calls: list[SolverActionReply] = up_to(ACTIONS_AT_ONCE)
    enough: bool = False


class CheckReply(BaseModel):
    corrections: list[str] = up_to(6)
    passed: bool


class TryInput(BlockInput):
    index: int  # Of the step in its block, from 0.
    number: int  # Of the try, from 1.


class WorkOnStepInput(TryInput):
    turn: int
    hurry: bool = False  # Look nothing up.


class WorkOnStepResult(BaseModel):
    actions: list[str]
    enough: bool


class EndStepInput(TryInput):
    failure: str = ""  # Why the last try was cut short.


class _SolverContext:
    """What the three agents have before them."""

    def __init__(self, ctx: RunContext, at: TryInput) -> None:
        self.ctx, self.number = ctx, at.number
        self.chain = load_chain(ctx.store.records, ctx.run_id, at.approach)
        self.task = self.chain.tasks[at.block_id][at.index]
        self.key = try_key(self.task.id, at.number)
        self.done = self.chain.steps_before(at.block_id, self.task.id)
        self.findings = Findings(ctx)
        by_action = {finding.action.id: finding for finding in ctx.all(ActionOutcome, f"{self.task.id}-")}
        self.moves = [
            (move, [by_action[action.id] for action in move.actions if action.id in by_action])
            for move in ctx.all(SolverTurn, f"{self.task.id}/")
        ]
        self.outcomes = [finding for _, found in self.moves for finding in found]

    def prompt(
        self, agent: str, template: str, tokens: int, first: Sequence[str] = (), **values: object
    ) -> Prompt:
        """`first` are the labels that must stay if the notes do not all fit."""
        records, before = self.ctx.store.records, try_key(self.task.id, self.number - 1)
        check = records.get(self.ctx.run_id, before, StepCheck)
        planned = self.chain.planned
        values |= {
            "question": self.ctx.run.question,
            "open": still_open(self.ctx),
            "done": self.done,
            "task": self.task,
            "later": planned[planned.index(self.task) + 1 :],
            "moves": self.moves,
            "rejected": records.get(self.ctx.run_id, before, WriteUp),
            "corrections": check.corrections if check else [],
        }
        labels = [
            *first,
            *(label for finding in reversed(self.outcomes) for label in finding.labels),
            *(label for finding in investigated(self.ctx) for label in finding.labels),
            *(label for step in reversed(self.done) for label in cited_labels(step.write_up.text)),
        ]
        # This step's own runs of code are shown with its moves.
        shown = {
            label for finding in self.outcomes if finding.action.tool == "code" for label in finding.labels
        }
        notes = [self.findings.by_label[label] for label in dict.fromkeys(labels) if label not in shown]
        return Prompt(
            AGENTS[agent],
            template,
            tokens,
            values,
            self.findings.with_context(notes),
            use_reserve=True,
            agent=agent,
        )


@run_activity
def work_on_step(ctx: RunContext, request: WorkOnStepInput) -> WorkOnStepResult:
    def move() -> SolverTurn:
        offer = AgentTools(ctx, without=["documents", "web", "mcp"] if request.hurry else [])
        left = ctx.settings.max_solve_tool_rounds - request.turn
        prefix = f"{context.task.id}-{sum(bool(earlier.actions) for earlier, _ in context.moves) + 1}."

        def use(reply: SolverTurnReply) -> SolverTurn:
            text, actions = (
                printable(reply.work).strip()[:_MAX_WORK_CHARS],
                offer.actions(prefix, reply.calls),
            )
            if not (text or actions):
                raise UnusableReply("There is no work and no call. Give the working of the step.")
            return SolverTurn(work=text, actions=actions, enough=reply.enough)

        return ask_json(
            ctx,
            key,
            context.prompt("solver", "solve_step", 4000, offer=offer, left=left),
            SolverTurnReply,
            use,
        )

    context = _SolverContext(ctx, request)
    key = f"{context.key}/{request.turn:02}"
    doing = "Working on" if request.number == 1 else "Correcting"
    ctx.emit(context.key, "draft", f"{doing}: {context.task.title}", topic_id=request.block_id)
    made = ctx.get_or_create(key, SolverTurn, move)
    return WorkOnStepResult(actions=save_actions(ctx, made.actions), enough=made.enough)


@run_activity
def write_step(ctx: RunContext, request: TryInput) -> None:
    def use(text: str) -> WriteUp:
        write_up = clean_write_up(ctx, context.findings, text, context.findings.by_label)
        found = [label for finding in context.outcomes for label in finding.labels]
        if found and not cited_labels(write_up.text):
            raise UnusableReply(f"It cites nothing. Put a label such as [{found[-1]}] after each result.")
        return write_up

    context = _SolverContext(ctx, request)
    ctx.get_or_create(
        context.key,
        WriteUp,
        lambda: ask_text(ctx, context.key, context.prompt("responder", "write_step", 2500), use),
    )


@run_activity
def check_step(ctx: RunContext, request: TryInput) -> bool:
    def use(reply: CheckReply) -> StepCheck:
        corrections = lines(reply.corrections, 6, 800)
        if not (reply.passed or corrections):
            raise UnusableReply("The step is refused with no correction. Say what is wrong, or pass it.")
        return StepCheck(passed=reply.passed, corrections=corrections)

    def check() -> StepCheck:
        text = ctx.get(context.key, WriteUp).text
        prompt = context.prompt("checker", "check_step", 1500, cited_labels(text), text=text)
        return ask_json(ctx, context.key, prompt, CheckReply, use)

    context = _SolverContext(ctx, request)
    verdict = ctx.get_or_create(context.key, StepCheck, check)
    if not verdict.passed:
        text = f"The checker refuses “{context.task.title}”: {one_line(' '.join(verdict.corrections), 300)}"
        ctx.emit(context.key, "review", text, topic_id=request.block_id, approved=False)
    return verdict.passed


@run_activity
def end_step(ctx: RunContext, request: EndStepInput) -> StepEnding:
    """The last write-up stands, with what the checker said of it."""

    def close() -> SolvedStep:
        if not (write_ups := ctx.all(WriteUp, f"{task.id}/")):
            return SolvedStep(task=task, ending="lost", reason=request.failure)
        step = SolvedStep(task=task, ending="unchecked", write_up=write_ups[-1], reason=request.failure)
        if check := ctx.store.records.get(ctx.run_id, try_key(task.id, len(write_ups)), StepCheck):
            step.ending, step.reason = (
                ("passed", "") if check.passed else ("failed", " ".join(check.corrections))
            )
        return step

    task = load_chain(ctx.store.records, ctx.run_id, request.approach).tasks[request.block_id][request.index]
    step = ctx.get_or_create(task.id, SolvedStep, close)
    text, cited = f"Step {step.ending}: {task.title}", len(cited_labels(step.write_up.text))
    ctx.emit(task.id, "step", text, topic_id=request.block_id, step=request.index + 1, notes=cited)
    return step.ending


def clean_write_up(ctx: RunContext, findings: Findings, text: str, labels: Collection[str]) -> WriteUp:
    """Code gives each step its heading, so the model's own opening one goes, and others rank below it."""
    addresses, language = findings.addresses_cited_in(text), ctx.require_brief().language
    draft = clean_draft(text, labels, addresses, language)
    body = splice(
        draft.body,
        (
            (block.start, block.end, f"### {one_line(block.content)}\n" if block.start else "")
            for block in blocks(draft.body)
            if block.rank and block.depth == 0
        ),
    )
    # What stood under a heading can read differently without it.
    body = clean_draft(body, labels, addresses, language).body if body != draft.body else body
    if not body.strip():
        raise UnusableReply(
            "Nothing of the reply can be used. Write the text, and cite only labels that exist."
        )
    return WriteUp(text=body, removed=draft.removed)
