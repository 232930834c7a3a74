"""Scores one run of an evaluation. What cannot be scored gets a reason, never a zero."""

from collections.abc import Callable, Mapping, Sequence

from longdive.activities.evaluation.judge import GENERAL_RUBRIC, citation_support, mark_rubric, read_answer
from longdive.activities.evaluation.tasks import TaskInput
from longdive.activities.evaluation.yes_or_no import judge_items
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.core.errors import RunNotFound, StepFailed
from longdive.core.evaluation.metrics import (
    answer_scores,
    overlap_ms,
    recall_scores,
    rubric_scores,
    score_names,
)
from longdive.core.evaluation.types import EXPERIMENT, JUDGE, EvalTask, Experiment, JudgedItem, TaskScores
from longdive.core.hashing import key_of
from longdive.core.llm.types import NO_MODEL
from longdive.core.report.types import Report
from longdive.core.research.types import PublishedReport
from longdive.core.runs import RunRecord
from longdive.core.text.sanitize import one_line
from longdive.store.evaluations import saved_task

_Measure = tuple[Sequence[str], Callable[[], Mapping[str, float]]]


@run_activity
def score_task(ctx: RunContext, request: TaskInput) -> None:
    row = ctx.get_or_create(request.task_run_id, TaskScores, lambda: _score(ctx, request))
    which = (
        f"{'Baseline' if row.baseline else 'Task'} {row.number} of {ctx.get(EXPERIMENT, Experiment).count}"
    )
    cause = f" {row.message}" if row.status == "failed" else ""
    text = f"{which} ({one_line(str(row.id))}): {row.status}.{cause}"
    ctx.emit(row.run_id, "task", text, run_id=row.run_id, status=row.status, scores=row.scores)


def _score(ctx: RunContext, request: TaskInput) -> TaskScores:
    task = saved_task(ctx.store.records, ctx.run_id, request.number)
    row = TaskScores(
        number=request.number,
        id=task.id,
        prompt_key=key_of(task.prompt),
        run_id=request.task_run_id,
        baseline=request.baseline,
        status="cancelled",
    )
    try:
        # Its workflow has closed. If that was by termination, it could not say so.
        ctx.store.events.change_status(
            row.run_id, "ended", "cancelled", "Its workflow was ended from outside."
        )
        run = ctx.store.runs.get(row.run_id)
    except RunNotFound:
        run = ctx.run.model_copy(
            update={"id": row.run_id, "status": "cancelled", "message": "It was deleted."}
        )
    row.status, row.message = run.status, run.message
    sheet = _TaskScorer(ctx, task, run, row)
    for names, measure in sheet.measures():
        try:
            if run.status in ("failed", "cancelled"):
                raise StepFailed(f"The run {'failed' if run.status == 'failed' else 'was cancelled'}.")
            row.scores |= measure()
        except StepFailed as error:
            row.unscored |= dict.fromkeys(names, str(error))
    return row


class _TaskScorer:
    def __init__(self, ctx: RunContext, task: EvalTask, run: RunRecord, row: TaskScores) -> None:
        self.ctx, self.task, self.run, self.row = ctx, task, run, row
        published = ctx.store.records.get(run.id, "report", PublishedReport)
        self.report = published.report if published else None
        self.usage = ctx.store.ledger.usage([run.id])[run.id]
        self.events = ctx.store.events.after(run.id)

    def measures(self) -> list[_Measure]:
        """Those that apply to this task."""
        task, rubric = self.task, self.task.rubric or GENERAL_RUBRIC
        found: list[_Measure] = [(["citation_support"], self._support)]
        if task.answers:
            found.append((["exact_match", "f1"], self._answer))
        if task.gold:
            recall = recall_scores(self.report.sources if self.report else [], task.gold)
            found.append((list(recall), lambda: recall))
        if task.rubric or not task.answers:
            names = list(rubric_scores(rubric, [0] * len(rubric)))
            found.append((names, self._items if task.yes_or_no else self._marks))
        if not self.row.baseline and not self.run.kind.solves:
            if task.expected_researchers is not None:
                found.append((["tool_call_count_match"], self._researchers))
            if self.run.setup.models.get("research") != NO_MODEL:
                found.append((["parallel_overlap_ms"], self._overlap))
        return [*found, (["calls", "tokens", "worked_seconds"], self._effort), (["cost_usd"], self._cost)]

    def _require_judge(self) -> None:
        if not self.ctx.has_model("review", JUDGE):
            raise StepFailed("There is no judge. Give --judge-model.")

    def _judged(self) -> Report:
        self._require_judge()
        if not self.report:
            raise StepFailed("The run found no evidence, so there is no report.")
        return self.report

    def _support(self) -> dict[str, float]:
        return {"citation_support": citation_support(self.ctx, self.run, self._judged())}

    def _marks(self) -> dict[str, float]:
        return mark_rubric(self.ctx, self.run, self._judged(), self.task)

    def _items(self) -> dict[str, float]:
        self._require_judge()
        row, rubric = self.row, self.task.rubric
        if self.report:
            row.items, row.report_parts = judge_items(self.ctx, self.run, self.report, rubric)
        else:
            row.items = [JudgedItem.of(item, False, "The run found no evidence.") for item in rubric]
        scores = rubric_scores(rubric, [item.met for item in row.items])
        for item in row.items:
            row.unscored |= {name: item.reason for name in score_names(item.dimension) if name not in scores}
        return scores

    def _answer(self) -> dict[str, float]:
        self._require_judge()
        self.row.answer = read_answer(self.ctx, self.run, self.report) if self.report else ""
        return answer_scores(self.row.answer, self.task.answers)

    def _researchers(self) -> dict[str, float]:
        started = sum(event.kind == "topic" for event in self.events)
        return {"tool_call_count_match": float(started == self.task.expected_researchers)}

    def _overlap(self) -> dict[str, float]:
        if (overlap := overlap_ms(self.run, self.events)) is None:
            raise StepFailed("The run was without a worker for a while.")
        return {"parallel_overlap_ms": overlap}

    def _effort(self) -> dict[str, float]:
        return {
            "calls": self.usage.calls,
            "tokens": self.usage.tokens,
            "worked_seconds": self.run.worked_seconds,
        }

    def _cost(self) -> dict[str, float]:
        if self.usage.cost_usd is None:
            raise StepFailed("The model's price is unknown. Give --input-price and --output-price.")
        return {"cost_usd": self.usage.cost_usd}
