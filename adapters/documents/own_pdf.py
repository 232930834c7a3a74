"""Our own PDF download, read by its tags, since the look of a page leaves cells and sentences in doubt."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise

from longdive.adapters.documents.builder import SnapshotBuilder, link_destination
from longdive.adapters.documents.own_downloads import LINE_BREAK, NUMBERED, anchor, citation, literal
from longdive.adapters.documents.pdf.pdfium import opened
from longdive.adapters.documents.pdf.tags import Piece, Tag, read_tags
from longdive.core.i18n import catalogue
from longdive.core.verification.external.own_downloads import own_language
from longdive.core.verification.external.own_paper import in_published_order

_BLOCKS = ("P", "Div", "Span")
_HEADING = re.compile(r"H\d")
_LEAD = 5  # A link leads to at least this many points above the first baseline of its target.


def read_own_pdf(data: bytes, url: str) -> str | None:
    """As `own_downloads` describes. None for any other PDF."""
    with opened(data) as pdf:
        if not pdf.get_metadata_value("Creator").startswith("Typst"):
            return None
        tagged = read_tags(pdf)
    writer = _Writer(SnapshotBuilder(url), tagged.root)
    writer.blocks(tagged.root)
    for text in tagged.untagged:
        writer.builder.paragraph(literal(text))
    text = writer.builder.finish().text if writer.builder.length else ""
    return text if own_language(in_published_order(text)) else None


class _Writer:
    """Entries have no names in a PDF, so they are counted, and a link's place says which it means."""

    def __init__(self, builder: SnapshotBuilder, root: Tag) -> None:
        self.builder, self._in_sources = builder, False
        self._places: list[
            tuple[tuple[int, float], int]
        ] = []  # Of entries, then of their names in the appendix.
        entries, appendix = _entries_and_appendix(root)
        self._entries = {id(tag): number for number, tag in enumerate(entries, 1)}
        self._places += [(_place(tag), self._entries[id(tag)]) for tag in entries]
        self._quoted = {id(tag): number for tag in appendix if (number := self._source_of(tag))}
        self._places += [(_place(tag), self._quoted[id(tag)]) for tag in appendix if id(tag) in self._quoted]

    def blocks(self, parent: Tag) -> None:
        for tag in parent.ordered():
            if isinstance(tag, Piece):
                self.builder.paragraph(literal(tag.text))
            elif number := self._entries.get(id(tag)):
                self._entry(number, tag.pieces())
            elif number := self._quoted.get(id(tag)):
                self.builder.paragraph(
                    anchor(number) + literal("".join(piece.text for piece in tag.pieces()))
                )
            elif self._in_sources and tag.name in ("P", "Code"):
                self.builder.paragraph("> " + LINE_BREAK.join(piece.text for piece in tag.pieces()))
            elif _HEADING.fullmatch(tag.name):
                self.builder.heading(self._inline(tag), min(int(tag.name[1]) + 1, 6))
            elif tag.name in ("Span", "P") and not self.builder.length:
                self.builder.heading(self._inline(tag), 1)
            elif tag.name in ("P", "Span", "Formula"):
                self.builder.paragraph(self._inline(tag))
            elif tag.name == "LBody":
                self._item(tag)
            elif tag.name == "Code":
                self.builder.code("".join(piece.text for piece in tag.pieces()))
            elif tag.name == "Table" and (rows := list(self._rows(tag))):
                self.builder.table(rows)
            elif tag.name not in ("Lbl", "Figure", "Caption", "TOC"):
                self.blocks(tag)

    def _item(self, body: Tag) -> None:
        first, *rest = body.ordered() or [Piece()]
        opens = isinstance(first, Piece) or first.name in ("P", "Span")
        self.builder.item(self._inline(first) if opens else "")
        self.blocks(Tag("", dict(enumerate(rest if opens else [first, *rest]))))

    def _entry(self, number: int, pieces: Sequence[Piece]) -> None:
        """A long word comes letter by letter, and may be broken anywhere."""
        self._in_sources = True
        words = (
            pieces[0].text
            + " " * bool(re.fullmatch(r"\W?\d+\W?", pieces[0].text))
            + "".join(
                " " * (last.y != piece.y and len(last.text + piece.text) > 2 and last.text[-1] not in "-_/")
                + piece.text
                for last, piece in pairwise(pieces)
            )
        )
        url = next((piece.url for piece in pieces if piece.url), "")
        self.builder.paragraph(f"{anchor(number)}{literal(words)} {url and f'[]{link_destination(url)}'}")

    def _source_of(self, tag: Tag) -> int:
        """The number of the entry that it links to, or 0."""
        if not (target := next((piece.target for piece in tag.pieces() if piece.target), None)):
            return 0
        at = bisect_left(self._places, ((target[0], _LEAD - target[1]), 0))
        return self._places[at][1] if at < len(self._places) else 0

    def _rows(self, parent: Tag) -> Iterator[list[str]]:
        for tag in parent.ordered():
            if isinstance(tag, Tag) and tag.name == "TR":
                for last, piece in pairwise(
                    tag.pieces()
                ):  # Only in a table are words broken, by a piece of its own.
                    if piece.ends_in_hyphen and piece.text == "-" and len(last.text) > 1:
                        piece.text = ""
                places = range(max(tag.children, default=0) + 1)
                yield [self._inline(tag.children.get(place, Piece())) for place in places]
            elif isinstance(tag, Tag):
                yield from self._rows(tag)

    def _inline(self, tag: Tag | Piece) -> str:
        if isinstance(tag, Piece):
            return literal(tag.text)
        pieces = tag.pieces()
        text = "".join(piece.text for piece in pieces)
        if tag.name == "Link" and ((source := self._source_of(tag)) or NUMBERED.fullmatch(text)):
            return citation(source, text)
        if tag.name == "Code" and "`" not in text:
            return f"`{text}`"
        if tag.name == "Formula" and pieces:
            return f"${_formula(pieces)}$"
        return "".join(map(self._inline, tag.ordered()))


def _entries_and_appendix(root: Tag) -> tuple[list[Tag], list[Tag]]:
    """The paragraphs under the last heading "Sources", and those under the headings after it."""
    titles = {_letters(language.phrases["sources"]) for language in catalogue().values()}
    sections: list[list[Tag]] = []
    for tag in _outermost(root):
        if _HEADING.fullmatch(tag.name) and _letters("".join(p.text for p in tag.pieces())) in titles:
            sections = [[]]
        elif _HEADING.fullmatch(tag.name) and sections:
            sections.append([])
        elif sections and tag.name in _BLOCKS and tag.pieces():
            sections[-1].append(tag)
    entries, *rest = sections or [[]]
    # In release 0.1.0, an entry had its quotes under it.
    labelled = [tag for tag in entries if tag.name == "Div"]
    return labelled or entries, [tag for section in rest for tag in section]


def _letters(text: str) -> str:
    """In no order, since a PDF may give those of a right-to-left word backwards."""
    return "".join(sorted(unicodedata.normalize("NFKC", text).strip()))


def _outermost(parent: Tag) -> Iterator[Tag]:
    for tag in parent.ordered():
        if isinstance(tag, Tag):
            yield from _outermost(tag) if tag.name == "Document" else [tag]


def _place(tag: Tag) -> tuple[int, float]:
    first = next((piece for piece in tag.pieces() if piece.size), Piece())
    return first.page, -first.y


def _formula(pieces: Sequence[Piece]) -> str:
    """Enough of it that an exponent is not taken for further digits."""
    base, text, was = max(pieces, key=lambda piece: piece.size), "", ""
    for piece in pieces:
        script = "" if piece.size > 0.9 * base.size else "^" if piece.y > base.y else "_"
        text += ("}" * bool(was) + f"{script}{{" * bool(script) if script != was else "") + piece.text
        was = script
    return unicodedata.normalize("NFKC", text + "}" * bool(was)).strip()
