"""Checking someone else's report, whose citations name whole pages and no quotes."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from longdive.core.evidence import Snapshot, Span
from longdive.core.hashing import key_of
from longdive.core.text.markdown import as_citations, cited_labels
from longdive.core.text.sentences import layout_of
from longdive.core.verification.external.unread_parts import describe_unread, is_contradicted
from longdive.core.verification.fact_match import ParsedText
from longdive.core.verification.passage_search import IndexedPage, Quote
from longdive.core.verification.prepare_claims import ClaimPreparer
from longdive.core.verification.statements import Statement, split_statements
from longdive.core.verification.types import ClaimToJudge, ExternalReport, Judgment

SUBMISSION = "submission"  # The key of the submitted report, and of its batches.
NO_SUCH_FILE = "the file does not exist"
CALCULATED = "it is a calculation, which `check` does not run again"
_HEAD_LINES = 7
_QUOTES = 4  # From one page. A claim that cites several gets fewer from each.
_LETTER = re.compile(r"[^\W_]")
_REMARK = re.compile(r" \([^()]*\)\s*\Z")  # Its page, or how it was read.
_DEAD = re.compile(
    rf"HTTP 4(?:04|10)\b|the host .* was not found|could not connect|URL is not valid|{NO_SUCH_FILE}"
)


class _Found(NamedTuple):
    claim: ParsedText
    cited: list[tuple[str, Snapshot]]  # Each reference, with each document that it covers.
    pages: list[IndexedPage]  # Those that were searched.
    quotes: list[Quote]


def is_dead(failure: str) -> bool:
    """As against a page that is there, but refuses us or cannot be read."""
    return _DEAD.search(failure) is not None


def cited_by(case: ClaimToJudge, submitted: ExternalReport) -> list[str]:
    return _references(cited_labels(case.markdown), submitted)


def quoted_cases(
    submitted: ExternalReport, read: Mapping[str, Snapshot], files: ClaimPreparer
) -> list[ClaimToJudge]:
    """Each statement with the sentences of its own sources that bear most on it."""
    cases, credited = [], {read[url].id: names for url, names in submitted.authors.items() if url in read}
    # "Alder (2019) found" names its source, which seldom names its own authors in its text.
    for id, names in credited.items():
        page = files.snapshots[id]
        files.snapshots[id] = page.model_copy(update={"authors": [*page.authors, *names]})
    carried = {
        read[url].id: _carried(files.page(read[url].id), quotes)
        for url, quotes in submitted.quotes.items()
        if url in read
    }
    searches = [
        (statement, before, _search(statement, borrowed, submitted, read, carried, files))
        for statement, before, borrowed in files.possible_claims(split_statements(submitted.body))
    ]
    labels = iter(files.note([quote for *_, found in searches for quote in found.quotes]))  # In one write.
    for statement, before, (claim, cited, pages, quotes) in searches:
        evidence = list(dict.fromkeys(islice(labels, len(quotes))))
        case = files.case(statement, evidence, before)
        case.markdown = as_citations(statement.labels)
        sources = {label: files.notes[label].snapshot_id for label in evidence}
        case.authors = {label: "; ".join(credited[id]) for label, id in sources.items() if id in credited}
        case.unread = describe_unread(cited)
        case.contradicted = bool(case.unread) and is_contradicted(claim, quotes)
        if case.unread:  # The judge is asked more about it.
            case.key = key_of(case.key, case.unread)[:24]
        if statement.labels and not quotes:
            case.by_code = _unquoted(any(page.language == claim.language for page in pages))
        elif not statement.labels:
            case.by_code = _found_nearby(case, files) or case.by_code
        cases.append(case)
    return cases


def _search(
    statement: Statement,
    borrowed: Sequence[str],
    submitted: ExternalReport,
    read: Mapping[str, Snapshot],
    carried: Mapping[str, list[Span]],
    files: ClaimPreparer,
) -> _Found:
    covered = {
        url: [files.page(read[part].id) for part in [url, *submitted.parts.get(url, [])]]
        for url in _references(statement.labels or borrowed[:2], submitted)[:6]
        if url in read
    }
    claim = files.wording(statement)
    pages = list(dict.fromkeys(page for some in covered.values() for page in _likeliest(claim, some)))
    limit = _QUOTES if len(pages) == 1 and statement.labels else 2

    def found_for(words: ParsedText) -> list[Quote]:
        return [
            Quote(page, span)
            for page in pages
            for span in _passages(page, words, carried.get(page.snapshot.id, []), limit)
        ]

    quotes = found_for(claim)
    if statement.subject and (not quotes or files.compare(statement, quotes).lacks):
        # A cell may be worked out from the rest of its row.
        quotes = list(
            dict.fromkeys([*quotes[:limit], *found_for(files.wording(statement.whole_row))[:limit]])
        )
    quotes.sort(key=lambda quote: -quote.page.bearing(claim, quote.span))
    return _Found(
        claim, [(url, page.snapshot) for url, some in covered.items() for page in some], pages, quotes
    )


def _carried(page: IndexedPage, quotes: Sequence[str]) -> list[Span]:
    """Where the quotes of one of our downloads stand in the page as it is now. Spacing and markup may differ."""
    if not quotes:
        return []
    letters = list(_LETTER.finditer(page.snapshot.text))
    text, spans = "".join(letter[0] for letter in letters), []
    for quote in quotes:
        lines = ["".join(_LETTER.findall(line)) for line in _REMARK.sub("", quote).split("\n")]
        # A row stands under its header, which the page has elsewhere.
        for wanted in filter(None, ("".join(lines[first:]) for first in range(len(lines[:_HEAD_LINES])))):
            if (at := text.find(wanted)) >= 0:
                found = Span(letters[at].start(), letters[at + len(wanted) - 1].end())
                whole = [page.sentences[index].span for index in layout_of(page.snapshot).overlapping(found)]
                spans += [Span(whole[0].start, whole[-1].end)] if whole else []
                break
    return list(dict.fromkeys(spans))


def _passages(page: IndexedPage, claim: ParsedText, carried: Sequence[Span], limit: int) -> list[Span]:
    """The best of the quotes that the report came with, and the best sentences besides."""
    bearing = {span: page.bearing(claim, span) for span in carried}
    # Across languages, a quote may share no word with the claim that it backs.
    fitting = [span for span in carried if bearing[span] or page.language != claim.language]
    given = sorted(fitting, key=lambda span: -bearing[span])[:limit]
    found = page.locate(claim, limit)
    return given + [s for s in found if not any(own.start <= s.start < own.end for own in given)]


def _likeliest(claim: ParsedText, parts: Sequence[IndexedPage]) -> list[IndexedPage]:
    """Of the documents that one citation covers: that with the best sentence, and one that has what it lacks."""
    if len(parts) == 1:
        return list(parts)
    wanted = claim.content | {term for term in claim.terms if term[0].isdigit()}
    best = max(parts, key=lambda page: max((len(wanted & found) for found in page.terms), default=0))
    lacking = wanted - best.counts.keys()
    other = max(parts, key=lambda page: len(lacking & page.counts.keys()))
    return [best] if lacking.isdisjoint(other.counts) else [best, other]


def _references(labels: Sequence[str], submitted: ExternalReport) -> list[str]:
    numbers = [int(label[1:]) for label in labels]
    return list(dict.fromkeys(submitted.references[n - 1] for n in numbers))


def _unquoted(same_language: bool) -> Judgment:
    if same_language:
        return Judgment(verdict="unsupported", reason="Nothing of this is in the source.")
    return Judgment(
        verdict="unchecked", reason="No passage for it was found in a source in another language."
    )


def _found_nearby(case: ClaimToJudge, files: ClaimPreparer) -> Judgment | None:
    """A citation at the end of a paragraph often covers the sentences before it."""
    for index, label in enumerate(case.evidence):
        if files.compare(case, [files.quote(label)], case.before).verbatim:
            return Judgment(
                verdict="supported", reason="A source cited nearby says this word for word.", used=[index]
            )
    return None
