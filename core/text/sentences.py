"""A snapshot's text as sentences and passages, and what surrounds a quote."""

import re
import threading
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import itemgetter

from cachetools import LRUCache, cached

from longdive.core.evidence import Passage, Position, Sentence, Snapshot, Span

PASSAGE_CHARS = 600
LONGEST_SENTENCE = 700
LONGEST_BLOCK = 2000  # A code block, a formula or a table row.
HEADING_JOINT = " > "
_CACHED_CHARS = 4_000_000

_HEADING = re.compile(r"(#{1,6})[ \t]+(.*)")
_HEADING_LINE = re.compile(r"\n[^\S\n]*+#{1,6}[ \t]")
_FENCE = re.compile(r"`{3,}+(?!.*`)|~{3,}")
_ITEM = re.compile(r"(?:[-*+•]|\d{1,3}[.)])[ \t]+")
# A citation or a footnote's mark after a stop belongs to the sentence that the stop ends.
_MARK = r"\[\d{1,3}\]|\[\^[\w-]{1,40}\]|\^\([^()\n]{1,20}\)|\^[\da-zA-Z*∗†‡§¶\[\],–-]{1,40}+"
_MARKS = rf"(?:{_MARK}){{0,5}}+"
_STOP = re.compile(
    rf"""[.!?…؟।。！？](?:(?<=[。！？])[。！？”’」』）)"]*+{_MARKS}\s*+|["'”’»)\]]{{0,3}}+{_MARKS}\s++)"""
)
_ABBREVIATIONS = """mr mrs ms dr prof sr jr st mt ft vs cf al fig figs eq eqs vol pp ch sec approx ca
    inc ltd co corp gen gov sen rep rev lt col capt sgt dept univ bzw vgl nr abs ggf evtl inkl sog mme mlle
    sra dra sig ул им см рис стр"""
_BEFORE_NUMBERS = "no nos art jan feb mar apr jun jul aug sep sept oct nov dec est"
_NEVER_LAST, _NOT_LAST_BEFORE_NUMBER = frozenset(_ABBREVIATIONS.split()), frozenset(_BEFORE_NUMBERS.split())
_DOTTED = re.compile(r"(?:[^\W\d]{1,2}[.-]{1,2})*[^\W\d]")
_AFTER_ORDINAL = re.compile(
    r"(?:Januar|Februar|März|April|Mai|Ju[nl]i|August|September|Oktober|November|Dezember|Jahrhunderts?)\b"
)
_OPENER = re.compile(r"(?:The|This|That|These|It|In|If|We|They|He|She|But|However|There) ")


@dataclass(eq=False)
class TextStructure:
    """The structure of a text. Each list is in the order of the text."""

    sentences: list[Sentence] = field(default_factory=list)
    headings: list[tuple[int, tuple[str, ...]]] = field(default_factory=list)  # Offset and heading path.
    code: list[Span] = field(default_factory=list)
    tables: list[Span] = field(default_factory=list)  # Each from its header to its last row.
    passages: list[Passage] = field(default_factory=list)

    def path_at(self, offset: int) -> tuple[str, ...]:
        index = bisect_right(self.headings, offset, key=itemgetter(0))
        return self.headings[index - 1][1] if index else ()

    def is_code(self, offset: int) -> bool:
        index = bisect_right(self.code, offset, key=itemgetter(0))
        return index > 0 and offset < self.code[index - 1].end

    def table_at(self, offset: int) -> Span | None:
        index = bisect_right(self.tables, offset, key=itemgetter(0))
        return self.tables[index - 1] if index and offset < self.tables[index - 1].end else None

    def overlapping(self, span: Span) -> range:
        """Indexes of the sentences that a span touches."""
        first = bisect_right(self.sentences, span.start, key=itemgetter(1))
        return range(first, bisect_left(self.sentences, span.end, key=itemgetter(0)))


def split_sentences(text: str) -> list[Sentence]:
    """The units that can be quoted: sentences, table rows, code blocks and formulas, but no headings."""
    return _parse(text).sentences


def split_passages(snapshot: Snapshot) -> list[Passage]:
    """Runs of sentences under one heading. They are shared between callers: copy one to change it."""
    return list(layout_of(snapshot).passages)


def widened(snapshot: Snapshot, span: Span, chars: int) -> Span:
    """A quote with whole sentences of its section on either side, up to `chars` on each.

    Those include no rows but whole ones of the quote's own table.
    """
    layout, text = layout_of(snapshot), snapshot.text
    sentences, inside = layout.sentences, layout.overlapping(span)
    if not inside:
        return span
    own = {None, layout.table_at(span.start), layout.table_at(span.end - 1)}

    def reach(indexes: range, edge: int) -> list[Sentence]:
        near = []
        for index in indexes:
            sentence = sentences[index]
            too_far = max(edge - sentence.start, sentence.end - edge) > chars
            if too_far or layout.path_at(sentence.start) != layout.path_at(span.start):
                break
            table = layout.table_at(sentence.start)
            if table not in own or (table and line_at(text, sentence.start) != sentence[:2]):
                break
            near.append(sentence)
        return near

    earlier = reach(range(inside.start - 1, -1, -1), span.start)
    later = reach(range(inside.stop, len(sentences)), span.end)
    start = earlier[-1].start if earlier else sentences[inside.start].start
    end = later[-1].end if later else sentences[inside[-1]].end
    return Span(min(start, span.start), max(end, span.end))


def line_at(text: str, offset: int) -> Span:
    """The line that an offset is in, without the white space around it."""
    start, end = text.rfind("\n", 0, offset) + 1, text.find("\n", offset)
    line = text[start : end if end >= 0 else None]
    return Span(start + len(line) - len(line.lstrip()), start + len(line.rstrip()))


def place_of(snapshot: Snapshot, offset: int) -> Position:
    """The heading, anchor and page in force at an offset."""
    place = Position(offset=0)
    for mark in sorted(snapshot.marks, key=lambda mark: mark.offset):
        if mark.offset > offset:
            break
        place.offset = mark.offset
        if mark.heading or mark.anchor:
            place.heading, place.anchor = mark.heading or place.heading, mark.anchor
        if mark.page is not None:
            place.page = mark.page
    # The structure of a long text is dear to work out, and a text with no such line has no heading.
    may_have_one = not place.heading and _HEADING_LINE.search(f"\n{snapshot.text[: offset + 8]}")
    if may_have_one and (path := layout_of(snapshot).path_at(offset)):
        place.heading = path[-1]
    return place


def _cached_size(layout: TextStructure) -> int:
    """About the length of its text. One that is longer than the cache is kept too, alone."""
    chars = layout.sentences[-1].end if layout.sentences else 0
    return min(chars + PASSAGE_CHARS, _CACHED_CHARS)


# With a condition, threads that want the same layout wait for the first, and do not each work it out.
@cached(
    LRUCache(_CACHED_CHARS, _cached_size), key=lambda snapshot: snapshot.id, condition=threading.Condition()
)
def layout_of(snapshot: Snapshot) -> TextStructure:
    layout = _parse(snapshot.text)
    _add_entries(snapshot, layout)
    layout.passages = list(_group(snapshot, layout))
    return layout


def _add_entries(snapshot: Snapshot, layout: TextStructure) -> None:
    """An entry of an API reference or a glossary is a section too, though only a mark says so."""
    entries = [
        (mark.offset, tuple(dict.fromkeys([*layout.path_at(mark.offset), mark.heading])))
        for mark in snapshot.marks
        if mark.heading and not snapshot.text.startswith("#", mark.offset)
    ]
    layout.headings = sorted(layout.headings + entries)


def _group(snapshot: Snapshot, layout: TextStructure) -> Iterator[Passage]:
    text = snapshot.text
    borders = [bisect_left(layout.sentences, offset, key=itemgetter(0)) for offset, _ in layout.headings]
    paths = [(), *(path for _, path in layout.headings)]
    for path, first, last in zip(paths, [0, *borders], [*borders, len(layout.sentences)], strict=True):
        groups: list[list[Sentence]] = []
        for sentence in layout.sentences[first:last]:
            if groups:
                start, end = groups[-1][0].start, groups[-1][-1].end
                # A passage would rather end with its paragraph, and never between a lead-in and its example.
                room = PASSAGE_CHARS if sentence.start - end > 1 else PASSAGE_CHARS * 1.5
                leads_in = text[end - 1] in ":：" and end - start < PASSAGE_CHARS * 1.5
                if sentence.end - start <= room or leads_in or end - start < PASSAGE_CHARS / 5:
                    groups[-1].append(sentence)
                    continue
            groups.append([sentence])
        for group in groups:
            passage = Passage(snapshot_id=snapshot.id, sentences=[], heading=HEADING_JOINT.join(path))
            passage.sentences.extend(group)  # Validating each sentence would cost more than finding it.
            yield passage


def _parse(text: str) -> TextStructure:
    layout = TextStructure()
    out = layout.sentences
    levels: dict[int, str] = {}
    prose: int | None = None  # Where the open paragraph began.
    header: Span | None = None
    closer, opened = "", 0  # What ends the open code block or formula, and where it began.
    following = 0
    rows = 0  # How many lines the open table has.

    for raw in text.split("\n"):
        offset, following = following, following + len(raw) + 1
        line = raw.strip()
        start = offset + raw.find(line[:1])
        end = start + len(line)
        rows = rows + 1 if line.startswith("|") and not closer else 0
        if rows:
            layout.tables.append(Span(layout.tables.pop().start if rows > 1 else start, end))
        if closer:
            if closer == "$$" and (not line or line.endswith("$$")):
                out += _pieces(text, opened, end, LONGEST_BLOCK)
                closer = ""
            elif line.startswith(closer) and not line.strip(closer[0]):
                out += _pieces(text, opened, end, LONGEST_BLOCK)
                layout.code.append(Span(opened, end))
                closer = ""
            continue
        if line[:1].isalpha():
            prose, header = start if prose is None else prose, None
            continue

        heading, fence, item = _HEADING.match(line), _FENCE.match(line), _ITEM.match(line)
        is_rule = not line.strip("-=*_|: ")
        if not (heading or fence or item or is_rule or line.startswith(("|", "$$"))):
            prose, header = start if prose is None else prose, None
            continue
        if prose is not None:
            _split_prose(text, prose, offset, out)
            prose = None
        if not line.startswith("|"):
            header = None
        if heading:
            depth = len(heading[1])
            levels = {level: title for level, title in levels.items() if level < depth}
            levels[depth] = heading[2][:200].strip()
            layout.headings.append((offset, tuple(levels.values())))
        elif fence:
            closer, opened = fence[0], start
        elif is_rule:
            if rows == 2 and "-" in line and out and out[-1].start >= layout.tables[-1].start:
                header = Span(layout.tables[-1].start, out[-1].end)
                del out[bisect_left(out, header.start, key=itemgetter(0)) :]
        elif item:
            prose = start
        elif line.startswith("$$") and "$$" not in line[2:]:
            closer, opened = "$$", start
        else:
            out += _pieces(text, start, end, LONGEST_BLOCK, header)

    if closer:
        out += _pieces(text, opened, len(text), LONGEST_BLOCK)
        if closer != "$$":
            layout.code.append(Span(opened, len(text)))
    elif prose is not None:
        _split_prose(text, prose, len(text), out)
    return layout


def _split_prose(text: str, start: int, end: int, out: list[Sentence]) -> None:
    for stop in _STOP.finditer(text, start, end):
        if stop.end() < end and _ends_sentence(text, start, stop.start(), stop.end()):
            out += _pieces(text, start, stop.end(), LONGEST_SENTENCE)
            start = stop.end()
    out += _pieces(text, start, end, LONGEST_SENTENCE)


def _ends_sentence(text: str, start: int, stop: int, following: int) -> bool:
    if text[stop] in "。！？।":
        return True
    if text[stop] != ".":
        return not text[following].islower()
    before = text[max(start, stop - 12) : stop]
    word = before.replace("\n", " ").rpartition(" ")[2].lstrip("([\"“'").lower()
    if text[following].islower():  # Only a name from code starts a sentence in lower case.
        next_word = text[following : following + 40].partition(" ")[0]
        return len(word) > 3 and "." not in word and ("_" in next_word or "()" in next_word)
    if len(word) > 6 and "." not in word:
        return True
    if word.isdigit():
        return not (len(word) <= 3 and (before == word or _AFTER_ORDINAL.match(text, following)))
    if word in _NOT_LAST_BEFORE_NUMBER:
        return not text[following].isdigit()
    if word in _NEVER_LAST or (word < "\u0530" and _DOTTED.fullmatch(word)):
        return word not in ("e.g", "i.e", "vs", "cf") and _OPENER.match(text, following) is not None
    return True


def _pieces(text: str, start: int, end: int, limit: int, header: Span | None = None) -> list[Sentence]:
    """A unit without the white space around it, cut at the best breaks if it is over the limit."""
    if 0 < end - start <= limit and not text[start].isspace():
        return [Sentence(start, start + len(text[start:end].rstrip()), header)]
    pieces = []
    while start < end:
        cut = end
        if end - start > limit:
            marks = [*([" | "] if header else []), *"\n;；，, "]  # A row's figures have commas in them.
            breaks = (text.rfind(mark, start + limit // 2, start + limit) for mark in marks)
            cut = next((found + 1 for found in breaks if found >= 0), start + limit)
        piece = text[start:cut]
        if bare := piece.strip():
            first = start + piece.find(bare[0])
            pieces.append(Sentence(first, first + len(bare), header))
        start = cut
    return pieces
