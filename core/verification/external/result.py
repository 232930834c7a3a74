"""The result of `check`, laid out for someone who must act on it: what is wrong comes first."""

from collections.abc import Mapping, Sequence
from textwrap import indent

from longdive.core.evidence import Note, Snapshot
from longdive.core.i18n import labelled, phrase
from longdive.core.report.source_names import shown_name
from longdive.core.report.types import CitationCount, Claim, Source
from longdive.core.text.earlier_mail import is_earlier_mail
from longdive.core.text.inline import escape_inline
from longdive.core.text.markdown import as_citations, escape
from longdive.core.text.quoted_rows import quote_parts
from longdive.core.text.sanitize import one_line
from longdive.core.text.stopwords import FUNCTION_WORDS
from longdive.core.text.table_headers import table_header
from longdive.core.text.words import detect_language
from longdive.core.verification.external.report import is_dead
from longdive.core.verification.types import FAILED

_SECTIONS = "unsupported partial dead_links unplaced unchecked inferred computed supported".split()  # noqa: SIM905
_PROBLEMS = _SECTIONS[: _SECTIONS.index("unchecked")]
_QUOTE_CHARS = 400
_ROWS_QUOTED = 6
_PLACES_NAMED = 3
_TELLING_WORDS = 3


def result_language(statements: Sequence[str]) -> str:
    """English, unless the report's script or several of its words show another. "No" and "a" show none."""
    text = " ".join(statements)
    language = detect_language(text)
    if not (common := FUNCTION_WORDS.get(language)) or not min(common).isascii():
        return language
    telling = {word for word in text.lower().split() if word in common and word not in FUNCTION_WORDS["en"]}
    return language if len(telling) >= _TELLING_WORDS else "en"


def list_findings(
    claims: Sequence[Claim],
    sources: Sequence[Source],
    citations: CitationCount,
    quotes: Mapping[str, tuple[Note, Snapshot, int]],
    language: str,
) -> tuple[str, list[Claim]]:
    """The Markdown, and the claims in the order given, with their offsets in it.

    `quotes` has the note, the snapshot and the source number of each label.
    """
    dead = {source.n: source for source in sources if is_dead(source.failure)}
    items = {
        "dead_links": [
            f"[{n}] {escape(shown_name(source.url))} · {escape(source.failure)}" for n, source in dead.items()
        ],
        "unplaced": _unplaced(citations, language),
    }
    counts = {"dead_links": len(dead), "unplaced": len(citations.unplaced)}
    grouped: dict[str, list[int]] = {section: [] for section in _SECTIONS}
    for index, claim in enumerate(claims):
        cites_dead = claim.verdict not in FAILED and not dead.keys().isdisjoint(claim.sources)
        grouped["dead_links" if cites_dead else claim.verdict].append(index)
    counts = {section: counts.get(section, len(indexes)) for section, indexes in grouped.items()}
    body, placed, number = _summary(counts, language), list(claims), 0
    for section, indexes in grouped.items():
        if counts[section]:
            body += f"## {_counted(section, counts[section], language)}\n\n"
            body += "".join(f"- {item}\n\n" for item in items.get(section, []))
        for index in indexes:
            claim, number = claims[index], number + 1
            body += f"{number}. **{phrase(language, claim.verdict)}** · "
            quoted = {quotes[label][2] for label in claim.evidence}
            cited = as_citations(claim.evidence) + "".join(f"[{n}]" for n in claim.sources if n not in quoted)
            text = f"{escape_inline(claim.text)} {cited}".rstrip()
            placed[index] = claim.model_copy(update={"start": len(body), "end": len(body) + len(text)})
            remarks = " · ".join(
                filter(None, [claim.place and f"*{escape(claim.place)}*", escape_inline(claim.reason)])
            )
            quote = _quote(*quotes[claim.evidence[0]][:2], language) if claim.evidence else ""
            under = "\n\n".join(filter(None, [remarks, quote]))
            body += "\n\n".join(filter(None, [text, indent(under, " " * len(f"{number}. "))])) + "\n\n"
    return body, placed


def _counted(section: str, count: int, language: str) -> str:
    title = phrase(language, section)
    return f"{title[0].upper()}{title[1:]} ({count})"


def _summary(counts: Mapping[str, int], language: str) -> str:
    """What could not be checked is no problem of the report, but the report is not cleared while any is left."""
    found = [_counted(name, counts[name], language) for name in (*_PROBLEMS, "unchecked") if counts[name]]
    if not any(counts.values()):
        return ""
    opening = phrase(language, "needs_attention" if found else "no_problem")
    return "\n> - ".join([f"> **{opening}**", *found]) + "\n\n"


def note_unread_sources(claim: Claim, sources: Sequence[Source], language: str) -> None:
    """Where its other sources bear a claim out, its author must still hear of the one that does not open."""
    unread = [source for source in sources if source.failure and source.n in claim.sources]
    if claim.verdict != "unchecked":
        for key, are_dead in (("also_dead", True), ("also_unread", False)):
            if marks := "".join(f"[{one.n}]" for one in unread if is_dead(one.failure) == are_dead):
                claim.reason = f"{claim.reason} {labelled(language, key, marks)}".lstrip()


def _unplaced(citations: CitationCount, language: str) -> list[str]:
    places: dict[tuple[str, str], list[str]] = {}
    for citation in citations.unplaced:
        places.setdefault((citation.mark, citation.reason), []).append(citation.place)
    lines = []
    for (mark, reason), every in places.items():
        some = list(dict.fromkeys(every))
        more = [phrase(language, "and_more", count=len(rest))] if (rest := some[_PLACES_NAMED:]) else []
        where = "; ".join(some[:_PLACES_NAMED] + more)
        lines.append(f"{escape(mark)} · {phrase(language, reason)} · *{escape(where)}*")
    return lines


def _quote(note: Note, snapshot: Snapshot, language: str) -> str:
    """Rows are set as a table, under their header."""
    scale, blocks = quote_parts(note.quote, table_header(snapshot, note.span))
    mail = f"({phrase(language, 'earlier_mail')})" if is_earlier_mail(snapshot, note.span.start) else ""
    lead = one_line(f"{mail} {scale}")
    if lead and blocks and isinstance(blocks[0], str):
        lead = f"{lead} {blocks.pop(0)}"
    parts = [
        escape(one_line(block, _QUOTE_CHARS)) if isinstance(block, str) else _table(*block)
        for block in [lead, *blocks]
        if block
    ]
    return "\n".join(f"> {line}".rstrip() for line in "\n\n".join(parts).split("\n"))


def _table(header: list[list[str]], rows: list[list[str]]) -> str:
    width = len([*header, *rows][0])
    shown = [
        *(header or [[""] * width]),
        *rows[:_ROWS_QUOTED],
        *([["…"] * width] if rows[_ROWS_QUOTED:] else []),
    ]
    cells = [[escape(one_line(cell, _QUOTE_CHARS)) for cell in row] for row in shown]
    return "\n".join(f"| {' | '.join(row)} |" for row in [cells[0], ["---"] * width, *cells[1:]])
