"""A report's body as statements: its sentences, table cells and headings with figures, each with what it cites."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from longdive.core.report.types import ClaimKind
from longdive.core.text.markdown import (
    BLOCK_LEAD,
    CITATIONS,
    LABEL,
    MarkdownBlock,
    Tree,
    as_citations,
    blank,
    for_splitting,
    keep_only,
    mask,
    parse,
    plain_text,
    splice,
    sub_prose,
)
from longdive.core.text.sanitize import one_line
from longdive.core.text.sentences import split_sentences
from longdive.core.text.table_scales import scale_words

_LINE_LEAD = re.compile(r"(?<=\n)[ \t>]+")
_SPACED_CITATIONS = re.compile(rf"[ \t]*{CITATIONS.pattern}")
# The stop of "U.S." belongs to the word.
_FINAL_STOP = re.compile(rf"(?<!\.[^\W\d])(?<!\\)[.!?;:。！？；：]+[*_]*(?:[ \t]*{LABEL.pattern})*$")
_NUMBERING = re.compile(r"(?:\d{1,2}(?:\.\d{1,2})*[.)、]|\d{1,2}(?:\.\d{1,2})+(?= +[A-Z]))(?!\d) *")
_BLANK_CELL = re.compile(r"[\s\-–—.,;…]*")
_LISTS = ("bullet_list", "ordered_list", "table")


class Statement(BaseModel):
    """What may be a claim. The offsets are into the body, and take in its own citations.

    A cell reads as a row of two: its `text` is "first cell | this cell", and its `header` has their two headings.
    """

    start: int
    end: int
    text: str  # Without markup or citations.
    kind: ClaimKind = "sentence"
    labels: list[str] = []  # A cell with none of its own has its row's.
    heading: str = ""  # Of its section; empty in the opening.
    subheading: str = ""  # It often names what a row or a sentence is about.
    lead_in: str = ""  # The sentence that opens its list or table.
    block: int = 0  # Where its paragraph or table begins.
    header: str = ""
    row: str = ""  # Of a cell: its whole row, and that row's whole header.
    row_header: str = ""
    subject: str = ""  # Of a cell: the first of its row, unless it is that one.

    @property
    def said(self) -> str:
        """Its words as they read apart from the report: a cell names its row and its column."""
        if not self.subject:
            return self.text
        column, value = self.header.rpartition(" | ")[2], self.text[len(self.subject) + 3 :]
        return f"{self.subject} | {column}: {value}" if column else self.text

    @property
    def whole_row(self) -> "Statement":
        return self.model_copy(update={"text": self.row, "header": self.row_header})

    @property
    def other_cells(self) -> list[str]:
        """Those of its row, but for the first."""
        own = self.text[len(self.subject) + 3 :]
        return [cell for cell in self.row.split(" | ")[1:] if cell != own] if self.subject else []

    def reworded(self, markdown: str) -> "Statement":
        """The statement in the same place, with other words and citations."""
        text = f"{self.subject} | {plain(markdown)}" if self.subject else plain(markdown)
        update = {"text": text, "labels": _labels(mask(markdown)), "row": self.row and text}
        return self.model_copy(update=update | {"row_header": self.header})


def split_statements(body: str) -> list[Statement]:
    """In reading order. Code blocks, formulas and images are left out."""
    tree = parse(body)
    images = [(start, end, " " * (end - start)) for kind, start, end, *_ in tree.inlines if kind == "image"]
    prose = splice(mask(body), images)
    found: list[Statement] = []
    place = Statement(start=0, end=0, text="")  # What the statements of a block share.
    columns: list[str] = []
    list_end = 0
    for block in tree.blocks:
        if block.start >= list_end:
            place.lead_in = ""
            if block.kind in _LISTS:
                list_end, place.lead_in = block.end, _lead_in(body, found, block)
        if block.kind == "heading":
            words = plain(block.content)
            place.heading, place.subheading = (words, "") if block.rank <= 2 else (place.heading, words)
            found += _heading(body, prose, block, place)
        elif block.kind == "thead":
            columns = [plain(body[start:end]) for start, end in _cell_spans(tree, block)]
            place.block, place.subject = block.start, ""
        elif block.kind == "tr":
            found += _cells(body, prose, block, columns, place)
        elif block.kind == "paragraph":
            place.block = block.start
            found += _sentences(body, prose, block, place)
    return found


def plain(markdown: str) -> str:
    """The words of some Markdown, on one line."""
    cuts = [(*match.span(), "") for match in _SPACED_CITATIONS.finditer(mask(markdown))]
    return one_line(plain_text(splice(markdown, cuts)))


def cite(markdown: str, labels: Sequence[str]) -> str:
    """A statement that cites these labels and no others. Those that it has stay where they are."""
    markdown = sub_prose(_SPACED_CITATIONS, lambda match: keep_only(match[0], labels), markdown)
    prose = mask(markdown)
    new = as_citations(label for label in labels if label not in LABEL.findall(prose))
    if not new:
        return markdown
    if had := list(LABEL.finditer(prose)):
        return splice(markdown, [(had[-1].end(), had[-1].end(), new)])
    at = end_of_words(markdown)
    return splice(markdown, [(at, at, f" {new}")])


def end_of_words(markdown: str) -> int:
    """Where a citation or a mark goes, so that it stands inside its statement: before the final stop."""
    # Stored reports may have a whole row as one claim.
    stop = _FINAL_STOP.search(prose := re.sub(r"[ \t]*(?<!\\)\|$", "", mask(markdown)))
    return stop.start() if stop and stop.start() else len(prose)


def _labels(prose: str) -> list[str]:
    return list(dict.fromkeys(LABEL.findall(prose)))


def _at(place: Statement, start: int, end: int, text: str, **own: object) -> Statement:
    return place.model_copy(update={"start": start, "end": end, "text": text, "subject": "", **own})


def _lead_in(body: str, before: Sequence[Statement], block: MarkdownBlock) -> str:
    if not before or before[-1].kind != "sentence" or body[before[-1].end : block.start].strip("\n> "):
        return ""
    text = before[-1].text
    return text if text.endswith((":", "：")) or (block.kind == "table" and scale_words(text)) else ""


def _heading(body: str, prose: str, block: MarkdownBlock, place: Statement) -> Iterator[Statement]:
    start = body.find(block.content, block.start, block.end)
    if start < 0:  # It runs over several lines of a quote.
        return
    end, numbering = start + len(block.content), _NUMBERING.match(block.content)
    start += numbering.end() if numbering else 0
    text, labels = plain(body[start:end]), _labels(prose[start:end])
    if any(map(str.isdigit, text)) or (labels and text and not text.endswith(("?", "？"))):
        yield _at(place, start, end, text, kind="heading", labels=labels, block=block.start)


def _cell_spans(tree: Tree, row: MarkdownBlock) -> list[tuple[int, int]]:
    return tree.cells[
        bisect_left(tree.cells, (row.start, 0)) : bisect_left(tree.cells, (row.end, row.end + 1))
    ]


def _cells(
    body: str, prose: str, row: MarkdownBlock, columns: Sequence[str], place: Statement
) -> Iterator[Statement]:
    """The first cell names what the others are about, and is checked with each. If it is empty, the one above does."""
    spans = _cell_spans(parse(body), row)
    texts = [plain(body[start:end]) for start, end in spans]
    filled = [index for index, text in enumerate(texts) if not _BLANK_CELL.fullmatch(text)]
    place.subject = texts[0] if 0 in filled else place.subject
    of_row, scale = _labels(prose[row.start : row.end]), ", ".join(scale_words(place.lead_in))
    shared = {
        "kind": "cell",
        "row": " | ".join(texts).strip(" |"),
        "row_header": " | ".join(columns).strip(" |"),
    }
    for index in [index for index in filled if index] or filled:
        (start, end), subject = spans[index], place.subject if index else ""
        column = " ".join([*columns[index : index + 1], *([f"({scale})"] if scale else [])]).strip()
        yield _at(
            place,
            start,
            end,
            f"{subject} | {texts[index]}" if subject else texts[index],
            labels=_labels(prose[start:end]) or of_row,
            header=f"{columns[0]} | {column}" if subject else column,
            subject=subject,
            **shared,
        )


def _sentences(body: str, prose: str, block: MarkdownBlock, place: Statement) -> Iterator[Statement]:
    """A label after a full stop belongs to the sentence before it."""
    lead = BLOCK_LEAD.match(prose, block.start)
    first = lead.end() if lead else block.start
    paragraph = prose[first : block.end].rstrip()
    words = for_splitting(_LINE_LEAD.sub(blank, LABEL.sub(blank, paragraph)))
    # The splitter also cuts what is merely long, and half a sentence cannot be judged.
    starts = [0] + [
        sentence.start
        for sentence in split_sentences(re.sub(r"^[^\w ]", "X", words))[1:]
        if not re.search(r"[\w,;，；]$", words[: sentence.start].rstrip()[-1:])
    ]
    for offset, following in zip(starts, [*starts[1:], len(paragraph)], strict=True):
        shown = paragraph[offset:following].rstrip(" \t\n>")
        start, end = first + offset, first + offset + len(shown)
        text, labels = plain(body[start:end]), _labels(shown)
        if any(map(str.isalnum, LABEL.sub("", shown))) or (labels and text):
            yield _at(place, start, end, text, labels=labels)
