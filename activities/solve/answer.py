"""Ends a solution: the short answer, the steps put together, and all that it lacks said plainly."""

from functools import partial

from longdive.activities.lifecycle import RunOutcome
from longdive.activities.llm.calls import ask_text
from longdive.activities.llm.prompt import Prompt
from longdive.activities.report.causes import record_causes
from longdive.activities.report.findings import Findings
from longdive.activities.report.publish import PublishInput, checked_report, save_report
from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.solve.investigate import still_open
from longdive.activities.solve.steps import clean_write_up
from longdive.core.errors import BudgetSpent, StepFailed
from longdive.core.i18n import phrase
from longdive.core.report.clean_draft import clean_draft
from longdive.core.report.sections import ReportDraft, VerifiedDraft, split_sections
from longdive.core.report.types import Report
from longdive.core.solve.computation import Computation
from longdive.core.solve.layout import lay_out_solution
from longdive.core.solve.types import ShortAnswer, SolvedStep, WriteUp
from longdive.core.text.markdown import cited_labels, escape
from longdive.core.text.sanitize import counted, one_line
from longdive.store.solutions import Chain, load_chain


class SolutionInput(ActivityInput):
    approach: str  # Also the key of the short answer.
    cap: str = ""


@run_activity
def assemble_solution(ctx: RunContext, request: SolutionInput) -> bool:
    """Saves the steps as a draft, and returns whether every step was reached."""

    def assemble() -> ReportDraft:
        language, answer = ctx.require_brief().language, ctx.all(ShortAnswer, f"{request.approach}/")
        parts: list[WriteUp] = [*answer]
        for number, step in enumerate(written, 1):
            heading = _heading(step, number if chain.planned[1:] else 0, language)
            parts.append(step.write_up.model_copy(update={"text": f"{heading}\n\n{step.write_up.text}"}))
        removed = [sentence for part in parts for sentence in part.removed]
        return ReportDraft(sections=[s for part in parts for s in split_sections(part.text)], removed=removed)

    chain = load_chain(ctx.store.records, ctx.run_id, request.approach)
    written = [step for step in chain.steps if step.ending != "lost"]
    ctx.get_or_create(f"v{request.approach}", ReportDraft, assemble)
    return len(chain.steps) == len(chain.planned)


@run_activity
def answer_problem(ctx: RunContext, request: SolutionInput) -> None:
    def use(text: str) -> ShortAnswer:
        labels = [label for step in chain.steps for label in cited_labels(step.write_up.text)]
        return ShortAnswer(**clean_write_up(ctx, Findings(ctx), text, labels).model_dump())

    chain = load_chain(ctx.store.records, ctx.run_id, request.approach)
    values = {"question": ctx.run.question, "done": chain.steps, "undone": _undone(chain)}
    prompt = Prompt("final_report", "answer_problem", 600, values, use_reserve=True, agent="answerer")
    ctx.emit(f"answer/{request.approach}", "draft", "Writing the short answer")
    ctx.get_or_create(
        f"{request.approach}/", ShortAnswer, lambda: ask_text(ctx, request.approach, prompt, use)
    )


@run_activity
def ensure_solution(ctx: RunContext, request: SolutionInput) -> None:
    """Raises the reason why there is no solution, if no step was written."""
    steps = load_chain(ctx.store.records, ctx.run_id, request.approach).steps
    if all(step.ending == "lost" for step in steps):
        if request.cap:
            raise BudgetSpent(request.cap)
        raise StepFailed(f"No step could be solved. {steps[0].reason if steps else ''}".strip())


@run_activity
def publish_solution(ctx: RunContext, request: PublishInput) -> RunOutcome:
    def summary(report: Report) -> str:
        steps, sources = counted(len(chain.steps), "step"), counted(len(report.sources), "source")
        return f"The solution has {steps} and cites {sources}."

    chain = load_chain(ctx.store.records, ctx.run_id, request.key.removeprefix("v"))
    return save_report(ctx, lambda: _build(ctx, request, chain), summary)


def _undone(chain: Chain) -> list[str]:
    return [task.title for task in chain.planned if task.id not in chain.solved]


def _heading(step: SolvedStep, number: int, language: str) -> str:
    """A title may hold LaTeX, so it is cleaned as prose is, and escaped only if nothing is left."""
    mark = f" ({phrase(language, 'failed_check')})" if step.ending == "failed" else ""
    if not number:
        return f"## {phrase(language, 'solution')}{mark}"
    start = f"## {number}. "
    cleaned = one_line(clean_draft(f"{start}{step.task.title}", ()).body)
    return (cleaned if cleaned.startswith(start) else start + escape(step.task.title)) + mark


def _build(ctx: RunContext, request: PublishInput, chain: Chain) -> Report:
    language, draft = ctx.require_brief().language, ctx.get(request.key, VerifiedDraft)
    gaps, limits = [], []
    for step in chain.steps:
        if step.ending == "failed":
            gaps.append(
                phrase(language, "step_failed", step=step.task.title, reason=one_line(step.reason, 600))
            )
            continue
        record_causes(ctx, step.reason)
        if step.ending == "lost":
            gaps.append(phrase(language, "step_lost", step=step.task.title))
        elif step.reason:
            limits.append(phrase(language, "step_unchecked", step=step.task.title))
    gaps += [phrase(language, "step_undone", step=title) for title in _undone(chain)]
    if request.failure:
        limits.append(phrase(language, "no_answer"))
    limits += [phrase(language, "topic_empty", topic=question) for question in still_open(ctx)]
    if not cited_labels(ctx.get(request.key, ReportDraft).body):
        limits.append(phrase(language, "unbacked"))
    lay_out = partial(lay_out_solution, ctx.require_brief(), ctx.all(Computation))
    return checked_report(ctx, request, draft, gaps, limits, lay_out=lay_out)
