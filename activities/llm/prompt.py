"""Renders prompts from their files, with as much material as fits."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from longdive.activities.llm.templates import DIVIDER, fill
from longdive.core.llm.types import Image, Stage
from longdive.core.research.types import Brief
from longdive.core.text.words import estimate_tokens


class RenderedPrompt(NamedTuple):
    system: str
    text: str
    material: int  # How many items of it are shown.

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.system) + estimate_tokens(self.text)


@dataclass(frozen=True)
class Prompt:
    """A template and what fills it. Every template also gets `material`, `question`, `brief` and `today`."""

    stage: Stage
    template: str
    output_tokens: int
    values: Mapping[str, object] = field(default_factory=dict)
    material: Sequence[Any] = ()  # Best first: what does not fit is dropped from the end.
    most: Mapping[str, int] = field(default_factory=dict)  # Tighter bounds for the lists of a JSON reply.
    use_reserve: bool = False  # May use the budget that is kept back for writing and checking.
    agent: str | None = None  # One of `core.agents.AGENTS`. Its model and options override the stage's.
    image: Image | None = None
    folder: Path | None = None  # The worker's `prompts_dir`.

    def render(self, brief: Brief | None, today: date, count: int | None = None) -> RenderedPrompt:
        values = {**self.values, "material": self.material[:count], "brief": brief, "today": today}
        system, _, text = fill(self.folder, f"{self.template}.md", values).rpartition(DIVIDER)
        return RenderedPrompt(system.strip(), text.strip(), len(self.material[:count]))

    def fit(self, brief: Brief | None, today: date, tokens: float) -> RenderedPrompt | None:
        """With the most material that fits, and at least one item of it. None if that is too much."""
        if (whole := self.render(brief, today)).tokens <= tokens:
            return whole
        counts = range(1, len(self.material))
        count = bisect_right(counts, tokens, key=lambda count: self.render(brief, today, count).tokens)
        return self.render(brief, today, count) if count else None
