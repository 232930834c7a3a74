"""Our own PDF download, read by its tags, since the look of a page leaves cells and sentences in doubt."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise

from longdive.adapters.documents.builder import SnapshotBuilder, link_destination
from longdive.adapters.documents.own_downloads import LINE_BREAK, literal
from longdive.adapters.documents.pdf.pdfium import opened
from longdive.adapters.documents.pdf.tags import Piece, Tag, read_tags
from longdive.core.verification.external.own_downloads import own_language
from longdive.core.verification.external.own_paper import in_published_order

_NUMBER = re.compile(r"\u2060?\[\d+\]")
_CITATION = re.compile(r"\[\d+(?:[,，،][^\[\]]*)?\]")


def read_own_pdf(data: bytes, url: str) -> str | None:
    """As `own_downloads` describes. None for any other PDF."""
    with opened(data) as pdf:
        if not pdf.get_metadata_value("Creator").startswith("Typst"):
            return None
        tagged = read_tags(pdf)
    writer = _Writer(SnapshotBuilder(url), tagged.links)
    writer.blocks(tagged.root)
    for text in tagged.untagged:
        writer.builder.paragraph(literal(text))
    text = writer.builder.finish().text if writer.builder.length else ""
    return text if own_language(in_published_order(text)) else None


class _Writer:
    def __init__(self, builder: SnapshotBuilder, links: Sequence[str]) -> None:
        self.builder, self._links, self._in_sources = builder, links, False

    def blocks(self, parent: Tag) -> None:
        for tag in parent.ordered():
            if isinstance(tag, Piece):
                self.builder.paragraph(literal(tag.text))
            elif _is_entry(tag):
                self._entry(tag.pieces())
            elif self._in_sources and (number := _quoted_source(tag)):
                self.builder.paragraph(f"{number} {_inline(tag)}")
            elif self._in_sources and tag.name in ("P", "Code"):
                self.builder.paragraph("> " + LINE_BREAK.join(piece.text for piece in tag.pieces()))
            elif re.fullmatch(r"H\d", tag.name):
                self.builder.heading(_inline(tag), min(int(tag.name[1]) + 1, 6))
            elif tag.name in ("Span", "P") and not self.builder.length:
                self.builder.heading(_inline(tag), 1)
            elif tag.name in ("P", "Span", "Formula"):
                self.builder.paragraph(_inline(tag))
            elif tag.name == "LBody":
                self._item(tag)
            elif tag.name == "Code":
                self.builder.code("".join(piece.text for piece in tag.pieces()))
            elif tag.name == "Table" and (rows := list(_rows(tag))):
                self.builder.table(rows)
            elif tag.name not in ("Lbl", "Figure", "Caption", "TOC"):
                self.blocks(tag)

    def _item(self, body: Tag) -> None:
        first, *rest = body.ordered() or [Piece()]
        opens = isinstance(first, Piece) or first.name in ("P", "Span")
        self.builder.item(_inline(first) if opens else "")
        self.blocks(Tag("", dict(enumerate(rest if opens else [first, *rest]))))

    def _entry(self, pieces: Sequence[Piece]) -> None:
        """A long word comes letter by letter, and may be broken anywhere."""
        self._in_sources, (number, *said) = True, pieces
        words = "".join(
            " " * (last.y != piece.y and len(last.text + piece.text) > 2) + piece.text
            for last, piece in pairwise([number, *said])
        )
        unbroken = "".join(words.split())
        url = max((link for link in self._links if link in unbroken), key=len, default="")
        self.builder.paragraph(f"{number.text} {url and f'[]{link_destination(url)}'} {literal(words)}")


def _is_entry(tag: Tag) -> bool:
    return tag.name == "Div" and any(_NUMBER.fullmatch(piece.text) for piece in tag.pieces()[:1])


def _quoted_source(tag: Tag) -> str:
    """The number, if this names a source in the appendix."""
    links = [it for it in tag.ordered() if isinstance(it, Tag) and it.name in ("Link", "Strong")]
    named = _NUMBER.match("".join(piece.text for piece in tag.pieces()))
    return named[0] if named and links and tag.name == "P" else ""


def _rows(parent: Tag) -> Iterator[list[str]]:
    for tag in parent.ordered():
        if isinstance(tag, Tag) and tag.name == "TR":
            for last, piece in pairwise(
                tag.pieces()
            ):  # Only in a table are words broken, by a piece of its own.
                if piece.ends_in_hyphen and piece.text == "-" and len(last.text) > 1:
                    piece.text = ""
            places = range(max(tag.children, default=0) + 1)
            yield [_inline(tag.children.get(place, Piece())) for place in places]
        elif isinstance(tag, Tag):
            yield from _rows(tag)


def _inline(tag: Tag | Piece) -> str:
    if isinstance(tag, Piece):
        return literal(tag.text)
    pieces = tag.pieces()
    text = "".join(piece.text for piece in pieces)
    if tag.name == "Link" and (_NUMBER.fullmatch(text) or _CITATION.fullmatch(text)):
        return text
    if tag.name == "Code" and "`" not in text:
        return f"`{text}`"
    if tag.name == "Formula" and pieces:
        return f"${_formula(pieces)}$"
    return "".join(map(_inline, tag.ordered()))


def _formula(pieces: Sequence[Piece]) -> str:
    """Enough of it that an exponent is not taken for further digits."""
    base, text, was = max(pieces, key=lambda piece: piece.size), "", ""
    for piece in pieces:
        script = "" if piece.size > 0.9 * base.size else "^" if piece.y > base.y else "_"
        text += ("}" * bool(was) + f"{script}{{" * bool(script) if script != was else "") + piece.text
        was = script
    return unicodedata.normalize("NFKC", text + "}" * bool(was)).strip()
