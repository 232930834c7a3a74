"""The text of a citation or of a reference, as HTML."""

from collections.abc import Sequence

from markupsafe import Markup, escape

from longdive.client.exports.references import Piece
from longdive.core.urls import is_web_url


def styled_html(pieces: Sequence[Piece]) -> Markup:
    return Markup().join(map(_html, pieces))


def _html(piece: Piece) -> Markup:
    html = escape(piece.text)
    for tag, is_set in ("i", piece.italic), ("b", piece.bold), ("sup", piece.raised):
        html = Markup("<{0}>{1}</{0}>").format(tag, html) if is_set else html
    link = Markup('<a href="{}" target="_blank" rel="noopener noreferrer">{}</a>')
    return link.format(piece.url, html) if is_web_url(piece.url) else html
