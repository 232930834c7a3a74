"""Making statements ready for the judge: what each is held against, and what code makes of it."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property

from longdive.core.evidence import Note, Snapshot
from longdive.core.hashing import key_of
from longdive.core.report.background import background_spans
from longdive.core.research.note_selection import note_on
from longdive.core.sources.editions import Edition, Editions
from longdive.core.text.markdown import blocks, cited_labels
from longdive.core.text.sanitize import one_line
from longdive.core.text.words import detect_language, is_unspaced, terms, word_count
from longdive.core.verification.fact_match import ParsedText, missing, parse_text
from longdive.core.verification.passage_search import (
    CONTEXT_CHARS,
    REFERS_BACK,
    ClaimComparison,
    IndexedPage,
    Quote,
    describe,
)
from longdive.core.verification.statements import Statement, cite, plain
from longdive.core.verification.types import ClaimToJudge, Judgment

_BORROWED = 10  # From neighbours. A conclusion may rest on a whole table.
_OFFERED = 3
_ALIKE = 0.6  # The share of a claim's terms that another note must have to be about the same thing.
_RELATED = 0.25  # And to be worth showing to a model.


class ClaimPreparer:
    """A run's notes, and the cases that are made from them.

    `save` labels new notes. `given` is what the user stated, whose figures a claim may use. No citation is found
    in a `barred` snapshot.
    """

    def __init__(
        self,
        notes: Mapping[str, Note],
        snapshots: Mapping[str, Snapshot],
        save: Callable[[Sequence[Note]], list[Note]],
        *,
        judged: bool,
        given: str = "",
        barred: Collection[str] = (),
    ) -> None:
        self.notes, self.snapshots, self.judged = dict(notes), dict(snapshots), judged
        self._save, self._given, self._barred = save, given, barred
        self._pages: dict[str, IndexedPage] = {}
        self._editions: dict[str, Editions] = {}
        self.language = "en"

    def read_language(self, statements: Sequence[Statement]) -> None:
        """One sentence says too little about its language, so the whole text decides."""
        self.language = detect_language(" ".join(s.text for s in statements[:: len(statements) // 12 + 1]))

    def page(self, snapshot_id: str) -> IndexedPage:
        if snapshot_id not in self._pages:
            self._pages[snapshot_id] = IndexedPage(self.snapshots[snapshot_id])
        return self._pages[snapshot_id]

    def quote(self, label: str) -> Quote:
        return Quote(self.page(self.notes[label].snapshot_id), self.notes[label].span)

    def wording(self, statement: Statement) -> ParsedText:
        other_script = is_unspaced(statement.text) != (self.language in ("zh", "ja", "ko", "th"))
        language = detect_language(statement.text) if other_script else self.language
        return parse_text(statement.text, language, statement.header)

    def note(self, quotes: Sequence[Quote]) -> list[str]:
        """The labels of these quotes. Those that no researcher noted become notes."""
        if not quotes:
            return []
        topics = {note.snapshot_id: note.topic_id for note in self.notes.values()}
        places = [(quote.page.snapshot.id, quote.span) for quote in quotes]
        # Of several notes on one span, the first is cited.
        noted = {(note.snapshot_id, note.span): note for note in reversed(self.notes.values())}
        new = [
            note_on(quote.page.snapshot, span, topic_id=topics.get(id, ""), point=one_line(quote.text))
            for quote, (id, span) in zip(quotes, places, strict=True)
            if (id, span) not in noted
        ]
        for note in self._save(new):
            self.notes[note.label] = noted[note.snapshot_id, note.span] = note
        return [noted[place].label for place in places]

    def cases(self, body: str, statements: Sequence[Statement]) -> list[ClaimToJudge]:
        """Of a draft."""
        found, background = [], background_spans(body)

        def is_background(statement: Statement) -> bool:
            return any(span.start <= statement.start < span.end for span in background)

        for statement, before, borrowed in self.possible_claims(statements):
            if is_background(statement):
                continue
            markdown = body[statement.start : statement.end]
            if not statement.labels:
                own_subject = self.alike(statement, _RELATED)[:_OFFERED]
                case = self.case(statement, list(dict.fromkeys([*own_subject, *borrowed])), before)
            else:
                if (labels := self._completed(statement, before)) != statement.labels:
                    markdown, statement = (
                        cite(markdown, labels),
                        statement.model_copy(update={"labels": labels}),
                    )
                case = self.case(statement, labels, before, self._offers(statement) if self.judged else [])
                case.rival = self._conflicting_note(case) if self.judged else ""
            case.markdown = markdown
            found.append(case)
        marks = {span.start for span in background}
        found += [_background_case(body, s) for s in statements if is_background(s) and s.block not in marks]
        return sorted(found, key=lambda case: case.start)

    def possible_claims(self, statements: Sequence[Statement]) -> Iterator[tuple[Statement, str, list[str]]]:
        """Each with the text of the statement before it and, if it cites nothing, the labels that it borrows."""
        self.read_language(statements)
        cited = [(statement, self.wording(statement).content) for statement in statements if statement.labels]
        for index, statement in enumerate(statements):
            if self._may_be_claim(statement):
                before = statements[index - 1].said if index else ""
                yield statement, before, [] if statement.labels else self._borrowed(statement, cited)

    def _may_be_claim(self, statement: Statement) -> bool:
        """Only a judge can tell advice or an assumption from a claim, so it sees all but the plainest."""
        if statement.labels or self._has_figures(statement):
            return True
        if statement.text.endswith(("?", "？")):
            return False
        is_sentence = word_count(statement.text) > 3 and not statement.text.endswith((":", "："))
        if statement.kind == "heading":  # A year or a name there may only give the topic.
            return self.judged and is_sentence
        return (self.judged and (is_sentence or bool(statement.subject))) or self._is_factual(statement)

    def case(
        self, statement: Statement, evidence: Sequence[str], before: str = "", offered: Sequence[str] = ()
    ) -> ClaimToJudge:
        """The judge may find that the claim also rests on the `offered` notes."""
        before = before if statement.kind == "sentence" and REFERS_BACK.match(statement.text) else ""
        comparison = self.compare(statement, [self.quote(label) for label in evidence], before)
        shown = [*evidence, *offered]
        passages = [
            (q.page.snapshot.url, str(q.page.snapshot.published), q.text, q.page.passage(q.span))
            for q in map(self.quote, shown)
        ]
        setting = filter(None, [statement.subheading, statement.lead_in, statement.row])
        key = key_of(statement.text, statement.header, before, bool(statement.labels), passages, *setting)
        return ClaimToJudge(
            **statement.model_dump(include=set(Statement.model_fields)),
            evidence=shown,
            offered=list(offered),
            before=before,
            key=key[:24],
            by_code=self._by_code(statement, comparison),
            bar=describe(comparison.conflicts) if statement.labels and comparison.conflicts else "",
            bar_if_inferred=describe(lacks)
            if statement.labels and (lacks := comparison.conflicts_if_inferred)
            else "",
            unfound=[fact.text for fact in comparison.unfound] if statement.labels else [],
            has_figures=self._has_figures(statement),
            computed=[label for label in shown if self.quote(label).page.snapshot.computed],
        )

    def compare(self, statement: Statement, quotes: Sequence[Quote], before: str = "") -> ClaimComparison:
        """The headings above a statement are checked in their own right, so their figures count as known."""
        above = [statement.heading, statement.subheading] if statement.kind != "heading" else []
        given = "\n".join(filter(None, [self._given, *above]))
        return ClaimComparison(self.wording(statement), quotes, given, before)

    def _borrowed(self, statement: Statement, cited: Sequence[tuple[Statement, set[str]]]) -> list[str]:
        """The labels that an uncited statement most likely rests on: of like statements, and of near ones."""
        content = self.wording(statement).content

        def fit(pair: tuple[Statement, set[str]]) -> float:
            other, others = pair
            gap = max(other.start - statement.end, statement.start - other.end)
            near = (0.5 if other.block == statement.block else 0.2) / (1 + gap / 200)
            return len(content & others) / (len(content) or 1) + near

        best = [other for other, _ in sorted(cited, key=fit, reverse=True)[:4]]
        tables = {other.block for other in best if other.kind == "cell"}
        best += [other for other, _ in cited if other.block in tables]
        return list(dict.fromkeys(label for other in best for label in other.labels))[:_BORROWED]

    def wider(self, statement: Statement, labels: Sequence[str], limit: int) -> list[Quote]:
        """The best sentences for a statement anywhere in the sources of these notes."""
        pages = [self.page(id) for id in dict.fromkeys(self.notes[label].snapshot_id for label in labels)]
        claim = self.wording(statement)
        return [Quote(page, span) for page in pages[:3] for span in page.locate(claim, limit)]

    def alike(self, statement: Statement, share: float = _ALIKE) -> list[str]:
        """The other notes that share most with a statement, best first."""
        claim = self.wording(statement)
        wanted = claim.content | {term for term in claim.terms if term[0].isdigit()}
        # A term that few notes have tells most about the subject.
        worth = {term: math.log(1 + len(self._terms) / (self._counts[term] or 1)) for term in sorted(wanted)}
        whole = sum(worth.values()) or 1
        shares = {
            label: sum(value for term, value in worth.items() if term in found) / whole
            for label, found in self._terms.items()
        }
        fitting = [label for label in shares if shares[label] >= share and label not in statement.labels]
        return sorted(fitting, key=lambda label: -shares[label])[:6]

    @cached_property
    def _terms(self) -> dict[str, set[str]]:
        allowed = {label: note for label, note in self.notes.items() if note.snapshot_id not in self._barred}
        return {label: set(terms(f"{note.quote} {note.point}")) for label, note in allowed.items()}

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(term for found in self._terms.values() for term in found)

    def _editions_of(self, snapshot_id: str) -> Editions:
        if snapshot_id not in self._editions:
            own = self.snapshots[snapshot_id]
            alike = [page for page in self.snapshots.values() if Edition(own).is_like(Edition(page))]
            self._editions[snapshot_id] = Editions(alike)
        return self._editions[snapshot_id]

    def _has_figures(self, statement: Statement) -> bool:
        """Years and small counts in words aside, and the figures of a cell's subject."""
        own = statement.text[len(statement.subject) :].lstrip(" |")
        figures = parse_text(own, self.wording(statement).language).figures
        return any(not figure.loose and figure.measure not in ("year", "decade") for figure in figures)

    def _is_factual(self, statement: Statement) -> bool:
        claim = self.wording(statement)
        is_exact = any(not figure.loose for figure in claim.figures)
        return is_exact or bool(claim.dates) or any(certain for _, certain in claim.names)

    def _by_code(self, statement: Statement, comparison: ClaimComparison) -> Judgment:
        if not statement.labels:
            factual = (
                self._has_figures(statement) if statement.kind == "heading" else self._is_factual(statement)
            )
            return Judgment(verdict="unchecked" if factual else None, reason="It cites nothing.")
        if statement.row:
            row = statement.model_copy(update={"text": statement.row, "header": statement.row_header})
            if (whole := self.compare(row, comparison.quotes)).verbatim:
                comparison = whole
        # A writer paraphrases, so where there is a judge, only what code is sure of counts without it.
        if self.judged and not (comparison.conflicts or comparison.verbatim or comparison.is_a_cell):
            return Judgment(verdict="unchecked", reason="The judge gave no verdict.")
        verdict, reason = comparison.verdict()
        return Judgment(verdict=verdict, reason=reason)

    def _completed(self, statement: Statement, before: str) -> list[str]:
        """Its labels and those of figures beside its quotes. Only a note that says it word for word replaces them."""
        comparison = self.compare(statement, [self.quote(label) for label in statement.labels], before)
        if comparison.lacks:
            for label in self.alike(statement):
                if self.compare(statement, [self.quote(label)], before).verbatim:
                    return [label]
        return list(dict.fromkeys([*statement.labels, *self.note(self._beside(comparison))]))

    def _offers(self, statement: Statement) -> list[str]:
        """Passages on its subject with what its quotes lack. Sharing words proves nothing, so the judge decides."""
        own = [self.quote(label) for label in statement.labels]
        comparison = self.compare(statement, own)
        claim, lacks = comparison.claim, comparison.unfound
        if comparison.conflicts or not lacks:  # What conflicts goes to repair.
            return []
        subject = claim.content.difference(*(terms(fact.text) for fact in lacks if fact.kind == "name"))

        def helps(quote: Quote) -> bool:
            is_on_subject = len(subject.intersection(terms(quote.text))) >= min(2, len(subject))
            return is_on_subject and len(self.compare(statement, [*own, quote]).lacks) < len(lacks)

        pages = {quote.page.snapshot.id: quote.page for quote in own}.values()
        wider = [Quote(page, span) for page in pages for span in page.locate(claim, 2, lacks)]
        others = map(self.quote, self.alike(statement, _RELATED))
        found = self.note([quote for quote in [*others, *wider] if helps(quote)][:_OFFERED])
        return [label for label in dict.fromkeys(found) if label not in statement.labels]

    def _beside(self, comparison: ClaimComparison) -> list[Quote]:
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
        ]

    def _conflicting_note(self, case: ClaimToJudge) -> str:
        cited = [note for label in case.labels if self._editions_of((note := self.notes[label]).snapshot_id)]
        for label, note in self.notes.items() if cited else ():
            if label not in case.labels and any(
                self._editions_of(own.snapshot_id).differ(own, note) for own in cited
            ):
                return label
        claim, urls = self.wording(case), {self.quote(label).page.snapshot.url for label in case.labels}
        if case.bar or not (claim.figures or claim.dates) or len(claim.content) < 3:
            return ""
        for label in self.alike(case, 0.8):
            quote = self.quote(label)
            other = ParsedText(quote.text, quote.page.language)
            differ = all(missing(a, b, figures_only=True) for a, b in [(claim, other), (other, claim)])
            if differ and quote.page.snapshot.url not in urls:
                return label
        return ""


def _background_case(body: str, statement: Statement) -> ClaimToJudge:
    """With no evidence, it goes to no judge and no repair, and can gain no citation."""
    return ClaimToJudge(
        **statement.model_dump(),
        markdown=body[statement.start : statement.end],
        by_code=Judgment(verdict="unchecked", reason="It is general knowledge, with no source."),
        background=True,
    )


def digest_cases(body: str) -> list[ClaimToJudge]:
    """A digest's quotes were cut from their sources by code."""
    found = []
    for block in blocks(body):
        markdown = body[block.start : block.end].rstrip()
        if block.kind == "blockquote" and block.depth == 0 and (labels := cited_labels(markdown)):
            case = ClaimToJudge(
                start=block.start,
                end=block.start + len(markdown),
                text=plain(re.sub(r"(?m)^> ?(?:```.*)?", "", markdown)),
                markdown=markdown,
                labels=labels,
                evidence=labels,
                by_code=Judgment(verdict="supported", reason="The source says this word for word."),
            )
            found.append(case)
    return found
