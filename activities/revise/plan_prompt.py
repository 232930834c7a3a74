"""What a revision's planner is shown, and the shape of its reply."""

import re
from collections.abc import Sequence
from functools import cached_property

from pydantic import BaseModel

from longdive.activities.llm.calls import limits
from longdive.activities.llm.prompt import Prompt
from longdive.activities.reading.already_read import given_documents
from longdive.activities.report.findings import Findings
from longdive.activities.report.write import shortened
from longdive.activities.research.plan import PlanInput, plan_tokens
from longdive.activities.research.plan_follow_up import relevant_notes
from longdive.activities.research.survey import document_lines
from longdive.activities.research.topics_from_reply import MAX_SECTIONS, MAX_TOPICS, NewTopic, research_values
from longdive.activities.revise.earlier import EarlierReport, newest_plan
from longdive.activities.runtime.context import RunContext
from longdive.activities.sources.run_code import may_compute
from longdive.activities.table.table_from_reply import TableChanges, row_names
from longdive.core.evidence import Note
from longdive.core.llm.reply_parsing import up_to
from longdive.core.report.source_names import shown_name
from longdive.core.report.types import Source
from longdive.core.research.checklist import MOST_ITEMS
from longdive.core.research.note_selection import with_points_alone
from longdive.core.research.types import Topic
from longdive.core.revise.earlier_limits import EarlierLimits
from longdive.core.revise.replies import length_of
from longdive.core.revise.sections import TABLE_PLACE
from longdive.core.table.figures import FIGURES_TOPIC
from longdive.core.table.markdown import excerpt
from longdive.core.table.plan import row_of
from longdive.core.text.markdown import CITATIONS, LABEL
from longdive.core.text.words import terms

_REPORT_TOKENS = 40_000
_TABLE_TOKENS = 4000
_NOTES_SHOWN = 120
_SOURCES_SHOWN = _ROWS_SHOWN = 200


class ChangedSection(BaseModel):
    section: int
    instruction: str = ""
    heading: str = ""
    words: int = 0
    sums_up: bool = False


class AddedSection(BaseModel):
    heading: str
    after: int | None = None
    instruction: str = ""
    words: int = 0
    sums_up: bool = False


class NewCalculation(BaseModel):
    order: str
    replaces: int = 0


class RedoCells(BaseModel):
    rows: list[str] = up_to(300)
    columns: list[str] = up_to(50)
    only_empty: bool = False


class TableEdits(TableChanges):
    redo: list[RedoCells] = up_to(50)
    condition: str = ""
    discover: str = ""
    add_new_documents: bool = False


class RevisionPlanReply(BaseModel):
    clarifying_question: str = ""
    change: list[ChangedSection] = up_to(MAX_SECTIONS)
    add: list[AddedSection] = up_to(MAX_SECTIONS)
    remove: list[int] = up_to(MAX_SECTIONS)
    order: list[int] = up_to(MAX_SECTIONS)
    answer_may_change: bool = False
    drop_sources: list[int] = up_to(100)
    limits_sources: bool = False
    notes: list[int] = up_to(_NOTES_SHOWN)
    new_items: list[str] = up_to(MOST_ITEMS)
    remove_items: list[int] = up_to(MOST_ITEMS)
    topics: list[NewTopic] = up_to(MAX_TOPICS)
    calculations: list[NewCalculation] = up_to(5)
    title: str = ""
    language: str = ""
    brief: str = ""
    assumptions: str = ""
    demands: list[str] = up_to(30)
    words_asked: int = 0
    mends: list[int] = up_to(30)
    not_followed: list[str] = up_to(20)


class RevisionPlanReplyWithTable(RevisionPlanReply):
    table: TableEdits = TableEdits()


class PlanPrompt:
    """It numbers sections and sources as the report does, since that is how an instruction names them."""

    def __init__(
        self, ctx: RunContext, earlier: EarlierReport, request: PlanInput, steers: Sequence[str]
    ) -> None:
        self._ctx, self._earlier, self._request, self.steers = ctx, earlier, request, steers
        asked = earlier.request
        self._said = " ".join([asked.instruction, *steers, *asked.rows, asked.selection[:1000]])
        self.schema = RevisionPlanReplyWithTable if earlier.brief.table else RevisionPlanReply
        self.findings, self.remarks = Findings(ctx), EarlierLimits(earlier.run).remarks

    @cached_property
    def notes(self) -> list[Note]:
        """Those that the report does not use, the most fitting first."""
        cited = {label for section in self._earlier.sections for label in section.notes}
        unused = [
            note
            for note in self.findings.allowed
            if note.label not in cited and note.topic_id != FIGURES_TOPIC and not row_of(note.topic_id)
        ]
        return [note for _, note in relevant_notes(self._said, unused)[:_NOTES_SHOWN]]

    def prompt(self) -> Prompt:
        ctx, earlier, snapshots = self._ctx, self._earlier, self.findings.snapshots
        window, brief = limits(ctx, "research").window_tokens, ctx.require_brief()
        known = {one.url for one in earlier.run.coverage.documents} if earlier.run.coverage else None
        documents = [
            (n, one)
            for n, one in enumerate(given_documents(ctx).documents, 1)
            if not brief.limits.drops(one.url)
        ]
        values = research_values(ctx, document_lines(ctx, [self._said])) | {
            "may_ask": self._request.may_ask,
            "clarifications": self._request.clarifications,
            "asked": earlier.request,
            "steers": self.steers,
            "planned": newest_plan(ctx) if self.steers else None,
            "researched": [topic.question for topic in ctx.all(Topic) if not topic.is_row],
            "report": self._report(window),
            "named": [earlier.numbered.places.index(place) for place in earlier.named],
            "sources": [
                (one, shown_name(one.url)) for one in self._sources(min(_SOURCES_SHOWN, window // 400))
            ],
            "source_count": len(earlier.run.sources),
            "new_documents": [n for n, one in documents if known is not None and one.url not in known],
            "remarks": self.remarks,
            "may_compute": may_compute(ctx),
            "tabulates": earlier.run.tabulates,
            "rows": self._rows() if brief.table else [],
            "row_count": len(earlier.table_now.rows),
        }
        material = [(note, snapshots[note.snapshot_id]) for note in with_points_alone(self.notes, snapshots)]
        return Prompt("research", "plan_revision", plan_tokens(ctx), values, material)

    def _report(self, window: int) -> str:
        def as_sources(citations: re.Match[str]) -> str:
            cited = (numbers[label] for label in LABEL.findall(citations[0]) if label in numbers)
            return "".join(f"[{number}]" for number in dict.fromkeys(cited))

        earlier, numbers = self._earlier, self._earlier.run.source_numbers
        sections, parts = earlier.sections, []
        # Where only some may change, the others are mere context.
        weights = [length_of(s.text) * (4 if earlier.may_change(p) else 1) for p, s in enumerate(sections)]
        room = min(_REPORT_TOKENS, window // 3)
        for number, place in enumerate(earlier.numbered.places):
            if place == TABLE_PLACE:
                rows = excerpt(earlier.table, earlier.brief.language, min(_TABLE_TOKENS, window // 10))
                name, text = "the evidence table", "\n".join([rows.header, *rows.rows])
            else:
                name = f"{'' if place else 'the opening, '}{length_of(sections[place].text)} words"
                text = shortened([sections[place]], room * weights[place] // (sum(weights) or 1))
            text = CITATIONS.sub(as_sources, text)
            parts.append(f"=== Section {number} ({name})\n{text}")
        return "\n\n".join(parts)

    def _sources(self, most: int) -> list[Source]:
        """Of very many, those that the user seems to name."""
        said = set(terms(self._said))

        def fit(source: Source) -> int:
            return len(said.intersection(terms(f"{source.n} {source.title} {shown_name(source.url)}")))

        best = sorted(self._earlier.run.sources, key=fit, reverse=True)[:most]
        return sorted(best, key=lambda source: source.n)

    def _rows(self) -> list[str]:
        names, said = dict.fromkeys(row_names(self._ctx).values()), self._said.casefold()
        return sorted(names, key=lambda name: name.casefold() not in said)[:_ROWS_SHOWN]
