"""A report as Markdown in a citation style. A citation links to its entry, as it does in Word and PDF."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby

from longdive.client.exports.references import Entry, Piece, References
from longdive.core.i18n import phrase
from longdive.core.report.report_markdown import link_destination, with_citations
from longdive.core.report.types import Report
from longdive.core.text.markdown import escape, link_text


def styled_markdown(report: Report, references: References) -> str:
    text = with_citations(report, lambda labels: _citation(references.citation(labels)))
    heading = [f"## {phrase(report.language, 'sources')}"] if references.entries else []
    return "\n\n".join([text.rstrip("\n"), *heading, *map(_entry, references.entries)]) + "\n"


def _citation(pieces: Sequence[Piece]) -> str:
    links = [
        f"[{''.join(_set(piece, link_text) for piece in own)}](#source-{source})" if source else " "
        for source, own in groupby(pieces, lambda piece: piece.source)
    ]
    return "".join(links).lstrip()


def _entry(entry: Entry) -> str:
    words = [
        f"[{_set(piece, _link_words)}]({link_destination(piece.url)})" if piece.url else _set(piece, escape)
        for piece in entry.pieces
    ]
    return f'<a id="source-{entry.source}"></a>{escape(entry.label)}{" " * bool(entry.label)}{"".join(words)}'


def _link_words(text: str) -> str:
    return link_text(text).replace("`", "") if "`" not in text else link_text(text)


def _set(piece: Piece, literal: Callable[[str], str]) -> str:
    """Emphasis holds only where its signs touch letters."""
    before, words, after = re.split(r"(\w(?:.*\w)?)", piece.text, maxsplit=1) if re.search(r"\w", piece.text) else (piece.text, "", "")
    stars = "*" * (piece.italic + 2 * piece.bold) * bool(words)
    parts = [before, words, after] if stars else [piece.text]
    text = stars.join(" " * part.startswith(" ") + literal(part) + " " * (part.endswith(" ") and not part.isspace()) for part in parts)
    return f"<sup>{text}</sup>" if piece.raised else text
