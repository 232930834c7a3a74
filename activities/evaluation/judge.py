"""The scores that need a judge. Its calls are on the evaluation's ledger, so a task's cost stays its own."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from pydantic import BaseModel

from longdive.activities.llm.calls import ask_json, fits
from longdive.activities.llm.prompt import Prompt
from longdive.activities.runtime.context import RunContext
from longdive.activities.verification.judge import JudgeReply, show, split_to_fit
from longdive.core.budget import evaluation_cap_reached
from longdive.core.errors import BudgetSpent, StepFailed, UnusableReply
from longdive.core.evaluation.metrics import rubric_scores
from longdive.core.evaluation.types import JUDGE, Criterion, EvalTask
from longdive.core.report.types import Report
from longdive.core.runs import RunRecord
from longdive.core.text.sanitize import one_line
from longdive.core.urls import host_of
from longdive.core.verification.prepare_claims import ClaimPreparer
from longdive.core.verification.types import SOUND, ClaimToJudge

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

_CLAIMS_A_CALL = 30
_TOKENS_AN_ITEM = 80
_BEST_MARK = 10
_LINK = re.compile(r"\]\((\w+://\S*)\)")

# For a task that has neither an answer nor a rubric.
GENERAL_RUBRIC = [
    Criterion(dimension=dimension, criterion=criterion)
    for dimension, criterion in {
        "comprehensiveness": "It covers every side of the question that matters, with specific facts and figures.",
        "insight": "It explains causes, weighs conflicting evidence, and draws conclusions that follow from it.",
        "instruction_following": "It answers what was asked, within the scope and in the form that were asked for.",
        "readability": "It leads with its answer, is well ordered, and is clear without padding.",
    }.items()
]


class AnswerReply(BaseModel):
    answer: str


class CriterionScore(BaseModel):
    criterion: int
    reason: str = ""
    score: float


class RubricReply(BaseModel):
    marks: list[CriterionScore]


def read_answer(ctx: RunContext, run: RunRecord, report: Report) -> str:
    """The judge is not told the right answer."""
    prompt = judge_prompt("eval_answer", 200, question=run.question, report=report.labelled)
    return ask_judge(ctx, run.id, prompt, AnswerReply, lambda reply: one_line(reply.answer, 500))


def mark_rubric(ctx: RunContext, run: RunRecord, report: Report, task: EvalTask) -> dict[str, float]:
    rubric = task.rubric or GENERAL_RUBRIC

    def use(reply: RubricReply) -> dict[str, float]:
        marks, numbers = {mark.criterion: mark.score for mark in reply.marks}, range(1, len(rubric) + 1)
        if not all(0 <= marks.get(number, -1) <= _BEST_MARK for number in numbers):
            raise UnusableReply(
                f"Marks are missing. Give each criterion, 1 to {len(rubric)}, a score of 0 to 10."
            )
        return rubric_scores(rubric, [marks[number] / _BEST_MARK for number in numbers])

    tokens = 300 + _TOKENS_AN_ITEM * len(rubric)
    prompt = judge_prompt(
        "eval_rubric", tokens, question=run.question, report=shown_report(report), rubric=rubric
    )
    return ask_judge(ctx, run.id, prompt, RubricReply, use)


def citation_support(ctx: RunContext, run: RunRecord, report: Report) -> float:
    """The share of cited claims that their quotes bear out. The run's own verdicts play no part."""
    claims = [claim for claim in report.claims if claim.evidence]
    if not claims:
        raise StepFailed("The report has no cited claim.")
    notes = ctx.store.notes.all(run.id)
    snapshots = ctx.store.snapshots.get(note.snapshot_id for note in notes.values())
    files = ClaimPreparer(notes, snapshots, list, judged=True, given=run.question)
    cases = [
        ClaimToJudge(
            text=claim.text, start=claim.start, end=claim.end, labels=claim.evidence, evidence=claim.evidence
        )
        for claim in claims
    ]

    def prompt(batch: Sequence[ClaimToJudge]) -> Prompt:
        labels = dict.fromkeys(label for case in batch for label in case.evidence)
        passages = [show(label, files.quote(label)) for label in labels]
        return judge_prompt(
            "judge", 300 + _TOKENS_AN_ITEM * len(batch), cases=batch, passages=passages, question=run.question
        )

    def count_sound(batch: Sequence[ClaimToJudge]) -> int:
        def use(reply: JudgeReply) -> int:
            verdicts, numbers = {f.claim: f.verdict for f in reply.verdicts}, range(1, len(batch) + 1)
            if not verdicts.keys() >= set(numbers):
                raise UnusableReply(f"Verdicts are missing. Give one for each claim, 1 to {len(batch)}.")
            return sum(verdicts[number] in SOUND for number in numbers)

        return ask_judge(ctx, f"{run.id}/{batch[0].start}+{len(batch)}", prompt(batch), JudgeReply, use)

    batches = list(
        split_to_fit(
            cases, lambda batch: len(batch) <= _CLAIMS_A_CALL and fits(ctx, prompt(batch), JudgeReply)
        )
    )
    if sum(map(len, batches)) < len(cases):
        raise StepFailed("A claim and its quotes do not fit the judge's window.")
    return sum(map(count_sound, batches)) / len(cases)


def shown_report(report: Report) -> str:
    """A source's site says how far to trust it. The rest of its address would only fill the window."""
    return _LINK.sub(lambda link: f"]({host_of(link[1])})", report.markdown)


def judge_prompt(template: str, output_tokens: int, **values: object) -> Prompt:
    # Nothing is `material`, which may be cut: a score for a part of a report would pass for one of the whole.
    return Prompt("review", template, output_tokens, values, use_reserve=True, agent=JUDGE)


def ask_judge(ctx: RunContext, key: str, prompt: Prompt, schema: type[M], use: Callable[[M], T]) -> T:
    if not fits(ctx, prompt, schema):
        raise StepFailed("The report does not fit the judge's window. See --context-window.")
    try:
        return ask_json(ctx, key, prompt, schema, use)
    except BudgetSpent:
        raise evaluation_cap_reached(ctx.run_id, ctx.settings) from None
