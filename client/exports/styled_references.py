"""A report's citations and reference list in a CSL style."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from longdive.client.exports.citeproc import Cite, process
from longdive.client.exports.csl_items import csl_item
from longdive.client.exports.csl_styles import Style
from longdive.client.exports.references import Entry, Piece, References, numbered_references, remarks
from longdive.core.i18n import phrase
from longdive.core.report.cited_pages import by_source, cited_pages
from longdive.core.report.types import Evidence, Report, Source
from longdive.core.text.markdown import CITATIONS, LABEL, mask
from longdive.core.text.sanitize import one_line
from longdive.core.urls import is_web_url

_PLAIN_PAGES = re.compile(r"pp?\. ([0-9]+(?:(?:–|, )[0-9]+)*)(?:, PDF .*)?")

Citation = tuple[Cite, ...]


def styled_references(report: Report, style: Style) -> References:
    plain, language = numbered_references(report), report.language
    if not report.sources:
        return plain
    groups = dict.fromkeys(
        tuple(LABEL.findall(found[0])) for found in CITATIONS.finditer(mask(report.labelled))
    )
    wanted = {labels: _citations(by_source(labels, plain.evidence), style, language) for labels in groups}
    inputs = [(Cite(n),) for source in report.sources for n in source.inputs_from or []]
    citations = list(dict.fromkeys([*(one for some in wanted.values() for one in some), *inputs]))
    texts, listed = process(style.xml, list(map(csl_item, report.sources)), citations, language)

    # A style may keep some kinds of source out of its list, but a reader must find each.
    entries = {entry.source: entry for entry in listed if entry.pieces}
    entries |= {one.source: replace(one, label="") for one in plain.entries if one.source not in entries}
    order, sources = list(entries), {source.n: source for source in report.sources}
    said = {
        cites: _linked(text or [Piece(one_line(sources[cites[0].source].title))], cites, order, style)
        for cites, text in zip(citations, texts, strict=True)
    }

    def named(number: int) -> str:
        return "".join(piece.text for piece in said[(Cite(number),)])

    return replace(
        plain,
        entries=[
            _completed(entry, sources[n], remarks(sources[n], language, named))
            for n, entry in entries.items()
        ],
        styled={labels: _spaced([said[one] for one in some]) for labels, some in wanted.items() if some},
    )


def _citations(quotes: Mapping[int, Sequence[Evidence]], style: Style, language: str) -> list[Citation]:
    """Where a style has no place for a page, a source with one is cited apart: "(1, p. 5,2)" could be misread."""
    cites, comma = [], phrase(language, "comma")
    for number, items in quotes.items():
        pages = cited_pages(items, language)
        if style.has_locators and (plain := _PLAIN_PAGES.fullmatch(cited_pages(items, "en"))):
            in_file = "".join(pages.partition("PDF")[1:])
            cites.append(Cite(number, plain[1], in_file and f", {in_file}"))
        else:
            cites.append(Cite(number, suffix=pages and comma + pages))
    apart = [cite for cite in cites if cite.suffix and not cite.locator and style.is_numeric]
    together = tuple(cite for cite in cites if cite not in apart)
    return sorted([*((cite,) for cite in apart), *([together] if together else [])])


def _linked(pieces: Sequence[Piece], cites: Citation, order: Sequence[int], style: Style) -> list[Piece]:
    """Every piece gets a source, so that `check` knows where a citation begins and ends.

    The dash of "1–4" gets the first of those that it stands for.
    """
    if style.is_for_notes:
        *rest, last = pieces
        pieces = [Piece("("), *rest, replace(last, text=last.text.removesuffix(".")), Piece(")")]
    source = next((piece.source for piece in pieces if piece.source), cites[0].source)
    linked = []
    for piece in (piece for piece in pieces if piece.text):
        source = piece.source or source
        is_range = piece.text == "–" and not piece.source and source != order[-1]
        linked.append(replace(piece, url="", source=order[order.index(source) + 1] if is_range else source))
    return linked


def _spaced(citations: Sequence[list[Piece]]) -> list[Piece]:
    pieces = [piece for citation in citations for piece in (Piece(" "), *citation)]
    return pieces[pieces[1].raised :]


def _completed(entry: Entry, source: Source, said: Sequence[str]) -> Entry:
    """Whatever the style leaves out, an entry's first link is to the page that was read, and a file is named."""
    pieces, url = list(entry.pieces), one_line(source.url)
    links, text = [piece.url for piece in pieces if piece.url], "".join(piece.text for piece in pieces)
    if is_web_url(url) and not links and url not in text:
        pieces += [Piece(" "), Piece(url, url=url)]
    elif is_web_url(url) and links[:1] != [url]:
        pieces[:1] = _with_link(pieces[0], source.title, url)
    elif not (is_web_url(url) or source.computed or url in text):
        said = [url, *said]
    return replace(entry, pieces=[*pieces, *(Piece(f" [{words}]") for words in said if words not in text)])


def _with_link(piece: Piece, title: str, url: str) -> list[Piece]:
    found = re.search(re.escape(one_line(title)), piece.text, re.IGNORECASE) if title else None
    start, end = found.span() if found else (0, len(piece.text.rstrip()))
    parts = [(piece.text[:start], ""), (piece.text[start:end], url), (piece.text[end:], "")]
    return [replace(piece, text=text, url=link) for text, link in parts if text]
