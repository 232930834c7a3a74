"""Claims on a document that was read in part. That the rest lacks a claim is no proof against it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from longdive.core.evidence import Snapshot, Unread
from longdive.core.text.sanitize import one_line
from longdive.core.text.sentences import layout_of
from longdive.core.verification.comparison import negation_differs
from longdive.core.verification.fact_match import ParsedText, missing
from longdive.core.verification.passage_search import Quote
from longdive.core.verification.table_cells import named_cells
from longdive.core.verification.types import cited_page

_PARTS_NAMED = 3
_TITLE_CHARS = 80


def describe_unread(cited: Sequence[tuple[str, Snapshot]]) -> str:
    """What these references may point to that was not read. Empty if nothing."""
    found: dict[str, dict[str, None]] = {}
    for reference, snapshot in cited:
        for part in _unread_at(snapshot, cited_page(reference)):
            found.setdefault(one_line(snapshot.title or snapshot.url, _TITLE_CHARS), {})[part.reason] = None
    return " ".join(name_unread(f"“{title}”", list(found[title])) for title in list(found)[:_PARTS_NAMED])


def name_unread(document: str, reasons: Sequence[str]) -> str:
    named = [reason.rstrip(".") for reason in reasons[:_PARTS_NAMED]]
    named += [f"and {more} more"] if (more := len(reasons) - len(named)) else []
    return f"Part of {document} was not read: {'; '.join(named)}."


def is_contradicted(claim: ParsedText, quotes: Sequence[Quote]) -> bool:
    """Whether a sentence or a cell has every word of the claim, and another figure, date or negation.

    "The rent is 900" does not contradict "From March the rent is 1,150": the unread page may amend it.
    """
    return bool(claim.content) and any(
        said and all(_contradicts(claim, *pair) for pair in said)
        for said in (list(_statements(claim, quote)) for quote in quotes)
    )


def _unread_at(snapshot: Snapshot, page: int | None) -> list[Unread]:
    starts = sorted((mark.offset, mark.page) for mark in snapshot.marks if mark.page is not None)
    ends = pairwise([*starts, (len(snapshot.text), 0)])
    if not any(number == page and start < end for (start, number), (end, _) in ends):
        return snapshot.unread
    return [part for part in snapshot.unread if part.page in (None, page)]


def _statements(claim: ParsedText, quote: Quote) -> Iterator[tuple[ParsedText, ParsedText]]:
    """What a quote says, and the part of that which holds its value. A row says one thing in each cell."""
    page, language = quote.page, quote.page.language
    if not layout_of(page.snapshot).table_at(quote.span.start):
        yield (sentence := ParsedText(quote.text, language)), sentence
    for cell in named_cells(claim, page.snapshot, quote.span):
        value = "" if cell.value.startswith("=") else cell.value  # A formula with no saved value.
        said = f"{page.caption(quote.span)}\n{cell.about}\n{cell.label}; {cell.header}; {value}"
        yield ParsedText(said, language), ParsedText(value, language)


def _contradicts(claim: ParsedText, said: ParsedText, value: ParsedText) -> bool:
    if claim.language != said.language or not claim.content <= said.terms:
        return False
    kinds = {fact.kind for fact in missing(claim, said)}
    if not kinds:
        return said is value and negation_differs(claim, [said.text])
    others = missing(value, claim, figures_only=True)
    if kinds == {"date"}:  # An amount at another time is another fact.
        has_amount = any(figure.measure not in ("year", "decade") for figure in claim.figures)
        return not has_amount and any(fact.kind == "date" for fact in others)
    lacked, rivals = {fact.text for fact in missing(claim, said)}, {fact.text for fact in others}
    return kinds == {"figure"} and any(
        mine.measure == theirs.measure or (said is not value and theirs.measure in ("", "year"))
        for mine in claim.figures
        for theirs in value.figures
        if mine.text in lacked and theirs.text in rivals
    )
