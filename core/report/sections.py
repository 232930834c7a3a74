"""A report as its sections: how they are stored, and how newly written ones take their places."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, Literal

from pydantic import BaseModel

from longdive.core.records import Record
from longdive.core.report.types import Claim
from longdive.core.text.markdown import LABEL, blocks, cited_labels
from longdive.core.text.sanitize import one_line

_CLOSING = re.compile(
    r"conclu|summary|takeaway|bottom line|recommend|final thoughts|outlook|结论|結論|总结|结语|まとめ"
    r"|おわりに|결론|fazit|schluss|zusammenfassung|заключение|вывод|итог"
)


class Section(BaseModel):
    heading: str = ""  # The opening has none.
    text: str = ""  # With its heading line. It cites notes by label.
    checklist: list[str] = []  # The items that its notes answer, once it is verified.
    continues: bool = False  # In a writing plan: it is a further piece of the section before it.
    claims: list[Claim] | None = None  # None until it is verified. Their offsets are into `text`.

    @property
    def notes(self) -> list[str]:
        """The labels of those that it rests on."""
        of_claims = [label for claim in self.claims or [] for label in claim.evidence]
        return list(dict.fromkeys([*cited_labels(self.text), *of_claims]))


class ReportDraft(Record, kind="draft"):
    """A report's opening and sections, before citations are numbered."""

    title: str = ""
    sections: list[Section] = []
    removed: list[str] = []  # Sentences that cited only labels which do not exist.
    lost: list[str] = []  # Headings of sections that could not be written.
    cut_off: list[str] = []  # Headings of sections that break off.
    incomplete: bool = False  # Some of the writing that was planned for it was not done.
    digest: bool = False

    @property
    def body(self) -> str:
        return join_text(self.sections)

    @property
    def claims(self) -> list[Claim]:
        """With offsets into `body`."""
        return [claim.moved(start) for start, section in self.placed() for claim in section.claims or []]

    def placed(self) -> Iterator[tuple[int, Section]]:
        """Each section with its offset in `body`."""
        start = 0
        for section in self.sections:
            yield start, section
            start += len(section.text) + 2 if section.text else 0


class VerifiedDraft(ReportDraft, kind="verified_draft"):
    """A draft after checking and repair, under the same key. The published one is also under `report`."""

    unjudged: str = ""  # Why some claims were left to code alone.


class Assignment(BaseModel):
    """What one model call is to write."""

    template: Literal[
        "write", "write_section", "write_opening", "write_summary", "rewrite", "update", "revise"
    ]
    places: list[int]  # The indexes of the sections that it may replace.
    notes: list[str]  # The labels of those that its prompt shows, best first.
    lines: list[str] = []  # What its prompt shows in the place of notes, if anything; the most needed first.
    output_tokens: int
    wave: int = 0  # It is made when all of a lower wave are done, and sees what they wrote.
    values: dict[str, Any] = {}  # For the template.
    progress: str = ""  # What the user is told as it begins.
    required: list[int] = []  # The places that a reply must fill.
    news: list[str] = []  # A verified section is replaced only by one that cites one of these labels.

    def edit_key(self, draft_key: str) -> str:
        return f"{draft_key}/{self.places[0]:02}"


class WritingPlan(Record, kind="writing_plan"):
    """How a draft is made: what it starts from, and the calls that change that."""

    base: ReportDraft
    assignments: list[Assignment] = []
    base_suffices: bool = False  # There is a draft even if no call succeeds.


class Edit(Record, kind="edit"):
    """What came of one assignment."""

    title: str = ""
    sections: dict[int, list[Section]] = {}  # By place, what goes there.
    removed: list[str] = []
    cut_off: list[str] = []
    failed: bool = False
    failure: str = ""
    unusable: bool = False  # The model answered, with nothing that could be used.
    not_done: list[str] = []  # What its writer says that it could not do of a revision's instruction.


def split_sections(body: str) -> list[Section]:
    """The opening, if there is one, and each `## ` section."""
    starts = {0: ""} | {b.start: b.content for b in blocks(body) if b.markup == "##" and b.depth == 0}
    return [
        Section(heading=starts[start], text=text)
        for start, end in zip(starts, [*list(starts)[1:], len(body)], strict=True)
        if (text := body[start:end].rstrip())
    ]


def join_text(sections: Iterable[Section]) -> str:
    return "\n\n".join(section.text for section in sections if section.text)


def name_sections(headings: Iterable[str]) -> str:
    return "; ".join(one_line(heading, 100) or "the opening" for heading in headings)


def match_sections(
    old: Mapping[int, Section], written: Sequence[Section], *, same_figures: bool
) -> tuple[dict[int, list[Section]], list[Section]]:
    """The written sections by the place of the old one with the same heading, and those with a new heading.

    "Costs in 2023" is close to "Costs in 2024". With `same_figures` it is another section, else a corrected one.
    """
    unmatched = {place: heading_key(section.heading) for place, section in old.items()}
    matched, new = {}, []
    for section in written:
        key = heading_key(section.heading)
        figures = re.findall(r"\d+", key)
        alike = [k for k in unmatched.values() if not same_figures or re.findall(r"\d+", k) == figures]
        if close := get_close_matches(key, alike, n=1, cutoff=0.9):
            place = next(place for place, other in unmatched.items() if other == close[0])
            matched[place] = [section]
            del unmatched[place]
        else:
            new.append(section)
    return matched, new


def place_for_new(sections: Sequence[Section]) -> int:
    """New sections go after this one, and so before the conclusion."""
    place = len(sections) - 1
    while place > 1 and _CLOSING.search(sections[place].heading.casefold()):
        place -= 1
    return place


def apply_edits(base: ReportDraft, edits: Sequence[Edit]) -> ReportDraft:
    """A section that no edit names stays word for word, with its claims."""
    new = {place: sections for edit in edits for place, sections in edit.sections.items()}
    sections: list[Section] = []
    begun = False  # The section that the next piece would continue.
    for place, old in enumerate(base.sections):
        written = [section for section in new.get(place, [old]) if section.text]
        if written and begun and old.continues:
            written[0] = _continued(sections.pop(), written[0])
        begun = bool(written) or (begun and old.continues)
        sections += written
    title = base.title or next((edit.title for edit in edits if edit.title), "")
    removed = base.removed + [sentence for edit in edits for sentence in edit.removed]
    replaced = {base.sections[place].heading for place in new}
    cut_off = [heading for heading in base.cut_off if heading not in replaced]
    cut_off += [heading for edit in edits for heading in edit.cut_off]
    return base.model_copy(
        update={"title": title, "sections": sections, "removed": removed, "cut_off": cut_off}
    )


def _continued(first: Section, piece: Section) -> Section:
    """One section of the two, without the piece's heading. A table that runs on keeps one header."""
    body, joint = piece.text.partition("\n")[2].lstrip("\n"), "\n\n"
    head = "".join(body.splitlines(keepends=True)[:2])
    if head.startswith("|") and first.text.rpartition("\n\n")[2].startswith(head):
        body, joint = body.removeprefix(head), "\n"
    text, claims = first.text + joint + body, None
    if first.claims is not None and piece.claims is not None:
        claims = [*first.claims, *(claim.moved(len(text) - len(piece.text)) for claim in piece.claims)]
    checklist = list(dict.fromkeys([*first.checklist, *piece.checklist]))
    return Section(heading=first.heading, text=text.rstrip(), checklist=checklist, claims=claims)


def heading_key(heading: str) -> str:
    unnumbered = re.sub(r"^\W*(?:\d{1,2}(?:\.\d+)*[.)、 ]|[IVX]+\.|[一二三四五六七八九十]+、)", "", heading)
    return re.sub(r"[^\w+#]", "", LABEL.sub("", unnumbered).casefold().replace("&", "and")) or heading
