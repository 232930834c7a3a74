"""A report as Markdown in a citation style. A citation links to its entry, as it does in Word and PDF."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby

from longdive.client.exports.references import Entry, Piece, References
from longdive.core.i18n import phrase
from longdive.core.report.report_markdown import link_destination, with_citations
from longdive.core.report.types import Report
from longdive.core.text.markdown import escape, link_text

_GAP = "\0"  # A space, unless there is one.


def styled_markdown(report: Report, references: References) -> str:
    text = with_citations(report, lambda labels: _citation(references.citation(labels)))
    # Straight after "!", a link would be an image.
    text = re.sub(rf"(?<=\s){_GAP}", "", text).replace(_GAP, " ")
    heading = [f"## {phrase(report.language, 'sources')}"] if references.entries else []
    return "\n\n".join([text.rstrip("\n"), *heading, *map(_entry, references.entries)]) + "\n"


def _citation(pieces: Sequence[Piece]) -> str:
    links = [
        f"[{''.join(_set(piece, link_text) for piece in own)}](#source-{source})" if source else " "
        for source, own in groupby(pieces, lambda piece: piece.source)
    ]
    return _GAP + "".join(links).lstrip()


def _entry(entry: Entry) -> str:
    words = [
        f"[{_set(piece, link_text)}]({link_destination(piece.url)})" if piece.url else _set(piece, escape)
        for piece in entry.pieces
    ]
    return f'<a id="source-{entry.source}"></a>{escape(entry.label)}{" " * bool(entry.label)}{"".join(words)}'


def _set(piece: Piece, literal: Callable[[str], str]) -> str:
    """Emphasis holds only where its signs touch letters."""
    words = re.search(r"\w(?:.*\w)?", piece.text) if piece.italic or piece.bold else None
    parts = [piece.text[: words.start()], words[0], piece.text[words.end() :]] if words else [piece.text]
    stars = "*" * (piece.italic + 2 * piece.bold)
    text = stars.join(re.sub(r"\S(?:.*\S)?", lambda found: literal(found[0]), part) for part in parts)
    return f"<sup>{text}</sup>" if piece.raised else text
