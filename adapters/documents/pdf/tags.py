"""The structure that a tagged PDF states of itself: its paragraphs, lists and tables, whole across pages."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from ctypes import byref, c_double, c_float, c_int, c_ulong, c_ushort, create_string_buffer
from dataclasses import dataclass, field
from typing import Any

from pypdfium2 import raw

from longdive.adapters.documents.pdf.annotations import link_address

_DEEPEST = 100
_NAME_CHARS = 64
_UNTAGGED = -1


@dataclass
class Piece:
    """Text that is marked as one."""

    text: str = ""
    x: float = 0
    y: float = 0  # Of its first baseline, upwards.
    size: float = 0
    ends_in_hyphen: bool = False  # And the line ends there.
    page: int = 0
    url: str = ""  # Of the link that it begins in.
    target: tuple[int, float] | None = None  # Or the page and the height to which that link jumps.


@dataclass
class Tag:
    name: str
    children: dict[int, "Tag | Piece"] = field(
        default_factory=dict
    )  # By their place. An empty one is missing.

    def ordered(self) -> list["Tag | Piece"]:
        return [self.children[place] for place in sorted(self.children)]

    def pieces(self) -> list[Piece]:
        return [piece for it in self.ordered() for piece in (it.pieces() if isinstance(it, Tag) else [it])]


@dataclass
class TaggedPdf:
    root: Tag
    untagged: list[str] = field(default_factory=list)  # By page, text that is neither content nor furniture.


def read_tags(pdf: Any) -> TaggedPdf:
    tagged = TaggedPdf(Tag("Document"))
    for index in range(len(pdf)):
        with closing(pdf[index]) as page, closing(page.get_textpage()) as layer:
            pieces, tree = _pieces(layer), raw.FPDF_StructTree_GetForPage(page)
            _link(pdf, page, index, pieces.values())
            try:
                for place in range(raw.FPDF_StructTree_CountChildren(tree)):
                    _add(raw.FPDF_StructTree_GetChildAtIndex(tree, place), tagged.root, place, pieces, 0)
            finally:
                raw.FPDF_StructTree_Close(tree)
            tagged.untagged.append(" ".join(piece.text for piece in pieces.values()))
    return tagged


def _link(pdf: Any, page: Any, index: int, pieces: Iterable[Piece]) -> None:
    for piece in pieces:
        piece.page = index
        if not (link := raw.FPDFLink_GetLinkAtPoint(page, piece.x + 0.5, piece.y + 1.5)):
            continue
        piece.url = link_address(pdf, link)
        if destination := raw.FPDFLink_GetDest(pdf, link):
            known, (x, y, zoom) = c_int(), (c_float(), c_float(), c_float())
            raw.FPDFDest_GetLocationInPage(destination, known, known, known, x, y, zoom)
            piece.target = raw.FPDFDest_GetDestPageIndex(pdf, destination), y.value


def _add(element: Any, parent: Tag, place: int, pieces: dict[int, Piece], depth: int) -> None:
    """A page gives only its own elements, but each at its place in the whole, so the pages' trees merge."""
    if not element or depth > _DEEPEST:
        return
    name = create_string_buffer(2 * _NAME_CHARS)
    raw.FPDF_StructElement_GetType(element, name, len(name))
    tag = parent.children.setdefault(place, Tag(name.raw.decode("utf-16-le", "replace").rstrip("\0")))
    if not isinstance(tag, Tag):
        return
    for index in range(raw.FPDF_StructElement_CountChildren(element)):
        if (id := raw.FPDF_StructElement_GetChildMarkedContentID(element, index)) == _UNTAGGED:
            _add(raw.FPDF_StructElement_GetChildAtIndex(element, index), tag, index, pieces, depth + 1)
        else:  # PDFium drops what is only a space.
            tag.children[index] = pieces.pop(id, Piece(" "))


def _pieces(layer: Any) -> dict[int, Piece]:
    """By the ids of their marks."""
    pieces: defaultdict[int, Piece] = defaultdict(Piece)
    piece, x, y = Piece(), c_double(), c_double()
    for index in range(layer.count_chars()):
        character = chr(raw.FPDFText_GetUnicode(layer, index))
        if raw.FPDFText_IsGenerated(layer, index):
            piece.text += " " * (piece is pieces.get(_UNTAGGED))
            continue
        drawn = raw.FPDFText_GetTextObject(layer, index)
        id = raw.FPDFPageObj_GetMarkedContentID(drawn)
        piece = Piece() if id == _UNTAGGED and _is_furniture(drawn) else pieces[id]
        if not piece.text:
            raw.FPDFText_GetCharOrigin(layer, index, byref(x), byref(y))
            piece.x, piece.y, piece.size = x.value, y.value, raw.FPDFText_GetFontSize(layer, index)
        piece.ends_in_hyphen = character == "\x02"
        piece.text += "-" if piece.ends_in_hyphen else character
    for piece in pieces.values():  # A character past the first plane comes as two halves.
        piece.text = piece.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return dict(pieces)


def _is_furniture(drawn: Any) -> bool:
    """Such as a page's number, or a table's header where it is repeated."""
    for index in range(raw.FPDFPageObj_CountMarks(drawn)):
        name = (c_ushort * _NAME_CHARS)()
        raw.FPDFPageObjMark_GetName(
            raw.FPDFPageObj_GetMark(drawn, index), name, 2 * _NAME_CHARS, byref(c_ulong())
        )
        if bytes(name).decode("utf-16-le", "replace").rstrip("\0") == "Artifact":
            return True
    return False
