"""A run's notes and their pages, ready to be held against statements."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

from longdive.core.evidence import Note, Snapshot
from longdive.core.research.note_selection import note_on
from longdive.core.sources.editions import Edition, Editions
from longdive.core.text.sanitize import one_line
from longdive.core.text.words import detect_language, is_unspaced, terms
from longdive.core.verification.comparison import ClaimComparison
from longdive.core.verification.fact_match import ParsedText, parse_text
from longdive.core.verification.passage_search import IndexedPage, Quote
from longdive.core.verification.statements import Statement

_ALIKE = 0.6  # The share of a claim's terms that another note must have to be about the same thing.
RELATED = 0.25  # And to be worth showing to a model.


class RunNotes:
    """`save` labels new notes. `given` is what the user stated, whose figures a claim may use.

    No citation is found in a `barred` snapshot.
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

    def compare(self, statement: Statement, quotes: Sequence[Quote], before: str = "") -> ClaimComparison:
        """The headings above it and the other cells of its row are checked too, so their figures count as known."""
        above = [statement.heading, statement.subheading] if statement.kind != "heading" else []
        given = "\n".join(filter(None, [self._given, *above, *statement.other_cells]))
        return ClaimComparison(self.wording(statement), quotes, given, before)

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

    def editions_of(self, snapshot_id: str) -> Editions:
        if snapshot_id not in self._editions:
            own = self.snapshots[snapshot_id]
            alike = [page for page in self.snapshots.values() if Edition(own).is_like(Edition(page))]
            self._editions[snapshot_id] = Editions(alike)
        return self._editions[snapshot_id]
