"""A whole page of a PDF for a person to read, with the boxes of quotes fitted to their words."""

import io
from collections.abc import Sequence
from contextlib import closing
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from PIL import Image, ImageChops, ImageDraw

from longdive.adapters.documents.pdf.pdfium import Frame, opened
from longdive.core.errors import StepFailed
from longdive.core.evidence import Box, Span
from longdive.core.reading.highlights import DrawnPage, Highlight

_LONGEST_SIDE = 2200
# Later ones lie on top. An image gets a frame, so that its own colours stay.
_COLOURS = {
    "other": (226, 238, 244),
    "header": (255, 244, 200),
    "quote": (255, 226, 92),
    "image": (224, 168, 0),
}
_LEAST_LIKENESS = 0.8


class _Letter(NamedTuple):
    text: str
    box: Box

    @property
    def middle(self) -> tuple[float, float]:
        return (self.box.left + self.box.right) / 2, (self.box.top + self.box.bottom) / 2


def highlighted_page(data: bytes, number: int, highlights: Sequence[Highlight], *, paint: bool) -> DrawnPage:
    """With `paint`, a PNG that has the highlights in it. A page can hang the renderer, so this is for a parser."""
    with opened(data) as pdf:
        if not 1 <= number <= (count := len(pdf)):
            raise StepFailed(f"the file's last page is {count}")
        with closing(pdf[number - 1]) as page:
            picture = page.render(scale=_LONGEST_SIDE / max(page.get_size())).to_pil().convert("RGB")
            letters = _letters(page) if any(one.part for one in highlights) else []
    fitted = [Highlight(box=_fitted(one, letters), role=one.role, quote=one.quote) for one in highlights]
    file = io.BytesIO()
    if paint:
        _painted(picture, fitted).save(file, "PNG", compress_level=3)
    else:  # It takes a fifth of the time.
        picture.save(file, "JPEG", quality=85)
    width, height = picture.size
    return DrawnPage(
        number=number, pages=count, width=width, height=height, highlights=fitted, image=file.getvalue()
    )


def _letters(page: Any) -> list[_Letter]:
    frame = Frame._make([*page.get_bbox(), page.get_rotation() // 90])
    (width, height), letters = frame.size, []
    with closing(page.get_textpage()) as layer:
        for index in range(layer.count_chars()):
            if text := layer.get_text_range(index, 1).strip():
                left, top, right, bottom = frame.rect(*layer.get_charbox(index, loose=True))
                letters.append(_Letter(text, Box(left / width, top / height, right / width, bottom / height)))
    return letters


def _fitted(highlight: Highlight, letters: Sequence[_Letter]) -> Box:
    """The whole line stays where the file's letters do not spell it, as in a scan."""
    box, part = highlight.box, highlight.part
    inside = [one for one in letters if part and _holds(box, *one.middle)]
    if not (part and (quoted := _quoted(highlight.line, part, inside))):
        return box
    across, down = (max(axis) - min(axis) for axis in zip(*(one.middle for one in inside), strict=True))
    lefts, tops, rights, bottoms = zip(*(one.box for one in quoted), strict=True)
    if across >= down:
        return box._replace(left=min(lefts), right=max(rights))
    return box._replace(top=min(tops), bottom=max(bottoms))


def _holds(box: Box, x: float, y: float) -> bool:
    return box.left <= x <= box.right and box.top <= y <= box.bottom


def _quoted(line: str, part: Span, printed: Sequence[_Letter]) -> list[_Letter]:
    """The saved line differs from the printed one in its spaces, hyphens, ligatures and marks."""
    start, end = (len("".join(line[: max(offset, 0)].split())) for offset in part)
    matcher = SequenceMatcher(
        None, list("".join(line.split())), [one.text for one in printed], autojunk=False
    )
    if matcher.ratio() < _LEAST_LIKENESS:
        return []
    quoted: list[_Letter] = []
    for kind, first, last, own_first, own_last in matcher.get_opcodes():
        if kind == "equal":
            quoted += printed[own_first:own_last][max(start - first, 0) : max(end - first, 0)]
        elif (first < end and start < last) or first == last == end == len("".join(line.split())):
            quoted += printed[own_first:own_last]
    return quoted


def _painted(picture: Image.Image, highlights: Sequence[Highlight]) -> Image.Image:
    ink = Image.new("RGB", picture.size, "white")
    for role, colour in _COLOURS.items():
        for box in (one.box for one in highlights if one.role == role):
            corners = [side * size for side, size in zip(box, picture.size * 2, strict=True)]
            ImageDraw.Draw(ink).rectangle(corners, None if role == "image" else colour, colour, width=6)
    return ImageChops.multiply(picture, ink)
