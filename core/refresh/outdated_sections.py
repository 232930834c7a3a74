"""Which claims of a report a refresh must correct, and which sections its new notes belong in."""

from collections.abc import Sequence
from typing import NamedTuple

from longdive.core.evidence import Note
from longdive.core.refresh.quote_match import rests_on_change
from longdive.core.refresh.types import EarlierRun, RecheckedSources
from longdive.core.report.sections import Section
from longdive.core.report.types import Claim
from longdive.core.text.markdown import cited_labels, splice
from longdive.core.text.words import terms
from longdive.core.verification.drop_claims import drop_claims
from longdive.core.verification.statements import cite, split_statements


class OutdatedClaim(NamedTuple):
    claim: Claim
    quotes: list[tuple[Note, Note | None]]  # Each as it was and as it is, if it still is.


class SectionChanges(NamedTuple):
    """A section of the earlier report, with what has changed under it."""

    place: int
    section: Section
    outdated: list[OutdatedClaim]
    news: list[Note]

    def without_vanished(self) -> str:
        """Its text, less the labels of quotes that are gone. A new note may have such a label by now."""
        text, edits = self.section.text, []
        for claim, quotes in self.outdated:
            markdown, gone = text[claim.start : claim.end], {old.label for old, new in quotes if not new}
            kept = [label for label in cited_labels(markdown) if label not in gone]
            edits.append((claim.start, claim.end, cite(markdown, kept)))
        return splice(text, edits)

    def without_outdated(self) -> Section:
        """What stands if no model rewrites it."""
        if not self.outdated:
            return self.section
        gone = [item.claim for item in self.outdated]
        kept = [claim for claim in _statements(self.section) if claim not in gone and claim.evidence]
        text = drop_claims(self.section.text, gone, kept)[0]
        return Section(heading=self.section.heading, text=text.strip())


def find_changes(
    earlier: EarlierRun, reread: RecheckedSources, news: Sequence[Note] = ()
) -> list[SectionChanges]:
    """Every section, with its outdated claims and the new notes that fit it best."""
    was = {note.label: note for note in earlier.notes}

    def outdated(section: Section, claim: Claim) -> OutdatedClaim:
        labels = dict.fromkeys([*claim.evidence, *cited_labels(section.text[claim.start : claim.end])])
        pairs = [(was[label], reread.notes.get(label)) for label in labels if label in was]
        quotes = [
            (old, new)
            for old, new in pairs
            if not new or (old.label in reread.changed and rests_on_change(claim.text, old.quote, new.quote))
        ]
        broken = dict.fromkeys(given for label in labels for given in reread.broken_inputs.get(label, []))
        listed = {old.label for old, _ in quotes}
        quotes += [(was[label], reread.notes.get(label)) for label in broken if label not in listed]
        return OutdatedClaim(claim, quotes)

    found = [
        SectionChanges(
            place, section, [o for c in _statements(section) if (o := outdated(section, c)).quotes], []
        )
        for place, section in enumerate(earlier.draft.sections)
    ]
    homes = [changes for changes in found if changes.section.heading] or found
    words = [set(terms(home.section.text)) for home in homes]
    for note in news:
        said = set(terms(f"{note.point} {note.why}"))
        weights = {term: 1 / (sum(term in other for other in words) or 1) for term in said}
        fits = [sum(weights[term] for term in sorted(said & other)) for other in words]
        homes[fits.index(max(fits))].news.append(note)
    return found


def without_notes(place: int, section: Section, gone: Sequence[Note]) -> SectionChanges:
    """The section, with the claims that rest on these notes."""
    outdated, by_label = [], {note.label: note for note in gone}
    for claim in _statements(section) if gone else []:
        labels = {*claim.evidence, *cited_labels(section.text[claim.start : claim.end])}
        if lost := [note for note in by_label.values() if note.label in labels]:
            outdated.append(OutdatedClaim(claim, [(note, None) for note in lost]))
    return SectionChanges(place, section, outdated, [])


def _statements(section: Section) -> list[Claim]:
    """In order. Advice or an example is no claim, and may still cite a quote that has changed."""
    claims = section.claims or []
    others = [
        Claim(text=s.said, kind=s.kind, evidence=s.labels, start=s.start, end=s.end)
        for s in split_statements(section.text)
        if not any(claim.start < s.end and s.start < claim.end for claim in claims)
    ]
    return sorted([*claims, *others], key=lambda claim: claim.start)
