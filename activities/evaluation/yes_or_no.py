"""Judges a rubric of yes-or-no items, in batches, and a long report part by part."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel

from longdive.activities.evaluation.judge import ask_judge, judge_prompt, shown_report
from longdive.activities.llm.calls import fits
from longdive.activities.llm.prompt import Prompt
from longdive.activities.runtime.context import RunContext
from longdive.activities.verification.judge import split_to_fit
from longdive.core.errors import StepFailed, UnusableReply
from longdive.core.evaluation.types import Criterion, JudgedItem
from longdive.core.hashing import key_of
from longdive.core.report.types import Report
from longdive.core.runs import RunRecord
from longdive.core.text.sanitize import one_line
from longdive.core.text.words import estimate_tokens

_ITEMS_A_CALL = 50
_FEWEST_A_CALL = 8  # A part of the report leaves room for these, or each item would cost a call.
_TOKENS_AN_ITEM = 80
_BLOCK_CHARS = 3000
_NO_ROOM = "The question and the item do not fit the judge's window. See --context-window."
_NEEDS_THE_WHOLE = (
    "It is about the whole report, which does not fit the judge's window. See --context-window."
)


class Verdict(BaseModel):
    requirement: int
    reason: str = ""
    verdict: Literal["yes", "no", "unknown"]


class YesOrNoReply(BaseModel):
    verdicts: list[Verdict]


def judge_items(
    ctx: RunContext, run: RunRecord, report: Report, rubric: Sequence[Criterion]
) -> tuple[list[JudgedItem], int]:
    """Each item with its verdict, and the number of parts in which the report was read."""
    judge, text = _Judge(ctx, run), shown_report(report)
    longest = sorted(rubric, key=lambda item: estimate_tokens(item.criterion + item.explanation))
    sample, parts = longest[-_FEWEST_A_CALL:], [text]
    if not judge.has_room(text, sample):
        judge.headings = "\n".join(line for line in text.split("\n") if line.startswith("#"))
        blocks = list(_blocks(text))
        groups = list(split_to_fit(blocks, lambda some: judge.has_room("".join(some), sample)))
        if sum(map(len, groups)) < len(blocks):
            raise StepFailed(_NO_ROOM)
        parts = ["".join(group) for group in groups]

    found: dict[int, JudgedItem] = {}
    for part in parts:
        unmet = [n for n in range(len(rubric)) if n not in found or not found[n].met]
        for number, item in zip(unmet, judge.judge_part(part, [rubric[n] for n in unmet]), strict=True):
            # One part can show that an item is met. That it is not takes the word of every part.
            if number not in found or item.met is not False:
                found[number] = item
    return [found[number] for number in range(len(rubric))], len(parts)


class _Judge:
    def __init__(self, ctx: RunContext, run: RunRecord) -> None:
        self.ctx, self.run = ctx, run
        self.headings: str | None = None  # Only for a report that is read in parts.

    def has_room(self, part: str, items: Sequence[Criterion]) -> bool:
        return fits(self.ctx, self._prompt(part, items), YesOrNoReply)

    def judge_part(self, part: str, items: list[Criterion]) -> list[JudgedItem]:
        if len(items) <= _ITEMS_A_CALL and self.has_room(part, items):
            return self._ask(part, items) if items else []
        if len(items) <= 1:
            return [JudgedItem.of(item, None, _NO_ROOM) for item in items]
        half = len(items) // 2
        return [*self.judge_part(part, items[:half]), *self.judge_part(part, items[half:])]

    def _ask(self, part: str, items: Sequence[Criterion]) -> list[JudgedItem]:
        """What a reply lacks is asked for again, and what it has is kept."""
        given, numbers, failure = dict[int, Verdict](), range(1, len(items) + 1), ""

        def use(reply: YesOrNoReply) -> None:
            for one in reply.verdicts:
                if one.verdict != "unknown" or self.headings is not None:
                    given.setdefault(one.requirement, one)
            if missing := [str(number) for number in numbers if number not in given]:
                raise UnusableReply(f'Verdicts are missing. Say "yes" or "no" to {", ".join(missing)} too.')

        def judged(item: Criterion, one: Verdict | None) -> JudgedItem:
            if one is None or one.verdict == "unknown":
                return JudgedItem.of(item, None, _NEEDS_THE_WHOLE if one else failure)
            return JudgedItem.of(item, one.verdict == "yes", one_line(one.reason, 300))

        key = f"{self.run.id}/{key_of(part, [item.model_dump() for item in items])}"
        try:
            ask_judge(self.ctx, key, self._prompt(part, items), YesOrNoReply, use)
        except StepFailed as error:
            failure = str(error)
        return [judged(item, given.get(number)) for number, item in enumerate(items, 1)]

    def _prompt(self, part: str, items: Sequence[Criterion]) -> Prompt:
        values = {"question": self.run.question, "headings": self.headings, "report": part, "items": items}
        return judge_prompt("eval_yes_or_no", 300 + _TOKENS_AN_ITEM * len(items), **values)


def _blocks(text: str) -> Iterator[str]:
    """Pieces that join to the whole text. A table or a list stays in one unless it is very long."""
    for block in re.split(r"(?<=\n\n)", text):
        for piece in [block] if len(block) <= _BLOCK_CHARS else block.splitlines(keepends=True):
            yield from (piece[at : at + _BLOCK_CHARS] for at in range(0, len(piece), _BLOCK_CHARS))
