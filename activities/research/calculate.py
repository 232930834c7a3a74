"""Makes a calculation that the supervisor of a research run has ordered."""

from pydantic import BaseModel

from longdive.activities.llm.calls import ask_json
from longdive.activities.llm.prompt import Prompt
from longdive.activities.report.causes import record_causes
from longdive.activities.report.findings import Findings
from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.sources.run_code import checked_working, compute, describe_code
from longdive.core.errors import StepFailed, UnusableReply
from longdive.core.evidence import Working
from longdive.core.i18n import phrase
from longdive.core.llm.reply_parsing import up_to
from longdive.core.research.types import Round
from longdive.core.solve.computation import Calculation
from longdive.core.solve.input_notes import InputNotes
from longdive.core.solve.inputs import MAX_INPUTS, GivenInput, require_stated_assumptions
from longdive.core.text.sanitize import one_line
from longdive.core.text.words import terms

_TRIES = 3
_NOTES_SHOWN = 60


class CalculationReply(BaseModel):
    title: str = ""
    inputs: list[GivenInput] = up_to(MAX_INPUTS)
    assumptions: str = ""
    code: str = ""
    missing: str = ""


class CalculateInput(ActivityInput):
    round: int
    index: int


@run_activity
def calculate(ctx: RunContext, request: CalculateInput) -> None:
    order = ctx.get(f"{request.round:02}", Round).calculations[request.index]
    make_calculation(ctx, f"round{request.round}-calculation{request.index + 1}", order)


def make_calculation(ctx: RunContext, id: str, order: str, replaces: str = "") -> None:
    """`replaces` is the label of an earlier one, whose code and inputs it starts from."""
    ctx.emit(id, "draft", f"Calculating: {one_line(order, 200)}", calculation=id)
    done = ctx.get_or_create(id, Calculation, lambda: _calculate(ctx, id, order, replaces))
    if done.failure:
        ctx.emit(id, "warning", f"A calculation could not be made: {done.failure}")


def failed_calculations(ctx: RunContext, language: str, *, gaps: bool) -> list[str]:
    """Those that are gaps of the report, or the others, which are its limits: they say which figure is lacking."""
    failed = [done for done in ctx.all(Calculation) if done.failure and done.is_gap == gaps]
    record_causes(ctx, *(done.failure for done in failed if gaps))
    return [
        f"{phrase(language, 'calculation_failed', step=one_line(done.order, 200))} {'' if gaps else done.failure}"
        for done in failed
    ]


def _calculate(ctx: RunContext, id: str, order: str, replaces: str) -> Calculation:
    def use(reply: CalculationReply) -> tuple[CalculationReply, Working | None]:
        if not reply.code.strip():
            if not reply.missing.strip():
                raise UnusableReply("There is no code. Give it, or say in `missing` which figure is lacking.")
            return reply, None
        if not reply.inputs:
            raise UnusableReply("It has no inputs. List in `inputs` each figure that the code starts from.")
        working = checked_working(ctx, reply.code, reply.inputs, findings.allowed, reply.assumptions)
        require_stated_assumptions(working)
        return reply, working

    def failed(cause: str) -> Calculation:
        return done.model_copy(update={"failure": cause, "is_gap": True})

    findings, done, wanted = Findings(ctx), Calculation(order=order), set(terms(order))
    notes = sorted(
        findings.notes, key=lambda note: -len(wanted.intersection(terms(f"{note.point} {note.quote}")))
    )
    earlier = findings.by_label.get(replaces)
    method = earlier.working if earlier else None
    inputs = InputNotes(findings.allowed).behind([earlier] if earlier else [])
    material = findings.with_context({note.label: note for note in [*inputs, *notes[:_NOTES_SHOWN]]}.values())
    for number in range(1, _TRIES + 1):
        values = {"order": order, "code": describe_code(ctx), "failed": done.runs[-1:], "earlier": method}
        prompt = Prompt("research", "calculate", 3000, values, material, agent="calculator")
        try:
            reply, working = ask_json(ctx, f"{id}/{number}", prompt, CalculationReply, use)
        except StepFailed as error:
            return failed(str(error))
        if not working:
            return done.model_copy(update={"failure": one_line(reply.missing, 400)})
        done.inputs = list(dict.fromkeys(one.label for one in reply.inputs if one.label in findings.by_label))
        done.assumptions, title = working.assumptions, one_line(reply.title or order, 150)
        done.runs.append(compute(ctx, id if number == 1 else f"{id}-try{number}", title, working))
        if not done.runs[-1].error:
            return done
    return failed(one_line(done.runs[-1].error.splitlines()[-1], 200))
