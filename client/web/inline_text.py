"""A line of untrusted Markdown with formulas, such as a question or a warning: as HTML, and as plain text."""

import re
from collections.abc import Iterator, Sequence

from markupsafe import Markup

from longdive.client.web.formulas import formula_html, formula_text
from longdive.core.text.inline import Piece, inline_pieces

_HTML = {
    "text": Markup("{}"),
    "code": Markup("<code>{}</code>"),
    "block": Markup('<code class="block">{}</code>'),
    "*": Markup("<em>{}</em>"),
    "**": Markup("<strong>{}</strong>"),
}


def inline_html(text: str, limit: int | None = None) -> Markup:
    """Line breaks are kept. It has no link, so it can stand inside one. `limit` never cuts a formula in two."""

    def html(piece: Piece) -> Markup:
        is_maths = piece.kind == "maths"
        inner = formula_html(piece.text, in_line=True) if is_maths else _HTML[piece.kind].format(piece.text)
        return _HTML[piece.stars or "text"].format(inner)

    return Markup().join(map(html, _shortened(list(inline_pieces(text)), limit)))


def inline_plain(text: str, limit: int | None = None) -> str:
    """On one line, for where HTML cannot go: a page's title, or an attribute."""
    words = "".join(formula_text(p.text) if p.kind == "maths" else p.text for p in inline_pieces(text))
    return "".join(piece.text for piece in _shortened([Piece("text", " ".join(words.split()))], limit))


def _shortened(pieces: Sequence[Piece], limit: int | None) -> Iterator[Piece]:
    if limit is None:
        yield from pieces
        return
    for index, piece in enumerate(pieces):
        if len(piece.text) > limit:
            if piece.kind != "maths" or not index:
                cut = piece.text[: limit + 1]
                yield Piece("text", re.sub(r"\s+\S{0,20}\Z|.\Z", "", cut), piece.stars)
            yield Piece("text", "…")
            return
        limit -= len(piece.text)
        yield piece
