"""How the kinds of run differ. Code asks a run's row, and does not compare its mode."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Mode = Literal[
    "deep", "quick", "thorough", "table", "solve", "follow-up", "refresh", "revise", "check", "eval"
]
ResearchMode = Literal["deep", "quick", "thorough"]


@dataclass(frozen=True)
class RunKind:
    workflow: str  # The name of its workflow type.
    outputs: Literal["research", "solve", "check", "eval"] = "research"  # The files that it leaves.
    max_notes: int = 20  # In one reply, unless the setting is given.
    report_words: int = 4000  # Where neither the setting nor the plan gives a length.
    most_words: int = 12_000  # That a plan may give.
    defaults: Mapping[str, object] = field(default_factory=dict)  # In place of the settings' own.
    reads_whole: bool = (
        False  # If not, it reads only ranked passages, and keeps no more than `max_notes` of them.
    )
    reads_all: bool = False  # Every given document and every relevant source is read whole.
    max_topics: int = 30  # In its first plan.
    steerable: bool = True
    supervised: bool = False  # A supervisor may add rounds of research.
    single_pass: bool = False  # All topics start at once, and each gets one step.
    multi_step: bool = False  # A researcher is offered further steps, and tools to call for them.
    searches: bool = True  # If not, it reads only what it is given.
    solves: bool = False  # Agents choose each search and tool call, in place of researchers with topics.
    tabulates: bool = False  # Its report is an evidence table with a summary.
    has_tasks: bool = False  # Its tasks share its cost cap, and end and are deleted with it.
    inherits: bool = False  # It starts from a copy of its parent's evidence. Any other child is a task.
    keeps_report: bool = False  # Its report is a new version of its parent's.
    revises: bool = False  # It changes that report as instructed, and takes over all of its parent's notes.
    repeats_parent: bool = False  # It asks its parent's question again, of the sources as they are now.
    can_be_followed_up: bool = True
    can_be_refreshed: bool = True  # And revised.


RUN_KINDS: dict[Mode, RunKind] = {
    "deep": RunKind("Research", supervised=True, multi_step=True, reads_whole=True),
    "thorough": RunKind(
        "Research",
        most_words=20_000,
        defaults={"max_tokens": 10_000_000, "researcher_minutes": 120},
        supervised=True,
        multi_step=True,
        reads_whole=True,
        reads_all=True,
    ),
    "quick": RunKind(
        "Research", max_notes=4, report_words=800, most_words=800, max_topics=5, single_pass=True
    ),
    "table": RunKind(
        "Table",
        report_words=250,
        most_words=1000,
        defaults={"max_tokens": 10_000_000, "max_concurrent_research_units": 8},
        supervised=True,
        multi_step=True,
        reads_whole=True,
        tabulates=True,
    ),
    "follow-up": RunKind(
        "FollowUp",
        report_words=800,
        most_words=4000,
        supervised=True,
        multi_step=True,
        reads_whole=True,
        inherits=True,
    ),
    "refresh": RunKind("Refresh", reads_whole=True, inherits=True, keeps_report=True, repeats_parent=True),
    "revise": RunKind(
        "Revise", multi_step=True, reads_whole=True, inherits=True, keeps_report=True, revises=True
    ),
    "solve": RunKind("Solve", outputs="solve", max_notes=6, solves=True, can_be_refreshed=False),
    "check": RunKind(
        "Check",
        outputs="check",
        steerable=False,
        searches=False,
        can_be_followed_up=False,
        can_be_refreshed=False,
    ),
    "eval": RunKind("Evaluation", outputs="eval", steerable=False, has_tasks=True, can_be_refreshed=False),
}
