"""What each researcher did, step by step, told from a run's events."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from longdive.core.runs import Event


@dataclass
class StepView:
    """One step of a researcher."""

    queries: list[str] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)  # Titles by URL.
    remarks: list[str] = field(default_factory=list)
    outcome: str = ""  # Empty while it goes on.


def steps_by_topic(events: Sequence[Event]) -> dict[str, list[StepView]]:
    found: dict[str, list[StepView]] = defaultdict(list)
    for event in events:
        if not event.topic_id or event.kind not in ("search", "pages", "warning", "tool", "review", "step"):
            continue
        steps = found[event.topic_id]
        if not steps or steps[-1].outcome:
            steps.append(StepView())
        match event.kind:
            case "search" if event.data["query"] not in steps[-1].queries:
                steps[-1].queries.append(event.data["query"])
            case "pages":
                steps[-1].sources |= event.data["sources"]
            case "warning" | "tool" | "review":
                steps[-1].remarks.append(event.text)
            case "step":
                steps[-1].outcome = event.text
    return found
