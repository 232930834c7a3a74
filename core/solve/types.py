"""What each agent of `solve` decides and saves."""

from typing import Literal

from pydantic import BaseModel

from longdive.core.control import ChildState, RunState
from longdive.core.evidence import Working
from longdive.core.records import Record
from longdive.core.runs import RunResult

# `failed` is by the checker after every correction, and `lost` has no text at all.
StepEnding = Literal["passed", "unchecked", "failed", "lost"]


class Action(Record, kind="action"):
    """One use of a tool."""

    id: str
    tool: str
    purpose: str
    input: str
    working: Working | None = None  # Of code: its checked inputs, and its other figures.


class ActionOutcome(Record, kind="finding"):
    """What came of an action, under the same id."""

    action: Action
    summary: str = ""  # The note-taker's, or the output of code.
    error: str = ""
    labels: list[str] = []
    artifacts: list[str] = []


class Inquiry(Record, kind="inquiry"):
    """One turn of the investigator. With no questions, the investigation is over."""

    number: int
    reflection: str = ""
    questions: list[Action] = []
    open: list[str] = []  # Needed, and not found.
    one_step: bool = False  # The problem needs no planner.


class SolveTask(BaseModel):
    """What one step is to do."""

    id: str
    title: str
    goal: str


class PlanBlock(SolveTask):
    after: list[str] = []  # The earlier blocks that it builds on, directly or not.
    one_step: bool = False  # It needs no manager.


class SolvePlan(Record, kind="approach"):
    """The plan for one version of the brief."""

    brief_version: int
    kept: list[str] = []  # The steps from before a steer that still hold.
    blocks: list[PlanBlock] = []


class BlockSteps(Record, kind="breakdown"):
    """A block's steps, under its id."""

    tasks: list[SolveTask]


class SolverTurn(Record, kind="move"):
    """One turn of the solver."""

    work: str = ""
    actions: list[Action] = []
    enough: bool = False  # If the actions succeed, the step can be written up.


class WriteUp(Record, kind="write_up"):
    """One try at a step, as the reader would see it."""

    text: str
    removed: list[str] = []  # Sentences that cited only labels which do not exist.


class StepCheck(Record, kind="step_check"):
    passed: bool
    corrections: list[str] = []


class SolvedStep(Record, kind="solved_step"):
    task: SolveTask
    ending: StepEnding
    write_up: WriteUp = WriteUp(text="")
    reason: str = ""  # The checker's last objections, or why it gave no verdict.


class ShortAnswer(WriteUp, kind="short_answer"):
    """The answer alone, which goes above the steps."""


class SolveState(RunState):
    plan_shown: bool = False  # At a checkpoint.


class InvestigationState(ChildState):
    iteration: int = 1


class SolveStepsState(ChildState):
    approach: str  # Its key.
    after: dict[str, list[str]]  # By block, those that it waits for.
    has_steps: bool = False  # Whether any step has been written up.
    steps_done: dict[str, int] = {}  # By block.
    blocks_ended: list[str] = []
    cap: str = ""


class ChildResult(BaseModel):
    """Why a child stopped short, if it did."""

    cap: str = ""
    interrupted: bool = False
    failure: str = ""


class SolveResult(RunResult):
    final_answer: str | None = None  # The whole solution, as in `report`.
    short_answer: str | None = None
    analysis_iterations: int = 0
    solve_steps: int = 0  # Those that were written up and did not fail their check.
    total_steps: int = 0
    coverage_rate: float | None = None  # None when the investigator asked nothing.
    avg_confidence: float | None = None  # None when the solution cites nothing.


def try_key(step_id: str, number: int) -> str:
    return f"{step_id}/{number:02}"


def id_prefix(brief_version: int) -> str:
    """Keeps what is planned after a steer apart from what was planned before."""
    return "" if brief_version == 1 else f"v{brief_version}-"
