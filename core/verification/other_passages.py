"""Passages that a claim does not cite, and that may bear it out or disagree with it."""

from longdive.core.text.words import terms
from longdive.core.verification.comparison import ClaimComparison
from longdive.core.verification.fact_match import ParsedText, missing, parse_text
from longdive.core.verification.passage_search import CONTEXT_CHARS, Quote
from longdive.core.verification.run_notes import RELATED, RunNotes
from longdive.core.verification.statements import Statement
from longdive.core.verification.types import ClaimToJudge

OFFERED = 3


def completed_labels(files: RunNotes, statement: Statement, before: str) -> list[str]:
    """Its labels and those of figures beside its quotes. Only a note that says it word for word replaces them."""
    comparison = files.compare(statement, [files.quote(label) for label in statement.labels], before)
    if comparison.lacks:
        for label in files.alike(statement):
            if files.compare(statement, [files.quote(label)], before).verbatim:
                return [label]
    return list(dict.fromkeys([*statement.labels, *files.note(_beside(comparison))]))


def offered_labels(files: RunNotes, statement: Statement) -> list[str]:
    """Passages on its subject with what its quotes lack. Sharing words proves nothing, so the judge decides."""
    own = [files.quote(label) for label in statement.labels]
    comparison = files.compare(statement, own)
    claim, lacks = comparison.claim, comparison.unfound
    if comparison.conflicts or not lacks:  # What conflicts goes to repair.
        return []
    subject = claim.content.difference(*(terms(fact.text) for fact in lacks if fact.kind == "name"))

    def helps(quote: Quote) -> bool:
        is_on_subject = len(subject.intersection(terms(quote.text))) >= min(2, len(subject))
        return is_on_subject and len(files.compare(statement, [*own, quote]).lacks) < len(lacks)

    pages = {quote.page.snapshot.id: quote.page for quote in own}.values()
    wider = [Quote(page, span) for page in pages for span in page.locate(claim, 2, lacks)]
    others = map(files.quote, files.alike(statement, RELATED))
    found = files.note([quote for quote in [*others, *wider] if helps(quote)][:OFFERED])
    return [label for label in dict.fromkeys(found) if label not in statement.labels]


def _beside(comparison: ClaimComparison) -> list[Quote]:
    """Sentences next to the quotes with figures that the quotes lack, so that the reader sees them quoted."""
    claim, quotes = comparison.claim, comparison.quotes
    if not comparison.comparable:
        return []
    quoted = parse_text("\n".join(quote.text for quote in quotes), claim.language)
    exact = {figure.text for figure in claim.figures if not figure.loose}
    lacks = [fact for fact in missing(claim, quoted) if fact.kind == "figure" and fact.text in exact]
    return [
        Quote(page, span)
        for page, own in (quotes if lacks else ())
        for span in page.locate(claim, 2, lacks)
        if 0 <= max(own.start - span.end, span.start - own.end) <= CONTEXT_CHARS
        and page.setting(span) == page.setting(own)
    ]


def conflicting_note(files: RunNotes, case: ClaimToJudge) -> str:
    cited = [note for label in case.labels if files.editions_of((note := files.notes[label]).snapshot_id)]
    for label, note in files.notes.items() if cited else ():
        if label not in case.labels and any(
            files.editions_of(own.snapshot_id).differ(own, note) for own in cited
        ):
            return label
    claim, urls = files.wording(case), {files.quote(label).page.snapshot.url for label in case.labels}
    if case.bar or not (claim.figures or claim.dates) or len(claim.content) < 3:
        return ""
    for label in files.alike(case, 0.8):
        quote = files.quote(label)
        other = ParsedText(quote.text, quote.page.language)
        differ = all(missing(a, b, figures_only=True) for a, b in [(claim, other), (other, claim)])
        if differ and quote.page.snapshot.url not in urls:
            return label
    return ""
