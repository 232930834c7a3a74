"""A line of untrusted Markdown with formulas, such as a question or a warning: as HTML, and as plain text.

People type these without Markdown in mind, so only code, formulas and asterisks around whole words are markup.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from markupsafe import Markup

from longdive.client.web.formulas import formula_html, formula_text
from longdive.core.text.maths import formula_end

_MARKUP = re.compile(
    r"^```\w*\n(?P<block>(?s:.+?))\n```$\n*|(?<!`)`(?P<code>[^`\n]+)`(?!`)|(?P<dollar>\\\$)|\$|\\[(\[]"
    # Neither 2*3*4 nor *.py and *.md has any emphasis.
    r"|(?<![A-Za-z0-9*)/\\^])(?P<stars>\*{1,2})(?![\s*.,)/])(?P<stressed>[^*\n]+)(?<![\s(/^])(?P=stars)"
    r"(?![A-Za-z0-9*])",
    re.MULTILINE,
)
_HTML = {
    "text": Markup("{}"),
    "code": Markup("<code>{}</code>"),
    "block": Markup('<code class="block">{}</code>'),
    "*": Markup("<em>{}</em>"),
    "**": Markup("<strong>{}</strong>"),
}


class _Piece(NamedTuple):
    kind: Literal["text", "code", "block", "maths"]
    text: str
    stars: str = ""


def inline_html(text: str, limit: int | None = None) -> Markup:
    """Line breaks are kept. It has no link, so it can stand inside one. `limit` never cuts a formula in two."""

    def html(piece: _Piece) -> Markup:
        is_maths = piece.kind == "maths"
        inner = formula_html(piece.text, in_line=True) if is_maths else _HTML[piece.kind].format(piece.text)
        return _HTML[piece.stars or "text"].format(inner)

    return Markup().join(map(html, _shortened(list(_pieces(text)), limit)))


def inline_plain(text: str, limit: int | None = None) -> str:
    """On one line, for where HTML cannot go: a page's title, or an attribute."""
    words = "".join(formula_text(p.text) if p.kind == "maths" else p.text for p in _pieces(text))
    return "".join(piece.text for piece in _shortened([_Piece("text", " ".join(words.split()))], limit))


def _pieces(text: str, stars: str = "") -> Iterator[_Piece]:
    shown = at = 0
    while match := _MARKUP.search(text, at):
        at = match.end()
        if match["stressed"]:
            found = list(_pieces(match["stressed"], match["stars"]))
        elif match["block"] or match["code"]:
            found = [_Piece("block" if match["block"] else "code", match["block"] or match["code"], stars)]
        elif match["dollar"]:
            found = [_Piece("text", "$", stars)]
        elif end := formula_end(text, match.start(), len(text)):
            found, at = [_Piece("maths", text[match.start() : end], stars)], end
        else:
            continue
        if shown < match.start():
            yield _Piece("text", text[shown : match.start()], stars)
        yield from found
        shown = at
    if text[shown:]:
        yield _Piece("text", text[shown:], stars)


def _shortened(pieces: Sequence[_Piece], limit: int | None) -> Iterator[_Piece]:
    if limit is None:
        yield from pieces
        return
    for index, piece in enumerate(pieces):
        if len(piece.text) > limit:
            if piece.kind != "maths" or not index:
                cut = piece.text[: limit + 1]
                yield _Piece("text", re.sub(r"\s+\S{0,20}\Z|.\Z", "", cut), piece.stars)
            yield _Piece("text", "…")
            return
        limit -= len(piece.text)
        yield piece
