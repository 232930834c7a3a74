"""The result of `check`, laid out for someone who must act on it: what is wrong comes first."""

from collections.abc import Mapping, Sequence

from longdive.core.evidence import Note, Snapshot
from longdive.core.i18n import phrase
from longdive.core.report.source_names import shown_name
from longdive.core.report.types import CitationCount, Claim, Source
from longdive.core.text.earlier_mail import is_earlier_mail
from longdive.core.text.markdown import as_citations, escape
from longdive.core.text.sanitize import one_line
from longdive.core.text.stopwords import FUNCTION_WORDS
from longdive.core.text.table_headers import headed
from longdive.core.text.words import detect_language
from longdive.core.verification.external.report import is_dead

_SECTIONS = "unsupported partial dead_links unplaced unchecked inferred computed supported".split()  # noqa: SIM905
_QUOTE_CHARS = 400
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
        is_cut_off = claim.verdict == "unchecked" and not dead.keys().isdisjoint(claim.sources)
        grouped["dead_links" if is_cut_off else claim.verdict].append(index)
    body, placed, number = "", list(claims), 0
    for section, indexes in grouped.items():
        if count := counts.get(section, len(indexes)):
            title = phrase(language, section)
            body += f"## {title[0].upper()}{title[1:]} ({count})\n\n"
            body += "".join(f"- {item}\n\n" for item in items.get(section, []))
        for index in indexes:
            claim, number = claims[index], number + 1
            body += f"{number}. **{phrase(language, claim.verdict)}** · "
            quoted = {quotes[label][2] for label in claim.evidence}
            cited = as_citations(claim.evidence) + "".join(f"[{n}]" for n in claim.sources if n not in quoted)
            text = f"{escape(claim.text)} {cited}".rstrip()
            placed[index] = claim.model_copy(update={"start": len(body), "end": len(body) + len(text)})
            remarks = " · ".join(
                filter(None, [claim.place and f"*{escape(claim.place)}*", escape(claim.reason)])
            )
            quote = _quote(*quotes[claim.evidence[0]][:2], language) if claim.evidence else ""
            body += f"\n\n{' ' * len(f'{number}. ')}".join(filter(None, [text, remarks, quote])) + "\n\n"
    return body, placed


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
    quote = headed(snapshot, note.span, one_line(note.quote, _QUOTE_CHARS))
    if is_earlier_mail(snapshot, note.span.start):
        quote = f"({phrase(language, 'earlier_mail')}) {quote}"
    return f"> {escape(one_line(quote))}"
