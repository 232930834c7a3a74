"""What a run of `solve` gives: the fields of its result, and the contents of its files."""

import re
from statistics import fmean
from typing import Any

from longdive.core.report.read_by import read_by
from longdive.core.research.types import PublishedReport
from longdive.core.runs import RunRecord, RunResult
from longdive.core.solve.computation import Calculation
from longdive.core.solve.types import (
    ActionOutcome,
    Inquiry,
    ShortAnswer,
    SolvePlan,
    SolveResult,
    SolverTurn,
    SolveTask,
    StepCheck,
    WriteUp,
    try_key,
)
from longdive.core.text.markdown import CITATIONS, cited_labels, sub_prose
from longdive.core.text.table_headers import table_header
from longdive.store import Store
from longdive.store.solutions import Chain, load_chain

Json = dict[str, Any]

_CITED = re.compile(rf" ?{CITATIONS.pattern}")


def solve_result(store: Store, run: RunRecord, result: RunResult) -> SolveResult:
    chain, notes = load_chain(store.records, run.id), store.notes.all(run.id)
    answers = store.records.all(run.id, ShortAnswer, f"{chain.approach.brief_version}/")
    return SolveResult(
        **dict(result),
        **_analysis_figures(store, run),
        **_step_figures(chain),
        final_answer=result.report,
        short_answer=sub_prose(_CITED, lambda _: "", answers[0].text) if answers and result.report else None,
        avg_confidence=_mean([notes[item.id].confidence for item in result.evidence]),
    )


def investigate_memory(store: Store, run: RunRecord) -> Json | None:
    if not (inquiries := store.records.all(run.id, Inquiry)):
        return None
    findings, notes = _findings(store, run), store.notes.all(run.id)
    snapshots = store.snapshots.get(note.snapshot_id for note in notes.values())
    iterations = [
        {
            "iteration": inquiry.number,
            "reflection": inquiry.reflection,
            "questions": [
                {
                    **_call(finding),
                    "notes": [
                        {
                            "id": label,
                            **notes[label].model_dump(include={"point", "quote", "confidence"}),
                            "read_by": read_by(snapshots[notes[label].snapshot_id], notes[label].span),
                        }
                        for label in finding.labels
                    ],
                }
                for action in inquiry.questions
                if (finding := findings.get(action.id))
            ],
        }
        for inquiry in inquiries
    ]
    figures = _analysis_figures(store, run)
    return {
        "question": run.question,
        **figures,
        "iterations": iterations,
        "remaining_questions": inquiries[-1].open,
    }


def solve_chain(store: Store, run: RunRecord) -> Json | None:
    def tries(task: SolveTask) -> list[Json]:
        found: list[Json] = []
        while moves := records.all(run.id, SolverTurn, f"{(key := try_key(task.id, len(found) + 1))}/"):
            write_up, check = records.get(run.id, key, WriteUp), records.get(run.id, key, StepCheck)
            calls = [_call(findings[a.id]) for move in moves for a in move.actions if a.id in findings]
            work = "\n\n".join(move.work for move in moves if move.work)
            found.append(
                {"work": work, "tool_calls": calls, "text": write_up and write_up.text, "check": check}
            )
        return found

    def step(task: SolveTask) -> Json:
        solved = chain.solved.get(task.id)
        ending = {"status": solved.ending, "reason": solved.reason} if solved else {"status": "unfinished"}
        return {**task.model_dump(), **ending, "in_solution": task in chain.planned, "tries": tries(task)}

    def blocks(plan: Chain) -> list[Json]:
        return [
            {**block.model_dump(exclude={"one_step"}), "steps": list(map(step, plan.tasks[block.id]))}
            for block in plan.approach.blocks
        ]

    records = store.records
    if not (versions := sorted(plan.brief_version for plan in records.all(run.id, SolvePlan))):
        return None
    *earlier, chain = [load_chain(records, run.id, str(version)) for version in versions]
    findings = _findings(store, run)
    return {
        "question": run.question,
        **_step_figures(chain),
        "kept_steps": chain.approach.kept,
        "blocks": blocks(chain),
        "earlier_plans": [{"blocks": blocks(plan)} for plan in earlier],
    }


def citation_memory(store: Store, run: RunRecord) -> Json | None:
    if not (notes := store.notes.all(run.id)) and not store.records.get(run.id, "report", PublishedReport):
        return None
    published = store.records.get(run.id, "report", PublishedReport)
    numbers = {item.id: item.source for item in published.report.evidence} if published else {}
    snapshots = store.snapshots.get(note.snapshot_id for note in notes.values())
    cited = {
        step.task.id: cited_labels(step.write_up.text) for step in load_chain(store.records, run.id).steps
    }
    return {
        "citations": [
            {
                "id": label,
                "source": numbers.get(label),
                "computed": snapshots[note.snapshot_id].computed,
                **snapshots[note.snapshot_id].model_dump(include={"url", "title"}),
                **note.model_dump(include={"point", "quote", "confidence"}),
                "table_header": table_header(snapshots[note.snapshot_id], note.span),
                "read_by": read_by(snapshots[note.snapshot_id], note.span),
                "tool_call": note.topic_id,
                "steps": [id for id, labels in cited.items() if label in labels],
            }
            for label, note in notes.items()
        ]
    }


def calculations(store: Store, run: RunRecord) -> list[Calculation] | None:
    """Of a research run."""
    return store.records.all(run.id, Calculation) or None


def _findings(store: Store, run: RunRecord) -> dict[str, ActionOutcome]:
    return {finding.action.id: finding for finding in store.records.all(run.id, ActionOutcome)}


def _call(finding: ActionOutcome) -> Json:
    result = {"result": finding.summary, "error": finding.error, "evidence": finding.labels}
    return {**finding.action.model_dump(), **result, "artifacts": finding.artifacts}


def _analysis_figures(store: Store, run: RunRecord) -> Json:
    inquiries, findings = store.records.all(run.id, Inquiry), _findings(store, run)
    asked = [
        findings[action.id] for inquiry in inquiries for action in inquiry.questions if action.id in findings
    ]
    # The turn after the last iteration only lists what remains.
    turns = max((inquiry.number for inquiry in inquiries), default=0)
    return {
        "analysis_iterations": min(turns, run.settings.max_analysis_iterations),
        "coverage_rate": _mean([bool(finding.labels) for finding in asked]),
    }


def _step_figures(chain: Chain) -> Json:
    solved = sum(step.ending in ("passed", "unchecked") for step in chain.steps)
    return {"solve_steps": solved, "total_steps": len(chain.planned)}


def _mean(values: list[float]) -> float | None:
    return round(fmean(values), 4) if values else None
