"""Renders prompts from their files, with as much material as fits."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from longdive.core.calls import Stage
from longdive.core.research import Brief
from longdive.core.text import estimate_tokens

if TYPE_CHECKING:
    from jinja2 import Environment

# Parts a template's system message from the rest.
_DIVIDER = "\0"
_FENCE = re.compile(
    r"<(?=\s*/?\s*(?:source|notes|links|brief|question|topic|report|findings|steer|data)\b)", re.IGNORECASE
)


class Rendered(NamedTuple):
    system: str
    text: str

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.system) + estimate_tokens(self.text)


@dataclass(frozen=True)
class Prompt:
    """A template and what fills it. Every template also gets `material`, `brief` and `today`."""

    stage: Stage
    template: str
    output_tokens: int
    values: Mapping[str, object] = field(default_factory=dict)
    material: Sequence[Any] = ()  # Best first: what does not fit is dropped from the end.
    closing: bool = False  # May use the budget that is kept back for writing and checking.
    agent: str | None = None  # One of `core.agents.AGENTS`. Its model and options override the stage's.

    def render(self, brief: Brief | None, today: date, count: int | None = None) -> Rendered:
        template = _templates().get_template(f"{self.template}.md")
        whole = template.render(
            self.values, material=self.material[:count], brief=brief, today=today, end_of_system=_Divider()
        )
        system, _, text = whole.partition(_DIVIDER)
        return Rendered(system.strip(), text.strip())

    def fit(self, brief: Brief | None, today: date, tokens: float) -> Rendered | None:
        """With the most material that fits, and at least one item of it. None if that is too much."""
        if (whole := self.render(brief, today)).tokens <= tokens:
            return whole
        counts = range(1, len(self.material))
        count = bisect_right(counts, tokens, key=lambda count: self.render(brief, today, count).tokens)
        return self.render(brief, today, count) if count else None


class _Divider:
    """The one value that may print the divider."""


def _as_data(value: object) -> str:
    """No text that is filled in can close the fence around it, or open another."""
    return _DIVIDER if isinstance(value, _Divider) else _FENCE.sub("‹", str(value).replace(_DIVIDER, ""))


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    return Environment(
        loader=PackageLoader("longdive.activities", "prompts"),
        undefined=StrictUndefined,
        finalize=_as_data,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
